package fuse_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// wantFunction checks a ready-made function on a view.
func wantFunction[R, T blas.Number](t *testing.T, s *device.Stream, values []T, f func(*device.Stream, device.Matrix[T]) (device.Matrix[R], error), want func(T) R) {
	t.Helper()
	a := dt.Place(t, s, dt.ColumnMajor, values, 2, 3, len(values)/6)
	got := dt.Must(f(s, a.Matrix))(t)
	dt.WantClose(t, dt.Must(device.Download(s, got))(t), dt.Tabulate(dt.Shape{1, len(values), 1}, func(_, i, _ int) R { return want(values[i]) }).Data, 8*dt.Epsilon[T]())
	dt.Check(t, got.Free())
}

func TestRealFunctions(t *testing.T) {
	dt.Both(t, testRealFunctions[float32], testRealFunctions[float64])
}

func testRealFunctions[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	values := dt.Convert[T]([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1e-40, 1000, -1000, 0.5, -2.5, 1, 7})
	want := func(f func(*device.Stream, device.Matrix[T]) (device.Matrix[T], error), onHost func(float64) float64) {
		t.Helper()
		wantFunction(t, s, values, f, func(x T) T { return T(onHost(float64(x))) })
	}
	want(fuse.Exp, math.Exp)
	want(fuse.Log, math.Log)
	want(fuse.Sqrt, math.Sqrt)
	want(fuse.Sin, math.Sin)
	want(fuse.Cos, math.Cos)
	want(fuse.Tanh, math.Tanh)
	want(fuse.Floor, math.Floor)
	want(fuse.Round, math.Round)
	want(fuse.Abs, math.Abs)
	want(fuse.AngleOf, func(x float64) float64 { return math.Atan2(0, x) })
	for _, exponent := range []T{3, -0.5} {
		want(func(s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) { return fuse.Pow(s, a, exponent) },
			func(x float64) float64 { return math.Pow(x, float64(exponent)) })
	}
}

func TestComplexFunctions(t *testing.T) {
	dt.Both(t, testComplexFunctions[float32, complex64], testComplexFunctions[float64, complex128])
}

func testComplexFunctions[R blas.Float, T device.Complex](t *testing.T) {
	s, values := dt.Stream(t), dt.Random[T](1, 12)
	want := func(f func(*device.Stream, device.Matrix[T]) (device.Matrix[T], error), onHost func(complex128) complex128) {
		t.Helper()
		wantFunction(t, s, values, f, func(z T) T { return T(onHost(complex128(z))) })
	}
	want(fuse.Exp, cmplx.Exp)
	want(fuse.Log, cmplx.Log)
	want(fuse.Sqrt, cmplx.Sqrt)
	want(fuse.Sin, cmplx.Sin)
	want(fuse.Cos, cmplx.Cos)
	want(fuse.Tanh, cmplx.Tanh)
	want(fuse.Abs, func(z complex128) complex128 { return complex(cmplx.Abs(z), 0) })
	want(func(s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) { return fuse.Pow(s, a, 0.5-1i) },
		func(z complex128) complex128 { return cmplx.Pow(z, 0.5-1i) })
	wantFunction(t, s, values, fuse.AbsOf[R, T], func(z T) R { return R(cmplx.Abs(complex128(z))) })
	wantFunction(t, s, values, fuse.AngleOf[R, T], func(z T) R { return R(cmplx.Phase(complex128(z))) })
}

func TestFunctionsCarryErrors(t *testing.T) {
	s := dt.Stream(t)
	z := dt.Must(device.Zeros[complex64](s, 2))(t)
	wide, err := fuse.AbsOf[float64](s, z)
	dt.WantError(t, err, "fuse.AbsOf", "f32")
	_, err = fuse.Exp(s, wide)
	dt.WantError(t, err, "fuse.Exp: a: fuse.AbsOf")
	if empty := dt.Must(fuse.Log(s, z.Slice(0, 0, 0, 1)))(t); empty.Rows() != 0 || empty.Cols() != 1 {
		t.Errorf("the logarithm of a 0×1 matrix is %v", empty)
	}
}
