// Package gemm generates the kernels that multiply matrices, real or complex.
//
//	Tiled, Tall  a block for each tile of C
//	Fitted       the same for shapes that those tiles fit badly
//	Tiny         a block for many small members
//	Dots         some threads for each element, for vectors
//
// All but [Tiny] can split the inner dimension over the rows of the grid (split-K).
// [Sum] then adds the partial products in a fixed order.
//
// [TriangleTiled], [TriangleFitted], [TriangleTiny] and [TriangleSum] are the same kernels for one triangle of C, or for a
// triangular factor.
//
// [Problem.Plan] chooses the kernel, the tile and the split from an estimate of the time that the busiest multiprocessor
// takes. It splits where there are too few tiles or elements to fill the device. Many vectors that meet one matrix are
// multiplied as a matrix, and a product may be computed as Cᵀ = Bᵀ·Aᵀ.
//
// The complex kernels take two more arguments, conj_a and conj_b. They flip the sign of B's imaginary parts if just one is
// set, and that of the sums if conj_a is, so conjugation needs no variants.
//
// # Large tiles
//
// [Tiled] passes slices of A and B through a ring in shared memory, with one barrier a slice, and double-buffers the
// fragments that it reads from there. Its variants differ in type, tile size and which way each factor is contiguous;
// strides and alignment are found at run time. The main loop has no branch, and its copies are spread among the arithmetic.
// A short last slice goes first, so only tiles at an edge or out of alignment need guards. C is prefetched into the L2 cache
// for the epilogue.
//
//	card                                arithmetic                       slices in shared memory
//	sm_90 and sm_100 with fast float64  float64 mma, 16×8×8 or 16×8×4    as in global memory, swizzled
//	sm_80                               float64 mma, 8×8×4               the same
//	any other                           fma, in outer products to 8×8    A by columns and B by rows, padded
//
// Copies are cp.async, except on sm_75. The float64 tensor cores have the same peak as the float32 units and need far fewer
// instructions to reach it, which is why single precision is widened as it is read from shared memory.
//
// # Fitted tiles
//
// [Fitted] takes the inner dimension in steps of 4, so members of order 33 cost 48×40×36 products where whole tiles cost
// 64³. It copies single elements in the order of memory, and sends C through shared memory to do the same there.
//
// # Tiny members
//
// Memory bounds these products, so [Tiny] reads and writes each element once. It sorts each operand's three axes by their
// strides, and its threads follow that order, so transposed, padded and interleaved batches are all coalesced. A factor that
// serves every member is loaded once by each block. There is one variant for each type, whatever the sizes.
package gemm
