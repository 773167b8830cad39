package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
)

// Copy copies src to dst, which has the same rows and columns. Views do the
// rest: src.T() transposes, src.Diag(k) takes a diagonal, and dst.Diag(k) sets one.
func Copy[T device.Scalar](s *device.Stream, src, dst device.Matrix[T]) error {
	err := checkAlike(s, check.In("src", src), "dst", dst)
	if err == nil {
		err = forEach(s, mapOf[T](elementwise.Copy), dst, matrixTerm("a", src))
	}
	return check.Named("blas.Copy", err)
}

// Conj is [Copy] for the complex conjugates, so Conj(s, a.T(), dst) sets dst = Aᴴ. Real elements stay as they are.
func Conj[T Number](s *device.Stream, src, dst device.Matrix[T]) error {
	op := elementwise.Copy
	if device.TypeOf[T]().IsComplex() {
		op = elementwise.Conj
	}
	err := checkAlike(s, check.In("src", src), "dst", dst)
	if err == nil {
		err = forEach(s, mapOf[T](op), dst, matrixTerm("a", src))
	}
	return check.Named("blas.Conj", err)
}

// Convert is [Copy] into another element type. Floats round to nearest, or become
// integers by rounding towards zero and saturating. Integers convert as they do in Go.
// A complex src needs a complex dst: to drop its imaginary parts, convert [device.Real] of it.
func Convert[From, To device.Scalar](s *device.Stream, src device.Matrix[From], dst device.Matrix[To]) error {
	err := checkAlike(s, check.In("src", src), "dst", dst)
	switch from, to := device.TypeOf[From](), device.TypeOf[To](); {
	case err != nil:
	case from.IsComplex() && !to.IsComplex():
		err = bad.Argument("converting %v to %v would drop the imaginary parts; convert device.Real of src", from, to)
	case from == to:
		err = forEach(s, mapOf[To](elementwise.Copy), dst, matrixTerm("a", src))
	default:
		err = forEach(s, kernels.NewPlan(elementwise.Convert{From: from, To: to}), dst, matrixTerm("src", src))
	}
	return check.Named("blas.Convert", err)
}

// Fill sets every element of dst to value.
func Fill[T device.Scalar](s *device.Stream, value T, dst device.Matrix[T]) error {
	return check.Named("blas.Fill", overwrite(s, elementwise.Fill, "dst", dst, scalarTerm("alpha", value)))
}

// Identity sets dst, which need not be square, to ones on the diagonal and zeros elsewhere.
func Identity[T device.Scalar](s *device.Stream, dst device.Matrix[T]) error {
	return check.Named("blas.Identity", overwrite(s, elementwise.Identity, "dst", dst, coordinateTerm(0, -1, 1)))
}

// Triu copies the elements (i, j) of src with j-i ≥ offset to dst, and sets the
// others to zero without reading them. dst may be src.
func Triu[T device.Scalar](s *device.Stream, offset int, src, dst device.Matrix[T]) error {
	return check.Named("blas.Triu", copyTriangle(s, 1, offset, src, dst))
}

// Tril is [Triu] for the elements with j-i ≤ offset.
func Tril[T device.Scalar](s *device.Stream, offset int, src, dst device.Matrix[T]) error {
	return check.Named("blas.Tril", copyTriangle(s, -1, offset, src, dst))
}

// copyTriangle keeps the elements where sign·(j-i-offset) ≥ 0.
func copyTriangle[T device.Scalar](s *device.Stream, sign, offset int, src, dst device.Matrix[T]) error {
	if err := checkAlike(s, check.In("src", src), "dst", dst); err != nil {
		return err
	}
	offset = max(-dst.Rows(), min(offset, dst.Cols()))
	return forEach(s, mapOf[T](elementwise.Triangle), dst, coordinateTerm(-sign*offset, -sign, sign), matrixTerm("src", src))
}

// overwrite runs an operation that involves no matrix but m.
func overwrite[T device.Scalar](s *device.Stream, op elementwise.Op, name string, m device.Matrix[T], before ...term) error {
	if _, err := check.Operands(s, check.Out(name, m)); err != nil {
		return err
	}
	return forEach(s, mapOf[T](op), m, before...)
}

// checkAlike checks an input and an output of its shape, which may be the same view.
func checkAlike[T device.Scalar](s *device.Stream, in check.Operand, name string, m device.Matrix[T]) error {
	out := check.Out(name, m)
	_, err := check.Operands(s, in.MayAlias(), out)
	return cmp.Or(err, check.Shape(in, m.Rows(), m.Cols(), out))
}
