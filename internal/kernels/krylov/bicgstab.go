package krylov

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	shadowVector = cgVectors + iota
	tVector
	bicgstabVectors
)

// bicgstab is van der Vorst's BiCGSTAB, preconditioned from the right. An iteration is two turns: a step along M⁻¹·p, by the rule
// of BiCG, and one along M⁻¹·r that makes the residual least. Where a recurrence would divide by zero, it begins again
// with a new shadow residual. Only if that happens straight after a beginning is it a breakdown.
type bicgstab struct {
	*system
	r, p, v, shadow vector
	turn            builder.Var // since the last check; odd ones go along M⁻¹·r
	rho, alpha      builder.Var
}

func newBiCGSTAB(s *system) method {
	return bicgstab{
		s, s.vector(residualVector), s.vector(directionVector), s.vector(imageVector), s.vector(shadowVector),
		s.persistent(ptx.S32), s.persistent(s.t), s.persistent(s.t),
	}
}

func (b bicgstab) minimises() builder.Pred { return b.turn.Get().And(1).Eq(1) }

func (b bicgstab) begin() {
	b.turn.Set(0)
	b.rho.Set(b.norm().AbsSq())
	b.pass(func(at row, in []builder.Value) {
		at.store(b.shadow, in[0])
		at.store(b.p, in[0])
		b.setU(at, in[0], in[1])
	}, b.r, b.optionalDiagonal())
	b.sync()
}

func (bicgstab) preconditioned() {}

// multiplied sums |w|², and the product of w with r or with the shadow.
func (b bicgstab) multiplied(at row, w builder.Value) []builder.Value {
	odd := b.minimises()
	at.store(b.vector(odd.Select(tVector, imageVector)), w)
	return append([]builder.Value{w.AbsSq()}, at.load(b.vector(odd.Select(residualVector, shadowVector))).Conj().Mul(w).Parts()...)
}

func (b bicgstab) step(sums []builder.Value) {
	k, odd, parts := b.k, b.minimises(), b.t.Parts()
	squares, product := sums[0], builder.FromParts(sums[1:][:parts]...)
	length := odd.Select(product.Conj().Div(squares), b.rho.Get().Div(product))
	along := length.Mul(b.unscale())
	b.failIf(ieee.AllFinite(sums).And(ieee.IsFinite(b.unscale())).Not(), NotFinite)
	stuck := length.Eq(0).Or(ieee.IsFinite(along).Not())
	b.failIf(stuck.And(b.turn.Get().Eq(0)), Breakdown)
	b.checking.Set(stuck.Select(1, b.checking))

	b.unlessChecking(func() {
		next := b.sums(1+parts, func(at row, in []builder.Value) []builder.Value {
			x, z, r, w, shadow, diagonal := in[0], in[1], in[2], in[3], in[4], in[5]
			r = w.MulSub(length, r)
			square := b.advance(at, z.MulAdd(along, x), r)
			at.store(b.r, r)
			b.setU(row{at.index, at.exists.And(odd.Not())}, r, diagonal)
			return append([]builder.Value{square}, shadow.Conj().Mul(r).Parts()...)
		}, b.x, b.z, b.r, b.vector(odd.Select(tVector, imageVector)), b.shadow.when(odd), b.optionalDiagonal().when(odd.Not()))
		b.turn.Set(b.turn.Get().Add(1))
		k.IfElse(odd, func() {
			b.noteEstimate(next[0].Sqrt())
			b.unlessChecking(func() { b.nextDirection(builder.FromParts(next[1:]...), length) })
		}, func() {
			b.alpha.Set(length)
			b.noteEstimate(next[0].Sqrt()) // before the count, so that the limit does not cut an iteration in half
			b.countIteration()
		})
	})
}

// nextDirection sets p = r + β·(p - ω·v), unless the new rho has vanished beside the norms of its factors.
func (b bicgstab) nextDirection(rho, omega builder.Value) {
	eps := b.t.Epsilon()
	beta := rho.Div(b.rho).Mul(b.alpha.Get().Div(omega))
	b.rho.Set(rho)
	b.checking.Set(rho.Abs1().Gt(b.norm().Mul(b.lastChecked).Mul(b.normB).Mul(eps*eps)).And(ieee.IsFinite(beta)).Select(0, 1))
	b.unlessChecking(func() {
		b.pass(func(at row, in []builder.Value) {
			r, p, v, diagonal := in[0], in[1], in[2], in[3]
			p = v.MulSub(omega, p).MulAdd(beta, r)
			at.store(b.p, p)
			b.setU(at, p, diagonal)
		}, b.r, b.p, b.v, b.optionalDiagonal())
		b.sync()
	})
}
