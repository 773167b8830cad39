package tridiag

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// sumsInFlight is how many partial sums a thread loads at once.
	sumsInFlight = 4
	// L has at most UpdateCols-2 columns during a step, so the totals of columns j and j+1 of the matrix take the last two places.
	squaresSlot, headSlot = UpdateCols - 2, UpdateCols - 1
)

// totals is what every block needs of the columns of L, in shared memory: Lᴴ·x, and L's row at the head.
type totals struct{ dots, head builder.Ptr }

// advance is phase 2. The rows are dealt out to the blocks 32 at a time, one to a lane, and the warps share each row's terms.
func (b *panel) advance(d division) {
	k, j, head := b.k, d.j, d.j.Add(1)
	alpha, corner := b.a.At(head, j).Load(0), b.a.At(head, head).Load(0)
	sums := b.addTotals(d)
	s := newStep(b.correct(sums, j, alpha, corner.Real()))
	k.If(b.records(), func() { b.record(j, s) })

	k.For(b.rank.Mul(builder.WarpSize), b.bottom.Sub(head), b.blocks.Mul(builder.WarpSize), func(height builder.Value) {
		i := b.bottom.Sub(height).Sub(builder.WarpSize).Add(k.Lane())
		inside, below := i.Ge(head).And(i.Lt(b.n)), i.Gt(head).And(i.Lt(b.n))
		finishes := b.warpIndex.Eq(0)
		x, c := b.a.At(i, j).When(below.And(finishes)).Load(0), b.a.At(i, head).When(below.And(finishes)).Load(0)
		ownZ, ownC := b.rowTerms(d, sums, kernels.Over(height, bandRows(b.t)), i, below)
		slots := b.warpRows.At(k.Warp().MulAdd(bandRows(b.t), k.Lane()))
		slots.Store(0, ownZ)
		slots.Store(builder.WarpSize, ownC)
		k.Barrier()
		k.If(finishes, func() {
			v, w, next := s.row(i.Eq(head), x, b.addWarpRows(k.Lane()), c.Add(b.addWarpRows(k.Lane().Add(builder.WarpSize))))
			b.a.At(i, j).When(below).Store(0, v)
			b.a.At(i, head).When(below.And(head.Lt(PanelWidth))).Store(0, next) // the host updates the column after the panel
			update := b.update.From(i, j.Mul(2))
			for p, value := range []builder.Value{v, w} {
				update.At(0, p).When(inside).Store(0, value)
				update.At(0, UpdateCols+1-p).When(inside).Store(0, value)
			}
		})
		k.Barrier()
	})
}

// addTotals adds the sums of all bands for the columns of L and two more, and leaves a part of the form from each warp.
func (b *panel) addTotals(d division) totals {
	const lanes = panelThreads / UpdateCols
	k, used := b.k, d.j.Mul(2)
	sums := totals{k.Shared("dots", b.t, UpdateCols), k.Shared("head", b.t, UpdateCols)}
	slot, part := kernels.Coordinates(k.ThreadID(), lanes)
	form := b.forms.As(b.t.Real()).When(k.ThreadID().Lt(b.blocks)).Load(k.ThreadID())
	atHead := b.update.At(d.j.Add(1), slot).When(slot.Lt(used).And(part.Eq(0))).Load(0)
	col, bands := slot.Lt(squaresSlot).Select(slot, slot.Add(d.j).Add(UpdateCols-squaresSlot)), slot.Lt(used).Or(slot.Ge(squaresSlot)).Select(d.bands, 0)
	total := k.Var(b.t, 0)
	k.For(0, d.bands, lanes*sumsInFlight, func(first builder.Value) {
		accumulate(total, kernels.Sum(kernels.Unroll(sumsInFlight, func(turn int) builder.Value {
			band := first.Add(part).Add(turn * lanes)
			return b.bandSums(band).When(band.Lt(bands)).Load(col)
		})...))
	})
	sums.dots.When(part.Eq(0)).Store(slot, tile.Lanes(k, b.class, lanes).Sum(total.Get()))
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

// rowTerms returns the warp's share of z in row i, and of the correction of c. The row has a sum as
// a column from its own band and each below, and one from each block that worked on its band.
func (b *panel) rowTerms(d division, sums totals, band, i builder.Value, wanted builder.Pred) (z, c builder.Value) {
	k := b.k
	factors := kernels.Unroll(UpdateCols/mostWarps, func(turn int) builder.Value {
		col := b.warpIndex.Add(turn * mostWarps)
		return b.update.At(i, col).When(wanted.And(col.Lt(d.j.Mul(2)))).Load(0)
	})
	firstBlock := d.start(band).Div(d.share)
	blocks, offset := d.start(band.Add(1)).Sub(1).Div(d.share).Sub(firstBlock).Add(1), i.Sub(b.bottom).And(bandRows(b.t)-1)
	total := k.Var(b.t, 0)
	k.For(b.warpIndex, blocks.Max(band.Add(1)), mostWarps*sumsInFlight, func(first builder.Value) {
		var terms []builder.Value
		for turn := range sumsInFlight {
			index := first.Add(turn * mostWarps)
			terms = append(terms,
				b.bandSums(index).At(UpdateCols).When(wanted.And(index.Le(band))).Load(i),
				b.blockSums(firstBlock.Add(index), band).When(wanted.And(index.Lt(blocks))).Load(offset))
		}
		accumulate(total, kernels.Sum(terms...))
	})
	z, c = total.Get(), k.Const(b.t, 0)
	for turn, factor := range factors {
		partner := b.warpIndex.Add(turn * mostWarps).Xor(1)
		z, c = factor.MulSub(sums.dots.Load(partner), z), factor.MulSub(sums.head.Load(partner).Conj(), c)
	}
	return z, c
}
