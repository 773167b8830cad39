package jacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A lane takes a chunk of 16 bytes from each band of a column, and holds the first few in registers.
func (m team) chunk() int { return kernels.VectorLength(m.t) }
func (m team) band() int  { return m.lanes * m.chunk() }
func (m team) held() int  { return m.heldRows / m.chunk() }

// firstRow returns where the lane's chunk of a band starts.
func (m team) firstRow(band int) builder.Value { return m.lane.MulAdd(m.chunk(), band*m.band()) }

// eachChunk visits the first rows of the lane's chunks, from a band on and above the row end.
func (m team) eachChunk(band int, end builder.Value, visit func(row builder.Value)) {
	m.k.For(m.firstRow(band), end, m.band(), visit)
}

// operand is one column of a group's pair.
type operand struct {
	index  builder.Var
	chunks [][]builder.Var // those that the lane holds
}

func (m team) newOperand(index builder.Value) operand {
	return operand{m.k.Var(ptx.S32, index), kernels.Unroll(m.held(), func(int) []builder.Var { return kernels.Filled(m.k, m.t, m.chunk(), 0) })}
}

// pairing is a group's pair of columns. Shared memory bounds the sweeps, so the
// column that stays with the group for the next step stays in its registers.
type pairing struct {
	team
	old, fresh       operand // in their second step with the group, and in their first
	end              builder.Value
	floor, tolerance builder.Value
	sorts            builder.Pred
}

// sweep rotates until no team of the block has done so for a whole sweep, and
// marks the members that still do when the sweeps run out.
//
// Step s takes the pairs whose indices add up to s + 1, modulo cols. They are
// disjoint, and any cols steps in a row take every pair. This order converges
// like the serial one by rows, which gains from moving the longer column of each
// pair to the left. Only the first round does that, or touches V: later ones
// merely complete U.
func (m team) sweep(sweeps, floor, tolerance builder.Value, first builder.Pred) {
	k, limit := m.k, sweeps.Mul(m.cols)
	wrap := func(i builder.Value) builder.Value { return kernels.Wrap(i, m.cols) }
	p := pairing{m, m.newOperand(wrap(m.pair.Add(1))), m.newOperand(wrap(m.cols.Sub(m.pair))), first.Select(m.height, m.wHeight), floor, tolerance, first}
	end, ownEnd := k.Var(ptx.S32, m.cols), k.Var(ptx.S32, 0) // a sweep past the block's and the group's last rotation

	p.fetch(p.old, m.active)
	k.For(0, limit, 1, func(step builder.Value) {
		rotated := p.step(m.active.And(m.pair.MulAdd(2, step.And(1)).Add(1).Lt(m.cols)))
		successor := wrap(p.old.index.Get().Add(1))
		p.old.index.Set(p.fresh.index)
		p.fresh.index.Set(successor)

		// The vote changes nothing, but shows the assembler that warps stay together.
		next := step.Add(1)
		ownEnd.Set(rotated.Select(next.Add(m.cols), ownEnd))
		end.Set(k.Any(k.BarrierCount(rotated).Ne(0)).Select(next.Add(m.cols), end))
		k.BreakIf(next.Ge(end))
	})
	p.release(p.old, m.active)
	k.If(limit.Lt(ownEnd), func() { m.failed.AtomicOr(0, 1) })
	k.Barrier()
}

func (p pairing) column(of operand) builder.Ptr { return p.columns.At(p.stride.Mul(of.index)) }

// fetch loads the held chunks of a column.
func (p pairing) fetch(to operand, wanted builder.Pred) {
	from := p.column(to).At(p.firstRow(0))
	for c, chunk := range to.chunks {
		p.k.If(wanted.And(p.firstRow(c).Lt(p.end)), func() { kernels.Set(chunk, from.LoadVec(c*p.band(), p.chunk())) })
	}
}

// release stores the held chunks of either column in the old one's place.
func (p pairing) release(from operand, wanted builder.Pred) {
	to := p.column(p.old).At(p.firstRow(0))
	for c, chunk := range from.chunks {
		to.When(wanted.And(p.firstRow(c).Lt(p.end))).StoreVec(c*p.band(), kernels.Get(chunk)...)
	}
}

// step makes the columns orthogonal, and reports whether they were not. What
// takes the fresh one's place is the next step's old one. Unless paired, both are the same column.
func (p pairing) step(paired builder.Pred) builder.Pred {
	p.fetch(p.fresh, paired)
	gram := p.gram(paired)
	oblique := paired.And(gram.Oblique(p.floor, p.tolerance))
	swap := oblique.And(p.sorts).And(gram.YY.Ge(gram.XX).Xor(p.fresh.index.Get().Lt(p.old.index)))
	p.k.If(oblique, func() { p.rotate(gram.Rotation(), swap) })

	advances := paired.And(swap.Not())
	p.release(p.old, advances)
	p.release(p.fresh, swap)
	fresh := slices.Concat(p.fresh.chunks...)
	for i, x := range slices.Concat(p.old.chunks...) {
		x.Set(advances.Select(fresh[i], x))
	}
	return oblique
}

// gram returns the dot products of the two columns of W.
func (p pairing) gram(paired builder.Pred) Gram {
	k := p.k
	xx, yy, xy := k.Var(p.t, 0), k.Var(p.t, 0), k.Var(p.t, 0)
	add := func(xs, ys []builder.Value) {
		for i, x := range xs {
			xx.Set(x.MulAdd(x, xx))
			yy.Set(ys[i].MulAdd(ys[i], yy))
			xy.Set(x.MulAdd(ys[i], xy))
		}
	}
	addHeld := func(from, to int) {
		for c := from; c < to; c++ {
			k.If(p.firstRow(c).Lt(p.wHeight), func() { add(kernels.Get(p.old.chunks[c]), kernels.Get(p.fresh.chunks[c])) })
		}
	}
	usual := p.usualRows / p.chunk() // one branch skips the rest
	addHeld(0, usual)
	k.If(paired.And(p.firstRow(usual).Lt(p.wHeight)), func() {
		addHeld(usual, p.held())
		p.eachChunk(p.held(), p.wHeight, func(row builder.Value) {
			add(p.column(p.old).LoadVec(row, p.chunk()), p.column(p.fresh).LoadVec(row, p.chunk()))
		})
	})
	return Gram{p.sum(xx.Get()), p.sum(yy.Get()), p.sum(xy.Get())}
}

// rotate turns the held chunks in their registers, and the rest in shared memory, where it may swap them too.
func (p pairing) rotate(r Rotation, swap builder.Pred) {
	turned := func(xs, ys []builder.Value) (_, _ []builder.Value) {
		for i := range xs {
			xs[i], ys[i] = r.Apply(xs[i], ys[i])
		}
		return xs, ys
	}
	for c, old := range p.old.chunks {
		xs, ys := turned(kernels.Get(old), kernels.Get(p.fresh.chunks[c]))
		kernels.Set(old, xs)
		kernels.Set(p.fresh.chunks[c], ys)
	}
	p.k.If(p.firstRow(p.held()).Lt(p.end), func() {
		i, j := p.stride.Mul(p.old.index), p.stride.Mul(p.fresh.index)
		toX, toY := p.columns.At(swap.Select(j, i)), p.columns.At(swap.Select(i, j))
		p.eachChunk(p.held(), p.end, func(row builder.Value) {
			xs, ys := turned(p.columns.At(i).LoadVec(row, p.chunk()), p.columns.At(j).LoadVec(row, p.chunk()))
			toX.StoreVec(row, xs...)
			toY.StoreVec(row, ys...)
		})
	})
}
