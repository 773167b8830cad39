package lapack

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/launch"
)

// embedded returns a c.m×c.n matrix of zeros with the given rows, times scale, in its corner.
func embedded[T dt.Number](c svdCall, scale float64, rows ...[]float64) []T {
	return tabulate[T](c.m, c.n, func(i, j int) float64 {
		if i < len(rows) && j < len(rows[i]) {
			return scale * rows[i][j]
		}
		return 0
	})
}

func TestGesvjScalesEachMember(t *testing.T) {
	dt.Four(t, testGesvjScalesEachMember[float32], testGesvjScalesEachMember[float64], testGesvjScalesEachMember[complex64], testGesvjScalesEachMember[complex128])
}

func testGesvjScalesEachMember[T dt.Number](t *testing.T) {
	s, far := dt.Stream(t), byPrecision[T](1e30, 1e200)
	scales := []float64{1 / far, 1, far, byPrecision[T](0x1p125, 0x1p1021), byPrecision[T](0x1p-128, 0x1p-1024)}
	for _, c := range append(svdCallPerPath(), thinSVD(2, 2)) {
		var a []T
		for _, scale := range scales {
			a = append(a, embedded[T](c, scale, []float64{3, 0}, []float64{4, 5})...)
		}
		r := checkedSVD(t, s, c, a)
		for i, scale := range scales {
			want := make([]T, min(c.m, c.n))
			want[0], want[1] = dt.As[T](scale*math.Sqrt(45)), dt.As[T](scale*math.Sqrt(5))
			dt.WantClose(t, r.member(i).sigma, want, 4*dt.Epsilon[T]())
		}
	}
}

func TestGesvjHasVectorsWhereTheLargestValueOverflows(t *testing.T) {
	dt.Four(t, testGesvjOverflowingValue[float32], testGesvjOverflowingValue[float64], testGesvjOverflowingValue[complex64], testGesvjOverflowingValue[complex128])
}

// At the higher scale the norm of every column overflows too.
func testGesvjOverflowingValue[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range []svdCall{thinSVD(68, 17), thinSVD(68, 17).recoveringU(), {m: 70, n: 8, jobU: FullVectors, jobVT: FullVectors, layout: dt.Packed}} {
		random := dt.Random[float64](12, c.m*c.n)
		scaled := func(scale float64) []T {
			return tabulate[T](c.m, c.n, func(i, j int) float64 { return scale * (1 + random[i*c.n+j]/8) })
		}
		want := checkedSVD(t, s, c, scaled(1))
		for _, scale := range []float64{byPrecision[T](0x1p124, 0x1p1020), byPrecision[T](0x1p127, 0x1p1023)} {
			got := runSVD(t, s, c, scaled(scale))
			dt.WantClose(t, got.info, want.info, 0)
			dt.WantClose(t, got.sigma[:1], []T{dt.As[T](math.Inf(1))}, 0)
			for i, value := range want.sigma {
				dt.WantClose(t, got.sigma[i:i+1], []T{dt.As[T](dt.As[float64](value) * scale)}, 0)
			}
			dt.WantClose(t, slices.Concat(got.u, got.vt), slices.Concat(want.u, want.vt), 0)
		}
	}
}

func TestGesvjOfDeficientRank(t *testing.T) {
	dt.Four(t, testGesvjOfDeficientRank[float32], testGesvjOfDeficientRank[float64], testGesvjOfDeficientRank[complex64], testGesvjOfDeficientRank[complex128])
}

func testGesvjOfDeficientRank[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for c, a := range map[svdCall][]T{thinSVD(3, 2): {1, 2, 2, 4, 2, 4}, thinSVD(2, 3): {1, 2, 2, 2, 4, 4}} {
		sigma := checkedSVD(t, s, c, a).sigma
		dt.WantSmall(t, "values", math.Hypot(dt.Abs(sigma[0])-math.Sqrt(45), dt.Abs(sigma[1]))/dt.Epsilon[T]())
	}
	for _, c := range dt.Sizes(svdCallPerPath(), thinSVD(128, 100), thinSVD(260, 250), thinSVD(260, 250).recoveringU(), thinSVD(260, 250).preconditioned()) {
		random := dt.Random[float64](7, c.m*c.n)
		checkedSVD(t, s, c, slices.Concat(
			make([]T, c.m*c.n),
			tabulate[T](c.m, c.n, func(_, _ int) float64 { return 1 }),
			tabulate[T](c.m, c.n, func(i, j int) float64 { return float64(i*c.n + j) }),
			tabulate[T](c.m, c.n, func(i, j int) float64 { return random[i*c.n+j] * float64(launch.Flag(2*i < c.n)) }), // zero rows
			tabulate[T](c.m, c.n, func(i, j int) float64 { return random[i*c.n+j/2] }),                                 // equal columns
			tabulate[T](c.m, c.n, func(i, j int) float64 { return math.Exp(-float64((i - j*j) * (i - j*j))) }),         // down to subnormals
		))
	}
}

