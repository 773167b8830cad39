package krylov

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	directionVector = residualVector + 1 + iota // p
	imageVector                                 // A·p
	cgVectors
)

// cg is the method of conjugate gradients. It multiplies by z and not by p = z + β·p, and gets A·p as A·z + β·A·p.
// So p is updated in the product's epilogue, and an iteration has two barriers, for its two sums.
type cg struct {
	*system
	r, p, q vector
	rho     builder.Var // r·z, with z times weight
	beta    builder.Var // until the new rho is known, 1 over the old one; 0 in the first iteration after a check
	weight  builder.Var // a power of two that takes z to the size of r
}

func newCG(s *system) method {
	t := s.t.Real()
	return cg{s, s.vector(residualVector), s.vector(directionVector), s.vector(imageVector), s.persistent(t), s.persistent(t), s.persistent(t)}
}

// setUToResidual returns the row's term of rho. Unless the kernel applies M itself, u is the very vector r, and nothing is stored.
func (c cg) setUToResidual(at row, r, diagonal builder.Value) builder.Value {
	return realDot(r, c.setU(row{at.index, at.exists.And(c.diagonal.given())}, r, diagonal).Mul(c.weight))
}

func (c cg) begin() {
	c.weight.Set(c.iterations.Get().Eq(0).Select(1, c.weight))
	c.beta.Set(0)
	c.rho.Set(c.sums(1, func(at row, in []builder.Value) []builder.Value {
		return []builder.Value{c.setUToResidual(at, in[0], in[1])}
	}, c.r, c.optionalDiagonal())[0])
}

func (c cg) preconditioned() {
	c.unlessChecking(func() {
		c.k.If(c.hostAppliesM, func() {
			c.rho.Set(c.sums(1, func(_ row, in []builder.Value) []builder.Value {
				return []builder.Value{realDot(in[0], in[1].Mul(c.weight))}
			}, c.r, c.z)[0])
		})
		c.failIf(ieee.IsFinite(c.rho.Get()).Not(), NotFinite)
		c.failIf(c.rho.Get().Le(0), IndefinitePreconditioner)
		c.k.If(c.iterations.Get().Eq(0), func() {
			c.weight.Set(c.powerOfTwoOver(c.rho.Get().Div(c.norm().AbsSq())))
			c.rho.Set(c.rho.Get().Mul(c.weight))
		})
		c.beta.Set(c.beta.Get().Mul(c.rho))
	})
}

func (c cg) multiplied(at row, w builder.Value) []builder.Value {
	beta, goesOn := c.beta.Get(), c.beta.Get().Ne(0)
	p, q := at.load(c.p.when(goesOn)).MulAdd(beta, at.load(c.z).Mul(c.weight)), at.load(c.q.when(goesOn)).MulAdd(beta, w)
	at.store(c.p, p)
	at.store(c.q, q)
	return []builder.Value{realDot(p, q)}
}

func (c cg) step(sums []builder.Value) {
	curvature := sums[0]
	alpha := c.rho.Get().Div(curvature)
	along := c.unscale().Div(c.weight).Mul(alpha)
	c.failIf(curvature.Le(0), Indefinite)
	c.failIf(ieee.AllFinite([]builder.Value{curvature, along}).Not(), NotFinite)
	c.unlessChecking(func() {
		next := c.sums(2, func(at row, in []builder.Value) []builder.Value {
			x, p, r, q, diagonal := in[0], in[1], in[2], in[3], in[4]
			r = q.MulSub(alpha, r)
			square := c.advance(at, p.MulAdd(along, x), r)
			at.store(c.r, r)
			return []builder.Value{square, c.setUToResidual(at, r, diagonal)}
		}, c.x, c.p, c.r, c.q, c.optionalDiagonal())
		c.beta.Set(c.rho.Get().Recip())
		c.rho.Set(next[1])
		c.countIteration()
		c.noteEstimate(next[0].Sqrt())
	})
}
