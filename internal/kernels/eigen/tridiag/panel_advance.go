package tridiag

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// L has at most UpdateCols-2 columns during a step, so the totals of columns j and j+1 of the matrix take the last two places.
const squaresSlot, headSlot = UpdateCols - 2, UpdateCols - 1

// totals is what every block needs of the columns of L, in shared memory: Lᴴ·x, and L's row at the head.
type totals struct{ dots, head builder.Ptr }

// advance is phase 2. The rows are dealt out to the blocks 32 at a time, one to a lane, and the warps share each row's terms.
// Every load is under way before the first is used, since the phase takes about as long as its trips to the L2 cache.
func (b *panel) advance(d division) {
	k, j, head := b.k, d.j, d.j.Add(1)
	finishes, diagonal := b.warpIndex.Eq(0), b.a.At(head, head)
	k.For(b.rank.Mul(builder.WarpSize), b.bottom.Sub(head), b.blocks.Mul(builder.WarpSize), func(height builder.Value) {
		i := b.bottom.Sub(height).Sub(builder.WarpSize).Add(k.Lane())
		inside, below := i.Ge(head).And(i.Lt(b.n)), i.Gt(head).And(i.Lt(b.n))
		xPlace, cPlace := b.a.At(i, j).When(below.And(finishes)), b.a.At(i, head).When(below.And(finishes))
		x, c := xPlace.Load(0), cPlace.Load(0)
		alpha, corner := b.a.At(head, j).When(finishes).Load(0), diagonal.When(finishes).Load(0)
		rowTerms := b.requestRowTerms(d, kernels.Over(height, bandRows(b.t)), i, below)
		sums := b.addTotals(d)

		ownZ, ownC := rowTerms(sums)
		slots := b.warpRows.At(k.Warp().MulAdd(bandRows(b.t), k.Lane()))
		slots.Store(0, ownZ)
		slots.Store(builder.WarpSize, ownC)
		k.Barrier()
		k.If(finishes, func() {
			s := newStep(b.correct(sums, j, alpha, corner.Real()))
			v, w, next := s.row(i.Eq(head), x, b.addWarpRows(k.Lane()), c.Add(b.addWarpRows(k.Lane().Add(builder.WarpSize))))
			xPlace.Store(0, v)
			cPlace.When(head.Lt(PanelWidth)).Store(0, next) // the host updates the column after the panel
			for p, value := range []builder.Value{v, w} {
				b.updateAt(i, j.MulAdd(2, p)).When(inside).Store(0, value)
				b.updateAt(i, j.MulAdd(2, UpdateCols+1-p)).When(inside).Store(0, value)
			}
			k.If(i.Eq(head), func() { b.record(j, s) })
		})
		k.Barrier()
	})
}

// requestSum starts to add up the terms first, first+step, ... below end, of which term loads one or gives 0. It loads
// a few of them, which mostly are all, and the function that it returns does the rest.
func (b *panel) requestSum(first, end builder.Value, step, inFlight int, term func(index builder.Value) []builder.Value) func() builder.Value {
	request := func(first builder.Value) (terms []builder.Value) {
		for turn := range inFlight {
			terms = append(terms, term(first.Add(turn*step))...)
		}
		return terms
	}
	terms := request(first)
	return func() builder.Value {
		total := b.k.Var(b.t, kernels.Sum(terms...))
		b.k.For(first.Add(inFlight*step), end, inFlight*step, func(first builder.Value) { accumulate(total, kernels.Sum(request(first)...)) })
		return total.Get()
	}
}

