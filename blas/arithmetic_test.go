package blas_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestScalAndAxpy(t *testing.T) { dt.Both(t, testScalAndAxpy[float32], testScalAndAxpy[float64]) }

func testScalAndAxpy[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	for n, e := range elementwiseExtents() {
		shared := extent{1, e[1], e[2]}
		xs, ys := smallIntegers[T](1, shared), smallIntegers[T](2, e)
		for l, layout := range dt.Layouts {
			x, y := placeAs(t, s, dt.Layouts[(l+n)%5], shared, xs), placeAs(t, s, layout, e, ys)
			dt.Check(t, blas.Scal(s, -2, y.Matrix))
			dt.Check(t, blas.Axpy(s, 0.5, x.Matrix, y.Matrix))
			dt.Check(t, blas.Axpy(s, 2, y.Matrix, y.Matrix))
			dt.WantClose(t, y.Result(t), tabulate(e, func(m, i, j int) T { return 3 * (0.5*xs[shared.at(m, i, j)] - 2*ys[e.at(m, i, j)]) }), 0)
		}
	}
}

func TestArithmeticBroadcasts(t *testing.T) {
	dt.Both(t, testArithmeticBroadcasts[float32], testArithmeticBroadcasts[float64])
}

func testArithmeticBroadcasts[T blas.Float](t *testing.T) {
	type matrix = device.Matrix[T]
	s := dt.Stream(t)
	operations := []struct {
		run  func(a, b, c, dst matrix) error
		want func(a, b, c T) T
	}{
		{func(a, b, _, dst matrix) error { return blas.Add(s, a, b, dst) }, func(a, b, _ T) T { return a + b }},
		{func(a, b, _, dst matrix) error { return blas.Sub(s, a, b, dst) }, func(a, b, _ T) T { return a - b }},
		{func(a, b, _, dst matrix) error { return blas.Mul(s, a, b, dst) }, func(a, b, _ T) T { return a * b }},
		{func(a, b, _, dst matrix) error { return blas.Div(s, a, b, dst) }, func(a, b, _ T) T { return a / b }},
		{func(a, b, c, dst matrix) error { return blas.AddMul(s, a, b, c, dst) }, func(a, b, c T) T { return a + b*c }},
		{func(a, b, c, dst matrix) error { return blas.SubMul(s, a, b, c, dst) }, func(a, b, c T) T { return a - b*c }},
	}
	draw := rand.New(rand.NewPCG(1, 0))
	for trial := range 300 {
		e := extent{1 + draw.IntN(4), 1 + draw.IntN(40), 1 + draw.IntN(40)}
		dst := placeStale[T](t, s, dt.Layouts[draw.IntN(5)], e)
		var inputs [3]matrix
		var elements [3]func(m, i, j int) T
		for n := range inputs {
			own := e
			for axis := range own {
				own[axis] = []int{1, e[axis], e[axis]}[draw.IntN(3)]
			}
			values := smallIntegers[T](draw.Uint64(), own)
			values[draw.IntN(len(values))] = T(math.NaN())
			input := placeAs(t, s, dt.Layouts[draw.IntN(5)], own, values)
			if own == e && draw.IntN(2) == 0 {
				dst = input
			}
			inputs[n], elements[n] = input.Matrix, func(m, i, j int) T { return values[own.at(m, i, j)] }
		}
		op := operations[trial%len(operations)]
		dt.Check(t, op.run(inputs[0], inputs[1], inputs[2], dst.Matrix))
		dt.WantClose(t, dst.Result(t), tabulate(e, func(m, i, j int) T {
			return op.want(elements[0](m, i, j), elements[1](m, i, j), elements[2](m, i, j))
		}), 0)
	}
}
