package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 40) }

func TestProperties(t *testing.T) {
	dt.Both(t, properties[float32]().Check, properties[float64]().Check)
}

func TestComplexSolveProperties(t *testing.T) {
	t.Parallel()
	t.Run("c64", dt.Properties{"Trsv": anyTrsv[complex64], "Trsm": anyTrsm[complex64]}.Check)
	t.Run("c128", dt.Properties{"Trsv": anyTrsv[complex128], "Trsm": anyTrsm[complex128]}.Check)
}

func properties[T blas.Float]() dt.Properties {
	return dt.Properties{"Gemm": anyGemm[T], "Gemv": anyGemv[T], "Trsv": anyTrsv[T], "Trsm": anyTrsm[T]}
}

func drawFactor(c *dt.Case, name string) float64 { return dt.OneOf(c, name, 1, 1, -1, 0.375, -2.5, 0) }

func wantTriangleSolved[T blas.Number](c *dt.Case, a lutest.Triangle[T], x, b dt.Host[T]) {
	if x.Shape.Len() > 0 {
		dt.WantSmall(c, "x", backwardError(triangle{a.Uplo, a.Trans, a.Diag}, x.Shape[0], x.Shape[1], a.Stored.Data, x.Data, b.Data))
	}
}

func anyTrsv[T blas.Number](c *dt.Case) {
	batch, n := c.Square("a", lutest.Room[T](40_000))
	a, b := lutest.DrawTriangle[T](c, batch, n), dt.Values[T](c, "b", dt.Shape{batch, n, 1}).Scaled(dt.DrawScale[T](c, "scale of b", 2))
	x := dt.InOut(c, "x", b)
	dt.Check(c, blas.Trsv(c.Stream, a.Uplo, a.Trans, a.Diag, dt.Input(c, "a", a.Stored), x.Matrix))
	wantTriangleSolved(c, a, x.Host(), b)
}

func anyTrsm[T blas.Number](c *dt.Case) {
	a, b := lutest.DrawTriangularSystem[T](c, lutest.Room[T](20_000))
	alpha, matrix, x := dt.As[T](complex(drawFactor(c, "alpha"), dt.OneOf(c, "its imaginary part", 0, 0, 0.75))), dt.Input(c, "a", a.Stored), dt.InOut(c, "b", b)
	switch right := c.Bool("from the right"); { // the transpose of the equation, so that one oracle serves both sides
	case !right:
		dt.Check(c, blas.Trsm(c.Stream, blas.Left, a.Uplo, a.Trans, a.Diag, alpha, matrix, x.Matrix))
	case a.Trans == blas.ConjTrans: // no flag conjugates without transposing, so the view transposes back
		other := map[blas.Uplo]blas.Uplo{blas.Lower: blas.Upper, blas.Upper: blas.Lower}[a.Uplo]
		dt.Check(c, blas.Trsm(c.Stream, blas.Right, other, a.Trans, a.Diag, alpha, matrix.T(), x.T()))
	default:
		dt.Check(c, blas.Trsm(c.Stream, blas.Right, a.Uplo, lutest.Opposite(a.Trans), a.Diag, alpha, matrix, x.T()))
	}
	wantTriangleSolved(c, a, x.Host(), dt.Tabulate(b.Shape, func(member, i, j int) T { return alpha * b.At(member, i, j) }))
}
