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
	"github.com/ptxla/ptxla/lapack"
)

// mirroredFor returns h for Lower, and its conjugate transpose for Upper.
func mirroredFor[T blas.Number](uplo blas.Uplo, h dt.Host[T]) dt.Host[T] {
	if uplo == blas.Upper {
		return dt.ConjAll(h.T())
	}
	return h
}

// runPotrf factors lower triangles, which it gives as the triangle uplo. It returns L, and checks the other triangle.
func runPotrf[T blas.Number](t testing.TB, s *device.Stream, uplo blas.Uplo, layout dt.Layout, a dt.Host[T]) (l dt.Host[T], info []int32) {
	t.Helper()
	batch, n := a.Shape[0], a.Shape[1]
	placed, infos := dt.Place(t, s, layout, mirroredFor(uplo, a).Data, batch, n, n), dt.Place(t, s, dt.Padded, dt.Unset[int32](dt.Shape{batch, 1, 1}).Data, batch, 1, 1)
	dt.Check(t, lapack.Potrf(s, uplo, placed.Matrix, infos.Matrix))
	l = mirroredFor(uplo, dt.Host[T]{Shape: a.Shape, Data: placed.Result(t)})
	dt.WantClose(t, choleskytest.Above(l), choleskytest.Above(a), 0)
	return l, infos.Result(t)
}

func wantCholesky[T blas.Number](t testing.TB, s *device.Stream, uplo blas.Uplo, layout dt.Layout, a dt.Host[T]) {
	t.Helper()
	l, info := runPotrf(t, s, uplo, layout, a)
	dt.WantClose(t, info, make([]int32, a.Shape[0]), 0)
	dt.WantSmall(t, fmt.Sprintf("the factors of %v, %c, %v", a.Shape, uplo, layout), choleskytest.FactorError(a, l))
}

var uplos = []blas.Uplo{blas.Lower, blas.Upper}

func TestPotrf(t *testing.T) {
	dt.Four(t, testPotrf[float32], testPotrf[float64], testPotrf[complex64], testPotrf[complex128])
}

// Complex elements are random in both parts, so one dropped conjugate leaves an error of the order of 1/ε.
func testPotrf[T blas.Number](t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		for _, uplo := range uplos {
			wantCholesky(t, s, uplo, dt.Packed, choleskytest.Definite[T](1, 1, 76))
		}
	})
	s := dt.Stream(t)
	for i, n := range dt.Sizes([]int{1, 8, 33, 40, 63, 64, 65, 96, 97, 129, 200}, 256, 511, 777) {
		for j, uplo := range uplos {
			wantCholesky(t, s, uplo, dt.Layouts[(i+j)%len(dt.Layouts)], choleskytest.Definite[T](uint64(n), 1+i%2, n))
		}
	}
}

func TestPotrfProperties(t *testing.T) {
	of := func(property func(*dt.Case)) func(*testing.T) { return dt.Properties{"Potrf": property}.Check }
	dt.Four(t, of(anyPotrf[float32]), of(anyPotrf[float64]), of(anyPotrf[complex64]), of(anyPotrf[complex128]))
}

func anyPotrf[T blas.Number](c *dt.Case) {
	batch, n := c.Square("a", 8000)
	a := choleskytest.Definite[T](c.Seed("a"), batch, n).Scaled(dt.DrawScale[T](c, "scale", 1))
	uplo := dt.OneOf(c, "uplo", uplos...)
	factors, info := dt.InOut(c, "a", mirroredFor(uplo, a)), dt.PerMember[int32](c, "info", batch)
	dt.Check(c, lapack.Potrf(c.Stream, uplo, factors.Matrix, info.Matrix))
	l := mirroredFor(uplo, factors.Host())
	dt.WantClose(c, choleskytest.Above(l), choleskytest.Above(a), 0)
	dt.WantClose(c, info.Result(c), make([]int32, batch), 0)
	dt.WantSmall(c, "factors", choleskytest.FactorError(a, l))
}

func TestPotrfIsBackwardStable(t *testing.T) {
	dt.Four(t, testPotrfStability[float32], testPotrfStability[float64], testPotrfStability[complex64], testPotrfStability[complex128])
}

func testPotrfStability[T blas.Number](t *testing.T) {
	const n = 100
	s, random := dt.Stream(t), choleskytest.Definite[T](2, 1, n)
	// A Gaussian kernel on close points, with just enough noise to stay definite: even its small blocks are ill-conditioned.
	wantCholesky(t, s, blas.Lower, dt.Packed, dt.Tabulate(dt.Shape{1, n, n}, func(_, i, j int) T {
		if i == j {
			return dt.As[T](1 + 2*n*dt.Epsilon[T]())
		}
		return dt.As[T](cmplx.Exp(complex(-math.Pow(float64(i-j)/20, 2), float64((i-j)*(device.TypeOf[T]().Parts()-1)))))
	}))
	// Members far apart in scale, and one whose rows and columns are.
	far := map[bool]float64{false: 1e30, true: 1e200}[device.TypeOf[T]().IsDouble()]
	wantCholesky(t, s, blas.Lower, dt.Packed, dt.Tabulate(dt.Shape{4, n, n}, func(member, i, j int) T {
		scales := []float64{1 / far, 1, far, math.Pow(far, float64(i*37%n+j*37%n)/n-1)}
		x := dt.As[complex128](random.At(0, i, j))
		return dt.As[T](complex(real(x)*scales[member], imag(x)*scales[member]))
	}))
}

