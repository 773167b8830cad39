package blas_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/internal/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 40) }

func TestProperties(t *testing.T) {
	dt.Both(t, properties[float32]().Check, properties[float64]().Check)
}

func properties[T blas.Float]() dt.Properties {
	p := dt.Properties{"Gemm": anyGemm[T], "Gemv": anyGemv[T], "Trsv": anyTrsv[T], "Trsm": anyTrsm[T], "Kron": anyKron[T], "KhatriRao": anyKhatriRao[T]}
	for _, r := range reducers[T]() {
		p[r.name] = r.holds
	}
	return p
}

func drawFactor(c *dt.Case, name string) float64 { return dt.OneOf(c, name, 1, 1, -1, 0.375, -2.5, 0) }

func wantTriangleSolved[T blas.Float](c *dt.Case, a lutest.Triangle[T], x, b dt.Host[T]) {
	if x.Shape.Len() > 0 {
		dt.WantSmall(c, "x", backwardError(triangle{a.Uplo, a.Trans, a.Diag}, x.Shape[0], x.Shape[1], a.Stored.Data, x.Data, b.Data))
	}
}

func anyTrsv[T blas.Float](c *dt.Case) {
	batch, n := c.Square("a", 40_000)
	a, b := lutest.DrawTriangle[T](c, batch, n), dt.Values[T](c, "b", dt.Shape{batch, n, 1}).Scaled(dt.DrawScale[T](c, "scale of b", 2))
	x := dt.InOut(c, "x", b)
	dt.Check(c, blas.Trsv(c.Stream, a.Uplo, a.Trans, a.Diag, dt.Input(c, "a", a.Stored), x.Matrix))
	wantTriangleSolved(c, a, x.Host(), b)
}

func anyTrsm[T blas.Float](c *dt.Case) {
	a, b := lutest.DrawTriangularSystem[T](c, 20_000)
	alpha, matrix, x := T(drawFactor(c, "alpha")), dt.Input(c, "a", a.Stored), dt.InOut(c, "b", b)
	if c.Bool("from the right") { // the transpose of the equation, so that one oracle serves both sides
		dt.Check(c, blas.Trsm(c.Stream, blas.Right, a.Uplo, lutest.Opposite(a.Trans), a.Diag, alpha, matrix, x.T()))
	} else {
		dt.Check(c, blas.Trsm(c.Stream, blas.Left, a.Uplo, a.Trans, a.Diag, alpha, matrix, x.Matrix))
	}
	wantTriangleSolved(c, a, x.Host(), dt.Tabulate(b.Shape, func(member, i, j int) T { return alpha * b.At(member, i, j) }))
}

// anyScale draws elements whose products and quotients may overflow, underflow or be subnormal.
func anyScale[T blas.Float](c *dt.Case, name string, shape dt.Shape) dt.Host[T] {
	return dt.Values[T](c, name, shape).Scaled(dt.DrawScale[T](c, "scale of "+name, 1))
}

func anyKron[T blas.Float](c *dt.Case) {
	batch, m, n := c.Shape("one factor", 600)
	p := c.Size("rows of the other", 5000, batch, m, n)
	shapes := [2]dt.Shape{{batch, m, n}, {batch, p, c.Size("columns of the other", 20_000, batch, m, n, p)}}
	first := c.Int("which comes first", 0, 1)
	anyPairing(c, blas.Kron[T], shapes[first], shapes[1-first], shapes[1-first][2])
}

func anyKhatriRao[T blas.Float](c *dt.Case) {
	batch, m, n := c.Shape("a", 2000)
	anyPairing(c, blas.KhatriRao[T], dt.Shape{batch, m, n}, dt.Shape{batch, c.Size("rows of b", 20_000, batch, m, n), n}, 1)
}

// anyPairing checks a product in which each column of a serves repeat columns of the result.
func anyPairing[T blas.Float](c *dt.Case, product func(s *device.Stream, a, b, dst device.Matrix[T]) error, aShape, bShape dt.Shape, repeat int) {
	a, b := anyScale[T](c, "a", aShape), anyScale[T](c, "b", bShape)
	want := dt.Tabulate(dt.Shape{aShape[0], aShape[1] * bShape[1], aShape[2] * repeat}, func(member, i, j int) T {
		return a.At(member, i/bShape[1], j/repeat) * b.At(member, i, j)
	})
	dst := dt.Output[T](c, "dst", want.Shape)
	dt.Check(c, product(c.Stream, dt.Input(c, "a", a), dt.Input(c, "b", b), dst.Matrix))
	dt.WantClose(c, dst.Result(c), want.Data, 0)
}

func (r reducer[T]) holds(c *dt.Case) {
	batch, m, n := c.Shape("x", 20_000)
	in, out := dt.Shape{batch, m, n}, dt.OneOf(c, "result", dt.Shape{batch, 1, 1}, dt.Shape{batch, m, 1}, dt.Shape{batch, 1, n})
	xs, ys := dt.Integers[T](c, "x", in, -40, 40), dt.Integers[T](c, "y", in, -40, 40)
	dt.Plant(c, "x", xs, 99, -99, T(math.NaN()), T(math.Inf(-1)))
	scale, tolerance := dt.DrawScale[T](c, "scale of x", 1), 0.0
	x, y, placed := dt.Input(c, "x", xs.Scaled(scale)), dt.Input(c, "y", ys), out
	if out.Len() == batch && m*n > 0 && x.Batch() != 1 && c.Bool("dst is a vector") {
		placed = dt.Shape{1, batch, 1}
	}
	if r.name == "Nrm2" {
		tolerance = dt.Threshold * dt.Epsilon[T]()
	}
	dst := dt.Output[T](c, "dst", placed)
	dt.Check(c, r.run(c.Stream, x, y, dst.Matrix))
	want := dt.Host[T]{Shape: out, Data: r.reference(in, out, xs.Data, ys.Data)}
	dt.WantClose(c, dst.Result(c), want.Scaled(scale).Data, tolerance)
}
