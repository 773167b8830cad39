package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// trsv solves a batch of systems laid out as given, and returns x.
func trsv[T blas.Number](t *testing.T, s *device.Stream, tri triangle, aLayout, xLayout dt.Layout, n int, a, b []T) []T {
	t.Helper()
	matrix, x := dt.Place(t, s, aLayout, a, len(a)/(n*n), n, n), dt.Place(t, s, xLayout, b, len(b)/n, n, 1)
	dt.Check(t, blas.Trsv(s, tri.uplo, tri.trans, tri.diag, matrix.Matrix, x.Matrix))
	result := x.Result(t)
	dt.Check(t, matrix.Free())
	return result
}

func checkTrsv[T blas.Number](t *testing.T, s *device.Stream, tri triangle, aLayout, xLayout dt.Layout, n int, a, b []T) {
	t.Helper()
	x := trsv(t, s, tri, aLayout, xLayout, n, a, b)
	dt.WantSmall(t, fmt.Sprintf("%v, n = %d, a %s, x %s", tri, n, aLayout, xLayout), backwardError(tri, len(b)/n, n, a, x, b))
}

func TestTrsv(t *testing.T) {
	dt.Four(t, testTrsv[float32], testTrsv[float64], testTrsv[complex64], testTrsv[complex128])
}

func testTrsv[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, n := range dt.Sizes([]int{1, 3, 4, 5, 9, 16, 17, 32, 33, 63, 64, 65, 128, 129, 200, 257}, 1000, 1537) {
		for j, tri := range someTriangles[T](i) {
			// Over the sizes, each triangle meets each layout several times.
			aLayout, xLayout := dt.Layouts[(i+j)%len(dt.Layouts)], dt.Layouts[i%len(dt.Layouts)]
			batch := 1 + (i+j)%2*(1+100/n)
			checkTrsv(t, s, tri, aLayout, xLayout, n, randomTriangles[T](tri, batch, n), dt.Random[T](1, batch*n))
		}
	}
}

// manySystems returns a batch that gives each system one warp, up to an order of several hundred.
func manySystems(s *device.Stream) int { return 4*s.Device().Info().Multiprocessors + 1 }

func TestTrsvOfManySystems(t *testing.T) {
	dt.Four(t, testTrsvOfManySystems[float32], testTrsvOfManySystems[float64], testTrsvOfManySystems[complex64], testTrsvOfManySystems[complex128])
}

func testTrsvOfManySystems[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	batch := manySystems(s)
	for i, n := range dt.Sizes([]int{16, 17, 32, 33, 65}, 200) {
		for j, tri := range someTriangles[T](i) {
			aLayout, xLayout := dt.Layouts[(i+j)%len(dt.Layouts)], dt.Layouts[j%len(dt.Layouts)]
			checkTrsv(t, s, tri, aLayout, xLayout, n, randomTriangles[T](tri, batch, n), dt.Random[T](1, batch*n))
		}
	}
	for _, batch := range []int{s.Device().Info().Multiprocessors, s.Device().Info().Multiprocessors + 1} { // on both sides of the least such batch
		checkTrsv(t, s, plainLower, dt.Packed, dt.Packed, 70, illConditionedTriangle[T](plainLower, 70), dt.Random[T](2, batch*70))
	}
	eachExtremeSystem(t, func(t *testing.T, n int, a, b, want []T) {
		dt.WantClose(t, trsv(t, s, plainLower, dt.Packed, dt.Packed, n, a, slices.Repeat(b, batch)), slices.Repeat(want, batch), 0)
	})
}

func TestTrsvWithMoreBlocksThanRunAtOnce(t *testing.T) {
	t.Parallel()
	batch, n := 1, 700
	if dt.Large() {
		batch, n = 30, 1000
	}
	a := randomTriangles[float64](plainLower, 1, n) // one matrix for the whole batch
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkTrsv(t, s, plainLower, dt.Packed, dt.Packed, n, a, dt.Random[float64](2, batch*n))
		transposed := triangle{blas.Lower, blas.Trans, blas.Unit}
		checkTrsv(t, s, transposed, dt.Packed, dt.Packed, 200, randomTriangles[float32](transposed, 1, 200), dt.Random[float32](2, 200))
	})
}