func TestPotrfTakesTheWholeRange(t *testing.T) {
	dt.Four(t, testPotrfRange[float32], testPotrfRange[float64], testPotrfRange[complex64], testPotrfRange[complex128])
}

func testPotrfRange[T blas.Number](t *testing.T) {
	typ := device.TypeOf[T]()
	pivots := []float64{typ.SmallestNormal() / 0x1p20, 9, typ.Largest(), typ.SmallestNormal(), 49}
	for _, n := range []int{5, 70} {
		diagonal := func(f func(float64) float64) dt.Host[T] {
			return dt.Tabulate(dt.Shape{1, n, n}, func(_, i, j int) (zero T) {
				if i != j {
					return zero
				}
				return dt.As[T](f(pivots[i%len(pivots)]))
			})
		}
		l, info := runPotrf(t, dt.Stream(t), blas.Lower, dt.Packed, diagonal(math.Abs))
		dt.WantClose(t, info, []int32{0}, 0)
		for i, want := range diagonal(math.Sqrt).Data {
			if !(dt.Abs(l.Data[i]-want) <= dt.Epsilon[T]()*dt.Abs(want)) {
				t.Fatalf("order %d: element %d is %v, want %v", n, i, l.Data[i], want)
			}
		}
	}
}

func TestPotrfNamesTheFirstPivotThatFails(t *testing.T) {
	dt.Four(t, testPotrfFailures[float32], testPotrfFailures[float64], testPotrfFailures[complex64], testPotrfFailures[complex128])
}

func testPotrfFailures[T blas.Number](t *testing.T) {
	s, nan := dt.Stream(t), math.NaN()
	l, info := runPotrf(t, s, blas.Lower, dt.Packed, dt.Host[T]{Shape: dt.Shape{5, 2, 2},
		Data: dt.Convert[T]([]float64{4, 2, 2, 5, 1, 2, 2, 1, 1, 0, 0, 1, -1, 0, 0, -2, 1, 1, 1, 1})})
	dt.WantClose(t, info, []int32{0, 2, 0, 1, 2}, 0)
	dt.WantClose(t, append(l.Member(0)[:4:4], l.Member(2)...), dt.Convert[T]([]float64{2, 2, 1, 2, 1, 0, 0, 1}), 0)

	const n = 131
	faults := []struct {
		i, j  int
		value float64
	}{{n - 1, n - 1, nan}, {0, 0, 0}, {63, 63, -1}, {64, 64, math.Inf(1)}, {130, 3, nan}, {77, 70, math.Inf(-1)}, {100, 2, 1e4}}
	sound, want := choleskytest.Definite[T](3, 1, n), make([]int32, len(faults)+1)
	l, info = runPotrf(t, s, blas.Upper, dt.Packed, dt.Tabulate(dt.Shape{len(want), n, n}, func(member, i, j int) T {
		if member == len(faults) || i != faults[member].i || j != faults[member].j {
			return sound.At(0, i, j)
		}
		want[member] = int32(1 + i)
		return dt.As[T](faults[member].value)
	}))
	dt.WantClose(t, info, want, 0)
	whole := dt.Host[T]{Shape: sound.Shape, Data: l.Member(len(faults))}
	dt.WantSmall(t, "the sound member", choleskytest.FactorError(sound, whole))
	for member, f := range faults {
		dt.WantClose(t, l.Member(member)[:f.i*n], whole.Data[:f.i*n], 0)
	}
}

func TestPotrfOfManyMembers(t *testing.T) {
	dt.Four(t, testManyPotrf[float32], testManyPotrf[float64], testManyPotrf[complex64], testManyPotrf[complex128])
}

// A batch that fills the card gets a warp for each member. Member i fails at pivot i, and the next is diagonal and subnormal.
func testManyPotrf[T blas.Number](t *testing.T) {
	s, tiny := dt.Stream(t), device.TypeOf[T]().SmallestNormal()/0x1p10
	for i, n := range dt.Sizes([]int{33}, 56, 64, 65, 88, 104, 119, 160) {
		batch := n + 2*s.Device().Info().Multiprocessors
		sound, want := choleskytest.Definite[T](6, batch, n), make([]int32, batch)
		a := dt.Tabulate(sound.Shape, func(member, i, j int) (zero T) {
			switch {
			case member == i && i == j:
				want[member] = int32(1 + i)
				return dt.As[T]([]float64{-1, 0, math.NaN(), math.Inf(1)}[i%4])
			case member == n && i == j:
				return dt.As[T](tiny)
			case member == n:
				return zero
			}
			return sound.At(member, i, j)
		})
		l, info := runPotrf(t, s, uplos[i%2], dt.Layouts[i%len(dt.Layouts)], a)
		dt.WantClose(t, info, want, 0)
		rest := func(h dt.Host[T]) dt.Host[T] {
			return dt.Host[T]{Shape: dt.Shape{batch - n, n, n}, Data: h.Data[n*n*n:]}
		}
		dt.WantSmall(t, fmt.Sprint("the factors of order ", n), choleskytest.FactorError(rest(a), rest(l)))
	}
}

