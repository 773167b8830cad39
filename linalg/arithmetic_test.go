package linalg_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

// wantResult returns a check of a call's result against a shape and its elements.
func wantResult[T device.Scalar](t *testing.T, s *device.Stream, shape dt.Shape, elements ...T) func(device.Matrix[T], error) {
	return func(m device.Matrix[T], err error) {
		t.Helper()
		dt.Check(t, err)
		if got := (dt.Shape{m.Batch(), m.Rows(), m.Cols()}); got != shape {
			t.Fatalf("the shape is %v, want %v", got, shape)
		}
		dt.WantClose(t, dt.Must(device.Download(s, m))(t), elements, 0)
	}
}

func TestArithmetic(t *testing.T) {
	dt.Four(t, testArithmetic[float32], testArithmetic[float64], testArithmetic[complex64], testArithmetic[complex128])
}

func testArithmetic[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	a, v := dt.Must(device.Upload(s, []T{1, 2, 4, 8}, 2, 2))(t), dt.Must(device.Upload(s, []T{1, 2}))(t)
	square := dt.Shape{1, 2, 2}
	wantResult[T](t, s, square, 0, 1, 2, 6)(linalg.Sub(s, a, v))
	wantResult[T](t, s, square, 0, 0, 3, 6)(linalg.Sub(s, a, v.T()))
	wantResult[T](t, s, square, 2, 3, 3, 4)(linalg.Add(s, v, v.T()))
	wantResult[T](t, s, dt.Shape{2, 2, 2}, 1, 4, 2, 8, 2, 8, 4, 16)(linalg.Mul(s, a.T(), v.Reshape(-1, 1, 1)))
	wantResult[T](t, s, square, 8, 4, 2, 1)(linalg.Div(s, dt.Must(linalg.Full[T](s, 8, 1))(t), a))
	wantResult[T](t, s, dt.Shape{1, 0, 2})(linalg.Add(s, a.Row(0), a.Slice(0, 0, 0, 1)))

	wantResult[T](t, s, square, 2, 3, 5, 9)(linalg.Add(s, a, 1))
	wantResult[T](t, s, square, 0.5, 1.5, 3.5, 7.5)(linalg.Sub(s, a, 0.5))
	wantResult[T](t, s, square, -3, -6, -12, -24)(linalg.Mul(s, a, T(-3)))
	wantResult[T](t, s, square, 1.0/49, 2.0/49, 4.0/49, 8.0/49)(linalg.Div(s, a, 49))
}

func TestComplexArithmeticAndReductions(t *testing.T) {
	dt.Both(t, testComplexArithmetic[float32, complex64], testComplexArithmetic[float64, complex128])
}

func testComplexArithmetic[R linalg.Float, T device.Complex](t *testing.T) {
	s := dt.Stream(t)
	z := dt.Must(device.Upload(s, []T{3 + 4i, -12i, 1i, 0}, 2, 1, 2))(t)
	same, members, across := dt.Shape{2, 1, 2}, dt.Shape{2, 1, 1}, dt.Shape{1, 1, 2}
	wantResult[T](t, s, same, 3+3i, -13i, 0, -1i)(linalg.Sub(s, z, 1i))
	wantResult[T](t, s, same, -4+3i, 12, -1, 0)(linalg.Mul(s, z, complex64(1i)))
	wantResult[T](t, s, same, 4-3i, -12, 1, 0)(linalg.Div(s, z, 1i))
	wantResult[T](t, s, dt.Shape{2, 2, 1}, 3-4i, 12i, -1i, 0)(linalg.Conj(s, z.T()))
	wantResult[R](t, s, same, 4, -12, 1, 0)(linalg.Convert[R](s, device.Imag[R](z)))
	wantResult[complex64](t, s, same, 3+4i, -12i, 1i, 0)(linalg.Convert[complex64](s, z))

	wantResult[T](t, s, members, 3-8i, 1i)(linalg.Sum(s, z, linalg.PerMember))
	wantResult[T](t, s, across, 1.5+2.5i, -6i)(linalg.Mean(s, z, linalg.PerElement))
	wantResult[T](t, s, members, -4+3i, -1)(linalg.Dot(s, z, z.Member(1), linalg.PerMember))
	wantResult[T](t, s, members, 4+3i, 1)(linalg.Dotc(s, z, z.Member(1), linalg.PerMember))
	wantResult[T](t, s, members, 13, 1)(linalg.Nrm2(s, z, linalg.PerMember))
	wantResult[R](t, s, members, 13, 1)(linalg.Nrm2Of[R](s, z, linalg.PerRow))
	wantResult[T](t, s, across, 8, 12)(linalg.SumAbs(s, z, linalg.PerElement))
	wantResult[R](t, s, members, 19, 1)(linalg.SumAbsOf[R](s, z, linalg.PerMember))
	wantResult[T](t, s, across, 5, 12)(linalg.MaxAbs(s, z, linalg.PerElement))
	wantResult[R](t, s, same, 5, 12, 1, 0)(linalg.MaxAbsOf[R](s, z, linalg.PerColumn))
	dt.WantClose(t, dt.Must(linalg.Trace(s, z))(t), []T{3 + 4i, 1i}, 0)
}

func TestReductions(t *testing.T) { dt.Both(t, testReductions[float32], testReductions[float64]) }

