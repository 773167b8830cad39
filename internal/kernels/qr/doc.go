// Package qr generates the kernels of the Householder QR factorization, and of products with its Q.
//
//	kernel          a tile in registers     serves
//	[FactorStrips]  a [strip] for a block   whole matrices of up to 1024 rows, in one launch
//	[ApplyStrips]   the same                products with Q of that height
//	[Panel]         a panel for a [Team]    tiny matrices, and the panels of large ones, whose trailing updates are the host's
//	[Apply]         columns for a Team      products with Q for tiny matrices or few reflectors
//	[Unpack]        rows for a Team         the matrix V of a block reflector, for Gemm
//	[Small]         a column for a lane     Q and R in full, up to 32×32, or 16×16 if complex
//
// All but Small, which stands on [FactorInRegisters], hold their tiles in a [cyclic] layout. The mathematics of a step
// is in [Reflector]. In complex128 a thread has half as many rows, so strips end at 512 rows.
//
// # Strips
//
// A column of a strip lies within one warp, so its sums take only shuffles. A block of FactorStrips has four phases:
//
//	phase   what the block does                                          it waits for
//	load    brings its strip into registers, and scales the columns      its own warps
//	apply   applies the reflectors of the strips to its left, in chunks  their flags in the mailbox
//	factor  produces a reflector for each column, in a double buffer     one barrier a column
//	store   stores finished columns, and raises their flags              the warps that store together
//
// A lone matrix so becomes a pipeline across the device. A long batch gets narrower strips, which start in an order in which
// none has to wait. Finished rows drop out of the work in bands. The number of rows in a thread picks the kernel, and the
// rest of the shape is given at launch. Panels take over where they are faster, or where shared memory is too small.
//
// # Panels
//
// Each reflector of a Panel costs one sum down the columns: the dot products of its column with all the others, and the
// pivot row along with them. Every thread then derives the reflector and updates its own elements. The same sums give the
// products of the reflectors with each other, so the block reflector I - V·U⁻¹·Vᴴ needs no further pass. The host applies it
// to the remaining columns by two products and a triangular solve, until those suit strips.
//
// The shape of the team is a launch argument, and its scope picks the kernel. The sums of a [Warp] go through shuffles,
// those of a [Block] through shared memory, and those of a [Grid] through the mailbox, in a cooperative launch. A [Stream]
// is a Grid for a few columns of any height, which reads the rows beyond its registers again for each reflector.
package qr
