package linalg_test

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/choleskytest"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func hostOf[T blas.Number](t testing.TB, s *device.Stream, m device.Matrix[T]) dt.Host[T] {
	return dt.Host[T]{Shape: dt.Shape{m.Batch(), m.Rows(), m.Cols()}, Data: dt.Must(device.Download(s, m))(t)}
}

func TestCholesky(t *testing.T) {
	dt.Four(t, testCholesky[float32], testCholesky[float64], testCholesky[complex64], testCholesky[complex128])
}

func testCholesky[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range dt.Sizes([]dt.Shape{{0, 3, 1}, {2, 0, 1}, {2, 1, 0}, {5, 3, 2}, {3, 7, 18}, {2, 18, 3}, {1, 67, 2}}, dt.Shape{1_000_000, 2, 1}, dt.Shape{40, 70, 3}) {
		batch, n := c[0], c[1]
		a, b := choleskytest.Definite[T](uint64(i), batch, n), dt.Host[T]{Shape: c, Data: dt.Random[T](1, c.Len())}
		layout := dt.Layouts[i%len(dt.Layouts)]
		placed, rhs := dt.Place(t, s, layout, a.Data, batch, n, n), dt.Place(t, s, layout, b.Data, batch, n, c[2])

		l := hostOf(t, s, dt.Must(linalg.Cholesky(s, placed.Matrix))(t))
		dt.WantSmall(t, "L", choleskytest.FactorError(a, l))
		dt.WantClose(t, choleskytest.Above(l), make([]T, batch*n*(n-1)/2), 0)

		f := dt.Must(linalg.NewCholesky(s, placed.Matrix))(t)
		dt.WantClose(t, hostOf(t, s, f.L()).Data, l.Data, 0)
		dt.WantSmall(t, "Solve", choleskytest.SolveError(a, hostOf(t, s, dt.Must(f.Solve(s, rhs.Matrix))(t)), b))
		inv := hostOf(t, s, dt.Must(f.Inv(s))(t))
		dt.WantSmall(t, "Inv", choleskytest.InverseError(a, inv))
		dt.WantClose(t, inv.Data, choleskytest.Whole(inv).Data, 0)

		logDets, rconds := dt.Must(f.LogDet(s))(t), dt.Must(f.Rcond(s))(t)
		norms, inverseNorms := choleskytest.Norms(choleskytest.Whole(a)), choleskytest.Norms(inv)
		for member := range batch {
			logDet := 0.0
			for j := range n {
				logDet += 2 * math.Log(dt.Abs(l.At(member, j, j)))
			}
			dt.WantClose(t, logDets[member:][:1], []float64{logDet}, 1e-13)
			if ratio := rconds[member] * norms[member] * inverseNorms[member]; n > 0 && (ratio < 0.99 || ratio > 3 || math.IsNaN(ratio)) {
				t.Fatalf("order %d: Rcond is %v times the true value", n, ratio)
			}
		}
		dt.WantClose(t, placed.Result(t), a.Data, 0)
		dt.WantClose(t, rhs.Result(t), b.Data, 0)
		dt.Check(t, errors.Join(f.Free(), f.Free()))
	}
}

// wantPivots checks that just the members with a pivot that is not negative have failed there.
func wantPivots(t *testing.T, err error, pivots ...int) {
	t.Helper()
	var failed linalg.BatchError
	if !errors.As(err, &failed) {
		t.Fatalf("got %v, want a BatchError", err)
	}
	got := slices.Repeat([]int{-1}, len(pivots))
	for _, e := range failed {
		if got[e.Member] = e.Pivot; !errors.Is(e, linalg.ErrNotPositiveDefinite) {
			t.Errorf("got %v", e)
		}
	}
	if !slices.Equal(got, pivots) {
		t.Errorf("the members fail at %v, want %v", got, pivots)
	}
}

func TestCholeskyNamesFailedMembers(t *testing.T) {
	dt.Four(t, testCholeskyFailures[float32], testCholeskyFailures[float64], testCholeskyFailures[complex64], testCholeskyFailures[complex128])
}

