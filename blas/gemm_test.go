package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
)

// gemmCase is a batch of m×k by k×n products, and how its operands lie in memory.
type gemmCase struct {
	batch, m, n, k int
	a, b, c        dt.Layout
	alpha, beta    complex128
}

// placeFactor has packed columns reach Gemm through its flags, as a conjugate transpose.
func placeFactor[T blas.Number](t *testing.T, s *device.Stream, layout dt.Layout, h dt.Host[T]) (device.Matrix[T], blas.Transpose) {
	t.Helper()
	if layout == dt.PackedColumns {
		return place(t, s, layout, dt.ConjAll(h)).T(), blas.ConjTrans
	}
	return place(t, s, layout, h).Matrix, blas.NoTrans
}

func place[T blas.Number](t *testing.T, s *device.Stream, layout dt.Layout, h dt.Host[T]) dt.Placed[T] {
	t.Helper()
	return dt.Place(t, s, layout, h.Data, h.Shape[0], h.Shape[1], h.Shape[2])
}

func randomHost[T blas.Number](seed uint64, shape dt.Shape) dt.Host[T] {
	return dt.Host[T]{Shape: shape, Data: dt.Random[T](seed, shape.Len())}
}

func checkGemm[T blas.Number](t *testing.T, s *device.Stream, g gemmCase) {
	t.Helper()
	checkGemmOfBatches[T](t, s, g, g.batch, g.batch)
}

// checkGemmOfBatches gives A and B so many members, which is all or one.
func checkGemmOfBatches[T blas.Number](t *testing.T, s *device.Stream, g gemmCase, ofA, ofB int) {
	t.Helper()
	a, b, c := randomHost[T](1, dt.Shape{ofA, g.m, g.k}), randomHost[T](2, dt.Shape{ofB, g.k, g.n}), randomHost[T](3, dt.Shape{g.batch, g.m, g.n})
	alpha, beta := dt.As[T](g.alpha), dt.As[T](g.beta)
	left, transA := placeFactor(t, s, g.a, a)
	right, transB := placeFactor(t, s, g.b, b)
	out := place(t, s, g.c, dt.ReadUnlessZero(beta, c))
	dt.Check(t, blas.Gemm(s, transA, transB, alpha, left, right, beta, out.Matrix))
	got := dt.Host[T]{Shape: c.Shape, Data: out.Result(t)}
	dt.WantSmall(t, fmt.Sprintf("%+v, with %d of A and %d of B", g, ofA, ofB), dt.ProductError(got, alpha, a, b, beta, c))
}

var factorLayouts = append([]dt.Layout{dt.PackedColumns}, dt.Layouts...)

func TestGemm(t *testing.T) { dt.Both(t, testGemm[float32], testGemm[float64]) }

func testGemm[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	shapes := dt.Sizes([][4]int{
		{1, 1, 1, 1}, {70, 3, 3, 3}, {3, 16, 16, 16}, {2, 4, 2, 700}, {1, 1, 1, 20000}, {2, 1, 70, 40}, {2, 70, 1, 40},
		{1, 32, 32, 32}, {2, 33, 31, 17}, {1, 40, 36, 100}, {1, 300, 20, 1}, {1, 20, 24, 2100},
		{40, 33, 33, 33}, {70, 11, 12, 13},
	}, [4]int{1, 1500, 1400, 300}, [4]int{1, 32, 32, 70000}, [4]int{300, 65, 70, 90}, [4]int{1, 260, 250, 5000},
		[4]int{2000, 33, 33, 33}, [4]int{2000, 11, 12, 13}, [4]int{1, 65, 65, 60000})
	for i, shape := range shapes {
		for j, layout := range factorLayouts {
			if j >= 3 && shape[0]*shape[1]*shape[2]*shape[3] > 1<<24 {
				break // the host would take long
			}
			checkGemm[T](t, s, gemmCase{
				shape[0], shape[1], shape[2], shape[3], layout, factorLayouts[(i+j)%len(factorLayouts)], dt.Layouts[(i+2*j)%len(dt.Layouts)],
				-1.5, complex(float64(j%3), 0),
			})
		}
	}
}

func TestGemmOnEachTarget(t *testing.T) {
	dt.Four(t, testGemmOnEachTarget[float32], testGemmOnEachTarget[float64], testGemmOnEachTarget[complex64], testGemmOnEachTarget[complex128])
}

func testGemmOnEachTarget[T blas.Number](t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		for _, g := range dt.Sizes([]gemmCase{{2, 36, 33, 100, dt.Packed, dt.Padded, dt.Packed, 1, 1}}, gemmCase{1, 1500, 1400, 700, dt.Packed, dt.PackedColumns, dt.Packed, 2, 1}) {
			checkGemm[T](t, s, g)
		}
	})
}

func TestGemmConjugates(t *testing.T) {
	t.Parallel()
	t.Run("c64", testGemmConjugates[complex64])
	t.Run("c128", testGemmConjugates[complex128])
}