func TestGesvjOfAVeryTallMatrix(t *testing.T) {
	t.Parallel()
	c := thinSVD(slices.Max(dt.Sizes([]int{40_000}, 1_000_000)), 2)
	a := slices.Repeat([]float32{1, 0.1, 1, -0.1}, c.m/2)
	root := float32(math.Sqrt(float64(c.m)))
	dt.WantClose(t, checkedSVD(t, dt.Stream(t), c, a).sigma, []float32{root, root / 10}, 1e-5)
}

func TestGesvjKeepsSmallValuesOfScaledColumns(t *testing.T) {
	dt.Four(t, testGesvjScaledColumns[float32], testGesvjScaledColumns[float64], testGesvjScaledColumns[complex64], testGesvjScaledColumns[complex128])
}

// A is an orthogonal matrix times diagonal blocks [d d·h; 0 d·h], whose values
// are known, with d falling by h² from one to the next, and its columns shuffled.
func testGesvjScaledColumns[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range dt.Sizes(svdCallPerPath(), thinSVD(100, 100), thinSVD(300, 250), thinSVD(300, 250).preconditioned()) {
		long, k := max(c.m, c.n), min(c.m, c.n)
		h := math.Pow(byPrecision[T](1e-22, 1e-280), 1/float64(k-1))
		want := make([]float64, k)
		for j := range k {
			d, larger := math.Pow(h, float64(j)), math.Sqrt(0.5+h*h+math.Sqrt(0.25+h*h*h*h))
			switch {
			case j%2 == 1:
				d /= larger
			case j+1 < k:
				d *= larger
			}
			want[j] = d
		}
		slices.Sort(want)
		slices.Reverse(want)

		q := dt.Host[T]{Shape: dt.Shape{1, long, k}, Data: dt.FromDense[T](dt.Orthonormal[T](8, long, k))}
		a := dt.Tabulate(dt.Shape{1, c.m, c.n}, func(_, i, j int) T {
			if c.m < c.n {
				i, j = j, i
			}
			j = j * 11 % k
			return (q.At(0, i, j) + dt.As[T](float64(j%2))*q.At(0, i, j-j%2)) * dt.As[T](math.Pow(h, float64(j)))
		})
		dt.WantClose(t, checkedSVD(t, s, c, a.Data).sigma, dt.Convert[T](want), dt.Threshold*dt.Epsilon[T]())
	}
}

func TestGesvjReproducesEachScaledColumn(t *testing.T) {
	dt.Four(t, testGesvjReproducesEachScaledColumn[float32], testGesvjReproducesEachScaledColumn[float64], testGesvjReproducesEachScaledColumn[complex64], testGesvjReproducesEachScaledColumn[complex128])
}

// A column's residual is small against that column, also where U is recovered from V.
func testGesvjReproducesEachScaledColumn[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range dt.Sizes([]svdCall{thinSVD(80, 20).recoveringU()}, thinSVD(250, 250), thinSVD(250, 250).recoveringU(), thinSVD(250, 250).recoveringU().preconditioned()) {
		for _, condition := range []float64{1, byPrecision[T](1e5, 1e12)} {
			a := withSpectrum[T](c.m, c.n, func(i int) float64 { return math.Pow(condition, -float64(i)/float64(c.n)) })
			for e := range a {
				a[e] *= dt.As[T](math.Pow(byPrecision[T](1e-15, 1e-200), float64(e*11%c.n)/float64(c.n)))
			}
			r := checkedSVD(t, s, c, a)
			dt.WantSmall(t, fmt.Sprint(c, ": residual of a column"), r.columnResidual()/float64(c.m)/dt.Epsilon[T]())
		}
	}
}

