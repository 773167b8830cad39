package lapack_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

// determinants runs Det and SlogDet on factors with the given diagonals, and NaN elsewhere.
func determinants[T lapack.Float](t *testing.T, s *device.Stream, layout dt.Layout, batch int, diagonals []T, pivots []int32) (det, sign, logAbs []T) {
	t.Helper()
	n := len(diagonals) / batch
	lu, piv := dt.Must(device.New[T](s, batch, n, n))(t), dt.Place(t, s, layout, pivots, batch, n, 1)
	dt.Check(t, blas.Fill(s, T(math.NaN()), lu))
	dt.Check(t, device.UploadTo(s, diagonals, lu.Diag(0)))
	results := dt.Place(t, s, layout, make([]T, 3*batch), 3, batch, 1)
	dt.Check(t, lapack.Det(s, lu, piv.Matrix, results.Member(0)))
	dt.Check(t, lapack.SlogDet(s, lu, piv.Matrix, results.Member(1), results.Member(2)))
	all := results.Result(t)
	return all[:batch], all[batch : 2*batch], all[2*batch:]
}

// noSwaps returns pivots that leave every row in its place.
func noSwaps(batch, n int) []int32 {
	pivots := make([]int32, batch*n)
	for i := range pivots {
		pivots[i] = int32(i % n)
	}
	return pivots
}

func TestDet(t *testing.T) { dt.Both(t, testDet[float32], testDet[float64]) }

func testDet[T lapack.Float](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][2]int{{2, 0}, {300, 1}, {130, 7}, {70, 8}, {9, 33}, {5, 100}, {2, 300}}, [2]int{65537, 3}, [2]int{1, 5000}) {
		batch, n := shape[0], shape[1]
		diagonals, pivots := dt.Random[T](1, batch*n), noSwaps(batch, n)
		for j, random := range dt.Random[T](2, batch*n) {
			if diagonals[j] *= math.E; random > 0 {
				pivots[j] = int32(n - 1)
			}
		}
		wantDet, wantSign, wantLog := make([]T, batch), make([]T, batch), make([]float64, batch)
		for member := range batch {
			product := big.NewFloat(1).SetPrec(200)
			for j, u := range diagonals[member*n:][:n] {
				if pivots[member*n+j] != int32(j) {
					u = -u
				}
				product.Mul(product, big.NewFloat(float64(u)))
			}
			rounded, _ := product.Float64()
			exponent := product.MantExp(product)
			mantissa, _ := product.Float64()
			wantDet[member], wantSign[member] = T(rounded), T(product.Sign())
			wantLog[member] = math.Log(math.Abs(mantissa)) + float64(exponent)*math.Ln2
		}
		det, sign, logAbs := determinants(t, s, dt.Layouts[i%len(dt.Layouts)], batch, diagonals, pivots)
		unit := math.Sqrt(float64(n+1)) * dt.Epsilon[T]()
		dt.WantClose(t, det, wantDet, 2*unit)
		dt.WantClose(t, sign, wantSign, 0)
		for member, want := range wantLog {
			dt.WantSmall(t, "logAbs", 10*math.Abs(float64(logAbs[member])-want)/(1+math.Abs(want))/unit)
		}
	}
}

func TestDetAtTheExtremes(t *testing.T) {
	dt.Both(t, func(t *testing.T) { testDetAtTheExtremes[float32](t, -149, 127) }, func(t *testing.T) { testDetAtTheExtremes[float64](t, -1074, 1023) })
}

func testDetAtTheExtremes[T lapack.Float](t *testing.T, lowest, highest float64) {
	s, nan, inf := dt.Stream(t), T(math.NaN()), T(math.Inf(1))
	tiny, huge := T(math.Ldexp(1, int(lowest))), T(math.Ldexp(1, int(highest)))
	log := func(exponent float64) T { return T(exponent * math.Ln2) }
	for name, c := range map[string]struct{ diagonal, want []T }{
		"overflows on the way":  {[]T{huge, huge, 1 / huge, -1 / huge, 2}, []T{-2, -1, log(1)}},
		"underflows on the way": {[]T{tiny, tiny, huge, huge}, []T{(tiny * huge) * (tiny * huge), 1, log(2 * (lowest + highest))}},
		"overflows":             {slices.Repeat([]T{-huge}, 99), []T{-inf, -1, log(99 * highest)}},
		"underflows":            {slices.Repeat([]T{tiny}, 99), []T{0, 1, log(99 * lowest)}},
		"subnormal":             {[]T{tiny, 0.5, 2}, []T{tiny, 1, log(lowest)}},
		"largest":               {[]T{huge, 0.5, 2}, []T{huge, 1, log(highest)}},
		"singular":              {[]T{huge, huge, -1, 0}, []T{0, 0, -inf}},
		"infinite":              {[]T{tiny, tiny, -inf}, []T{-inf, -1, inf}},
		"NaN":                   {[]T{0, nan, 1}, []T{nan, nan, nan}},
	} {
		t.Run(name, func(t *testing.T) {
			det, sign, logAbs := determinants(t, s, dt.Packed, 1, c.diagonal, noSwaps(1, len(c.diagonal)))
			dt.WantClose(t, slices.Concat(det, sign, logAbs), c.want, 2*dt.Epsilon[T]())
		})
	}
}

func TestDetRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	lu, piv, out := dt.Must(device.Zeros[float64](s, 2, 3, 3))(t), dt.Must(device.Zeros[int32](s, 2, 3, 1))(t), dt.Must(device.Zeros[float64](s, 2, 2))(t)
	dt.WantError(t, lapack.Det(s, lu.Slice(0, 3, 0, 2), piv, out.Col(0)), "lapack.Det", "lu (2×3×2) is not square")
	dt.WantError(t, lapack.Det(s, lu, piv.Row(0), out.Col(0)), "piv (2×1×1) must be 3×1")
	dt.WantError(t, lapack.Det(s, lu.Member(0), piv.Member(0), out), "det (2×2) must be 1×1")
	dt.WantError(t, lapack.SlogDet(s, lu, piv, out.Col(0), out.Col(0)), "lapack.SlogDet", "overlaps logAbs")
	dt.WantClose(t, dt.Must(device.Download(s, out))(t), make([]float64, 4), 0)
}
