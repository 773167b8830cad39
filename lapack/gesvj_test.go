package lapack

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

func TestGesvjShapes(t *testing.T) {
	dt.Four(t, testGesvjShapes[float32], testGesvjShapes[float64], testGesvjShapes[complex64], testGesvjShapes[complex128])
}

func testGesvjShapes[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	shapes := [][2]int{
		{1, 1}, {2, 2}, {3, 2}, {2, 4}, {3, 3}, {3, 4}, {4, 4}, {4, 1}, {1, 9}, {5, 2}, {5, 5}, {8, 8}, {9, 7}, {10, 16}, {17, 17},
		{32, 32}, {31, 33}, {60, 3}, {5, 130}, {65, 16}, {68, 17}, {270, 4}, {700, 3},
	}
	for i, shape := range dt.Sizes(shapes, [][2]int{{64, 64}, {77, 76}, {96, 96}, {113, 97}, {161, 170}, {200, 193}, {257, 256}, {900, 100}, {200, 700}, {20000, 5}}...) {
		c := thinSVD(shape[0], shape[1])
		c.layout = dt.Layouts[i%len(dt.Layouts)]
		batch := 1 + min(130, 1200/dt.Parts[T]()/(c.m*c.n)) + launch.Flag(c.m > 100 && c.n > 100)
		checkedSVD(t, s, c, dt.Random[T](uint64(i), batch*c.m*c.n))
	}
}

func TestGesvjOnEachTarget(t *testing.T) {
	t.Parallel()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		for _, c := range append(svdCallPerPath(), thinSVD(2100, 4)) {
			checkedSVD(t, s, c, dt.Random[float64](1, c.m*c.n))
		}
		for _, c := range []svdCall{thinSVD(4, 4), thinSVD(7, 7), thinSVD(20, 18).asLarge()} {
			checkedSVD(t, s, c, dt.Random[complex128](1, c.m*c.n))
		}
	})
}

// A batch that fills the device gets fewer lanes, which hold more rows each.
func TestGesvjOfABatchThatFillsTheDevice(t *testing.T) {
	dt.NeedTime(t)
	t.Parallel()
	t.Run("f32", testGesvjFullDevice[float32](thinSVD(42, 20), thinSVD(50, 12)))
	t.Run("f64", testGesvjFullDevice[float64](thinSVD(50, 49)))
	t.Run("c64", testGesvjFullDevice[complex64](thinSVD(50, 49)))
}

func testGesvjFullDevice[T dt.Number](calls ...svdCall) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, c := range dt.Sizes(append(calls, thinSVD(27, 25)), thinSVD(16, 16), thinSVD(32, 32), thinSVD(33, 32), thinSVD(64, 64), thinSVD(80, 40)) {
			const random = 2 // members; the rest are zeros, which take few sweeps
			size, threads := c.m*c.n, c.n/2*kernels.CeilPow2(kernels.CeilDiv(c.m, 8))
			batch := s.Device().Info().Multiprocessors * kernels.CeilDiv(512, threads)
			a := append(dt.Random[T](11, random*size), make([]T, (batch-random)*size)...)
			clear(a[:size/2]) // so that the first member is refilled
			r := runSVD(t, s, c, a)
			for member := range random + 1 {
				r.member(member).check(t)
			}
			if c.n != 25 {
				continue
			}
			c.sweeps = 1
			if r := runSVD(t, s, c, dt.Random[T](12, batch*size)).member(1); r.info[0] != InfoNoConvergence || r.columnResidual() > dt.Threshold*float64(c.m)*dt.Epsilon[T]() {
				t.Errorf("after one sweep info is %d, and U·Σ·Vᴴ misses A by %g", r.info[0], r.columnResidual())
			}
			c.sweeps, c.jobU, c.jobVT = 0, NoVectors, NoVectors
			dt.WantClose(t, runSVD(t, s, c, a).sigma[c.n:], r.sigma[c.n:], 0)
		}
	}
}

