package lapack_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/choleskytest"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/lapack"
)

func placeHost[T blas.Number](t testing.TB, s *device.Stream, layout dt.Layout, h dt.Host[T]) (m device.Matrix[T], result func() dt.Host[T]) {
	placed := dt.Place(t, s, layout, h.Data, h.Shape[0], h.Shape[1], h.Shape[2])
	return placed.Matrix, func() dt.Host[T] { return dt.Host[T]{Shape: h.Shape, Data: placed.Result(t)} }
}

// wantDefinite takes lower triangles through Lanhe, Posv, Potrs, Pocon and Potri.
func wantDefinite[T blas.Number](t *testing.T, s *device.Stream, uplo blas.Uplo, layout dt.Layout, a dt.Host[T], cols int) {
	t.Helper()
	batch, n := a.Shape[0], a.Shape[1]
	what, shape := fmt.Sprintf("%v, %d columns, %c, %v: ", a.Shape, cols, uplo, layout), dt.Shape{batch, n, cols}
	b := dt.Host[T]{Shape: shape, Data: dt.Random[T](7, shape.Len())}
	m, result := placeHost(t, s, layout, mirroredFor(uplo, a))
	anorm, rcond, info := dt.Must(device.New[float64](s, batch))(t), dt.Must(device.New[float64](s, batch))(t), dt.Must(device.New[int32](s, batch))(t)

	dt.Check(t, lapack.Lanhe(s, lapack.MaxColumnSum, uplo, m, anorm))
	norms := choleskytest.Norms(choleskytest.Whole(a))
	dt.WantClose(t, dt.Must(device.Download(s, anorm))(t), norms, 10*dt.Epsilon[T]())

	x, solution := placeHost(t, s, layout, b)
	dt.Check(t, lapack.Posv(s, uplo, m, x, info))
	dt.WantClose(t, dt.Must(device.Download(s, info))(t), make([]int32, batch), 0)
	dt.WantSmall(t, what+"Posv's factors", choleskytest.FactorError(a, mirroredFor(uplo, result())))
	dt.WantSmall(t, what+"Posv", choleskytest.SolveError(a, solution(), b))

	x, solution = placeHost(t, s, dt.Padded, b)
	dt.Check(t, lapack.Potrs(s, uplo, m, x))
	dt.WantSmall(t, what+"Potrs", choleskytest.SolveError(a, solution(), b))

	dt.Check(t, lapack.Pocon(s, uplo, m, anorm, rcond))
	dt.Check(t, lapack.Potri(s, uplo, m))
	lower := mirroredFor(uplo, result())
	inv := choleskytest.Whole(lower)
	dt.WantClose(t, choleskytest.Above(lower), choleskytest.Above(a), 0)
	dt.WantClose(t, []T{lower.At(0, n/2, n/2)}, []T{inv.At(0, n/2, n/2)}, 0) // which is real
	dt.WantSmall(t, what+"Potri", choleskytest.InverseError(a, inv))
	inverseNorms := choleskytest.Norms(inv)
	for member, estimate := range dt.Must(device.Download(s, rcond))(t) {
		if ratio := estimate * norms[member] * inverseNorms[member]; ratio < 0.99 || ratio > 3 || math.IsNaN(ratio) {
			t.Fatalf("%sPocon gives %v times the true value for member %d", what, ratio, member)
		}
	}
}

func TestPositiveDefinite(t *testing.T) {
	dt.Four(t, testDefinite[float32], testDefinite[float64], testDefinite[complex64], testDefinite[complex128])
}

func testDefinite[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range dt.Sizes([]dt.Shape{{130, 1, 1}, {3, 2, 3}, {33, 3, 1}, {2, 4, 17}, {3, 5, 2}, {1, 8, 3}, {9, 9, 1}, {2, 16, 5}, {3, 17, 4}, {1, 30, 20}, {2, 32, 1}, {2, 33, 2}, {1, 40, 5}, {2, 41, 1}, {1, 56, 1}},
		dt.Shape{65537, 4, 1}, dt.Shape{40, 70, 3}, dt.Shape{140, 77, 1}, dt.Shape{140, 104, 1}, dt.Shape{1, 200, 40}) {
		for j, uplo := range uplos {
			wantDefinite(t, s, uplo, dt.Layouts[(i+j)%len(dt.Layouts)], choleskytest.Definite[T](uint64(i), c[0], c[1]), c[2])
		}
	}
	// Members far apart in scale, and one that is ill-conditioned.
	far := map[bool]float64{false: 1e30, true: 1e200}[device.TypeOf[T]().IsDouble()]
	for _, n := range []int{23, 35, 43} {
		random := choleskytest.Whole(choleskytest.Definite[T](2, 1, n))
		wantDefinite(t, s, blas.Lower, dt.Packed, dt.Tabulate(dt.Shape{3, n, n}, func(member, i, j int) T {
			switch {
			case member < 2:
				return random.At(0, i, j) * dt.As[T]([]float64{1 / far, far}[member])
			case i == j:
				return dt.As[T](1 + 0x1p14*dt.Epsilon[T]())
			}
			return dt.As[T](cmplx.Exp(complex(-math.Pow(float64(i-j)/5, 2), float64((i-j)*(device.TypeOf[T]().Parts()-1)))))
		}), 2)
	}
}

