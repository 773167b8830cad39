// Package smalllu generates the kernels that eliminate a whole matrix in one
// thread, part of a warp or one block.
//
// LU and the Gauss-Jordan inverse take the same step: choose a pivot in a
// column, and subtract multiples of its row from others. LU spares the rows that
// have been pivots, and the columns to the left. Gauss-Jordan spares none, and
// puts a column of the inverse in place of the one that it has cleared.
//
// Rows never move between registers. Each knows the position that LAPACK's swaps
// would have given it, and is written there at the end. Columns move instead: the
// pivot's column is always the first in the registers, so the loop over steps stays
// rolled, and a kernel takes no more steps than the matrix needs.
//
// LU passes to narrower loops as its columns run out.
//
//	kernel   who holds a matrix
//	[Warp]   1 to 32 lanes, each with a few rows in registers
//	[Tiled]  a block, in shared memory; it needs the float64 tensor cores of sm_90 or sm_100
//	[Block]  a few warps, in registers; the lanes share the rows, and the warps the columns
//
// The checked forms of Warp and Tiled do a whole call of package linalg. They leave A alone, write only the results that are
// asked for, and report to a status in place of info. Complex types have fewer size classes, and have Block only on cards
// without Tiled.
//
// Warp and Tiled search for a pivot by the top bits of each element. Near ties, zeros and extreme values take a second,
// exact search. To invert in its largest classes, Warp gives the halves of a warp alternate columns, which halves the
// shuffles that spread the pivot's row. Above order 32 in complex128 it does so with quarters of a warp, also to factor.
//
// # Tiled
//
// This is blocked, right-looking elimination, with three phases for each panel. First a thread holds a row of the panel in
// registers, and each step takes one barrier. Then a thread swaps the rows of one column, and solves for its part of U.
// Last, the warps do the trailing update on the tensor cores, for single precision too. A block that has a multiprocessor
// nearly to itself gets spare warps for a look-ahead: they update while the others factor the next panel.
//
// # Block
//
// A warp has its own part of the pivot's row, and gets it by shuffles. Only the multipliers pass through shared memory. The
// warp with the next column updates that first, and searches it while the others update theirs.
//
// To factor, a block takes a panel at a time. It applies all earlier steps to the panel, reading the multipliers back from L
// through a double buffer, and puts the rows of the earlier columns in order at the end. The first panel is the one that may
// be narrow, which leaves the fewest steps to apply again.
//
// An inverse that is too large for a block's registers goes by panels too, with the same arithmetic. One pass clears the
// columns of A and keeps the multipliers in a workspace. A second applies them to the columns of the identity, and a third
// puts the rows and columns in order.
package smalllu