// columnResidual returns the largest of the columns' relative residuals, for a thin SVD of one tall member.
func (r svdResult[T]) columnResidual() (worst float64) {
	var product mat.Dense
	product.Product(dt.Dense(r.m, r.n, r.u), dt.DenseDiagonal[T](r.n, r.n, dt.Convert[float64](r.sigma)), dt.Dense(r.n, r.n, r.vt))
	a := dt.Dense(r.m, r.n, r.a)
	for j := range r.n * dt.Parts[T]() {
		column := mat.Col(nil, j, a)
		worst = max(worst, floats.Distance(mat.Col(nil, j, &product), column, 1)/floats.Norm(column, 1))
	}
	return worst
}

func TestGesvjConvergesOnSteeplyGradedRows(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, n := range dt.Sizes([]int{20}, 76, 100, 160, 192, 200) {
		a := dt.Random[complex128](10, n*n)
		for e := range a {
			a[e] *= complex(math.Pow(1e-280, float64(e/n*37%n)/float64(n)), 0)
		}
		checkedSVD(t, s, thinSVD(n, n), dt.Convert[float64](a))
		checkedSVD(t, s, thinSVD(n, n), a)
	}
}

// sweepsNeeded returns the lowest limit under which a converges.
func sweepsNeeded[T dt.Number](t *testing.T, s *device.Stream, c svdCall, a []T) int {
	t.Helper()
	c.jobU, c.jobVT = NoVectors, NoVectors
	return 1 + sort.Search(31, func(i int) bool {
		c.sweeps = i + 1
		return runSVD(t, s, c, a).info[0] == 0
	})
}

// The vectors of a Gram matrix are all but the answer, so one sweep polishes them and one more finds nothing to do.
func TestGesvjPreconditionedTakesFewSweeps(t *testing.T) {
	t.Parallel()
	s, c := dt.Stream(t), thinSVD(40, 32).preconditioned()
	c.sweeps = 2
	checkedSVD(t, s, c, dt.Random[float64](15, c.m*c.n))
	checkedSVD(t, s, c, dt.Random[complex64](15, c.m*c.n))
}

// Q is applied in block reflectors, of which the larger matrix has several.
func TestGesvjOfATallMatrixOfManyColumns(t *testing.T) {
	t.Parallel()
	for _, c := range dt.Sizes([]svdCall{thinSVD(1100, 70)}, thinSVD(2000, 300)) {
		random := dt.Random[float64](16, c.m*c.n)
		checkedSVD(t, dt.Stream(t), c, tabulate[complex64](c.m, c.n, func(i, j int) float64 { // orthogonal already
			return random[i*c.n+j] * float64(launch.Flag(i%c.n == j*11%c.n))
		}))
	}
}

func TestGesvjOfHardSpectra(t *testing.T) {
	dt.Four(t, testGesvjOfHardSpectra[float32], testGesvjOfHardSpectra[float64], testGesvjOfHardSpectra[complex64], testGesvjOfHardSpectra[complex128])
}

func testGesvjOfHardSpectra[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range dt.Sizes([]int{24}, 100, 256) {
		c := thinSVD(n, n)
		random := sweepsNeeded(t, s, c, dt.Random[T](9, n*n))
		for name, value := range map[string]func(i int) float64{
			"equal":       func(int) float64 { return 1 },
			"all but one": func(i int) float64 { return float64(1 + launch.Flag(i == 0)) },
			"two values":  func(i int) float64 { return float64(1 + i%2) },
		} {
			a := withSpectrum[T](n, n, value)
			checkedSVD(t, s, c, a)
			if sweeps := sweepsNeeded(t, s, c, a); sweeps > random {
				t.Errorf("n = %d, %s: %d sweeps, where a random matrix takes %d", n, name, sweeps, random)
			}
		}
		graded := withSpectrum[T](n, n, func(i int) float64 { return math.Pow(byPrecision[T](1e-6, 1e-12), float64(i)/float64(n-1)) })
		checkedSVD(t, s, c, graded)
		if sweeps := sweepsNeeded(t, s, c, graded); sweeps > 2*random+dt.Parts[T]() { // complex128 takes 18 against 8 at n = 100
			t.Errorf("n = %d, graded: %d sweeps, where a random matrix takes %d", n, sweeps, random)
		}
	}
}