// A matrix with enough columns to fill the card is inverted in strips. The test lowers that number, and so runs alone.
func TestPotriInStrips(t *testing.T) {
	table := tuning.Definite.H100
	defer func(before tuning.DefiniteRows) { *table = before }(*table)
	table.FillingColumns = tuning.Row{1, 1, 1, 1}
	s, a := dt.Stream(t), choleskytest.Definite[complex64](1, 1, 73)
	m, result := placeHost(t, s, dt.Padded, a)
	dt.Check(t, lapack.Potrf(s, blas.Lower, m, device.Matrix[int32]{}))
	before := s.Device().Stats().Launches
	dt.Check(t, lapack.Potri(s, blas.Lower, m))
	if launches := s.Device().Stats().Launches - before; launches <= 4 { // two fills, a solve and the product
		t.Errorf("%d launches are those of one strip", launches)
	}
	dt.WantSmall(t, "the inverse", choleskytest.InverseError(a, choleskytest.Whole(result())))
}

func TestSmallCholeskyOnEveryTarget(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		wantDefinite(t, s, blas.Upper, dt.Packed, choleskytest.Definite[complex64](1, 3, 7), 3)
		wantDefinite(t, s, blas.Lower, dt.Packed, choleskytest.Definite[complex64](1, 1, 50), 1)
	})
}

func TestSmallPotrfAtEveryOrder(t *testing.T) {
	dt.Four(t, testSmallPotrf[float32], testSmallPotrf[float64], testSmallPotrf[complex64], testSmallPotrf[complex128])
}

func testSmallPotrf[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for n := 1; n <= 32; n++ {
		wantCholesky(t, s, uplos[n%2], dt.Layouts[n/2%len(dt.Layouts)], choleskytest.Definite[T](uint64(n), 3, n))
	}
}

func TestPosvSparesTheOtherMembers(t *testing.T) {
	dt.Four(t, testPosvFailures[float32], testPosvFailures[float64], testPosvFailures[complex64], testPosvFailures[complex128])
}

func testPosvFailures[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{3, 14, 34} {
		faults := []struct {
			i, j  int
			value float64
		}{{n - 1, n - 1, math.NaN()}, {0, 0, 0}, {n / 2, n / 2, math.Inf(1)}, {n - 2, 0, math.NaN()}, {2, 1, 1e4}}
		sound, want := choleskytest.Definite[T](3, 1, n), make([]int32, len(faults)+1)
		a, factors := placeHost(t, s, dt.Packed, dt.Tabulate(dt.Shape{len(want), n, n}, func(member, i, j int) T {
			if member == len(faults) || i != faults[member].i || j != faults[member].j {
				return sound.At(0, i, j)
			}
			want[member] = int32(1 + i)
			return dt.As[T](faults[member].value)
		}))
		b := dt.Host[T]{Shape: dt.Shape{len(want), n, 1}, Data: slices.Repeat([]T{1}, len(want)*n)}
		x, solution := placeHost(t, s, dt.Packed, b)
		info, before := dt.Must(device.New[int32](s, len(want)))(t), s.Device().Stats().Launches
		dt.Check(t, lapack.Posv(s, blas.Lower, a, x, info))
		if launches := s.Device().Stats().Launches - before; n <= 32 && launches != 1 {
			t.Errorf("order %d takes %d launches", n, launches)
		}
		dt.WantClose(t, dt.Must(device.Download(s, info))(t), want, 0)
		l, got := factors(), solution()
		dt.WantSmall(t, "the sound member", choleskytest.SolveError(sound, dt.Host[T]{Shape: dt.Shape{1, n, 1}, Data: got.Member(len(faults))}, b))
		for member, f := range faults {
			dt.WantClose(t, l.Member(member)[:f.i*n], l.Member(len(faults))[:f.i*n], 0)
			if slices.ContainsFunc(got.Member(member), func(v T) bool { return !cmplx.IsNaN(dt.As[complex128](v)) }) {
				t.Errorf("order %d: member %d has failed, and gets %v", n, member, got.Member(member))
			}
		}
	}
}

func TestPotrsProperties(t *testing.T) {
	of := func(property func(*dt.Case)) func(*testing.T) { return dt.Properties{"Potrs": property}.Check }
	dt.Four(t, of(anyPotrs[float32]), of(anyPotrs[float64]), of(anyPotrs[complex64]), of(anyPotrs[complex128]))
}

