package blas_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestReductionAndKronProperties(t *testing.T) {
	dt.Four(t, reductionProperties[float32]().Check, reductionProperties[float64]().Check, reductionProperties[complex64]().Check, reductionProperties[complex128]().Check)
}

func reductionProperties[T blas.Number]() dt.Properties {
	p := dt.Properties{"Kron": anyKron[T], "KhatriRao": anyKhatriRao[T]}
	for _, r := range reducers[T]() {
		p[r.name] = r.holds
	}
	return inTurns[T](p)
}

// inTurns leaves a complex T every other property, and the other precision the rest.
func inTurns[T device.Scalar](p dt.Properties) dt.Properties {
	for n, name := range slices.Sorted(maps.Keys(p)) {
		if dt.IsComplex[T]() && !takesTurn[T](n) {
			delete(p, name)
		}
	}
	return p
}

// factor is [anyScale], but products of complex numbers stay in range: beyond it, their parts depend on what is fused.
func factor[T blas.Number](c *dt.Case, name string, shape dt.Shape) dt.Host[T] {
	return dt.Values[T](c, name, shape).Scaled(dt.DrawScale[T](c, "scale of "+name, device.TypeOf[T]().Parts()))
}

// productError is how far a product or quotient may be from Go's, relative to its modulus.
func productError[T blas.Number]() float64 {
	if dt.IsComplex[T]() {
		return 4 * dt.Epsilon[T]()
	}
	return 0
}

// anyScale draws elements whose products and quotients may overflow, underflow or be subnormal.
func anyScale[T blas.Number](c *dt.Case, name string, shape dt.Shape) dt.Host[T] {
	return dt.Values[T](c, name, shape).Scaled(dt.DrawScale[T](c, "scale of "+name, 1))
}

func anyKron[T blas.Number](c *dt.Case) {
	batch, m, n := c.Shape("one factor", 600)
	p := c.Size("rows of the other", 5000, batch, m, n)
	shapes := [2]dt.Shape{{batch, m, n}, {batch, p, c.Size("columns of the other", 20_000, batch, m, n, p)}}
	first := c.Int("which comes first", 0, 1)
	anyPairing(c, blas.Kron[T], shapes[first], shapes[1-first], shapes[1-first][2])
}

func anyKhatriRao[T blas.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 2000)
	anyPairing(c, blas.KhatriRao[T], dt.Shape{batch, m, n}, dt.Shape{batch, c.Size("rows of b", 20_000, batch, m, n), n}, 1)
}

// anyPairing checks a product in which each column of a serves repeat columns of the result.
func anyPairing[T blas.Number](c *dt.Case, product func(s *device.Stream, a, b, dst device.Matrix[T]) error, aShape, bShape dt.Shape, repeat int) {
	a, b := factor[T](c, "a", aShape), factor[T](c, "b", bShape)
	want := dt.Tabulate(dt.Shape{aShape[0], aShape[1] * bShape[1], aShape[2] * repeat}, func(member, i, j int) T {
		return a.At(member, i/bShape[1], j/repeat) * b.At(member, i, j)
	})
	dst := dt.Output[T](c, "dst", want.Shape)
	dt.Check(c, product(c.Stream, dt.Input(c, "a", a), dt.Input(c, "b", b), dst.Matrix))
	dt.WantClose(c, dst.Result(c), want.Data, productError[T]())
}

func (r reducer[T]) holds(c *dt.Case) {
	batch, m, n := c.Shape("x", 20_000)
	in, out := dt.Shape{batch, m, n}, dt.OneOf(c, "result", dt.Shape{batch, 1, 1}, dt.Shape{batch, m, 1}, dt.Shape{batch, 1, n})
	xs, ys := dt.Integers[T](c, "x", in, -40, 40), dt.Integers[T](c, "y", in, -40, 40)
	dt.Plant(c, "x", xs, 99, -99, dt.As[T](math.NaN()), dt.As[T](math.Inf(-1)))
	scale, tolerance := dt.DrawScale[T](c, "scale of x", 1), 0.0
	x, y, placed := dt.Input(c, "x", xs.Scaled(scale)), dt.Input(c, "y", ys), out
	if out.Len() == batch && m*n > 0 && x.Batch() != 1 && c.Bool("dst is a vector") {
		placed = dt.Shape{1, batch, 1}
	}
	if r.rounds {
		tolerance = dt.Threshold * dt.Epsilon[T]()
	}
	dst := dt.Output[T](c, "dst", placed)
	dt.Check(c, r.run(c.Stream, x, y, dst.Matrix))
	want := dt.Host[T]{Shape: out, Data: r.reference(in, out, xs.Data, ys.Data)}
	dt.WantClose(c, dst.Result(c), want.Scaled(scale).Data, tolerance)
}
