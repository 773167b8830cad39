package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// wantDets checks Det and SlogDet against the given signs and logarithms.
func wantDets[T linalg.Float](t *testing.T, s *device.Stream, a device.Matrix[T], sign, logAbs []float64, tolerance float64) {
	t.Helper()
	gotSign, gotLog, err := linalg.SlogDet(s, a)
	dt.Check(t, err)
	dt.WantClose(t, gotSign, dt.Convert[T](sign), 0)
	dt.WantClose(t, gotLog, dt.Convert[T](logAbs), tolerance)
	dets := make([]T, len(sign))
	for i := range dets {
		dets[i] = T(sign[i] * math.Exp(logAbs[i]))
	}
	dt.WantClose(t, dt.Must(linalg.Det(s, a))(t), dets, tolerance)
}

func TestDet(t *testing.T) { dt.Both(t, testDet[float32], testDet[float64]) }

func testDet[T linalg.Float](t *testing.T) {
	const batch = 4
	s := dt.Stream(t)
	for i, n := range []int{1, 2, 9, 40} {
		data, sign, logAbs := dt.Random[T](3, batch*n*n), make([]float64, batch), make([]float64, batch)
		for member := range batch {
			logAbs[member], sign[member] = mat.LogDet(mat.NewDense(n, n, dt.Convert[float64](data[member*n*n:][:n*n])))
		}
		a := dt.Place(t, s, dt.Layouts[i+1], data, batch, n, n)
		wantDets(t, s, a.Matrix, sign, logAbs, 1000*dt.Epsilon[T]())
		dt.WantClose(t, a.Result(t), data, 0)
	}
}

func TestDetOfHardCases(t *testing.T) {
	dt.Both(t, testDetOfHardCases[float32], testDetOfHardCases[float64])
}

func testDetOfHardCases[T linalg.Float](t *testing.T) {
	s, nan, inf := dt.Stream(t), math.NaN(), math.Inf(1)
	singular := dt.Must(device.Upload(s, []T{0, 0, 0, 0, 1e-40, 2e-40, 0, 0, 1, 2, 2, 4}, 3, 2, 2))(t)
	wantDets(t, s, singular, []float64{0, 0, 0}, []float64{-inf, -inf, -inf}, 0)
	nans := dt.Must(device.Upload(s, slices.Repeat([]T{T(nan)}, 64), 8, 8))(t)
	wantDets(t, s, nans, []float64{nan}, []float64{nan}, 0)

	n := slices.Max(dt.Sizes([]int{160}, 400)) // either takes the determinant out of range
	scaled := dt.Must(device.Zeros[T](s, 2, n, n))(t)
	dt.Check(t, blas.Fill(s, 0.01, scaled.Member(0).Diag(0)))
	dt.Check(t, blas.Fill(s, 100, scaled.Member(1).Diag(0)))
	sign, logAbs, err := linalg.SlogDet(s, scaled)
	dt.Check(t, err)
	dt.WantClose(t, slices.Concat(sign, logAbs), []T{1, 1, -1842.068 / 400 * T(n), 1842.068 / 400 * T(n)}, 1e-6)
}

func TestDetOfLongBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{65537}, 65535, 65536, 1_000_000) {
		data, want := make([]float32, 0, 4*batch), make([]float32, batch)
		for i := range want {
			x := float32(i)
			if i%64 != 0 { // the others are badly scaled, and take far longer on the emulator
				x /= 256
			}
			data, want[i] = append(data, 1, x, 2, 0), -2*x
		}
		dt.WantClose(t, dt.Must(linalg.Det(s, dt.Must(device.Upload(s, data, batch, 2, 2))(t)))(t), want, 0)
	}
}

func TestRcondTellsWhatRoundingHides(t *testing.T) {
	s := dt.Stream(t)
	lu, _ := linalg.NewLU(s, dt.Must(device.Upload(s, []float32{3, 9, 1, 3}, 2, 2))(t)) // the last pivot may or may not be 0
	if rcond := dt.Must(lu.Rcond(s))(t)[0]; rcond >= 1e-6 || math.IsNaN(float64(rcond)) {
		t.Errorf("rcond is %g, want below 1e-6", rcond)
	}
}

func TestComplexPivotWhoseModulusOverflowsIsNoFailure(t *testing.T) {
	const m = 0.9 * math.MaxFloat32
	s := dt.Stream(t)
	a, b := dt.Must(device.Upload(s, []complex64{m + m*1i}))(t), dt.Must(device.Upload(s, []complex64{m - m*1i}))(t)
	dt.WantClose(t, dt.Must(device.Download(s, dt.Must(linalg.Solve(s, a, b))(t)))(t), []complex64{-1i}, 1e-6)
	dt.WantClose(t, dt.Must(linalg.Det(s, a))(t), []complex64{m + m*1i}, 0)
	lu := dt.Must(linalg.NewLU(s, a))(t)
	dt.WantClose(t, dt.Must(linalg.RcondOf[float32](s, lu))(t), []float32{1}, 1e-6)

	_, err := linalg.RcondOf[float64](s, lu)
	dt.WantError(t, err, "linalg.RcondOf: rcond is f64, and must be f32")
	_, _, err = linalg.SlogDetOf[float64](s, a)
	dt.WantError(t, err, "linalg.SlogDetOf: logAbs is f64, and must be f32")
}

func ExampleLU() {
	d := device.Emulate(ptx.SM90) // device.Open(0) for a GPU
	defer d.Close()
	s := d.Stream()

	a, _ := device.Upload(s, []float64{1, 1, 2, 1}, 2, 2)
	lu, err := linalg.NewLU(s, a)
	if err != nil {
		fmt.Println(err)
	}

	b, _ := device.Upload(s, []float64{3, 4})
	x, _ := lu.Solve(s, b)
	fmt.Println(device.Download(s, x))
	fmt.Println(lu.Det(s))
	fmt.Println(lu.SlogDet(s))
	rcond, _ := lu.Rcond(s)
	fmt.Printf("%.3f\n", rcond)
	fmt.Println(lu.Free())
	// Output:
	// [1 2] <nil>
	// [-1] <nil>
	// [-1] [0] <nil>
	// [0.111]
	// <nil>
}

func ExampleSlogDetOf() {
	d := device.Emulate(ptx.SM90) // device.Open(0) for a GPU
	defer d.Close()
	s := d.Stream()

	a, _ := device.Upload(s, []complex128{1i, 1, 0, 3 + 4i}, 2, 2)
	sign, logAbs, err := linalg.SlogDetOf[float64](s, a)
	fmt.Printf("%.1f %.1f %v\n", sign[0], math.Exp(logAbs[0]), err)
	// Output:
	// (-0.8+0.6i) 5.0 <nil>
}
