package tridiag

import (
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/ptx/builder"
)

// step reduces column j. Its head is row j+1, and the column is alpha there and x below. With the reflector
// I - tau·v·vᴴ, the trailing matrix A, from the head on, becomes A - v·wᴴ - w·vᴴ, where
//
//	v = (1, x/gap),   w = tau·A·v - ½·|tau|²·(vᴴ·A·v)·v.
//
// The kernels multiply A by (0, x) and not by v, so that the product need not wait for the norm of x. If z is that
// product and c is the first column of A, then A·v = c + z/gap. One round of sums thus gives all the scalars, and
// each row then gets its elements of v, of w and of the next column from its own x, z and c.
type step struct {
	qr.Reflector
	shift    builder.Value // ½·|tau|²·vᴴ·A·v
	headW    builder.Value
	diagonal builder.Value // at the head, after the update
}

// products are what a step needs to know of all rows. All but alpha and headZ are real.
type products struct {
	alpha, headZ, headC builder.Value
	squares, form       builder.Value // xᴴ·x and xᴴ·z
}

func newStep(p products) step {
	s := step{Reflector: qr.NewReflector(p.alpha, p.squares)}
	scaled := p.headZ.Mul(s.OverGap)
	form := s.OverGap.AbsSq().MulAdd(p.form, scaled.Real().MulAdd(2, p.headC))
	s.shift = s.Tau.AbsSq().Mul(0.5).Mul(form)
	s.headW = s.Tau.MulAdd(scaled.Add(p.headC), s.shift.Neg())
	s.diagonal = s.headW.Real().MulAdd(-2, p.headC)
	return s
}

// row returns a row's elements of v and w and, below the head, of the next column.
func (s step) row(isHead builder.Pred, x, z, c builder.Value) (v, w, next builder.Value) {
	v = isHead.Select(1, x.Mul(s.OverGap))
	w = isHead.Select(s.headW, v.MulSub(s.shift, s.Tau.Mul(z.MulAdd(s.OverGap, c))))
	return v, w, v.MulSub(s.headW.Conj(), c).Sub(w)
}
