package lapack_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/eightest"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/lapack"
)

// eigenCall is a way to call Heevx.
type eigenCall struct {
	uplo       blas.Uplo
	layout     dt.Layout
	from, to   int
	valuesOnly bool
}

func allPairs(n int) eigenCall { return eigenCall{uplo: blas.Lower, layout: dt.Packed, to: n} }

// eigenpairs gives Heevx one triangle of a, and checks that it leaves that and all padding alone.
func eigenpairs[R blas.Float, T blas.Number](t *testing.T, s *device.Stream, a dt.Host[T], c eigenCall) (w dt.Host[R], v dt.Host[T], info []int32) {
	t.Helper()
	batch, n, count, stored := a.Shape[0], a.Shape[1], c.to-c.from, eightest.Stored(a, c.uplo)
	w, v = dt.Unset[R](dt.Shape{batch, count, 1}), dt.Unset[T](dt.Shape{batch, n, count})
	input, values := dt.Place(t, s, c.layout, stored.Data, batch, n, n), dt.Place(t, s, c.layout, w.Data, batch, count, 1)
	status := dt.Place(t, s, c.layout, dt.Unset[int32](dt.Shape{batch, 1, 1}).Data, batch, 1, 1)
	var vectors dt.Placed[T]
	if !c.valuesOnly {
		vectors = dt.Place(t, s, c.layout, v.Data, batch, n, count)
	}
	dt.Check(t, lapack.Heevx(s, c.uplo, c.from, c.to, input.Matrix, values.Matrix, vectors.Matrix, status.Matrix))
	dt.WantClose(t, input.Result(t), stored.Data, 0)
	if w.Data = values.Result(t); !c.valuesOnly {
		v.Data = vectors.Result(t)
	}
	return w, v, status.Result(t)
}

func wantEigenpairs[R blas.Float, T blas.Number](t *testing.T, s *device.Stream, a dt.Host[T], c eigenCall) dt.Host[R] {
	t.Helper()
	w, v, info := eigenpairs[R](t, s, a, c)
	dt.WantClose(t, info, make([]int32, len(info)), 0)
	eightest.Want(t, a, w, v)
	return w
}

func TestHeevOnEveryKind(t *testing.T) {
	dt.Four(t, testKinds[float32, float32](1, 2, 3, 4, 8, 13, 24, 34), testKinds[float64, float64](2, 3, 4, 7, 9, 23, 25),
		testKinds[float32, complex64](2, 3, 4, 5, 16, 18), testKinds[float64, complex128](1, 2, 3, 4, 6, 12, 17, 21))
}

func testKinds[R blas.Float, T blas.Number](orders ...int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for i, n := range dt.Sizes(orders, 7, 8, 31, 32, 33, 63, 64, 65, 100, 129, 200) {
			c := eigenCall{uplo: []blas.Uplo{blas.Lower, blas.Upper}[i%2], layout: dt.Layouts[(i+n)%len(dt.Layouts)], to: n}
			t.Run(fmt.Sprint(n), func(t *testing.T) { wantEigenpairs[R](t, s, eightest.Batch[T](1, n, eightest.Kinds...), c) })
		}
	}
}

// A long batch puts several members in a block, whose sweeps differ in length and number. The last block is not full.
func TestHeevOnFullBlocks(t *testing.T) {
	dt.Four(t, testFullBlocks[float32, float32](32), testFullBlocks[float64, float64](26), testFullBlocks[float32, complex64](25), testFullBlocks[float64, complex128](7))
}

func testFullBlocks[R blas.Float, T blas.Number](order int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		card := launch.Card(s)
		for _, n := range dt.Sizes([]int{order}, 5, 8, 9, 16, 17, 24) {
			batch := tuning.SmallEigen.For(card).LongBatch*card.Multiprocessors + 1
			if dt.Large() {
				batch *= 5
			}
			wantRepeatedPairs[R, T](t, s, batch, n)
		}
	}
}

