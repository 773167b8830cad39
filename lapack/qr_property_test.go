package lapack_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
)

func TestQRProperties(t *testing.T) {
	dt.Four(t, qrProperties[float32]().Check, qrProperties[float64]().Check, qrProperties[complex64]().Check, qrProperties[complex128]().Check)
}

func qrProperties[T blas.Number]() dt.Properties {
	return dt.Properties{"Geqrf": anyGeqrf[T], "Ormqr": anyOrmqr[T], "Orgqr": anyOrgqr[T]}
}

func anyGeqrf[T blas.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 5000)
	unscaled, scale := dt.Degenerate[T](c, "a", dt.Shape{batch, m, n}), dt.DrawScale[T](c, "scales of the columns", 1)
	original := dt.Tabulate(unscaled.Shape, func(member, i, j int) T {
		return unscaled.At(member, i, j) * dt.As[T](math.Ldexp(1, scale[(member+j)%2]))
	})
	a, tau := dt.InOut(c, "a", original), dt.Output[T](c, "tau", dt.Shape{batch, min(m, n), 1})
	dt.Check(c, lapack.Geqrf(c.Stream, a.Matrix, tau.Matrix))
	if f := (factoredQR[T]{qrShape: qrShape{batch, m, n}, packed: a.Result(c), factors: tau.Result(c)}); f.size() > 0 {
		f.check(c, "factors", original.Data)
	}
}

// drawReflectors places some or all of the reflectors of random matrices, with NaN where R was.
func drawReflectors[T blas.Number](c *dt.Case, elements int) factoredQR[T] {
	batch, m, n := c.Shape("a", elements)
	values, all := dt.Values[T](c, "a", dt.Shape{batch, m, n}), min(m, n)
	a := dt.Host[complex128]{Shape: values.Shape, Data: dt.Convert[complex128](values.Data)}
	count, tau := all-c.Int("reflectors left out", 0, all)*c.Int("some are", 0, 1), dt.Unset[complex128](dt.Shape{batch, all, 1})
	for member := range batch {
		hostGeqrf(m, n, a.Member(member), tau.Member(member))
		clear(tau.Member(member)[count:])
	}
	packed := dt.Tabulate(a.Shape, func(member, i, j int) T {
		if i <= j {
			return dt.As[T](math.NaN())
		}
		return dt.As[T](a.At(member, i, j))
	})
	given := dt.Tabulate(dt.Shape{batch, count, 1}, func(member, i, _ int) T { return dt.As[T](tau.At(member, i, 0)) })
	return factoredQR[T]{qrShape{batch, m, n}, dt.Input(c, "a", packed), dt.Input(c, "tau", given), packed.Data, dt.Convert[T](tau.Data)}
}

func anyOrmqr[T blas.Number](c *dt.Case) {
	f := drawReflectors[T](c, 5000)
	cols, scale := c.Size("columns", 200_000, f.batch, max(f.m, 16), max(f.count(), 16)), dt.DrawScale[T](c, "scale", 1)
	original := dt.Values[T](c, "c", dt.Shape{f.batch, f.m, cols})
	trans, product := lutest.DrawTranspose(c, "trans"), dt.InOut(c, "c", original.Scaled(scale))
	side, operand := blas.Left, product.Matrix
	if c.Bool("from the right") {
		side, operand = blas.Right, product.T()
	}
	dt.Check(c, lapack.Ormqr(c.Stream, side, trans, f.a, f.tau, operand))
	f.checkProduct(c, "product", opOf(side, trans), cols, product.Host().Scaled(scale.Inverse()).Data, original.Data)
}

func anyOrgqr[T blas.Number](c *dt.Case) {
	f := drawReflectors[T](c, 3000)
	cols := dt.OneOf(c, "columns", f.count(), min(f.m, c.Size("other columns", 6000, f.batch, f.m)))
	q := dt.Output[T](c, "q", dt.Shape{f.batch, f.m, cols})
	if cols == f.n && c.Bool("in place") {
		q = dt.InOut(c, "a", dt.Host[T]{Shape: dt.Shape{f.batch, f.m, f.n}, Data: f.packed})
		f.a = q.Matrix
	}
	dt.Check(c, lapack.Orgqr(c.Stream, f.a, f.tau, q.Matrix))
	f.checkProduct(c, "q", qrOp{}, cols, q.Result(c), identityColumns[T](f.batch, f.m, cols))
}
