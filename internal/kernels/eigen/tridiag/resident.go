package tridiag

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	mostWarps = 16
	// A warp works on a group of rows, with a few lanes along each.
	groupRows = 8
	rowLanes  = builder.WarpSize / groupRows
	// residentStaticBytes bounds the shared memory of [Resident] that does not depend on the order.
	residentStaticBytes = 512
)

// Resident reduces a matrix that it holds in shared memory, both triangles of it. Groups of rows are dealt out to
// the member's blocks in turn, and every block has the whole of the vectors x, v and w. A step has three phases:
//
//  1. A block applies the update of the step before to its rows, and multiplies them by x in the same pass.
//  2. It collects z and c of all rows. That is the one exchange between blocks.
//  3. It works out the [step], and the vectors for the next pass. All blocks get the same bits.
type Resident struct {
	DType ptx.Type
	// Spread is whether a member has several blocks.
	Spread bool
}

// Name implements [kernels.Variant].
func (Resident) Name() string { return "hetrd-resident" }

// residentPitch returns the distance between rows: an odd number of vectors, which puts a group's rows in different banks.
func residentPitch(t ptx.Type, n int) int {
	return kernels.RoundUp(n, groupRows) + kernels.VectorLength(t)
}

// residentBytes returns the shared memory of a block that has so many groups of rows. It is the formula of [Resident.grid].
func residentBytes(t ptx.Type, n, groups int) int {
	return t.Size()*((groupRows*groups+3)*residentPitch(t, n)+groupRows*max(groups, mostWarps)) + residentStaticBytes
}

func (v Resident) grid() string {
	grid := "batch x 1 x 1 blocks"
	if v.Spread {
		grid = "batch * blocks x 1 x 1 blocks, launched cooperatively"
	}
	return fmt.Sprintf("%s\nof 32 * warps threads\nwith %d * ((8 * groups + 3) * pitch + 8 * max(groups, %d)) bytes of dynamic shared memory\nwhere warps is a power of two up to %[3]d",
		grid, v.DType.Size(), mostWarps)
}

// resident is a block of [Resident].
type resident struct {
	operands
	k            *builder.Kernel
	t            ptx.Type
	class        ptx.Class
	warp         tile.Group
	exchange     *exchange // nil if the block has the whole member
	rank, blocks builder.Value
	records      builder.Pred // the block has the last row, so it stays to the end and stores the results

	pitch, groups builder.Value
	firstGroup    builder.Var // the block's groups before it are above the head
	// x is 0 down to the head, whose element is alpha. From phase 2 to 3, v holds c and w holds z.
	rows, x, v, w, alpha builder.Ptr
	// partial has each warp's sums along its rows, headCopy the head's z and c, and warpSums two sums over rows.
	partial, headCopy, warpSums builder.Ptr
}

// Write implements [kernels.Variant].
func (v Resident) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Reduces the first columns of each Hermitian member to real tridiagonal form, and updates the rest.", v.grid())
	k.LimitRegisters(128)
	t := v.DType
	b := &resident{k: k, t: t, class: class, operands: declareOperands(k, t), warp: tile.Lanes(k, class, builder.WarpSize)}
	count := k.Param("count", ptx.S32, "columns to reduce, less than n")
	b.pitch = k.Param("pitch", ptx.S32, "n rounded up to a multiple of 8, plus the elements in 16 bytes")
	mostGroups := k.Param("groups", ptx.S32, "the most groups of 8 rows that a block has")
	member := k.BlockID(builder.X)
	b.rank, b.blocks, b.groups = k.Const(ptx.S32, 0), k.Const(ptx.S32, 1), mostGroups
	if v.Spread {
		b.blocks = k.Param("blocks", ptx.S32, "blocks of a member, each with at least one group")
		member, b.rank = kernels.DivMod(member, b.blocks)
		b.groups = kernels.Over(b.n.Sub(1), groupRows).Sub(b.rank).Div(b.blocks).Add(1)
		b.exchange = newExchange(k, t, member, b.n)
	}
	b.operands = b.member(member)
	end := b.rowOf(b.groups.Sub(1), groupRows)
	b.records, b.firstGroup = end.Ge(b.n), k.Var(ptx.S32, 0)
	b.x = k.DynamicShared("held", t)
	b.v, b.w, b.rows = b.x.At(b.pitch), b.x.At(b.pitch.Mul(2)), b.x.At(b.pitch.Mul(3))
	b.partial = b.rows.At(mostGroups.Mul(groupRows).Mul(b.pitch))
	b.alpha, b.headCopy, b.warpSums = k.Shared("alpha", t, 1), k.Shared("head", t, 2), k.Shared("warp_sums", t.Real(), 2*mostWarps)

	b.load()
	k.For(0, count, 1, func(j builder.Value) {
		head := j.Add(1)
		b.firstGroup.Set(b.firstGroup.Get().Add(b.rowOf(b.firstGroup.Get(), groupRows).Le(head).Select(1, 0)))
		partBits := b.partBits()
		b.multiply(head, partBits)
		k.Barrier()
		if v.Spread {
			b.send(j, partBits)
			// A block that will not send the next round must not read this one, whose slots would be emptied without waiting for it.
			k.BreakIf(end.Le(head.Add(1)).And(head.Lt(count)))
		}
		b.advance(j, newStep(b.collect(j, partBits)))
		k.Barrier()
	})
	k.If(count.Add(1).Lt(b.n), func() { b.storeTrailing(count) })
	if v.Spread {
		b.exchange.close(b.blocks)
	}
}