// wantRepeatedPairs fills a batch with a matrix of each kind, over and over. The first must be right, and the rest must have their bits.
func wantRepeatedPairs[R blas.Float, T blas.Number](t *testing.T, s *device.Stream, batch, n int) {
	t.Helper()
	few := eightest.Batch[T](1, n, eightest.Kinds...)
	w, v, info := eigenpairs[R](t, s, dt.Tabulate(dt.Shape{batch, n, n}, few.At), allPairs(n))
	firstW, firstV := dt.Tabulate(dt.Shape{few.Shape[0], n, 1}, w.At), dt.Tabulate(few.Shape, v.At)
	eightest.Want(t, few, firstW, firstV)
	dt.WantClose(t, info, make([]int32, batch), 0)
	dt.WantClose(t, w.Data, dt.Tabulate(w.Shape, firstW.At).Data, 0)
	dt.WantClose(t, v.Data, dt.Tabulate(v.Shape, firstV.At).Data, 0)
}

// An upper triangle is the conjugate of the transposed lower one, and above the small orders another kernel undoes that.
func TestHeevOfAComplexUpperTriangle(t *testing.T) {
	t.Parallel()
	const n = 33
	wantEigenpairs[float32](t, dt.Stream(t), eightest.Batch[complex64](1, n, eightest.Random), eigenCall{uplo: blas.Upper, layout: dt.Packed, to: n})
}

func TestHeevOnLargeMatrices(t *testing.T) {
	dt.NeedLarge(t)
	dt.Four(t, testLarge[float32, float32](2500), testLarge[float64, float64](2049), testLarge[float32, complex64](1700), testLarge[float64, complex128](1301))
}

// testLarge takes an order that an H100 cannot hold on the chip.
func testLarge[R blas.Float, T blas.Number](beyondTheChip int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, c := range [][2]int{{1, 256}, {1, 1025}, {1, beyondTheChip}, {70, 260}, {3000, 70}, {3000, 17}, {1500, 27}} {
			a := eightest.Batch[T](1, c[1], slices.Repeat([]eightest.Kind{eightest.Random}, min(c[0], 5))...)
			wantEigenpairs[R](t, s, dt.Tabulate(dt.Shape{c[0], c[1], c[1]}, a.At), allPairs(c[1]))
		}
	}
}

func TestHeevOnLongBatches(t *testing.T) {
	dt.NeedLarge(t)
	s := dt.Stream(t)
	for _, batch := range []int{65535, 65536, 65537, 1000000} {
		wantRepeatedPairs[float32, complex64](t, s, batch, 3)
	}
}

func TestHeevxTakesARange(t *testing.T) {
	dt.Four(t, testRanges[float32, float32](6), testRanges[float64, float64](35), testRanges[float32, complex64](18), testRanges[float64, complex128](3))
}

func testRanges[R blas.Float, T blas.Number](order int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, n := range dt.Sizes([]int{order}, 70, 600) {
			a := eightest.Batch[T](1, n, eightest.Random, eightest.Kinds[len(eightest.Kinds)-1])
			all := wantEigenpairs[R](t, s, a, allPairs(n))
			for i, span := range [][2]int{{0, 1}, {n / 3, n - 1}, {n - 2, n}, {1, 1}} {
				c := eigenCall{uplo: blas.Upper, layout: dt.Layouts[i+1], from: span[0], to: span[1]}
				eightest.WantValues(t, wantEigenpairs[R](t, s, a, c), all, c.from)
			}
			w, _, _ := eigenpairs[R](t, s, a, eigenCall{blas.Lower, dt.Padded, 1, n, true})
			eightest.WantValues(t, w, all, 1)
		}
	}
}

func TestHeevReportsMembersThatAreNotFinite(t *testing.T) {
	dt.Four(t, testNotFinite[float32, float32](34), testNotFinite[float64, float64](2), testNotFinite[float32, complex64](33), testNotFinite[float64, complex128](9))
}