func testCholeskyFailures[T blas.Number](t *testing.T) {
	s, nan := dt.Stream(t), math.NaN()
	a := dt.Must(device.Upload(s, dt.Convert[T]([]float64{4, 2, 2, 5, 1, 2, 2, 1, 1, 0, 0, 1, 1, 0, 0, nan, -1, 0, 0, -2}), 5, 2, 2))(t)
	pivots := []int{-1, 1, -1, 1, 0}
	l, err := linalg.Cholesky(s, a)
	wantPivots(t, err, pivots...)
	dt.WantError(t, err, "linalg.Cholesky: member 1: the matrix is not positive definite at pivot 1")
	dt.WantClose(t, slices.Concat(hostOf(t, s, l).Member(0), hostOf(t, s, l).Member(2)), []T{2, 0, 1, 2, 1, 0, 0, 1}, 0)

	f, err := linalg.NewCholesky(s, a)
	wantPivots(t, err, pivots...)
	b := dt.Must(device.Upload(s, []T{6, 7}))(t)
	x, err := f.Solve(s, b)
	wantPivots(t, err, pivots...)
	dt.WantClose(t, hostOf(t, s, x).Member(0), []T{1, 1}, 0)
	inv, err := f.Inv(s)
	wantPivots(t, err, pivots...)
	dt.WantClose(t, hostOf(t, s, inv).Member(0), []T{0.3125, -0.125, -0.125, 0.25}, 0)
	logDets, err := f.LogDet(s)
	wantPivots(t, err, pivots...)
	dt.WantClose(t, logDets, []float64{math.Log(16), nan, 0, nan, nan}, 1e-15)
	rconds, err := f.Rcond(s)
	wantPivots(t, err, pivots...)
	dt.WantClose(t, rconds, []float64{16.0 / 49, 0, 1, nan, 0}, 1e-6)

	// One failed factor that serves three systems fails them all.
	f, _ = linalg.NewCholesky(s, a.Member(1))
	_, err = f.Solve(s, a.Members(0, 3))
	wantPivots(t, err, 1, 1, 1)

	large := choleskytest.Definite[T](1, 2, 70)
	large.Member(1)[66*70+3] = dt.As[T](cmplx.Inf())
	_, err = linalg.Cholesky(s, dt.Place(t, s, dt.Packed, large.Data, 2, 70, 70).Matrix)
	wantPivots(t, err, -1, 66)
}

func TestCholeskyAtAnyScale(t *testing.T) {
	dt.Four(t, testCholeskyRange[float32], testCholeskyRange[float64], testCholeskyRange[complex64], testCholeskyRange[complex128])
}

// At the largest scale the norm is beyond T's range, and at the least the inverse is.
func testCholeskyRange[T blas.Number](t *testing.T) {
	s, typ := dt.Stream(t), device.TypeOf[T]()
	scales := []float64{1, 0.4 * typ.Largest(), typ.SmallestNormal(), typ.SmallestNormal() / 256}
	a := dt.Tabulate(dt.Shape{len(scales), 3, 3}, func(member, i, j int) T {
		return dt.As[T](scales[member] * []float64{2, -1, 0}[max(i-j, j-i)])
	})
	f := dt.Must(linalg.NewCholesky(s, dt.Place(t, s, dt.Packed, a.Data, len(scales), 3, 3).Matrix))(t)
	dt.WantClose(t, dt.Must(f.Rcond(s))(t), slices.Repeat([]float64{0.125}, len(scales)), 1e-3)
	for member, logDet := range dt.Must(f.LogDet(s))(t) {
		dt.WantClose(t, []float64{logDet}, []float64{math.Ln2 * (2 + 3*math.Log2(scales[member]))}, 1e-6)
	}
	var failed linalg.BatchError
	if _, err := f.Inv(s); !errors.As(err, &failed) || len(failed) != 1 || failed[0].Member != 3 || !errors.Is(err, linalg.ErrNotFinite) {
		t.Errorf("Inv gives %v", err)
	}
}

func TestCholeskyMisuse(t *testing.T) {
	s := dt.Stream(t)
	wide := dt.Must(device.Zeros[float64](s, 2, 3))(t)
	_, err := linalg.Cholesky(s, wide)
	dt.WantError(t, err, "linalg.Cholesky", "not square")
	missing, err := linalg.NewCholesky(s, wide)
	dt.WantError(t, err, "linalg.NewCholesky", "not square")

	freed := dt.Must(linalg.NewCholesky(s, dt.Must(linalg.Eye[float64](s, 2))(t)))(t)
	_, err = freed.Solve(s, wide.T())
	dt.WantError(t, err, "linalg.CholeskyFactor.Solve", "b (3×2)")
	dt.Check(t, freed.Free())
	for _, f := range []*linalg.CholeskyFactor[float64]{missing, {}, freed} {
		_, errSolve := f.Solve(s, wide)
		_, errInv := f.Inv(s)
		_, errLogDet := f.LogDet(s)
		_, errRcond := f.Rcond(s)
		for _, err := range []error{errSolve, errInv, errLogDet, errRcond} {
			dt.WantError(t, err, "linalg.CholeskyFactor.")
		}
		dt.Check(t, f.Free())
	}
}

func TestCholeskyFactorCanBeKeptFromAScope(t *testing.T) {
	s := dt.Stream(t)
	var f *linalg.CholeskyFactor[float64]
	dt.Check(t, s.Scope(func(s *device.Stream) error {
		f = device.Keep(s, dt.Must(linalg.NewCholesky(s, dt.Must(linalg.Eye[float64](s, 2))(t)))(t))
		return nil
	}))
	dt.WantClose(t, dt.Must(f.Rcond(s))(t), []float64{1}, 1e-15)
}