// The shapes take dot products, tiles, and both with split-K. A column-major C swaps the factors.
func testGemmConjugates[T device.Complex](t *testing.T) {
	flags := []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		for i, shape := range dt.Sizes([][3]int{{3, 2, 4}, {5, 1, 20}, {18, 17, 5}, {2, 2, 1100}}, [3]int{40, 40, 9000}, [3]int{700, 520, 100}) {
			m, n, k := shape[0], shape[1], shape[2]
			a, b, c := randomHost[T](1, dt.Shape{1, m, k}), randomHost[T](2, dt.Shape{1, k, n}), randomHost[T](3, dt.Shape{1, m, n})
			for j := range 9 {
				transA, transB := flags[j/3], flags[j%3]
				left, right := place(t, s, dt.Packed, stored(transA, a)).Matrix, place(t, s, dt.Packed, stored(transB, b)).Matrix
				out := place(t, s, []dt.Layout{dt.Packed, dt.PackedColumns}[(i+j)%2], c)
				if n == 1 && transB == blas.NoTrans {
					dt.Check(t, blas.Gemv(s, transA, 1-2i, left, right, 0.5i, out.Matrix))
				} else {
					dt.Check(t, blas.Gemm(s, transA, transB, 1-2i, left, right, 0.5i, out.Matrix))
				}
				got := dt.Host[T]{Shape: c.Shape, Data: out.Result(t)}
				dt.WantSmall(t, fmt.Sprintf("%v with %c and %c", shape, transA, transB), dt.ProductError(got, 1-2i, a, b, 0.5i, c))
			}
		}
	})
}

func TestGemv(t *testing.T) { dt.Both(t, testGemv[float32], testGemv[float64]) }

// Small integers make every sum exact.
func testGemv[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][2]int{{1, 1}, {3, 5}, {70, 33}, {2, 9000}, {9000, 2}, {40, 1100}}, [2]int{3000, 2500}) {
		m, n := shape[0], shape[1]
		a, x, want := make([]T, m*n), make([]T, 2*n), slices.Repeat([]T{-3}, 2*m)
		for e := range x {
			x[e] = T(e%7 - 3)
		}
		for e := range a {
			a[e] = T(e%11 - 5)
			want[e/n] += 2 * a[e] * x[e%n]
			want[m+e/n] += 2 * a[e] * x[n+e%n]
		}
		for j, layout := range factorLayouts {
			matrix, trans := placeFactor(t, s, layout, dt.Host[T]{Shape: dt.Shape{1, m, n}, Data: a}) // one matrix for both vectors
			vectors := dt.Layouts[(i+j)%len(dt.Layouts)]
			y := dt.Place(t, s, vectors, slices.Repeat([]T{1}, 2*m), 2, m, 1)
			dt.Check(t, blas.Gemv(s, trans, 2, matrix, dt.Place(t, s, vectors, x, 2, n, 1).Matrix, -3, y.Matrix))
			dt.WantClose(t, y.Result(t), want, 0)
		}
	}
}

func filled[T blas.Float](t *testing.T, s *device.Stream, value T, shape ...int) device.Matrix[T] {
	t.Helper()
	m := dt.Must(device.New[T](s, shape...))(t)
	dt.Check(t, blas.Fill(s, value, m))
	return m
}

func TestGemmWithZeroAlphaReadsNoFactor(t *testing.T) {
	s := dt.Stream(t)
	a, c := filled(t, s, math.NaN(), 40, 40), filled(t, s, 3.0, 40, 40)
	dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.ConjTrans, 0, a, a, 2, c))
	dt.WantClose(t, dt.Must(device.Download(s, c))(t), slices.Repeat([]float64{6}, c.Len()), 0)
}

func TestGemmKeepsNonFiniteValuesInTheirRow(t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{3, 37} {
		a, b, c := filled[float32](t, s, 1, 2, n, n), filled[float32](t, s, 1, n, n), filled[float32](t, s, 0, 2, n, n)
		want := slices.Repeat([]float32{float32(n)}, c.Len())
		for row, value := range []float32{float32(math.NaN()), float32(math.Inf(1))} {
			dt.Check(t, blas.Fill(s, value, a.Member(1).Slice(row, row+1, n-1, n)))
			copy(want[(n+row)*n:], slices.Repeat([]float32{value}, n))
		}
		dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, b, 0, c))
		dt.WantClose(t, dt.Must(device.Download(s, c))(t), want, 0)
	}
}

