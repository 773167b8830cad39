package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
)

func TestComplexProductProperties(t *testing.T) {
	t.Parallel()
	dt.Properties{"Gemm c64": anyGemm[complex64], "Gemm c128": anyGemm[complex128], "Gemv c64": anyGemv[complex64], "Gemv c128": anyGemv[complex128]}.Check(t)
}

// stored returns the matrix whose op is h.
func stored[T blas.Number](op blas.Transpose, h dt.Host[T]) dt.Host[T] {
	switch op {
	case blas.Trans:
		return h.T()
	case blas.ConjTrans:
		return dt.ConjAll(h.T())
	}
	return h
}

func drawCoefficient[T blas.Number](c *dt.Case, name string) T {
	return dt.As[T](dt.OneOf[complex128](c, name, 1, 1, -1, 0.375+2i, -2.5, 1i, 0))
}

// anyProduct draws the operands of C = alpha·A·B + beta·C, and has call place A and B and compute it.
func anyProduct[T blas.Number](c *dt.Case, g gemmCase, call func(alpha T, a, b dt.Host[T], beta T, out device.Matrix[T]) error) {
	alpha, beta := drawCoefficient[T](c, "alpha"), drawCoefficient[T](c, "beta")
	aScale, bScale := dt.DrawScale[T](c, "scale of a", 2), dt.DrawScale[T](c, "scale of b", 2)
	a, b := dt.Values[T](c, "a", dt.Shape{g.batch, g.m, g.k}).Scaled(aScale), dt.Values[T](c, "b", dt.Shape{g.batch, g.k, g.n}).Scaled(bScale)
	before := dt.Values[T](c, "c", dt.Shape{g.batch, g.m, g.n}).Scaled(aScale.Times(bScale))
	out := dt.InOut(c, "c", dt.ReadUnlessZero(beta, before))
	dt.Check(c, call(alpha, dt.ReadUnlessZero(alpha, a), dt.ReadUnlessZero(alpha, b), beta, out.Matrix))
	dt.WantSmall(c, "c", dt.ProductError(out.Host(), alpha, a, b, beta, before))
}

func anyGemm[T blas.Number](c *dt.Case) {
	batch, m, n := c.Shape("c", 10_000)
	k := c.Size("k", 300_000, batch, max(m, 8), max(n, 8))
	transA, transB := lutest.DrawTranspose(c, "transA"), lutest.DrawTranspose(c, "transB")
	anyProduct(c, gemmCase{batch: batch, m: m, n: n, k: k}, func(alpha T, a, b dt.Host[T], beta T, out device.Matrix[T]) error {
		return blas.Gemm(c.Stream, transA, transB, alpha, dt.Input(c, "a", stored(transA, a)), dt.Input(c, "b", stored(transB, b)), beta, out)
	})
}

func anyGemv[T blas.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 20_000)
	trans := lutest.DrawTranspose(c, "trans")
	anyProduct(c, gemmCase{batch: batch, m: m, n: 1, k: n}, func(alpha T, a, x dt.Host[T], beta T, y device.Matrix[T]) error {
		return blas.Gemv(c.Stream, trans, alpha, dt.Input(c, "a", stored(trans, a)), dt.Input(c, "x", x), beta, y)
	})
}
