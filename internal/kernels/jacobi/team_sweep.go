package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// sweep rotates until no team of the block has done so for a whole sweep, and
// marks the members that still do when the sweeps run out.
//
// Step s takes the pairs whose indices add up to s + 1, modulo cols. They are
// disjoint, and any cols steps in a row take every pair. This order converges
// like the serial one by rows, which gains from moving the longer column of each
// pair to the left. Only the first round does that, or touches V: later ones
// merely complete U.
func (m team) sweep(sweeps, floor, tolerance builder.Value, first builder.Pred) {
	k := m.k
	wrap := func(i builder.Value) builder.Value { return kernels.Wrap(i, m.cols) }
	behind, ahead := k.Var(ptx.S32, wrap(m.cols.Sub(m.pair))), k.Var(ptx.S32, wrap(m.pair.Add(1)))
	height, limit := first.Select(m.height, m.wHeight), sweeps.Mul(m.cols)
	end, ownEnd := k.Var(ptx.S32, m.cols), k.Var(ptx.S32, 0) // a sweep past the block's and the group's last rotation

	k.For(0, limit, 1, func(step builder.Value) {
		odd := step.And(1)
		paired := m.active.And(m.pair.MulAdd(2, odd).Add(1).Lt(m.cols))
		i, j := behind.Get(), ahead.Get()
		rotated := m.rotate(i, j, paired, height, floor, tolerance, first)
		behind.Set(wrap(i.Add(odd)))
		ahead.Set(wrap(j.Add(odd.Xor(1))))

		// The vote changes nothing, but shows the assembler that warps stay together.
		next := step.Add(1)
		ownEnd.Set(rotated.Select(next.Add(m.cols), ownEnd))
		end.Set(k.Any(k.BarrierCount(rotated).Ne(0)).Select(next.Add(m.cols), end))
		k.BreakIf(next.Ge(end))
	})
	k.If(limit.Lt(ownEnd), func() { m.failed.AtomicOr(0, 1) })
}

// A lane takes a chunk of 16 bytes from each band of a column, and holds the first few in registers.
func (m team) chunk() int              { return kernels.VectorLength(m.t) }
func (m team) held() int               { return laneRows / m.chunk() }
func (m team) band() int               { return m.lanes * m.chunk() }
func (m team) firstRow() builder.Value { return m.lane.Mul(m.chunk()) }

// eachBand visits the offsets of the bands between two of them.
func (m team) eachBand(from builder.Operand, to builder.Value, visit func(offset builder.Value)) {
	m.k.For(from, to, m.band(), visit)
}

// chunks is a lane's piece of each of two columns.
type chunks struct{ x, y []builder.Value }

// rotate makes columns i and j orthogonal, and reports whether they were not.
func (m team) rotate(i, j builder.Value, paired builder.Pred, height, floor, tolerance builder.Value, sort builder.Pred) builder.Pred {
	k := m.k
	i, j = i.MulAdd(m.stride, m.firstRow()), j.MulAdd(m.stride, m.firstRow())
	x, y := m.columns.At(i), m.columns.At(j)
	load := func(offset builder.Operand, x, y builder.Ptr) chunks {
		return chunks{x.LoadVec(offset, m.chunk()), y.LoadVec(offset, m.chunk())}
	}
	exists := kernels.Unroll(m.held(), func(c int) builder.Pred { return m.wHeight.Gt(c * m.band()) })
	held := kernels.Unroll(m.held(), func(c int) chunks {
		wanted := paired.And(exists[c])
		return load(c*m.band(), x.When(wanted), y.When(wanted))
	})
	gram := m.gram(held, func(offset builder.Value) chunks { return load(offset, x.When(paired), y.When(paired)) })

	oblique := gram.Oblique(floor, tolerance)
	k.If(oblique, func() {
		rotation, swap := gram.Rotation(), sort.And(gram.YY.Ge(gram.XX).Xor(j.Lt(i)))
		toX, toY := m.columns.At(swap.Select(j, i)), m.columns.At(swap.Select(i, j))
		store := func(offset builder.Operand, c chunks, toX, toY builder.Ptr) {
			for e := range c.x {
				c.x[e], c.y[e] = rotation.Apply(c.x[e], c.y[e])
			}
			toX.StoreVec(offset, c.x...)
			toY.StoreVec(offset, c.y...)
		}
		for c := range held {
			store(c*m.band(), held[c], toX.When(exists[c]), toY.When(exists[c]))
		}
		m.eachBand(m.wHeight.Min(m.held()*m.band()), height, func(offset builder.Value) {
			store(offset, load(offset, x, y), toX, toY)
		})
	})
	return oblique
}

// gram returns the dot products of two columns of W, whose chunks past the held ones come from load.
func (m team) gram(held []chunks, load func(offset builder.Value) chunks) Gram {
	k := m.k
	xx, yy, xy := k.Var(m.t, 0), k.Var(m.t, 0), k.Var(m.t, 0)
	add := func(c chunks) {
		for i, x := range c.x {
			xx.Set(x.MulAdd(x, xx))
			yy.Set(c.y[i].MulAdd(c.y[i], yy))
			xy.Set(x.MulAdd(c.y[i], xy))
		}
	}
	for _, c := range held {
		add(c)
	}
	m.eachBand(m.held()*m.band(), m.wHeight, func(offset builder.Value) { add(load(offset)) })
	return Gram{m.sum(xx.Get()), m.sum(yy.Get()), m.sum(xy.Get())}
}