// As in a factorization, all three operands are blocks of one matrix.
func TestGemmOnBlocksOfOneMatrix(t *testing.T) {
	const n, k = 60, 20
	s := dt.Stream(t)
	m := filled(t, s, 2.0, n, n)
	dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, m.Slice(k, n, 0, k), m.Slice(0, k, k, n), 1, m.Slice(k, n, k, n)))
	want := slices.Repeat([]float64{2}, n*n)
	for i := k; i < n; i++ {
		copy(want[i*n+k:], slices.Repeat([]float64{2 - 4*k}, n-k))
	}
	dt.WantClose(t, dt.Must(device.Download(s, m))(t), want, 0)
}

func TestGemmGivesTheSameBits(t *testing.T) {
	s, runs := dt.Stream(t), 3
	if dt.Large() {
		runs = 100
	}
	a, c := dt.Must(device.Upload(s, dt.Random[float32](1, 30*4000), 30, 4000))(t), filled[float32](t, s, 0, runs, 30, 30)
	for run := range runs {
		dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.Trans, 1, a, a, 0, c.Member(run))) // in parts
	}
	got := dt.Must(device.Download(s, c))(t)
	dt.WantClose(t, got, slices.Repeat(got[:30*30], runs), 0)
}

func TestGemmOfLongBatches(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range dt.Sizes([][2]int{{65537, 1}}, [2]int{65535, 17}, [2]int{65536, 2}, [2]int{65537, 17}, [2]int{1000000, 3}) {
		n := shape[1]
		checkGemm[float32](t, s, gemmCase{shape[0], n, n, 2, dt.Packed, dt.Packed, dt.Packed, 1, 0})
	}
}

func TestGemmBeyond2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	const n = 46400
	s := dt.Stream(t)
	a, c, y := filled[float32](t, s, 1, n, 2), dt.Must(device.New[float32](s, n, n))(t), filled[float32](t, s, 0, n)
	dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.Trans, 1, a, a, 0, c))
	for _, trans := range []blas.Transpose{blas.NoTrans, blas.Trans} {
		dt.Check(t, blas.Gemv(s, trans, 1, c, a.Col(0), 0, y))
		dt.WantClose(t, dt.Must(device.Download(s, y))(t), slices.Repeat([]float32{2 * n}, n), 0)
	}
}

func TestGemmRefusesBadOperands(t *testing.T) {
	s := dt.Stream(t)
	ones := func(shape ...int) device.Matrix[float64] { return filled(t, s, 1.0, shape...) }
	gemm := func(transA blas.Transpose, a, b, c device.Matrix[float64]) error {
		return blas.Gemm(s, transA, blas.NoTrans, 1, a, b, 0, c)
	}
	a, b, c, freed := ones(2, 3), ones(3, 2), ones(2, 2), ones(3, 2)
	dt.Check(t, freed.Free())
	dt.WantError(t, gemm(blas.NoTrans, a, a, c), "blas.Gemm", "a (2×3)", "b (2×3)")
	dt.WantError(t, gemm(blas.Trans, a, b, c), "aᵀ (3×2)", "b (3×2)")
	dt.WantError(t, gemm(blas.NoTrans, b, a, c), "c (2×2) must be 3×3")
	dt.WantError(t, gemm('?', a, b, c), "for a, trans")
	dt.WantError(t, gemm(blas.NoTrans, c, ones(2, 2), c), "overlaps a")
	dt.WantError(t, gemm(blas.NoTrans, ones(4, 2, 3), b, c), "batch")
	dt.WantError(t, gemm(blas.NoTrans, a, freed, c), "b:", "freed")
	dt.WantError(t, blas.Gemv(s, blas.NoTrans, 1, a, b, 0, c), "blas.Gemv", "x (3×2) must be 3×1")
	dt.WantError(t, blas.Gemv(s, blas.Trans, 1, a, ones(2), 0, c.Col(0)), "y (2×1) must be 3×1")
	dt.WantError(t, blas.Gemv(nil, blas.NoTrans, 1, a, ones(3), 0, c.Col(0)), "stream")
	dt.WantClose(t, dt.Must(device.Download(s, c))(t), []float64{1, 1, 1, 1}, 0)
}

func ExampleGemm() {
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	s := d.Stream()

	a, _ := device.Upload(s, []float64{1, 2, 3, 4, 5, 6}, 2, 3)
	c, _ := device.New[float64](s, 2, 2)
	if err := blas.Gemm(s, blas.NoTrans, blas.Trans, 1, a, a, 0, c); err != nil { // C = A·Aᵀ
		fmt.Println(err)
	}
	fmt.Println(device.Download(s, c))
	// Output: [14 32 32 77] <nil>
}

func ExampleGemv() {
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	s := d.Stream()

	a, _ := device.Upload(s, []float32{1, 2, 3, 4}, 2, 2)
	x, _ := device.Upload(s, []float32{1, 1})
	y, _ := device.Upload(s, []float32{10, 10})
	if err := blas.Gemv(s, blas.NoTrans, -1, a, x, 1, y); err != nil { // y -= A·x
		fmt.Println(err)
	}
	fmt.Println(device.Download(s, y))
	// Output: [7 3] <nil>
}