// anyPotrs may have one factor serve all members.
func anyPotrs[T blas.Number](c *dt.Case) {
	batch, n := c.Square("a", 1500)
	a := choleskytest.Definite[T](c.Seed("a"), dt.OneOf(c, "members", batch, 1), n).Scaled(dt.DrawScale[T](c, "scale", 1))
	uplo, shape := dt.OneOf(c, "uplo", uplos...), dt.Shape{batch, n, dt.OneOf(c, "columns", 1, 0, 3, 6, 19)}
	b := dt.Host[T]{Shape: shape, Data: dt.Random[T](c.Seed("b"), shape.Len())}
	factor, x := dt.InOut(c, "a", mirroredFor(uplo, a)), dt.InOut(c, "b", b)
	dt.Check(c, lapack.Potrf(c.Stream, uplo, factor.Matrix, device.Matrix[int32]{}))
	dt.Check(c, lapack.Potrs(c.Stream, uplo, factor.Matrix, x.Matrix))
	dt.WantSmall(c, "the solution", choleskytest.SolveError(a, x.Host(), b))
}

func TestPoconAtTheEndsOfTheRange(t *testing.T) {
	s := dt.Stream(t)
	var data []complex64
	for _, c := range []complex64{1, 0x1p125, 0x1p-140, 0x1p126, -1} {
		data = append(data, 2*c, 0, 0, 1i*c, 2*c, 0, 0, -c, 2*c)
	}
	a, anorm, rcond := dt.Must(device.Upload(s, data, 5, 3, 3))(t), dt.Must(device.New[float32](s, 5))(t), dt.Must(device.New[float32](s, 5))(t)
	dt.Check(t, lapack.Lanhe(s, lapack.MaxRowSum, blas.Lower, a, anorm))
	dt.Check(t, lapack.Potrf(s, blas.Lower, a, device.Matrix[int32]{}))
	dt.Check(t, lapack.Pocon(s, blas.Lower, a, anorm, rcond))
	dt.WantClose(t, dt.Must(device.Download(s, rcond))(t), []float32{0.125, 0.125, 0.125, float32(math.NaN()), 0}, 1e-3)
}

func TestPoconOfANegativeNorm(t *testing.T) {
	s := dt.Stream(t)
	numbers := dt.Must(device.Upload(s, []float64{1, -1, 0}, 3))(t)
	dt.Check(t, lapack.Pocon(s, blas.Lower, numbers.Row(0), numbers.Row(1), numbers.Row(2)))
	dt.WantClose(t, dt.Must(device.Download(s, numbers.Row(2)))(t), []float64{math.NaN()}, 0)
}

func TestDefiniteRoutinesCheckTheirArguments(t *testing.T) {
	s, none := dt.Stream(t), device.Matrix[int32]{}
	matrix := func(shape ...int) device.Matrix[float64] { return dt.Must(device.Zeros[float64](s, shape...))(t) }
	a := matrix(3, 3)
	dt.WantError(t, lapack.Potrs(s, blas.Lower, a, matrix(4, 1)), "lapack.Potrs", "b (4×1)")
	dt.WantError(t, lapack.Potrs(s, blas.Lower, a, a.Col(0)), "lapack.Potrs", "overlaps")
	dt.WantError(t, lapack.Posv(s, 0, a, matrix(3, 1), none), "lapack.Posv", "uplo")
	dt.WantError(t, lapack.Posv(s, blas.Lower, a, matrix(2, 3, 1), none), "lapack.Posv", "batch")
	dt.WantError(t, lapack.Potri(s, blas.Upper, matrix(3, 4)), "lapack.Potri", "square")
	dt.WantError(t, lapack.Pocon(s, blas.Upper, a, matrix(2, 2), matrix(1)), "lapack.Pocon", "anorm")
	dt.WantError(t, lapack.Lanhe(s, lapack.Frobenius, blas.Upper, a, matrix(1)), "lapack.Lanhe", "norm is")

	for _, batch := range []int{0, 2} {
		n, info := 3-3*batch/2, dt.Must(device.Upload(s, slices.Repeat([]int32{7}, batch), batch, 1, 1))(t)
		empty, anorm, rcond := matrix(batch, n, n), matrix(batch, 1, 1), matrix(batch, 1, 1)
		dt.Check(t, lapack.Lanhe(s, lapack.MaxColumnSum, blas.Lower, empty, anorm))
		dt.Check(t, lapack.Posv(s, blas.Lower, empty, matrix(batch, n, 2), info))
		dt.Check(t, lapack.Potrs(s, blas.Lower, empty, matrix(batch, n, 2)))
		dt.Check(t, lapack.Pocon(s, blas.Lower, empty, anorm, rcond))
		dt.Check(t, lapack.Potri(s, blas.Lower, empty))
		dt.WantClose(t, dt.Must(device.Download(s, info))(t), make([]int32, batch), 0)
		dt.WantClose(t, dt.Must(device.Download(s, rcond))(t), slices.Repeat([]float64{1}, batch), 0)
	}
	// Without right-hand sides, Posv still factors.
	one := dt.Must(device.Upload(s, []float64{9}, 1, 1))(t)
	dt.Check(t, lapack.Posv(s, blas.Lower, one, matrix(1, 0), none))
	dt.WantClose(t, dt.Must(device.Download(s, one))(t), []float64{3}, 0)
}