// addTotals adds the sums of all bands for the columns of L and two more, and leaves a part of the form from each warp.
func (b *panel) addTotals(d division) totals {
	const lanes, inFlight = panelThreads / UpdateCols, 4
	k, used := b.k, d.j.Mul(2)
	sums := totals{k.Shared("dots", b.t, UpdateCols), k.Shared("head", b.t, UpdateCols)}
	slot, part := kernels.Coordinates(k.ThreadID(), lanes)
	form := b.sums.As(b.t.Real()).When(k.ThreadID().Lt(b.blocks)).Load(k.ThreadID())
	atHead := b.updateAt(d.j.Add(1), slot).When(slot.Lt(used).And(part.Eq(0))).Load(0)
	col, bands := slot.Lt(squaresSlot).Select(slot, slot.Add(d.j).Add(UpdateCols-squaresSlot)), slot.Lt(used).Or(slot.Ge(squaresSlot)).Select(d.bands, 0)
	total := b.requestSum(part, bands, lanes, inFlight, func(band builder.Value) []builder.Value {
		return []builder.Value{b.sum(b.bandSums(band).Add(col)).When(band.Lt(bands)).Load(0)}
	})()
	sums.dots.When(part.Eq(0)).Store(slot, tile.Lanes(k, b.class, lanes).Sum(total))
	sums.head.When(part.Eq(0)).Store(slot, atHead)
	b.warpForms.When(k.Lane().Eq(0)).Store(k.Warp(), b.warp.Sum(form))
	k.Barrier()
	return sums
}

// correct takes L·Rᴴ out of the products. Each lane has one pair of columns of L.
func (b *panel) correct(sums totals, j, alpha, corner builder.Value) products {
	k, zero := b.k, b.k.Const(b.t.Real(), 0)
	dots, head := sums.dots.At(k.Lane().Mul(2)).When(k.Lane().Lt(j)), sums.head.At(k.Lane().Mul(2))
	dotV, dotW, v, w := dots.Load(0), dots.Load(1), head.Load(0), head.Load(1)
	form := realDot(dotV, dotW, zero).MulAdd(-2, b.warpForms.When(k.Lane().Lt(mostWarps)).Load(k.Lane()))
	all := b.warp.ReduceMany([]builder.Value{v.MulAdd(dotW, w.Mul(dotV)), realDot(v, w, zero), form}, addEach)
	return products{
		alpha: alpha, headZ: sums.dots.Load(headSlot).Sub(all[0]), headC: all[1].MulAdd(-2, corner),
		squares: sums.dots.Load(squaresSlot).Real(), form: all[2],
	}
}

// requestRowTerms starts the loads for the warp's share of z in row i, and of the correction of c, and returns the function that
// gives those. The row has a sum as a column from its own band and each below, and one from each block that worked on its band.
func (b *panel) requestRowTerms(d division, band, i builder.Value, wanted builder.Pred) func(totals) (z, c builder.Value) {
	const inFlight = 2
	factors := kernels.Unroll(UpdateCols/mostWarps, func(turn int) builder.Value {
		col := b.warpIndex.Add(turn * mostWarps)
		return b.updateAt(i, col).When(wanted.And(col.Lt(d.j.Mul(2)))).Load(0)
	})
	firstBlock := d.start(band).Div(d.share)
	blocks, offset := d.start(band.Add(1)).Sub(1).Div(d.share).Sub(firstBlock).Add(1), i.Sub(b.bottom).And(bandRows(b.t)-1)
	total := b.requestSum(b.warpIndex, blocks.Max(band.Add(1)), mostWarps, inFlight, func(index builder.Value) []builder.Value {
		return []builder.Value{
			b.sum(b.bandSums(index).Add(i).Add(UpdateCols)).When(wanted.And(index.Le(band))).Load(0),
			b.sum(b.blockSums(firstBlock.Add(index), band).Add(offset)).When(wanted.And(index.Lt(blocks))).Load(0),
		}
	})
	return func(sums totals) (z, c builder.Value) {
		z, c = total(), b.k.Const(b.t, 0)
		for turn, factor := range factors {
			partner := b.warpIndex.Add(turn * mostWarps).Xor(1)
			z, c = factor.MulSub(sums.dots.Load(partner), z), factor.MulSub(sums.head.Load(partner).Conj(), c)
		}
		return z, c
	}
}