func testNotFinite[R blas.Float, T blas.Number](order int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, n := range dt.Sizes([]int{order}, 70, 400) {
			a := eightest.Batch[T](1, n, eightest.Random, eightest.Random, eightest.Random)
			wantW, wantV, _ := eigenpairs[R](t, s, a, allPairs(n))
			a.Member(0)[n*n-1], a.Member(2)[n*(n-1)] = dt.As[T](math.NaN()), dt.As[T](math.Inf(-1))
			if dt.IsComplex[T]() {
				a.Member(2)[n*(n-1)] = dt.As[T](complex(1, math.Inf(1)))
			}
			for _, member := range []int{0, 2} {
				copy(wantW.Member(member), dt.Unset[R](wantW.Shape).Data)
				copy(wantV.Member(member), dt.Unset[T](wantV.Shape).Data)
			}
			w, v, info := eigenpairs[R](t, s, a, allPairs(n))
			dt.WantClose(t, info, []int32{lapack.InfoNotFinite, 0, lapack.InfoNotFinite}, 0)
			dt.WantClose(t, w.Data, wantW.Data, 0)
			dt.WantClose(t, v.Data, wantV.Data, 0)
		}
	}
}

func TestHeevScalesEachMember(t *testing.T) {
	dt.Four(t, testEigenScales[float32, float32](5), testEigenScales[float64, float64](4), testEigenScales[float32, complex64](33), testEigenScales[float64, complex128](6))
}

// testEigenScales takes small whole numbers, which stay exact down to the least subnormal number.
func testEigenScales[R blas.Float, T blas.Number](order int) func(*testing.T) {
	return func(t *testing.T) {
		s, kind := dt.Stream(t), device.TypeOf[T]()
		scales := []float64{1, kind.SmallestNormal() * kind.Epsilon(), 0x1p-100, 0x1p100, math.Ldexp(1, kind.ExponentBias()-2)}
		for _, n := range dt.Sizes([]int{order}, 70) {
			a := dt.Tabulate(dt.Shape{len(scales), n, n}, func(member, i, j int) T {
				return dt.As[T](complex(float64(3+(i*j+i+j)%4)*scales[member], float64((i-j)%3)*scales[member]))
			})
			w, v, info := eigenpairs[R](t, s, a, allPairs(n))
			dt.WantClose(t, info, make([]int32, len(scales)), 0)
			dt.WantClose(t, v.Data, slices.Repeat(v.Member(0), len(scales)), 0)
			dt.WantClose(t, w.Data, dt.Tabulate(w.Shape, func(member, i, _ int) R { return R(float64(w.Data[i]) * scales[member]) }).Data, 0)
			if last := float64(w.Data[len(w.Data)-1]); !math.IsInf(last, 1) {
				t.Errorf("a value beyond the range is %v", last)
			}
		}
	}
}

func TestSyevOnKnownMatrices(t *testing.T) {
	dt.Both(t, testKnownSpectra[float32], testKnownSpectra[float64])
}

func testKnownSpectra[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range []struct{ a, want []T }{
		{[]T{}, []T{}},
		{[]T{-7}, []T{-7}},
		{[]T{1, T(math.NaN()), 1, 2}, []T{0.3819660112501051, 2.618033988749895}},
		{[]T{0, 1, 1, 0}, []T{-1, 1}},
		{[]T{-0.8, 0, 2, 0, 0, 0, 2, 0, -5}, []T{-5.8, 0, 0}},
		{[]T{-1e6, 0, 1e6, 0, 1e-3, 0, 1e6, 0, -1e6}, []T{-2e6, 0, 1e-3}},
	} {
		n := len(c.want)
		a, w := dt.Must(device.Upload(s, c.a, n, n))(t), dt.Must(device.New[T](s, n, 1))(t)
		dt.Check(t, lapack.Syev(s, blas.Lower, a, w, a, device.Matrix[int32]{})) // in place
		lower := dt.Host[T]{Shape: dt.Shape{1, n, n}, Data: c.a}
		got, whole := dt.Host[T]{Shape: dt.Shape{1, n, 1}, Data: dt.Must(device.Download(s, w))(t)}, func(_, i, j int) T { return lower.At(0, max(i, j), min(i, j)) }
		eightest.WantValues(t, got, dt.Host[T]{Shape: got.Shape, Data: c.want}, 0)
		eightest.Want(t, dt.Tabulate(lower.Shape, whole), got, dt.Host[T]{Shape: lower.Shape, Data: dt.Must(device.Download(s, a))(t)})
	}
}