func TestTrsvConjTransIsTrans(t *testing.T) {
	tri := triangle{blas.Upper, blas.ConjTrans, blas.NonUnit}
	checkTrsv(t, dt.Stream(t), tri, dt.Packed, dt.Packed, 70, randomTriangles[float64](tri, 1, 70), dt.Random[float64](3, 70))
}

func TestTrsvIllConditioned(t *testing.T) {
	dt.Four(t, testTrsvIllConditioned[float32], testTrsvIllConditioned[float64], testTrsvIllConditioned[complex64], testTrsvIllConditioned[complex128])
}

// With b made from a modest x, applying an inverse would leave a residual as large as the condition number.
func testTrsvIllConditioned[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{30, 100} {
		for _, tri := range someTriangles[T](n) {
			a := illConditionedTriangle[T](tri, n)
			b, _ := multiplyTriangle(tri, n, a, dt.Random[T](4, n))
			checkTrsv(t, s, tri, dt.Packed, dt.Packed, n, a, dt.Convert[T](b))
		}
	}
}

func TestTrsvOnBothSidesOfItsResidualCheck(t *testing.T) {
	dt.Four(t, testTrsvOnBothSidesOfItsResidualCheck[float32], testTrsvOnBothSidesOfItsResidualCheck[float64], testTrsvOnBothSidesOfItsResidualCheck[complex64], testTrsvOnBothSidesOfItsResidualCheck[complex128])
}

// The third diagonal tile goes from one whose inverse will do to one whose inverse
// is useless. The blocks below start on its first answer, and must take that back.
func testTrsvOnBothSidesOfItsResidualCheck[T blas.Number](t *testing.T) {
	const n, tile = 300, 64
	s := dt.Stream(t)
	for _, below := range []float64{0.02, 0.05, 0.1, 0.2, 0.5} {
		a := randomTriangles[T](plainLower, 1, n)
		for i := 2 * tile; i < 3*tile; i++ {
			for j := 2 * tile; j < i; j++ {
				a[i*n+j] = -dt.As[T](below) * a[j*n+j] * (1 + a[i*n+j])
			}
		}
		b, _ := multiplyTriangle(plainLower, n, a, dt.Random[T](4, n))
		checkTrsv(t, s, plainLower, dt.Packed, dt.Packed, n, a, dt.Convert[T](b))
	}
}

// An inverse's errors are as large as the large unknowns, which the rows of the small ones would show.
func TestTrsvOfAGradedSolution(t *testing.T) {
	const n = 200
	a := fillTriangles(plainLower, 1, n, func(i, j int, random float64) float64 {
		return []float64{1, 0.25 + random/8, 0}[min(i-j, 2)]
	})
	x := dt.Random[float64](5, n)
	for i := range x {
		x[i] = math.Ldexp(x[i], -8*(i%16))
	}
	b, _ := multiplyTriangle(plainLower, n, a, x)
	checkTrsv(t, dt.Stream(t), plainLower, dt.Packed, dt.Packed, n, a, dt.Convert[float64](b))
}

// A block cannot tell from x that the one above has finished.
func TestTrsvThatLeavesXAsItIs(t *testing.T) {
	const n = 200
	b := dt.Random[float32](6, n)
	dt.WantClose(t, trsv(t, dt.Stream(t), plainLower, dt.Packed, dt.Packed, n, identity[float32](n), b), b, 0)
}

func TestTrsvExtremeScales(t *testing.T) {
	dt.Four(t, testTrsvExtremeScales[float32], testTrsvExtremeScales[float64], testTrsvExtremeScales[complex64], testTrsvExtremeScales[complex128])
}

func testTrsvExtremeScales[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	eachExtremeSystem(t, func(t *testing.T, n int, a, b, want []T) {
		dt.WantClose(t, trsv(t, s, plainLower, dt.Packed, dt.Packed, n, a, b), want, 0)
	})
}

func TestTrsvNotFinite(t *testing.T) {
	dt.Four(t, testTrsvNotFinite[float32], testTrsvNotFinite[float64], testTrsvNotFinite[complex64], testTrsvNotFinite[complex128])
}

