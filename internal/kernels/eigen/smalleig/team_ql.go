package smalleig

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// sweepsPerValue is LAPACK's limit. Fewer than two are usual.
const sweepsPerValue = 30

// diagonalise sweeps the tridiagonal matrix with Wilkinson's shift until no off-diagonal element is left,
// and reports whether it got there. A team that is done stays for the warp's votes.
func (m member) diagonalise(withVectors builder.Pred) builder.Pred {
	k := m.k
	coupled := k.Var(ptx.U32, 0)
	k.For(0, m.n.Mul(sweepsPerValue), 1, func(builder.Value) {
		coupled.Set(m.deflate())
		busy := coupled.Get().Ne(0)
		k.BreakIf(k.All(busy.Not()))
		top := busy.Select(coupled.Get().TrailingZeros(), 0)
		m.sweep(top, top.Add(coupled.Get().Shr(top).Not().TrailingZeros()), withVectors)
	})
	return coupled.Get().Eq(0)
}

// deflate zeroes the negligible off-diagonal elements, and returns a bit for each of the others.
func (m member) deflate() builder.Value {
	k, lanes := m.k, m.team.Size()
	coupled, ofTeam := k.Const(ptx.U32, 0), k.Const(ptx.U32, 1).Shl(lanes).Sub(1)
	for own, i := range m.lines {
		exists := i.Lt(m.n.Sub(1))
		d, e := m.diagonal().At(i).When(exists), m.offDiagonal().At(i).When(exists)
		counts := e.Load(0).Abs().Gt(d.Load(0).Abs().Add(d.Load(1).Abs()).MulAdd(m.t.Epsilon()/4, negligible(m.t)))
		e.When(counts.Not()).Store(0, 0)
		coupled = k.Ballot(counts).Shr(k.Lane().Sub(m.team.Rank())).And(ofTeam).Shl(lanes.Mul(own)).Or(coupled)
	}
	k.SyncWarp()
	return coupled
}

// sweep chases a bulge from row bottom up to row top, and does nothing if they are equal. Every lane works out
// every rotation, and applies it to its own rows of the vectors. Only the first lane writes the tridiagonal matrix.
func (m member) sweep(top, bottom builder.Value, withVectors builder.Pred) {
	k, t, busy := m.k, m.t.Real(), top.Lt(bottom)
	d, e := m.diagonal(), m.offDiagonal()
	halfGap, off := d.When(busy).Load(top.Add(1)).Sub(d.Load(top)).Mul(0.5), e.When(busy).LoadOr(top, 1)
	radiusSquared := halfGap.MulAdd(halfGap, off.Mul(off))
	shift := off.Mul(off).MulSub(ieee.Recip(radiusSquared.Mul(ieee.Rsqrt(radiusSquared)).CopySign(halfGap).Add(halfGap)), d.Load(top))

	// below is the diagonal element under the rotation, and pivot is the element that the bulge is rotated into.
	below := k.Var(t, d.Load(bottom))
	sin, cos, pivot, row := k.Var(t, 1), k.Var(t, 1), k.Var(t, below.Get().Sub(shift)), k.Var(ptx.S32, bottom.Sub(1))
	rotates := perLine(m, func(_ int, i builder.Value) builder.Pred { return withVectors.And(i.Lt(m.n)) })
	carried := perLine(m, func(own int, i builder.Value) builder.Var {
		return k.Var(m.t, m.at(i, bottom).When(rotates[own]).Load(0))
	})
	k.While(func() builder.Pred { return k.Any(row.Get().Ge(top)) }, func() {
		i := row.Get()
		active := i.Ge(top)
		above, coupling := d.When(active).Load(i), e.When(active).Load(i)
		fresh := perLine(m, func(own int, line builder.Value) builder.Value {
			return m.at(line, i).When(active.And(rotates[own])).Load(0)
		})
		k.SyncWarp() // so all have read what the first lane now overwrites
		k.If(active, func() {
			bulge, rest := coupling.Mul(sin), coupling.Mul(cos)
			squared := bulge.MulAdd(bulge, pivot.Get().Mul(pivot))
			// If both have underflowed they are far below a rounding error, and any rotation will do.
			vanishes, over := squared.Lt(ieee.LeastSafe(t)), ieee.Rsqrt(squared)
			s, c := vanishes.Select(0, bulge.Mul(over)), vanishes.Select(1, pivot.Get().Mul(over))
			spread := c.MulAdd(rest.Add(rest), above.Sub(below).Mul(s))
			e.When(m.leads().And(i.Lt(bottom.Sub(1)))).Store(i.Add(1), vanishes.Select(0, squared.Mul(over)))
			d.When(m.leads()).Store(i.Add(1), s.MulAdd(spread, below))
			below.Set(s.MulSub(spread, above))
			pivot.Set(c.MulAdd(spread, rest.Neg()))
			sin.Set(s)
			cos.Set(c)
			for own, line := range m.lines {
				m.at(line, i.Add(1)).When(rotates[own]).Store(0, fresh[own].MulAdd(s, carried[own].Get().Mul(c)))
				carried[own].Set(carried[own].Get().MulSub(s, fresh[own].Mul(c)))
			}
			row.Set(i.Sub(1))
		})
	})
	d.When(busy.And(m.leads())).Store(top, below)
	e.When(busy.And(m.leads())).Store(top, pivot)
	for own, line := range m.lines {
		m.at(line, top).When(rotates[own]).Store(0, carried[own])
	}
	k.SyncWarp()
}