func TestHeevRefusesBadOperands(t *testing.T) {
	s := dt.Stream(t)
	a, v, w := dt.Must(device.Zeros[complex128](s, 2, 4, 4))(t), dt.Must(device.New[complex128](s, 2, 4, 4))(t), dt.Must(device.New[float64](s, 2, 4, 1))(t)
	var info device.Matrix[int32]
	dt.WantError(t, lapack.Heev(s, blas.Lower, a.Slice(0, 4, 0, 3), w, v, info), "lapack.Heev", "4×3", "square")
	dt.WantError(t, lapack.Heev(s, 'x', a, w, v, info), "uplo")
	dt.WantError(t, lapack.Heev(s, blas.Lower, a, w.Slice(0, 3, 0, 1), v, info), "w (", "4×1")
	dt.WantError(t, lapack.Heev(s, blas.Lower, a, w, v.Slice(0, 4, 0, 3), info), "v (", "4×4")
	dt.WantError(t, lapack.Heev(s, blas.Lower, a, w, a.T(), info), "overlap")
	dt.WantError(t, lapack.Heev(s, blas.Lower, a, dt.Must(device.New[float32](s, 2, 4, 1))(t), v, info), "f32", "must be f64")
	for _, span := range [][2]int{{-1, 3}, {1, 5}, {3, 2}} {
		dt.WantError(t, lapack.Heevx(s, blas.Lower, span[0], span[1], a, w, v, info), "lapack.Heevx", fmt.Sprintf("from %d to %d", span[0], span[1]))
	}
}

func TestHeevProperties(t *testing.T) {
	dt.Properties{
		"f32": anyHeev[float32, float32], "f64": anyHeev[float64, float64], "c64": anyHeev[float32, complex64], "c128": anyHeev[float64, complex128],
	}.Check(t)
}

func anyHeev[R blas.Float, T blas.Number](c *dt.Case) {
	batch, n := c.Square("a", 200)
	kinds := make([]eightest.Kind, batch)
	if batch > 1 && c.Bool("shared") {
		kinds = kinds[:1]
	}
	first := c.Int("kind", 0, len(eightest.Kinds)-1)
	for i := range kinds {
		kinds[i] = eightest.Kinds[(first+i)%len(eightest.Kinds)]
	}
	a, uplo, from := eightest.Batch[T](c.Seed("a"), n, kinds...), dt.OneOf(c, "uplo", blas.Lower, blas.Upper), c.Int("from", 0, n/2)
	to := n - c.Int("dropped", 0, n/2)
	w, v := dt.Output[R](c, "w", dt.Shape{batch, to - from, 1}), dt.Output[T](c, "v", dt.Shape{batch, n, to - from})
	info := dt.PerMember[int32](c, "info", batch)
	dt.Check(c, lapack.Heevx(c.Stream, uplo, from, to, dt.WholeInput(c, "a", eightest.Stored(a, uplo)), w.Matrix, v.Matrix, info.Matrix))
	dt.WantClose(c, info.Host().Data, make([]int32, batch), 0)
	eightest.Want(c, a, w.Host(), v.Host())
}