func TestGesvjBeyondSharedMemory(t *testing.T) {
	t.Parallel()
	c := thinSVD(64, 96)
	c.layout = dt.Padded
	a := withSpectrum[float64](c.m, c.n, func(i int) float64 { return math.Pow(0.6, float64(i)) })
	checkedSVD(t, dt.StreamFor(t, ptx.SM75), c, a)
}

// One side's vectors must not depend on whether the other's are asked for.
func TestGesvjJobs(t *testing.T) { realAndComplex(t, testGesvjJobs[float32], testGesvjJobs[complex64]) }

// realAndComplex runs a test to which the precision makes no difference.
func realAndComplex(t *testing.T, ofReal, ofComplex func(*testing.T)) {
	t.Parallel()
	t.Run("real", ofReal)
	t.Run("complex", ofComplex)
}

func testGesvjJobs[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range append(svdCallPerPath(), thinSVD(2, 3)) {
		c.layout = dt.Layouts[i%len(dt.Layouts)]
		a := dt.Random[T](2, 2*c.m*c.n)
		both := checkedSVD(t, s, c, a)
		for _, jobs := range [][2]Vectors{{NoVectors, NoVectors}, {ThinVectors, NoVectors}, {NoVectors, ThinVectors}} {
			c.jobU, c.jobVT = jobs[0], jobs[1]
			r := checkedSVD(t, s, c, a)
			dt.WantClose(t, slices.Concat(r.sigma, r.u, r.vt), slices.Concat(both.sigma, both.u[:len(r.u)], both.vt[:len(r.vt)]), 0)
		}
		c.jobU, c.jobVT, c.large = FullVectors, FullVectors, false
		checkedSVD(t, s, c, a)
	}
}

func TestGesvjKeepsNonFiniteValuesInTheirMember(t *testing.T) {
	dt.Four(t, testGesvjNonFinite[float32], testGesvjNonFinite[float64], testGesvjNonFinite[complex64], testGesvjNonFinite[complex128])
}

func testGesvjNonFinite[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range svdCallPerPath() {
		size := c.m * c.n
		clean := dt.Random[T](3, 4*size)
		spoilt := slices.Clone(clean)
		spoilt[1], spoilt[3*size-1] = dt.As[T](math.NaN()), lastPartInfinite[T]()
		got, want := runSVD(t, s, c, spoilt), checkedSVD(t, s, c, clean)
		dt.WantClose(t, got.info, []int32{InfoNotFinite, 0, InfoNotFinite, 0}, 0)
		for _, i := range []int{0, 2} {
			dt.WantClose(t, got.member(i).sigma, slices.Repeat([]T{dt.As[T](math.NaN())}, min(c.m, c.n)), 0)
			got.member(i+1).wantSameBits(t, want.member(i+1))
		}
	}
}

func lastPartInfinite[T dt.Number]() T {
	if dt.IsComplex[T]() {
		return dt.As[T](complex(1, math.Inf(-1)))
	}
	return dt.As[T](math.Inf(-1))
}

func TestGesvjReportsNoConvergenceByMember(t *testing.T) {
	realAndComplex(t, testGesvjNoConvergence[float64], testGesvjNoConvergence[complex128])
}

func testGesvjNoConvergence[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range svdCallPerPath() {
		c.sweeps = 2 - launch.Flag(c.preconditions)
		diagonal := tabulate[T](c.m, c.n, func(i, j int) float64 { return float64(launch.Flag(i == j) * (i + 1)) })
		r := runSVD(t, s, c, slices.Concat(diagonal, dt.Random[T](4, c.m*c.n), diagonal))
		dt.WantClose(t, r.info, []int32{0, InfoNoConvergence, 0}, 0)
		r.member(2).check(t)
	}
}

func TestGesvjGivesTheSameBits(t *testing.T) {
	t.Parallel()
	s, repeats := dt.Stream(t), slices.Max(dt.Sizes([]int{2}, 100))
	for _, c := range dt.Sizes(svdCallPerPath(), thinSVD(180, 170)) {
		want, k := runSVD(t, s, c, dt.Random[float32](5, c.m*c.n)), min(c.m, c.n)
		output := func(rows, cols int) device.Matrix[float32] {
			return dt.Must(device.New[float32](s, repeats, rows, cols))(t)
		}
		a, sigma, u, vt := dt.Must(device.Upload(s, want.a, c.m, c.n))(t), output(k, 1), output(c.m, k), output(k, c.n)
		info := dt.Must(device.New[int32](s, 1))(t)
		for i := range repeats {
			dt.Check(t, callSVD(s, c, a, sigma.Member(i), u.Member(i), vt.Member(i), info))
		}
		want.wantRepeated(t, s, sigma, u, vt)
	}
}

