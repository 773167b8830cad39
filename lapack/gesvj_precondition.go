package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// worthPreconditioning reports whether QR and an eigensolver cost less than the sweeps that they save.
func (p svd[R, T]) worthPreconditioning() bool {
	t, table, cols := device.TypeOf[T](), tuning.SVD.For(p.card), p.sigma.Rows()
	return cols > table.PreconditionCols.Of(t) && p.sigma.Batch()*cols*cols >= table.PreconditionElements.Of(t)
}

// precondition multiplies the scaled working copy x by the eigenvectors of XᴴX, longest column first, and copies
// them to v unless that is left out. That leaves two or three sweeps of ten, but for the columns below √ε of the longest.
//
// The Gram matrix squares the condition number, but its errors only cost sweeps: any unitary matrix would give the right results.
// The product's rounding errors are small against each row of x, and not against each column. So x must be the
// transpose of R, whose rows have the scales of A's columns, for the small values to keep their accuracy.
func precondition[R Float, T blas.Number](s *device.Stream, x, v device.Matrix[T]) error {
	w, batch, cols := launch.Scratch{Stream: s}, x.Batch(), x.Cols()
	vectors, values := launch.Temporary[T](&w, batch, cols, cols).T(), launch.Temporary[R](&w, batch, cols, 1)
	w.Do(func() error { return blas.Herk(s, blas.Lower, blas.ConjTrans, -1, x, 0, vectors) }) // negated, since eigenvalues ascend
	w.Do(func() error { return Heev(s, blas.Lower, vectors, values, vectors, device.Matrix[int32]{}) })
	product := launch.Temporary[T](&w, batch, cols, x.Rows()).T()
	w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, x, vectors, 0, product) })
	w.Do(func() error { return blas.Copy(s, product, x) })
	if !launch.LeftOut(v) {
		w.Do(func() error { return blas.Copy(s, vectors, v) })
	}
	return w.Close()
}
