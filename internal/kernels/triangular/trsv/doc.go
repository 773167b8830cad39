// Package trsv generates the kernels that solve a triangular system for one vector.
//
// They all solve a lower triangle from the top. A transpose swaps the
// strides, and an upper triangle is a lower one read from its last element backwards.
//
// [Small] and [Batched] keep a system within a warp. [RowMajor] and [Strided] spread it over a chain of blocks.
//
// # The chain
//
// A block subtracts the square tiles to the left of its diagonal as the blocks above publish their segments of x, solves
// with its diagonal tile, and publishes its own segment. Up to an order of several thousand the time is that of this chain
// from block to block, and beyond it that of reading the triangle once. These keep the chain short:
//
//   - The diagonal tile and the one beside it are loaded before the wait.
//   - The diagonal tile's columns are multiplied beforehand by the reciprocals of its diagonal, so the chain has no division.
//     If that would overflow or underflow, or x is not finite, the tile is solved by dividing, several times slower.
//   - With fast float64 tensor cores, a block inverts its diagonal tile while it waits, and multiplies by the inverse.
//   - The product is stored in x before it is checked, and the block below starts on it. That block starts again if what
//     is published turns out to differ, so the result does not depend on timing.
//
// # The check
//
// An inverse is not backward stable, so a block publishes the product only if the residual of every row is at most 4ε times
// that row of |A||x|. Otherwise it substitutes, as the first block does, and every block on other cards. There one round of
// shuffles advances four columns, with every lane solving the 4×4 triangle for itself.
//
// The check judges the result and not the condition number, so the LU factors of a random matrix pass it. A tile that fails
// is solved twice, and may make the block below start again.
package trsv