func testTrsvNotFinite[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	allOnes := dt.As[T](complex(math.Float64frombits(math.MaxUint64), math.Float64frombits(math.MaxUint64))) // the NaN that marks an empty mailbox
	for _, tri := range []triangle{plainLower, {blas.Lower, blas.NoTrans, blas.Unit}} {
		for _, c := range []struct{ batch, n, row int }{{3, 7, 2}, {3, 150, 50}, {3, 150, 70}, {manySystems(s), 40, 13}} {
			n, row := c.n, c.row
			a, b := randomTriangles[T](tri, c.batch, n), dt.Random[T](5, c.batch*n)
			clean := trsv(t, s, tri, dt.Packed, dt.Packed, n, a, b)
			for name, spoil := range map[string]func(a, b []T){
				"NaN in b":   func(_, b []T) { b[row] = allOnes },
				"Inf in b":   func(_, b []T) { b[row] = dt.As[T](math.Inf(1)) },
				"NaN in a":   func(a, _ []T) { a[row*n] = allOnes },
				"zero pivot": func(a, _ []T) { a[row*n+row] = 0 },
			} {
				if name == "zero pivot" && tri.diag == blas.Unit {
					continue
				}
				a, b := slices.Clone(a), slices.Clone(b)
				spoil(a[n*n:], b[n:])
				x := trsv(t, s, tri, dt.Packed, dt.Packed, n, a, b)
				dt.WantClose(t, slices.Concat(x[:n], x[2*n:]), slices.Concat(clean[:n], clean[2*n:]), 0)
				dt.WantClose(t, x[n:][:row], clean[n:][:row], 1e-3)
				if isFinite(x[n+row]) {
					t.Errorf("%s, %v, n = %d: x[%d] = %v", name, tri, n, row, x[n+row])
				}
			}
			dt.WantClose(t, trsv(t, s, tri, dt.Packed, dt.Packed, n, a, b), clean, 0)
		}
	}
}

func TestTrsvRepeatsItsBits(t *testing.T) {
	t.Parallel()
	s, n := dt.Stream(t), 130
	if dt.Large() {
		n = 1000
	}
	a := dt.Must(device.Upload(s, randomTriangles[float32](plainLower, 1, n), n, n))(t)
	var first []float32
	for range 100 {
		x := dt.Must(device.Upload(s, dt.Random[float32](6, n), n))(t)
		dt.Check(t, blas.Trsv(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, x))
		got := dt.Must(device.Download(s, x))(t)
		if first == nil {
			first = got
		}
		dt.WantClose(t, got, first, 0)
	}
}

func TestTrsvLongBatches(t *testing.T) {
	t.Parallel()
	s, nan := dt.Stream(t), float32(math.NaN())
	l := []float32{2, nan, nan, 1, 4, nan, 3, -1, 5}
	for _, batch := range dt.Sizes([]int{65537}, 65535, 65536, 1_000_000) {
		x := trsv(t, s, plainLower, dt.Packed, dt.Packed, 3, slices.Repeat(l, batch), slices.Repeat([]float32{2, 9, 16}, batch))
		dt.WantClose(t, x, slices.Repeat([]float32{1, 2, 3}, batch), 0)
	}
	if dt.Large() {
		checkTrsv(t, s, plainLower, dt.Packed, dt.Packed, 65, randomTriangles[float32](plainLower, 1, 65), dt.Random[float32](7, 65537*65))
	}
}

func TestTrsvPast2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	s := dt.Stream(t)
	t.Run("one system", func(t *testing.T) {
		const n = 46341
		a := dt.Must(device.Zeros[float32](s, n, n))(t)
		dt.Check(t, device.UploadTo(s, slices.Repeat([]float32{-1}, n-1), a.Diag(-1)))
		for _, trans := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			x, want := dt.Must(device.Upload(s, slices.Repeat([]float32{1}, n), n))(t), make([]float32, n)
			for i := range want {
				want[i] = float32(i + 1)
			}
			if trans == blas.Trans {
				slices.Reverse(want)
			}
			dt.Check(t, blas.Trsv(s, blas.Lower, trans, blas.Unit, a, x))
			dt.WantClose(t, dt.Must(device.Download(s, x))(t), want, 0)
		}
		dt.Check(t, a.Free())
	})
	t.Run("a batch", func(t *testing.T) {
		const batch, n = 1<<21 + 1, 32
		tri := triangle{blas.Lower, blas.NoTrans, blas.Unit}
		a, x := dt.Must(device.Zeros[float32](s, batch, n, n))(t), dt.Must(device.Zeros[float32](s, batch, n, 1))(t)
		last, b := randomTriangles[float32](tri, 1, n), dt.Random[float32](8, n)
		dt.Check(t, device.UploadTo(s, last, a.Member(batch-1)))
		dt.Check(t, device.UploadTo(s, b, x.Member(batch-1)))
		dt.Check(t, blas.Trsv(s, tri.uplo, tri.trans, tri.diag, a, x))
		dt.WantSmall(t, "the last member", backwardError(tri, 1, n, last, dt.Must(device.Download(s, x.Member(batch-1)))(t), b))
	})
}

