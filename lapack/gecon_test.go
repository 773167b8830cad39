package lapack_test

import (
	"math"
	"slices"
	"testing"

	gonum "gonum.org/v1/gonum/lapack/gonum"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

func gecon[T lapack.Float](t *testing.T, s *device.Stream, layout dt.Layout, norm lapack.MatrixNorm, n int, factors, anorm []T) []T {
	t.Helper()
	batch := len(anorm)
	lu, norms := dt.Place(t, s, layout, factors, batch, n, n), dt.Place(t, s, layout, anorm, 1, batch, 1)
	rcond := dt.Place(t, s, layout, make([]T, batch), batch, 1, 1)
	dt.Check(t, lapack.Gecon(s, norm, lu.Matrix, norms.Matrix, rcond.Matrix))
	return rcond.Result(t)
}

func TestGecon(t *testing.T) { dt.Both(t, testGecon[float32], testGecon[float64]) }

// The estimate lies between the truth and LAPACK's, which may stop its search sooner.
func testGecon[T lapack.Float](t *testing.T) {
	s, host := dt.Stream(t), gonum.Implementation{}
	for i, shape := range dt.Sizes([][2]int{{3, 1}, {40, 2}, {40, 5}, {5, 20}, {2, 70}}, [2]int{1, 300}) {
		for j, norm := range []lapack.MatrixNorm{lapack.MaxColumnSum, lapack.MaxRowSum} {
			batch, n := shape[0], shape[1]
			work, piv := make([]float64, 4*n), make([]int, n)
			var factors, anorm, exact, theirs []float64
			for a := range slices.Chunk(dt.Random[float64](uint64(n), batch*n*n), n*n) {
				size := host.Dlange(norm, n, n, a, n, work)
				host.Dgetrf(n, n, a, n, piv)
				factors, anorm = append(factors, a...), append(anorm, size)
				theirs = append(theirs, host.Dgecon(norm, n, a, n, size, work, make([]int, n)))
				host.Dgetri(n, a, n, piv, work, len(work))
				exact = append(exact, 1/size/host.Dlange(norm, n, n, a, n, work))
			}
			for member, got := range gecon(t, s, dt.Layouts[(i+j)%len(dt.Layouts)], norm, n, dt.Convert[T](factors), dt.Convert[T](anorm)) {
				if ok := float64(got) > 0.99*exact[member] && float64(got) < 1.01*theirs[member]; !ok {
					t.Errorf("n = %d, norm %c, member %d: rcond %g, want from %g to %g", n, norm, member, got, exact[member], theirs[member])
				}
			}
		}
	}
}

func TestGeconAtTheExtremes(t *testing.T) {
	dt.Both(t, func(t *testing.T) { testGeconAtTheExtremes[float32](t, 1e30) }, func(t *testing.T) { testGeconAtTheExtremes[float64](t, 1e300) })
}

func testGeconAtTheExtremes[T lapack.Float](t *testing.T, c T) {
	const small = 1e-10
	s, nan, inf := dt.Stream(t), T(math.NaN()), T(math.Inf(1))
	var factors, anorm, want []T
	for _, member := range []struct {
		factors      []T
		anorm, rcond T
	}{
		{[]T{c, 0, 0, c * small}, c, small},
		{[]T{1 / c, 0, 0, small / c}, 1 / c, small},
		{[]T{c, 0, 0, 1 / c}, c, 0},
		{[]T{2, 4, 0.5, 0}, 6, 0},
		{[]T{0, 0, 0, 0}, 0, 0},
		{[]T{inf, 0, 0, 1}, inf, 0},
		{[]T{1, nan, 0, nan}, nan, nan},
		{[]T{-3, 0, 0, 3}, 3, 1},
		{[]T{c, c, 0, 1}, c, 0.5 / c}, // no product of the substitution may overflow
		{[]T{c, 0, 1, c}, inf, nan},   // the norm has overflowed
		{[]T{c, c, -1, inf}, c, nan},  // a pivot has
		{[]T{c, c, -1, inf}, inf, nan},
	} {
		factors, anorm, want = append(factors, member.factors...), append(anorm, member.anorm), append(want, member.rcond)
	}
	dt.WantClose(t, gecon(t, s, dt.Packed, lapack.MaxColumnSum, 2, factors, anorm), want, 1e-4)
	dt.WantClose(t, gecon(t, s, dt.Packed, lapack.MaxRowSum, 0, nil, []T{0, 0}), []T{1, 1}, 0)
}

func TestGeconRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	lu, numbers := dt.Must(device.Zeros[float64](s, 2, 3, 3))(t), dt.Must(device.Zeros[float64](s, 2, 2))(t)
	anorm, rcond := numbers.Col(0), numbers.Col(1)
	dt.WantError(t, lapack.Gecon(s, lapack.Frobenius, lu, anorm, rcond), "lapack.Gecon", "norm is 'F'")
	dt.WantError(t, lapack.Gecon(s, lapack.MaxRowSum, lu.Slice(0, 3, 0, 2), anorm, rcond), "lu (2×3×2) is not square")
	dt.WantError(t, lapack.Gecon(s, lapack.MaxRowSum, lu, lu, rcond), "anorm (2×3×3) must be 1×1")
	dt.WantError(t, lapack.Gecon(s, lapack.MaxRowSum, lu, anorm, anorm), "overlaps anorm")
	dt.WantClose(t, dt.Must(device.Download(s, numbers))(t), make([]float64, 4), 0)
}
