package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/multiply"
	"github.com/ptxla/ptxla/internal/scalar"
)

// Syrk sets the uplo triangle of C to that of alpha·A·Aᵀ + beta·C if trans is NoTrans, or of alpha·Aᵀ·A + beta·C if
// it is Trans, for each member. C is n×n, and a is n×k for NoTrans and k×n for Trans. It does half the work of [Gemm].
//
// The other triangle is neither read nor written. A zero alpha or beta means what it does to Gemm.
// Nothing is conjugated, so ConjTrans is an error for complex elements: see [Herk].
func Syrk[T Number](s *device.Stream, uplo Uplo, trans Transpose, alpha T, a device.Matrix[T], beta T, c device.Matrix[T]) error {
	if trans == ConjTrans && device.TypeOf[T]().IsComplex() {
		return check.Named("blas.Syrk", bad.Argument("trans is ConjTrans, but a symmetric product conjugates nothing: use Trans, or Herk"))
	}
	return check.Named("blas.Syrk", updateRankK(s, uplo, trans, alpha, a, beta, c, false))
}

// Herk is [Syrk] for alpha·A·Aᴴ + beta·C if trans is NoTrans, or alpha·Aᴴ·A + beta·C if it is ConjTrans. Trans is an
// error for complex elements. Imaginary parts on the diagonal of c are ignored, and are 0 on return.
//
// alpha and beta are rounded to T's precision. For real elements it is the same as Syrk, so generic code can call it.
func Herk[T Number](s *device.Stream, uplo Uplo, trans Transpose, alpha float64, a device.Matrix[T], beta float64, c device.Matrix[T]) error {
	isComplex := device.TypeOf[T]().IsComplex()
	if trans == Trans && isComplex {
		return check.Named("blas.Herk", bad.Argument("trans is Trans, but a Hermitian product conjugates: use ConjTrans, or Syrk"))
	}
	return check.Named("blas.Herk", updateRankK(s, uplo, trans, scalar.From[T](complex(alpha, 0)), a, scalar.From[T](complex(beta, 0)), c, isComplex))
}

func updateRankK[T Number](s *device.Stream, uplo Uplo, trans Transpose, alpha T, a device.Matrix[T], beta T, c device.Matrix[T], hermitian bool) error {
	triangle, uploErr := launch.Uplo(uplo)
	left, transErr := newFactor("a", trans, a)
	out, n := check.Out("c", c), left.view.Rows()
	_, err := check.Operands(s, left.operand, out)
	if err := cmp.Or(uploErr, transErr, err, check.Shape(out, n, n, left.operand)); err != nil {
		return err
	}
	return multiply.Product[T]{
		A: left.view, B: left.view.T(), C: c, ConjA: left.conjugated, ConjB: hermitian && !left.conjugated,
		Triangles: multiply.Triangles{C: triangle, RealDiagonal: hermitian},
	}.Queue(s, alpha, beta)
}