func testReductions[T linalg.Float](t *testing.T) {
	s := dt.Stream(t)
	a := dt.Must(device.Upload(s, []T{3, -4, 0, 0, 3, 4, 1, 2, 3, 6, 5, -7}, 2, 2, 3))(t)
	members, rows, columns, elements := dt.Shape{2, 1, 1}, dt.Shape{2, 2, 1}, dt.Shape{2, 1, 3}, dt.Shape{1, 2, 3}
	wantResult[T](t, s, members, 6, 10)(linalg.Sum(s, a, linalg.PerMember))
	wantResult[T](t, s, rows, -1, 7, 6, 4)(linalg.Sum(s, a, linalg.PerRow))
	wantResult[T](t, s, columns, 1.5, -0.5, 2, 3.5, 3.5, -2)(linalg.Mean(s, a, linalg.PerColumn))
	wantResult[T](t, s, elements, 2, -1, 1.5, 3, 4, -1.5)(linalg.Mean(s, a, linalg.PerElement))
	wantResult[T](t, s, dt.Shape{1, 1, 3}, 2, -1, 1.5)(linalg.Mean(s, a.Row(0), linalg.PerElement))
	wantResult[T](t, s, members, 14, 24)(linalg.SumAbs(s, a, linalg.PerMember))
	wantResult[T](t, s, dt.Shape{1, 2, 1}, 5, 5)(linalg.Nrm2(s, a.Member(0), linalg.PerRow))
	wantResult[T](t, s, members, 4, 6)(linalg.Amax(s, a, linalg.PerMember))
	wantResult[T](t, s, members, -4, -7)(linalg.Amin(s, a, linalg.PerMember))
	wantResult[T](t, s, members, 4, 7)(linalg.MaxAbs(s, a, linalg.PerMember))
	wantResult[T](t, s, members, 50, -18)(linalg.Dot(s, a.Member(0), a, linalg.PerMember))
	wantResult[T](t, s, elements, 12, 8, 0, 0, 24, -12)(linalg.Dot(s, a.Member(0), a, linalg.PerElement))
	wantResult[int32](t, s, members, 5, 3)(linalg.ArgMax(s, a, linalg.PerMember))
	wantResult[int32](t, s, rows, 1, 0, 0, 2)(linalg.ArgMin(s, a, linalg.PerRow))
	wantResult[int32](t, s, elements, 0, 1, 1, 1, 1, 0)(linalg.ArgMax(s, a, linalg.PerElement))
}

// With as many members as rows, a vector of the members' sums would be taken by rows.
func TestReductionsBroadcastBack(t *testing.T) {
	s := dt.Stream(t)
	a := dt.Must(device.Upload(s, []float64{1, 1, 1, 1, 2, 2, 2, 2}, 2, 2, 2))(t)
	sums, _ := linalg.Sum(s, a, linalg.PerMember)
	wantResult(t, s, dt.Shape{2, 2, 2}, slices.Repeat([]float64{0.25}, 8)...)(linalg.Div(s, a, sums))
}

func TestRandIsSeeded(t *testing.T) {
	s := dt.Stream(t)
	host := func(m device.Matrix[float64], _ error) []float64 { return dt.Must(device.Download(s, m))(t) }
	uniform, normal := host(linalg.Rand[float64](s, 7, 4, 5)), host(linalg.Randn[float64](s, 7, 4, 5))
	dt.WantClose(t, host(linalg.Rand[float64](s, 7, 20)), uniform, 0)
	if slices.Min(uniform) < 0 || slices.Min(normal) >= 0 || slices.Equal(uniform, host(linalg.Rand[float64](s, 8, 20))) {
		t.Errorf("uniform numbers %v and normal ones %v", uniform, normal)
	}
}

func TestArithmeticAndReductionsNameTheirErrors(t *testing.T) {
	s := dt.Stream(t)
	a := dt.Must(linalg.Full[float32](s, 1, 2, 3))(t)
	before := s.Device().Stats().BytesInUse
	wantFailure := func(kind error, text string) func(interface{ Err() error }, error) {
		return func(m interface{ Err() error }, err error) {
			t.Helper()
			if dt.WantError(t, err, text); !errors.Is(err, kind) || !errors.Is(m.Err(), kind) {
				t.Errorf("%v, carried as %v, is not %v", err, m.Err(), kind)
			}
		}
	}
	mismatch, err := linalg.Add(s, a, a.T())
	wantFailure(device.ErrShape, "a (2×3) and b (3×2) do not broadcast")(mismatch, err)
	wantFailure(device.ErrShape, "linalg.Add")(linalg.Mul(s, mismatch, 1e300))
	wantFailure(device.ErrShape, "linalg.Add")(linalg.Dot(s, a, mismatch, linalg.PerRow))
	wantFailure(device.ErrArgument, "1e+300, which is too large for float32")(linalg.Mul(s, a, 1e300))
	wantFailure(device.ErrArgument, "imaginary part does not fit in float32")(linalg.Add(s, a, 1i))
	wantFailure(device.ErrArgument, "must be f32")(linalg.Nrm2Of[float64](s, a, linalg.PerRow))
	wantFailure(device.ErrArgument, "per is 9")(linalg.Sum(s, a, 9))
	wantFailure(device.ErrShape, "no elements")(linalg.ArgMax(s, a.Slice(0, 2, 0, 0), linalg.PerRow))
	wantFailure(device.ErrShape, "linalg.Randn")(linalg.Randn[float32](s, 1, -2))
	if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
		t.Errorf("%d bytes leaked", leaked)
	}
}