func TestPotrfOfLargeOrders(t *testing.T) {
	dt.NeedLarge(t)
	dt.Four(t, testLargePotrf[float32], testLargePotrf[float64], testLargePotrf[complex64], testLargePotrf[complex128])
}

// The factor is known, and well-conditioned. Its rows are too many for the host to multiply.
func testLargePotrf[T blas.Number](t *testing.T) {
	s, n := dt.Stream(t), 6500/device.TypeOf[T]().Parts()
	random := dt.Random[T](4, 2*n+1)
	want := dt.Tabulate(dt.Shape{1, n, n}, func(_, i, j int) (zero T) {
		switch {
		case i == j:
			return 1
		case i > j:
			return random[(i*i+j)%len(random)] * dt.As[T](1/float64(n))
		}
		return zero
	})
	l, a := dt.Must(device.Upload(s, want.Data, n, n))(t), dt.Must(device.New[T](s, n, n))(t)
	for _, view := range []device.Matrix[T]{a, a.T()} {
		dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.ConjTrans, 1, l, l, 0, view))
		dt.Check(t, lapack.Potrf(s, blas.Lower, view, device.Matrix[int32]{}))
		got := dt.Must(device.Download(s, view))(t)
		worst := 0.0
		for i := range n {
			for j, x := range want.Data[i*n:][:i+1] {
				worst = max(worst, dt.Abs(got[i*n+j]-x)/(dt.Abs(x)+1/float64(n)))
			}
		}
		// An element is a sum of up to n terms, whose rounding errors add up as a random walk does.
		dt.WantSmall(t, "the error in L", worst/dt.Epsilon[T]()/math.Sqrt(float64(n)))
	}
}

// Every member but the last is the same matrix. The last batch has over 2³¹ elements.
func TestPotrfOfLongBatches(t *testing.T) {
	dt.NeedLarge(t)
	s := dt.Stream(t)
	for _, c := range [][2]int{{65535, 33}, {65536, 64}, {65537, 65}, {1_000_000, 47}} {
		batch, n := c[0], c[1]
		h := choleskytest.Definite[float32](5, 1, n)
		a, info, wantInfo := dt.Must(device.New[float32](s, batch, n, n))(t), dt.Must(device.New[int32](s, batch))(t), make([]int32, batch)
		dt.Check(t, blas.Copy(s, dt.Must(device.Upload(s, h.Data, n, n))(t), a))
		wantInfo[batch-1] = int32(n)
		dt.Check(t, blas.Fill(s, -1, a.Members(batch-1, batch).Slice(n-1, n, n-1, n)))
		dt.Check(t, lapack.Potrf(s, blas.Lower, a, info))
		dt.WantClose(t, dt.Must(device.Download(s, info))(t), wantInfo, 0)
		want := dt.Host[float32]{Shape: h.Shape, Data: dt.Must(device.Download(s, a.Members(0, 1)))(t)}
		dt.WantSmall(t, "the first member", choleskytest.FactorError(h, want))
		dt.WantClose(t, dt.Must(device.Download(s, a.Members(batch-2, batch-1)))(t), want.Data, 0)
		corners := dt.Must(device.Download(s, a.Members(0, batch-1).Slice(n-1, n, n-1, n)))(t)
		dt.WantClose(t, corners, slices.Repeat(want.Data[n*n-1:], batch-1), 0)
		dt.Check(t, a.Free())
	}
}

func TestPotrfChecksItsArguments(t *testing.T) {
	s := dt.Stream(t)
	matrix := func(shape ...int) device.Matrix[float64] { return dt.Must(device.Zeros[float64](s, shape...))(t) }
	info := dt.Must(device.Upload(s, []int32{7, 7}, 2))(t)
	dt.WantError(t, lapack.Potrf(s, blas.Lower, matrix(2, 3, 4), info), "lapack.Potrf", "square")
	dt.WantError(t, lapack.Potrf(s, 0, matrix(2, 3, 3), info), "lapack.Potrf", "uplo")
	dt.WantError(t, lapack.Potrf(s, blas.Lower, matrix(3, 3, 3), info), "lapack.Potrf", "info")
	dt.Check(t, lapack.Potrf(s, blas.Lower, matrix(0, 3, 3), device.Matrix[int32]{}))
	dt.Check(t, lapack.Potrf(s, blas.Lower, matrix(2, 0, 0), info))
	dt.WantClose(t, dt.Must(device.Download(s, info))(t), []int32{0, 0}, 0)
}