func TestTrsvOnAColumnOfItsOwnMatrix(t *testing.T) {
	s := dt.Stream(t)
	augmented := dt.Must(device.Upload(s, []float64{2, 0, 0, 2, 1, 4, 0, 9, 3, -1, 5, 16}, 3, 4))(t)
	dt.Check(t, blas.Trsv(s, blas.Lower, blas.NoTrans, blas.NonUnit, augmented.Slice(0, 3, 0, 3), augmented.Col(3)))
	dt.WantClose(t, dt.Must(device.Download(s, augmented.Col(3)))(t), []float64{1, 2, 3}, 0)
}

func TestTrsvEmpty(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range [][2]int{{1, 0}, {0, 5}} {
		batch, n := shape[0], shape[1]
		a, x := dt.Must(device.New[float32](s, batch, n, n))(t), dt.Must(device.New[float32](s, batch, n, 1))(t)
		dt.Check(t, blas.Trsv(s, blas.Upper, blas.Trans, blas.Unit, a, x))
	}
}

func TestTrsvRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	values := dt.Random[float64](9, 2*4*4)
	a, x := dt.Must(device.Upload(s, values, 2, 4, 4))(t), dt.Must(device.Upload(s, values[:8], 2, 4, 1))(t)
	freed := dt.Must(device.New[float64](s, 4, 4))(t)
	dt.Check(t, freed.Free())
	solve := func(a, x device.Matrix[float64]) error {
		return blas.Trsv(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, x)
	}

	dt.WantError(t, blas.Trsv(s, 'A', blas.NoTrans, blas.Unit, a, x), "blas.Trsv", "uplo is 'A'")
	dt.WantError(t, blas.Trsv(s, blas.Lower, 0, blas.Unit, a, x), "trans is")
	dt.WantError(t, blas.Trsv(s, blas.Lower, blas.Trans, 'x', a, x), "diag is 'x'")
	dt.WantError(t, blas.Trsv(nil, blas.Lower, blas.Trans, blas.Unit, a, x), "stream is nil")
	dt.WantError(t, solve(a.Slice(0, 4, 0, 3), x), "a (2×4×3) is not square")
	dt.WantError(t, solve(a, x.Slice(0, 3, 0, 1)), "x (2×3×1) must be 4×1 to go with a (2×4×4)")
	dt.WantError(t, solve(a, x.T()), "x (2×1×4) must be 4×1")
	dt.WantError(t, solve(a, x.Member(0)), "different batch sizes")
	dt.WantError(t, solve(a, x.Strided(0, [3]int{2, 4, 1}, [3]int{4, 2, 1})), "x: ", "too short")
	dt.WantError(t, solve(a, x.Row(0).Broadcast(2, 4, 1)), "make elements overlap")
	dt.WantError(t, solve(a, a.Col(1)), "overlaps a")
	dt.WantError(t, solve(freed, x), "a: ", "freed")
	dt.WantError(t, solve(device.Matrix[float64]{}, x), "a: ", "zero value")
	dt.WantError(t, solve(dt.Must(device.New[float64](dt.Stream(t), 4, 4))(t), x), "another device")

	dt.WantClose(t, dt.Must(device.Download(s, a))(t), values, 0)
	dt.WantClose(t, dt.Must(device.Download(s, x))(t), values[:8], 0)
}

func TestTrsvCompilesFewKernels(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for n := 1; n <= 100; n++ {
		checkTrsv(t, s, plainLower, dt.Packed, dt.Packed, n, randomTriangles[float32](plainLower, 1, n), dt.Random[float32](10, n))
	}
	if compiled := s.Device().Stats().Compiled; compiled > 5 {
		t.Errorf("100 sizes took %d compilations, want at most 5", compiled)
	}
}
