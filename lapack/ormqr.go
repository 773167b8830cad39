package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
)

// Ormqr sets C = op(Q)·C if side is Left, or C = C·op(Q) if it is Right, for each
// member, where op transposes, conjugates and transposes, or does nothing.
// For a complex T it is ConjTrans that gives the inverse of Q. c is m×k for Left and k×m for Right.
//
// Q is the m×m product of the reflectors that [Geqrf] left in the m×n matrix a,
// as many of them as tau has elements. Only what lies below a's diagonal counts.
func Ormqr[T blas.Number](s *device.Stream, side blas.Side, trans blas.Transpose, a, tau, c device.Matrix[T]) error {
	matrix, factors, product := check.In("a", a), check.In("tau", tau), check.Out("c", c)
	right, sideErr := launch.Side(side)
	op, transErr := launch.Trans(trans)
	transposed, rows, cols := op != kernels.NoTrans, a.Rows(), c.Cols()
	if right { // C·op(Q) is the transpose of op(Q)ᵀ·Cᵀ
		c, transposed, rows, cols = c.T(), !transposed, c.Rows(), a.Rows()
	}
	f := reflectors[T]{a, tau, transposed != (trans == blas.ConjTrans)} // Qᵀ is the conjugate transpose of Q's conjugate
	if trans = blas.NoTrans; transposed {
		trans = blas.ConjTrans
	}
	_, err := check.Operands(s, matrix, factors, product)
	if err = cmp.Or(sideErr, transErr, err, f.check(matrix, factors), check.Shape(product, rows, cols, matrix)); err == nil {
		rehearseOrmqr(s, trans, a, tau, c)
		w := newQRWork[T](s)
		w.multiply(f, trans, c)
		err = w.Close()
	}
	return check.Named("lapack.Ormqr", err)
}

// Orgqr sets q to the first columns of the m×m matrix Q of [Ormqr]. q is
// m×p for any p up to m: min(m, n) gives the thin factor, and m the full one.
// q may be a itself, as in LAPACK.
func Orgqr[T blas.Number](s *device.Stream, a, tau, q device.Matrix[T]) error {
	matrix, factors, product := check.In("a", a).MayAlias(), check.In("tau", tau), check.Out("q", q)
	f := reflectors[T]{a: a, tau: tau}
	_, err := check.Operands(s, matrix, factors, product)
	if err = cmp.Or(err, f.check(matrix, factors), check.Shape(product, a.Rows(), min(q.Cols(), a.Rows()), matrix)); err == nil && q.Len() > 0 {
		rehearseOrgqr(s, a, tau, q)
		w := newQRWork[T](s)
		w.form(f.between(0, min(f.count(), q.Cols())), q)
		err = w.Close()
	}
	return check.Named("lapack.Orgqr", err)
}

// form multiplies the identity by the reflectors, last first. Each leaves the columns before its own alone.
func (w *qrWork[T]) form(f reflectors[T], q device.Matrix[T]) {
	if stored := f.a; stored.Address() == q.Address() {
		f.a = launch.Temporary[T](&w.Scratch, stored.Batch(), stored.Rows(), stored.Cols())
		w.Do(func() error { return blas.Copy(w.Stream, stored, f.a) })
	}
	w.Do(func() error { return blas.Identity(w.Stream, q) })
	for j, run := range f.runs(w.problem(q).RunLength(), blas.NoTrans) {
		w.multiply(run, blas.NoTrans, q.Slice(j, q.Rows(), j, q.Cols()))
	}
}
