package lapack_test

import (
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

// swapCase has pivots that point up as well as down, repeat, and lie outside the matrix.
type swapCase struct{ batch, rows, cols, pivots int }

func swapCases() []swapCase {
	return dt.Sizes([]swapCase{{1, 5, 3, 0}, {3, 8, 2, 8}, {70, 12, 3, 9}, {2, 40, 17, 9}, {1, 300, 2, 257}, {1, 20, 270, 20}},
		swapCase{1, 5000, 700, 4000}, swapCase{65537, 10, 2, 10}, swapCase{2000, 50, 2, 40}, swapCase{1, 1_000_000, 1, 1_000_000})
}

func (c swapCase) randomPivots() []int32 {
	piv := make([]int32, c.batch*c.pivots)
	for i, random := range dt.Random[float64](5, len(piv)) {
		piv[i] = int32((random+1)/2*float64(c.rows+2)) - 1
	}
	if len(piv) > 1 {
		piv[0], piv[1] = math.MaxInt32, math.MinInt32
	}
	return piv
}

// order returns, for each member, the row that ends at each place.
func (c swapCase) order(piv []int32) (all []int32) {
	for member := range c.batch {
		rows := make([]int32, c.rows)
		for i := range rows {
			rows[i] = int32(i)
		}
		for i, p := range piv[member*c.pivots:][:c.pivots] {
			if p >= 0 && int(p) < c.rows {
				rows[i], rows[p] = rows[p], rows[i]
			}
		}
		all = append(all, rows...)
	}
	return all
}

func TestLaswp(t *testing.T) {
	dt.Four(t, testLaswp[float32], testLaswp[float64], testLaswp[complex64], testLaswp[complex128])
}

func testLaswp[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range swapCases() {
		layout, data, pivots := dt.Layouts[i%len(dt.Layouts)], dt.Random[T](6, c.batch*c.rows*c.cols), c.randomPivots()
		a, piv := dt.Place(t, s, layout, data, c.batch, c.rows, c.cols), dt.Place(t, s, layout, pivots, c.batch, c.pivots, 1)
		var want []T
		for place, row := range c.order(pivots) {
			want = append(want, data[(place-place%c.rows+int(row))*c.cols:][:c.cols]...)
		}
		dt.Check(t, lapack.Laswp(s, blas.NoTrans, piv.Matrix, a.Matrix))
		dt.WantClose(t, a.Result(t), want, 0)
		dt.Check(t, lapack.Laswp(s, blas.Trans, piv.Matrix, a.Matrix))
		dt.WantClose(t, a.Result(t), data, 0)
	}
}

func TestPermutation(t *testing.T) {
	s := dt.Stream(t)
	crowd := swapCase{batch: 8 * s.Device().Info().Multiprocessors, rows: 40, pivots: 40} // a thread for each member
	for i, c := range append(swapCases(), crowd) {
		layout, pivots := dt.Layouts[i%len(dt.Layouts)], c.randomPivots()
		perm := dt.Place(t, s, layout, slices.Repeat([]int32{-7}, c.batch*c.rows), c.batch, c.rows, 1)
		dt.Check(t, lapack.Permutation(s, dt.Place(t, s, layout, pivots, c.batch, c.pivots, 1).Matrix, perm.Matrix))
		dt.WantClose(t, perm.Result(t), c.order(pivots), 0)
	}
}

func TestLaswpAndPermutationReject(t *testing.T) {
	s := dt.Stream(t)
	a, piv, perm := dt.Must(device.Zeros[float32](s, 2, 3))(t), dt.Must(device.Zeros[int32](s, 3))(t), dt.Must(device.New[int32](s, 3, 2))(t)
	dt.WantError(t, lapack.Laswp(s, blas.NoTrans, piv, a), "lapack.Laswp", "piv (3×1) has more rows than a (2×3)")
	dt.WantError(t, lapack.Laswp(s, blas.NoTrans, piv.T(), a), "piv (1×3) must be 1×1")
	dt.WantError(t, lapack.Laswp(s, 0, piv, a.T()), "trans")
	dt.WantError(t, lapack.Permutation(s, piv, perm), "lapack.Permutation", "perm (3×2) must be 3×1")
	dt.WantError(t, lapack.Permutation(s, piv, perm.Row(0).T()), "more rows than perm (2×1)")
	dt.WantError(t, lapack.Permutation(s, piv, piv), "overlaps")
}
