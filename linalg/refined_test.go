package linalg_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

type double interface{ float64 | complex128 }

// conditioned returns an n×n matrix whose singular values fall evenly, on a log scale, from size to size/condition.
func conditioned[T double](seed uint64, n int, size, condition float64) []T {
	values := make([]float64, n)
	for i := range values {
		values[i] = size * math.Pow(condition, -float64(i)/float64(max(1, n-1)))
	}
	var a mat.Dense
	a.Product(dt.Orthonormal[T](seed, n, n), dt.DenseDiagonal[T](n, n, values), dt.Orthonormal[T](seed+1, n, n).T())
	return dt.FromDense[T](&a)
}

// solveBothWays returns the results of SolveRefined and of Solve, and the error of the former.
func solveBothWays[T double](t *testing.T, s *device.Stream, layout dt.Layout, a, b dt.Host[T]) (refined, plain dt.Host[T], err error) {
	t.Helper()
	in, shape := dt.PlaceAll(t, s, layout, a, b), dt.Shape{max(a.Shape[0], b.Shape[0]), b.Shape[1], b.Shape[2]}
	x, err := linalg.SolveRefined(s, in[0], in[1])
	y, _ := linalg.Solve(s, in[0], in[1]) // which fails where SolveRefined does
	dt.WantClose(t, dt.Must(device.Download(s, in[0]))(t), a.Data, 0)
	dt.WantClose(t, dt.Must(device.Download(s, in[1]))(t), b.Data, 0)
	return dt.Host[T]{Shape: shape, Data: dt.Must(device.Download(s, x))(t)}, dt.Host[T]{Shape: shape, Data: dt.Must(device.Download(s, y))(t)}, err
}

func TestSolveRefined(t *testing.T) {
	t.Run("f64", testSolveRefined[float64])
	t.Run("c128", testSolveRefined[complex128])
}

func testSolveRefined[T double](t *testing.T) {
	s := dt.Stream(t)
	for i, n := range dt.Sizes([]int{6, 37}, 80, 300) {
		kinds := []struct{ size, condition, sizeOfB float64 }{{1, 10, 1}, {1, 1e12, 1}, {1, 1e4, 1e-200}, {1e60, 10, 1}, {1e-25, 10, 1e200}, {1e-200, 10, 1}}
		a, b := dt.Host[T]{Shape: dt.Shape{len(kinds), n, n}}, dt.RandomHost[T](1, dt.Shape{len(kinds), n, 1 + i})
		for member, kind := range kinds {
			a.Data = append(a.Data, conditioned[T](uint64(member), n, kind.size, kind.condition)...)
			for j := range b.Member(member) {
				b.Member(member)[j] *= dt.As[T](kind.sizeOfB)
			}
		}
		x, plain, err := solveBothWays(t, s, dt.Layouts[i+1], a, b)
		// The odd members should fall back, and the bits of Solve depend on the length of the batch.
		odd := func(h dt.Host[T]) dt.Host[T] {
			return dt.Tabulate(dt.Shape{len(kinds) / 2, n, h.Shape[2]}, func(member, i, j int) T { return h.At(2*member+1, i, j) })
		}
		alone := dt.PlaceAll(t, s, dt.Packed, odd(a), odd(b))
		dt.WantClose(t, odd(x).Data, dt.Must(device.Download(s, dt.Must(linalg.Solve(s, alone[0], alone[1]))(t)))(t), 0)
		dt.Check(t, err)
		dt.WantSmall(t, "backward error", dt.SolveError(a, x, b))
		for member, kind := range kinds {
			if member%2 == 0 && slices.Equal(x.Member(member), plain.Member(member)) {
				t.Errorf("order %d, %+v: the member fell back", n, kind)
			}
		}
	}
}

// The first solve in single precision already has a residual that is small against ‖A‖·‖X‖.
func TestSolveRefinedWithColumnsOfUnlikeSizes(t *testing.T) {
	a := dt.Host[float64]{Shape: dt.Shape{3, 2, 2}, Data: []float64{0.7e12, 0.3, 0.2e12, -0.9, 0.7e12, 0.3, 0.7e12, 0.300001, 1e12, 0, 0, 0.3}}
	b := dt.Host[float64]{Shape: dt.Shape{3, 2, 1}, Data: []float64{1, -0.7, 1, 1.000001, 1e12, 0.3}}
	x, _, err := solveBothWays(t, dt.Stream(t), dt.Packed, a, b)
	dt.Check(t, err)
	for member, tolerance := range []float64{1e-15, 1e-9, 1e-15} {
		dt.WantClose(t, x.Member(member)[1:], []float64{1}, tolerance)
	}
}

func TestSolveRefinedBroadcastsAndFails(t *testing.T) {
	s := dt.Stream(t)
	sound, singular, notFinite := []float64{0.1, 0.7, 0.3, 0.2}, []float64{1, 2, 2, 4}, []float64{1, math.Inf(1), 0, 1}
	nearlySingular := []float64{1, 1, 1, 1 + 0x1p-40} // and singular once rounded
	a, b := dt.Host[float64]{Shape: dt.Shape{4, 2, 2}, Data: slices.Concat(sound, singular, nearlySingular, notFinite)}, dt.Host[float64]{Shape: dt.Shape{1, 2, 2}, Data: []float64{2, 0, 2 + 0x1p-40, 0}}
	x, plain, err := solveBothWays(t, s, dt.Padded, a, b)
	var failed linalg.BatchError
	if !errors.As(err, &failed) || len(failed) != 2 || *failed[0] != (linalg.MemberError{Member: 1, Pivot: 1, Err: linalg.ErrSingular}) ||
		*failed[1] != (linalg.MemberError{Member: 3, Pivot: -1, Err: linalg.ErrNotFinite}) {
		t.Errorf("got the error %v", err)
	}
	dt.WantClose(t, x.Member(0), plain.Member(0), 1e-15)
	dt.WantClose(t, x.Member(2), []float64{1, 0, 1, 0}, 0)

	a, b = dt.Host[float64]{Shape: dt.Shape{1, 2, 2}, Data: sound}, dt.Host[float64]{Shape: dt.Shape{3, 2, 1}, Data: []float64{1, 2, 0, 0, 3, 4}}
	for _, planted := range []float64{0, math.NaN()} {
		b.Data[2] = planted
		x, plain, err = solveBothWays(t, s, dt.Reversed, a, b)
		dt.Check(t, err)
		dt.WantClose(t, x.Data, plain.Data, 1e-15)
	}
	for _, shape := range []dt.Shape{{0, 2, 1}, {1, 0, 3}, {1, 2, 0}} {
		_, _, err = solveBothWays(t, s, dt.Packed, dt.RandomHost[float64](1, dt.Shape{shape[0], shape[1], shape[1]}), dt.RandomHost[float64](2, shape))
		dt.Check(t, err)
	}
}