// repeatedSVD decomposes a batch in which all members are one matrix, and
// checks that the first is right and that the last few have its bits.
func repeatedSVD(t *testing.T, s *device.Stream, batch, m, n, checked int) {
	t.Helper()
	member, k := dt.Random[float32](6, m*n), min(m, n)
	output := func(rows, cols int) device.Matrix[float32] {
		return dt.Must(device.Zeros[float32](s, batch, rows, cols))(t)
	}
	a, sigma, u, vt := output(m, n), output(k, 1), output(m, k), output(k, n)
	info := dt.Must(device.New[int32](s, batch))(t)
	dt.Check(t, blas.Copy(s, dt.Must(device.Upload(s, member, m, n))(t), a))
	dt.Check(t, Gesvj(s, ThinVectors, ThinVectors, a, sigma, u, vt, info))

	dt.WantClose(t, dt.Must(device.Download(s, info))(t), make([]int32, batch), 0)
	first := func(m device.Matrix[float32]) []float32 { return dt.Must(device.Download(s, m.Member(0)))(t) }
	want := svdResult[float32]{thinSVD(m, n), member, first(sigma), first(u), first(vt), []int32{0}}
	want.check(t)
	want.wantRepeated(t, s, sigma.Members(batch-checked, batch), u.Members(batch-checked, batch), vt.Members(batch-checked, batch))
}

func TestGesvjOfLongBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{65537}, 65535, 65536, 1_000_000) {
		repeatedSVD(t, s, batch, 2, 2, batch)
		repeatedSVD(t, s, batch, 1, 2, batch)
	}
}

func TestGesvjBeyond2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	repeatedSVD(t, dt.Stream(t), 1<<21+1, 32, 32, 3)
}

func TestGesvjBroadcastsA(t *testing.T) {
	s := dt.Stream(t)
	a := dt.Must(device.Upload(s, []float64{3, 0, 0, -4}, 2, 2))(t)
	sigma, info := dt.Must(device.New[float64](s, 3, 2, 1))(t), dt.Must(device.New[int32](s, 3))(t)
	dt.Check(t, Gesvj(s, NoVectors, NoVectors, a, sigma, device.Matrix[float64]{}, device.Matrix[float64]{}, info))
	dt.WantClose(t, dt.Must(device.Download(s, sigma))(t), []float64{4, 3, 4, 3, 4, 3}, 0)
}

func TestGesvjOfZerosGivesTheIdentity(t *testing.T) {
	s := dt.Stream(t)
	for _, c := range svdCallPerPath() {
		r, k := checkedSVD(t, s, c, make([]float64, c.m*c.n)), min(c.m, c.n)
		identity := func(i, j int) float64 { return float64(launch.Flag(i == j)) }
		dt.WantClose(t, slices.Concat(r.u, r.vt), slices.Concat(tabulate[float64](c.m, k, identity), tabulate[float64](k, c.n, identity)), 0)
	}
}

func TestGesvjPhases(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, c := range svdCallPerPath() {
		a := dt.Random[float64](13, c.m*c.n)
		want, got := checkedSVD(t, s, c, a), checkedSVD(t, s, c, dt.Convert[complex128](a))
		vectors := slices.Concat(got.u, got.vt)
		for i, x := range slices.Concat(want.u, want.vt) {
			if imag(vectors[i]) != 0 || math.Abs(real(vectors[i])-x) > 1e-11 {
				t.Fatalf("%v: element %d is %v for a complex matrix with no imaginary parts, and %v for a real one", c, i, vectors[i], x)
			}
		}
	}

	// A row is σ·u·vᴴ with a u of length 1, which is therefore 1. For a column that goes for v.
	dt.WantClose(t, checkedSVD(t, s, thinSVD(1, 2), []complex128{3i, 4}).vt, []complex128{0.6i, 0.8}, 1e-15)
	dt.WantClose(t, checkedSVD(t, s, thinSVD(2, 1), []complex128{3i, 4}).u, []complex128{0.6i, 0.8}, 1e-15)
	// Here the first v is (4, 3i)/5.
	r := checkedSVD(t, s, thinSVD(2, 2), []complex128{8i, 6, 3, 4i})
	dt.WantClose(t, slices.Concat(r.sigma, r.vt), []complex128{10, 5, 0.8, -0.6i, -0.6i, 0.8}, 1e-15)
}

