// Package cholesky generates the kernels that factor a positive definite matrix as L·Lᴴ.
//
// They read and write a lower triangle with any strides. An upper one is the lower
// triangle of the transposed view, and needs no conjugation: A = Uᴴ·U gives Aᵀ = Uᵀ·(Uᵀ)ᴴ.
//
// [Tiled] factors any matrix. [Small] and [Medium] are faster for low orders and for long batches of middling ones.
// [SmallSolve], [SmallInverse] and [MediumInverse] solve and invert with such factors.
//
// # Low orders
//
// Up to order 32 a member stays in the registers of a [Grid], whose lanes pass a column round by shuffles at each step.
// There is a kernel for each power of two, and solves have one more, for order 40.
// A smaller matrix lies in the bottom right corner and skips the first steps, which
// are the long ones. [Triangle] has the algorithms apart from their loads and stores.
//
// # Larger orders
//
// Medium and Tiled are left-looking, and finish eight columns at a time. One warp factors those with a row in each lane. It
// multiplies by reciprocal square roots, so no division lies between one pivot and the next. The time of Medium goes by the
// order rounded up to 8. On fast float64 tensor cores, both sum the products of single precision in double.
//
// A block of Tiled keeps its tile in registers, and writes it once.
//
//  1. It subtracts the products of the tiles to its left, as far as other blocks have stored them, and waits only when
//     it has caught up.
//  2. On the diagonal it factors its tile: one warp works on the next eight columns while the others update the rest.
//     Below the diagonal it substitutes with that tile's factor. Nothing is inverted, so the result is backward stable.
//  3. It raises the count of finished tiles in its row. Those counts are all the extra memory.
//
// Blocks draw their tiles from a ticket, column after column and each from the diagonal down, so a block waits only for
// blocks that already run. Blocks of later columns do their products meanwhile, which is the look-ahead. Members take turns
// in the tickets, so a few large ones share the card.
package cholesky
