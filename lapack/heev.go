package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/eigen/smalleig"
	"github.com/ptxla/ptxla/internal/kernels/eigen/tridiag"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// Syev is [Heev] for real symmetric matrices.
func Syev[T Float](s *device.Stream, uplo blas.Uplo, a, w, v device.Matrix[T], info device.Matrix[int32]) error {
	return check.Named("lapack.Syev", heev(s, uplo, 0, a.Rows(), a, w, v, info))
}

// Heev computes the eigendecomposition A = V·diag(w)·Vᴴ of each Hermitian or real symmetric n×n member of a.
// It reads only the uplo triangle, and of the diagonal only the real parts. R is the type of T's parts.
//
// w is n×1 and ascends. v is n×n and receives the eigenvectors as its columns, which are orthonormal however the
// values cluster or repeat. In each, the element of largest modulus is real and positive. v may be a itself, which
// is otherwise left alone, or the zero Matrix if only the values are wanted.
//
// Members are scaled one by one, so their elements may have any magnitude. The error of each value is a small multiple of
// ε times the largest value's magnitude. A value that is too large for R comes out as ±Inf, with the right vector and an info of 0.
//
// info receives 0, [InfoNotFinite] or [InfoNoConvergence], and may be left out. A member that is not finite gets NaN for w and v.
func Heev[R Float, T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T], w device.Matrix[R], v device.Matrix[T], info device.Matrix[int32]) error {
	return check.Named("lapack.Heev", heev(s, uplo, 0, a.Rows(), a, w, v, info))
}

// Heevx is [Heev] for the eigenvalues whose indices in ascending order are from from up to, but not including, to.
// w is (to-from)×1 and v is n×(to-from). It saves the work on the other vectors.
func Heevx[R Float, T blas.Number](s *device.Stream, uplo blas.Uplo, from, to int, a device.Matrix[T], w device.Matrix[R], v device.Matrix[T], info device.Matrix[int32]) error {
	return check.Named("lapack.Heevx", heev(s, uplo, from, to, a, w, v, info))
}

// eigenproblem is a checked request for the values from index first on of the matrices whose lower triangles a has.
type eigenproblem[R Float, T blas.Number] struct {
	a, v       device.Matrix[T] // v is the zero Matrix if no vectors are wanted
	conjugated bool             // a stands for its conjugate
	first      int
	w          device.Matrix[R]
	info       device.Matrix[int32]
}

func heev[R Float, T blas.Number](s *device.Stream, uplo blas.Uplo, from, to int, a device.Matrix[T], w device.Matrix[R], v device.Matrix[T], info device.Matrix[int32]) error {
	work := launch.Scratch{Stream: s}
	p := eigenproblem[R, T]{a: a, v: v, first: from, w: w, info: infoOrTemporary(&work, info, w.Batch())}
	work.Do(func() error { return p.check(s, uplo, to) })
	if uplo == blas.Upper {
		p.a, p.conjugated = a.T(), true
	}
	work.Do(func() error {
		if p.info.Len() == 0 || a.Rows() == 0 {
			return blas.Fill(s, 0, p.info)
		}
		p.rehearse(s)
		return p.solve(s)
	})
	return work.Close()
}

func (p eigenproblem[R, T]) check(s *device.Stream, uplo blas.Uplo, to int) error {
	matrix, values, vectors, status := check.In("a", p.a), check.Out("w", p.w), check.Out("v", p.v), check.Out("info", p.info)
	n, operands := p.a.Rows(), append(make([]check.Operand, 0, 4), matrix, values, status)
	shapeErr := cmp.Or(check.Shape(values, to-p.first, 1, matrix), check.Shape(status, 1, 1))
	if p.wantsVectors() {
		operands[0] = matrix.MayAlias()
		operands, shapeErr = append(operands, vectors), cmp.Or(shapeErr, check.Shape(vectors, n, to-p.first, matrix))
	}
	if p.first < 0 || p.first > to || to > n {
		shapeErr = bad.Argument("the indices from %d to %d are not a range of the %d eigenvalues of %v", p.first, to, n, matrix)
	}
	_, err := checkTriangle(s, uplo, operands...)
	return cmp.Or(check.PartsOf[R, T]("w"), err, shapeErr)
}

func (p eigenproblem[R, T]) wantsVectors() bool { return !launch.LeftOut(p.v) }

// rehearse tells a call for values alone from one for vectors by the size of v.
func (p eigenproblem[R, T]) rehearse(s *device.Stream) {
	launch.Rehearse(s, "Heev", p.a, p.v, func(s *device.Stream) error {
		p.a, p.w, p.info = launch.StandIn(s, p.a), launch.StandIn(s, p.w), launch.StandIn(s, p.info)
		if p.wantsVectors() {
			p.v = launch.StandIn(s, p.v)
		}
		return p.solve(s)
	})
}

// solve picks the method, for a batch and an order of at least 1.
func (p eigenproblem[R, T]) solve(s *device.Stream) error {
	card := launch.Card(s)
	plan, ok := smalleig.Plan(card, device.TypeOf[T](), p.w.Batch(), p.a.Rows())
	if !ok {
		return p.solveByReduction(s, card)
	}
	var vectors device.Arg
	if p.wantsVectors() {
		vectors = p.v
	}
	return launch.Queue(s, plan, "first", p.first, "count", p.w.Rows(), "a", p.a, "conj", p.conjugated, "w", p.w, "v", vectors, "info", p.info)
}

// solveByReduction scales each member, reduces it to a real tridiagonal matrix, solves that, and transforms its vectors back.
func (p eigenproblem[R, T]) solveByReduction(s *device.Stream, card tuning.Card) error {
	t, batch, n, count := device.TypeOf[T](), p.w.Batch(), p.a.Rows(), p.w.Rows()
	work := newQRWork[T](s)
	w := &work.Scratch
	r, a := newTridiagonalForm[R, T](w, batch, n), p.a.Broadcast(batch, n, n)
	largest, exponents := launch.Temporary[R](w, batch, kernels.CeilDiv(n, tridiag.ScaleRows), 1), launch.Temporary[int32](w, batch, 1, 1)
	w.Queue(kernels.NewPlan(tridiag.Measure{DType: t}), "batch", batch, "n", n, "a", a, "largest", largest)
	w.Queue(kernels.NewPlan(tridiag.Scale{DType: t}), "batch", batch, "n", n, "a", a, "largest", largest,
		"conj", p.conjugated, "scaled", r.a, "exponents", exponents, "info", p.info)
	if count == 0 {
		return work.Close()
	}
	r.reduce(w, card)

	var z device.Matrix[R]
	var vectors device.Arg
	if p.wantsVectors() {
		z, vectors = device.Real[R](p.v), p.v
		if t.IsComplex() {
			w.Do(func() error { return blas.Fill(s, 0, p.v) })
		}
	}
	w.Do(func() error { return tridiagonalEigen(s, r.d, r.subdiagonal(), p.w, z, p.first) })
	if p.wantsVectors() && w.Err() == nil {
		work.multiply(r.reflectors(), blas.NoTrans, p.v.Slice(1, n, 0, count))
	}
	w.Queue(kernels.NewPlan(tridiag.Finish{DType: t}), "batch", batch, "n", n, "count", count, "exponents", exponents, "info", p.info, "w", p.w, "v", vectors)
	return work.Close()
}
