package blas_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestComplexCopyConjFillAndScal(t *testing.T) {
	dt.Both(t, testComplexCopyConjFillAndScal[complex64], testComplexCopyConjFillAndScal[complex128])
}

func testComplexCopyConjFillAndScal[T device.Complex](t *testing.T) {
	const batch, rows, cols, alpha = 2, 33, 30, 0.5 - 2i
	s, shape := dt.Stream(t), dt.Shape{batch, rows, cols}
	a := dt.Host[T]{Shape: shape, Data: dt.Random[T](1, shape.Len())}
	for i, layout := range dt.Layouts {
		src := dt.Place(t, s, layout, a.Data, batch, rows, cols)
		dst := dt.Place(t, s, dt.Layouts[(i+1)%len(dt.Layouts)], dt.Unset[T](shape).Data, batch, cols, rows)
		dt.Check(t, blas.Copy(s, src.T(), dst.Matrix))
		dt.WantClose(t, dst.Result(t), a.T().Data, 0)
		dt.Check(t, blas.Conj(s, src.T(), dst.Matrix))
		dt.WantClose(t, dst.Result(t), dt.ConjAll(a.T()).Data, 0)
		dt.Check(t, blas.Scal(s, alpha, src.Matrix))
		dt.WantClose(t, src.Result(t), dt.Tabulate(shape, func(m, i, j int) T { return alpha * a.At(m, i, j) }).Data, 2*dt.Epsilon[T]())
		dt.Check(t, blas.Fill(s, alpha, dst.Matrix))
		dt.WantClose(t, dst.Result(t), dt.Tabulate(shape, func(_, _, _ int) T { return alpha }).Data, 0)
	}
}

// Each kernel of complex arithmetic, on numbers whose results are exact.
func TestComplexArithmetic(t *testing.T) {
	dt.Both(t, testComplexArithmetic[complex64], testComplexArithmetic[complex128])
}

func testComplexArithmetic[T device.Complex](t *testing.T) {
	const x, y = 3 - 5i, 1 + 1i
	s := dt.Stream(t)
	a, b, dst := dt.Must(device.Upload(s, []T{x}))(t), dt.Must(device.Upload(s, []T{y}))(t), dt.Must(device.New[T](s, 1))(t)
	want := func(err error, element T) {
		t.Helper()
		dt.Check(t, err)
		dt.WantClose(t, fetch(t, s, dst), []T{element}, 0)
	}
	want(blas.Add(s, a, b, dst), x+y)
	want(blas.Sub(s, a, b, dst), x-y)
	want(blas.Mul(s, a, b, dst), x*y)
	want(blas.Div(s, a, b, dst), x/y)
	want(blas.AddMul(s, a, b, a, dst), x+y*x)
	want(blas.SubMul(s, a, b, a, dst), x-y*x)
	want(blas.AddScalar(s, a, y, dst), x+y)
	want(blas.MulScalar(s, a, y, dst), x*y)
	want(blas.DivScalar(s, a, y, dst), x/y)
	want(blas.DivScalar(s, a, 7, dst), 3.0/7-5i/7)
	want(blas.Conj(s, a, dst), 3+5i)
	want(blas.Dot(s, a, b, dst), x*y)
	want(blas.Dotc(s, a, b, dst), (3+5i)*y)
	want(blas.Mean(s, a.Broadcast(49), dst), x)
}

func TestComplexRange(t *testing.T) {
	dt.Both(t, func(t *testing.T) {
		testComplexRange[float32, complex64](t, math.MaxFloat32, math.SmallestNonzeroFloat32)
	},
		func(t *testing.T) {
			testComplexRange[float64, complex128](t, math.MaxFloat64, math.SmallestNonzeroFloat64)
		})
}

func testComplexRange[R blas.Float, T device.Complex](t *testing.T, most, least float64) {
	s := dt.Stream(t)
	scaled := func(z complex128, scales ...float64) (values []T) {
		for _, scale := range scales {
			values = append(values, T(complex(real(z)*scale, imag(z)*scale)))
		}
		return values
	}
	upload := func(values []T) device.Matrix[T] { return dt.Must(device.Upload(s, values, len(values), 1, 1))(t) }
	divisors := scaled(-0.5-0.5i, most, 1, 32*least)
	a, quotients := upload(scaled(17.0/32*(1+1i), most, 1, 32*least)), upload(make([]T, 3))
	dt.Check(t, blas.Div(s, a, upload(divisors), quotients))
	dt.WantClose(t, fetch(t, s, quotients), []T{-1.0625, -1.0625, -1.0625}, 2*dt.Epsilon[T]())
	for i, divisor := range divisors {
		dt.Check(t, blas.DivScalar(s, a.Member(i), divisor, quotients.Member(i)))
	}
	dt.WantClose(t, fetch(t, s, quotients), []T{-1.0625, -1.0625, -1.0625}, 2*dt.Epsilon[T]())

	scales := []float64{most / 8, math.Sqrt(most), 1, math.Sqrt(least), least}
	z, sizes := upload(scaled(3-4i, scales...)), dt.Must(device.New[R](s, len(scales)))(t)
	want := func(err error, size complex128) {
		t.Helper()
		dt.Check(t, err)
		dt.WantClose(t, fetch(t, s, sizes), dt.Convert[R](scaled(size, scales...)), 2*dt.Epsilon[T]())
	}
	want(blas.Nrm2Of(s, z, sizes), 5)
	want(blas.SumAbsOf(s, z, sizes), 7)
	want(blas.MaxAbsOf(s, z, sizes), 5)
}

// The parts of one matrix interleave without overlapping, so they can be the operands of one call.
func TestPartsAsOperands(t *testing.T) {
	s := dt.Stream(t)
	z := dt.Must(device.Upload(s, []complex64{1 + 2i, 3 + 4i, 0, 5 + 12i, 0, 0}, 2, 3))(t)
	re, im := device.Real[float32](z), device.Imag[float32](z)
	dt.Check(t, blas.SumAbsOf(s, z.Slice(0, 2, 0, 2), im.Col(2)))
	dt.Check(t, blas.Axpy(s, -1, im, re))
	dt.WantClose(t, fetch(t, s, z), []complex64{-1 + 2i, -1 + 4i, -10 + 10i, -7 + 12i, 0, -17 + 17i}, 0)
}
