// Package trsm generates the kernels that solve a triangular system for many columns.
//
// They all run forward substitution on a lower triangle with any strides, to
// which swapped and negated strides reduce every other case. None inverts a
// block, so they are backward stable whatever the triangle's condition.
//
// [Chain] solves any system. [Small] and [Medium] are faster for many systems of low order.
//
// # Chain
//
// B is cut into strips of columns, and a block owns one tile of a strip. Narrow strips take shorter steps and wide ones read
// A less often, so they widen only once there are blocks enough to fill the device.
//
//  1. For each tile of A to the left of its diagonal tile, the block waits until the matching tile of X has been stored,
//     and subtracts their product. A passes through a ring in shared memory, and X goes straight into registers.
//  2. It solves with the diagonal tile eight rows at a time: by shuffles within those, and by a product for the rows below.
//     In a narrow strip the warps own bands of rows, and one that has solved eight rows passes them on without waiting.
//  3. It stores its tile of X, and raises the strip's count of finished blocks.
//
// With few strips, a block also relays its X to the next block through the mailbox as it goes, which saves that block a
// fence and lets it start half a tile sooner. Blocks draw their tiles from a ticket, top down, so a block waits only for
// blocks that already run. Where there are so many columns that arithmetic sets the time, the host halves the triangle and
// joins the halves by Gemm.
//
// # Medium
//
// A block keeps the whole triangle in shared memory, and each warp keeps 16 whole columns in registers, so no warp waits for
// another. It solves eight rows at a time as Chain does. The variants differ only in how many rows they have registers for.
//
// # Precision
//
// On tensor cores both kernels widen single precision to double as they load it, and round it once as they store it.
//
// The columns of each 8×8 triangle on the diagonal are multiplied beforehand by the reciprocals of its pivots. Where that
// overflows or underflows, a slower loop that divides solves the tile, or in Medium the member.
package trsm