func TestGesvjOfNothing(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range [][3]int{{0, 2, 2}, {1, 0, 2}, {1, 2, 0}, {1, 0, 0}} {
		batch, m, n := shape[0], shape[1], shape[2]
		matrix := func(rows, cols int) device.Matrix[float64] {
			return dt.Must(device.New[float64](s, batch, rows, cols))(t)
		}
		u, vt, info := matrix(m, m), matrix(n, n), dt.Must(device.Upload(s, slices.Repeat([]int32{7}, batch)))(t)
		dt.Check(t, Gesvj(s, FullVectors, FullVectors, matrix(m, n), matrix(min(m, n), 1), u, vt, info))
		dt.WantClose(t, dt.Must(device.Download(s, info))(t), make([]int32, batch), 0)
		for _, q := range []device.Matrix[float64]{u, vt} {
			dt.WantClose(t, dt.Must(device.Download(s, q))(t), []float64{1, 0, 0, 1}[:q.Len()], 0)
		}
	}
}

func TestGesvjRefusesBadOperands(t *testing.T) {
	s := dt.Stream(t)
	matrix := func(shape ...int) device.Matrix[float32] { return dt.Must(device.New[float32](s, shape...))(t) }
	a, sigma, u, vt, info := matrix(3, 2), matrix(2), matrix(3, 2), matrix(2, 2), dt.Must(device.New[int32](s, 1))(t)
	launches := s.Device().Stats().Launches
	dt.WantError(t, Gesvj(s, 3, ThinVectors, a, sigma, u, vt, info), "lapack.Gesvj", "jobU is 3")
	dt.WantError(t, Gesvj(s, ThinVectors, -1, a, sigma, u, vt, info), "jobVT is -1")
	dt.WantError(t, Gesvj(s, FullVectors, ThinVectors, a, sigma, u, vt, info), "u (3×2) must be 3×3", "a (3×2)")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, a, sigma, u, matrix(2, 3), info), "vt (2×3) must be 2×2")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, a, matrix(3), u, vt, info), "sigma (3×1) must be 2×1")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, a, sigma, a, vt, info), "u (3×2) is written, and overlaps a")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, a, sigma, device.Matrix[float32]{}, vt, info), "u: ")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, matrix(2, 3, 2), sigma, u, vt, info), "batch sizes")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, a, sigma, u, vt, dt.Must(device.New[int32](s, 1, 2))(t)), "info (1×2) must be 1×1")
	earlier := errors.New("an earlier failure")
	dt.WantError(t, Gesvj(s, ThinVectors, ThinVectors, matrix(2, 3, 2), sigma, device.Failed[float32](earlier), vt, info), "u: an earlier failure")
	dt.WantError(t, Gesvj(s, NoVectors, FullVectors, matrix(2, 3, 2), sigma, u, device.Failed[float32](earlier), device.Matrix[int32]{}), "vt: an earlier failure")
	z := dt.Must(device.New[complex128](s, 3, 2))(t)
	dt.WantError(t, GesvjOf(s, NoVectors, NoVectors, z, sigma, z, z, info), "lapack.GesvjOf", "sigma is f32, and must be f64")
	dt.WantError(t, Gesvj(nil, ThinVectors, ThinVectors, a, sigma, u, vt, info), "stream")
	if got := s.Device().Stats().Launches; got != launches {
		t.Errorf("%d launches, want none", got-launches)
	}
}