// rowOf returns the member's number for a row of one of the block's groups.
func (b *resident) rowOf(group builder.Value, row builder.Operand) builder.Value {
	return group.MulAdd(b.blocks, b.rank).MulAdd(groupRows, row)
}

// held returns a row of one of the block's groups.
func (b *resident) held(group, row builder.Value) builder.Ptr {
	return b.rows.At(group.MulAdd(groupRows, row).Mul(b.pitch))
}

func (b *resident) warps() builder.Value { return b.k.BlockSize().Shr(kernels.WarpBits) }

// load fills the shared memory, with zeros past the matrix and for the update before the first.
func (b *resident) load() {
	const inFlight = 4
	k := b.k
	first, row := kernels.Coordinates(k.ThreadID(), groupRows)
	step := b.warps().Mul(rowLanes)
	k.For(0, b.groups, 1, func(group builder.Value) {
		i, held := b.rowOf(group, row), b.held(group, row)
		k.For(first, b.pitch, step.Mul(inFlight), func(first builder.Value) {
			cols := kernels.Unroll(inFlight, func(turn int) builder.Value { return step.MulAdd(turn, first) })
			for turn, element := range kernels.Unroll(inFlight, func(turn int) builder.Value {
				lower, higher := i.Max(cols[turn]), i.Min(cols[turn])
				return b.a.At(lower, higher).When(lower.Lt(b.n)).Load(0)
			}) {
				held.When(cols[turn].Lt(b.pitch)).Store(cols[turn], cols[turn].Gt(i).Select(element.Conj(), element))
			}
		})
	})
	k.For(k.ThreadID(), b.pitch, k.BlockSize(), func(i builder.Value) {
		element := b.a.At(i, 0).When(i.Lt(b.n)).Load(0)
		b.x.Store(i, i.Gt(1).Select(element, 0))
		b.alpha.When(i.Eq(1)).Store(0, element)
		b.v.Store(i, 0)
		b.w.Store(i, 0)
	})
	k.If(b.records.And(k.ThreadID().Eq(0)), b.recordCorner)
	k.Barrier()
}

// updated returns an element less v·wᴴ + w·vᴴ, given those vectors at its row and at its column.
func updated(element, rowV, rowW, colV, colW builder.Value) builder.Value {
	return rowW.MulSub(colV.Conj(), rowV.MulSub(colW.Conj(), element))
}

// storeTrailing writes the lower triangle from row and column from on, with the last update, for the next stage.
func (b *resident) storeTrailing(from builder.Value) {
	k := b.k
	first, row := kernels.Coordinates(k.ThreadID(), groupRows)
	k.For(b.firstGroup, b.groups, 1, func(group builder.Value) {
		i, held := b.rowOf(group, row), b.held(group, row)
		v, w := b.v.Load(i), b.w.Load(i)
		k.For(from.Add(first), i.Lt(b.n).Select(i.Add(1), 0), b.warps().Mul(rowLanes), func(col builder.Value) {
			b.a.At(i, col).Store(0, updated(held.Load(col), v, w, b.v.Load(col), b.w.Load(col)))
		})
	})
}
