package lapack_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// qrPaths has a small shape for each kernel: a warp's panel, one strip, several with
// copy groups, a panel of several blocks, and on the emulator a streamed one.
var qrPaths = []qrShape{{3, 9, 5}, {3, 70, 6}, {3, 600, 18}, {3, 1100, 9}, {1, 17000, 5}}

// affordable leaves out the shapes that would take the emulator long in a complex type.
func affordable[T blas.Number](shapes ...qrShape) []qrShape {
	return slices.DeleteFunc(shapes, func(q qrShape) bool { return dt.IsComplex[T]() && !dt.OnGPU() && q.size()*max(q.count(), 16) > 280_000 })
}

func TestGeqrf(t *testing.T) {
	dt.Four(t, testGeqrf[float32], testGeqrf[float64], testGeqrf[complex64], testGeqrf[complex128])
}

func testGeqrf[T blas.Number](t *testing.T) {
	shapes := dt.Sizes([]qrShape{
		{1, 1, 1}, {2, 1, 70}, {2, 7, 1}, {130, 3, 3}, {5, 4, 4}, {9, 5, 4}, {5, 4, 5}, {5, 16, 17}, {10, 60, 3}, {3, 3, 60},
		{1, 128, 4}, {2, 129, 4}, {2, 8, 150}, {2, 16, 32}, {2, 16, 33}, {2, 20, 300}, {1, 1025, 3}, {1, 4097, 2}, {1, 40000, 2},
		// Strips: each class of rows, warps that are padding, copy groups, and batches that crowd the emulator.
		{2, 32, 32}, {2, 33, 32}, {1, 48, 49}, {1, 49, 48}, {1, 64, 64}, {1, 65, 65}, {1, 96, 9}, {1, 97, 8}, {1, 129, 67},
		{1, 256, 9}, {1, 257, 35}, {1, 512, 2}, {1, 513, 3}, {1, 1024, 17}, {1, 70, 140}, {90, 33, 33}, {8, 260, 35},
		// Panels, and the strips that follow them.
		{5, 1030, 9}, {7, 1033, 32}, {1, 1060, 70}, {1, 2100, 34},
	},
		qrShape{1000, 60, 3}, qrShape{70, 300, 70}, qrShape{140, 520, 66}, qrShape{1, 700, 3000}, qrShape{1, 2800, 2900}, qrShape{1, 4100, 200},
		qrShape{1, 20000, 130}, qrShape{1, 70000, 20}, qrShape{1, 300000, 9}, qrShape{1, 1000000, 2})
	testGeqrfOfShapes[T](t, affordable[T](shapes...)...)
}

func testGeqrfOfShapes[T blas.Number](t *testing.T, shapes ...qrShape) {
	s := dt.Stream(t)
	for i, shape := range shapes {
		layout, data := dt.Layouts[i%len(dt.Layouts)], dt.Random[T](1, shape.size())
		geqrf(t, s, layout, shape, data).check(t, layout.String(), data)
	}
}

// The affordable shapes miss the tallest panels, streamed ones, a group of narrow ones, and a block reflector straight from a panel.
func TestGeqrfOfComplexPanels(t *testing.T) {
	t.Parallel()
	t.Run("c64", func(t *testing.T) { testGeqrfOfShapes[complex64](t, qrShape{1, 4100, 17}, qrShape{1, 17000, 5}) })
	t.Run("c128", func(t *testing.T) { testGeqrfOfShapes[complex128](t, qrShape{1, 4100, 33}, qrShape{1, 8500, 5}) })
}

func TestGeqrfOnEachTarget(t *testing.T) {
	t.Parallel()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		// Strips of these heights are narrower, or give way to panels, where shared memory is small.
		for _, shape := range []qrShape{{1, 1030, 9}, {1, 1000, 17}, {1, 500, 33}} {
			data := dt.Random[float64](2, shape.size())
			geqrf(t, s, dt.Packed, shape, data).check(t, "random", data)
		}
	})
}

func TestGeqrfHasLAPACKsStorage(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, shape := range []qrShape{{1, 6, 6}, {1, 5, 9}, {1, 40, 7}} {
		want, tau := dt.Random[float64](3, shape.size()), make([]float64, shape.count())
		got := geqrf(t, s, dt.Packed, shape, want)
		gonum.Implementation{}.Dgeqr2(shape.m, shape.n, want, shape.n, tau, make([]float64, shape.n))
		dt.WantClose(t, got.packed, want, 1e-11)
		dt.WantClose(t, got.factors, tau, 1e-13)
	}
}

func TestGeqrfHasLAPACKsComplexConventions(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, shape := range []qrShape{{1, 6, 6}, {1, 5, 9}, {1, 40, 40}, {1, 1030, 3}} {
		want, tau := dt.Random[complex128](3, shape.size()), make([]complex128, shape.count())
		got := geqrf(t, s, dt.Packed, shape, want)
		hostGeqrf(shape.m, shape.n, want, tau)
		dt.WantClose(t, got.packed, want, 1e-11)
		dt.WantClose(t, got.factors, tau, 1e-12)
	}
	// A lone element is reflected too, to make it real, even where its square or that of a part is out of range.
	lone := geqrf(t, s, dt.Packed, qrShape{4, 1, 1}, []complex64{3 + 4i, -0x3p-149 + 0x4p-149i, 0x3p125 - 0x4p125i, 2})
	dt.WantClose(t, lone.packed, []complex64{-5, 0x5p-149, -0x5p125, 2}, 1e-6)
	dt.WantClose(t, lone.factors, []complex64{1.6 + 0.8i, 1.6 - 0.8i, 1.6 - 0.8i, 0}, 1e-6)
}

func TestGeqrfOfLongBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{65537}, 65535, 65536, 1000000) {
		shape := qrShape{batch, 3, 2}
		data := dt.Random[float32](4, shape.size())
		geqrf(t, s, dt.Packed, shape, data).check(t, "random", data)
	}
}

func TestGeqrfBeyond32BitOffsets(t *testing.T) {
	dt.NeedLarge(t)
	const batch, n = 1<<21 + 1, 32
	s, data := dt.Stream(t), dt.Random[float32](9, n*n)
	a, tau := dt.Must(device.New[float32](s, batch, n, n))(t), dt.Must(device.New[float32](s, batch, n, 1))(t)
	dt.Check(t, blas.Copy(s, dt.Must(device.Upload(s, data, n, n))(t), a))
	dt.Check(t, lapack.Geqrf(s, a, tau))
	last := factoredQR[float32]{qrShape: qrShape{1, n, n}}
	last.packed, last.factors = dt.Must(device.Download(s, a.Member(batch-1)))(t), dt.Must(device.Download(s, tau.Member(batch-1)))(t)
	last.check(t, "the last member", data)
}

func TestGeqrfInAGraph(t *testing.T) {
	dt.NeedTime(t)
	t.Parallel()
	s, shape := dt.Stream(t), qrShape{1, 257, 1536} // wide enough for a side stream
	if dt.OnGPU() {
		shape = qrShape{1, 1100, 3000}
	}
	data := dt.Random[float32](10, shape.size())
	f := geqrf(t, s, dt.Packed, shape, data)
	f.check(t, "random", data)
	graph := dt.Must(s.Device().Capture(func(s *device.Stream) error { return lapack.Geqrf(s, f.a, f.tau) }))(t)
	for range 2 {
		dt.Check(t, device.UploadTo(s, data, f.a))
		dt.Check(t, s.Replay(graph))
		dt.WantClose(t, dt.Must(device.Download(s, f.a))(t), f.packed, 0)
	}
}

func TestGeqrfAtExtremeScales(t *testing.T) {
	dt.Four(t, testGeqrfAtExtremeScales[float32], testGeqrfAtExtremeScales[float64], testGeqrfAtExtremeScales[complex64], testGeqrfAtExtremeScales[complex128])
}

func testGeqrfAtExtremeScales[T blas.Number](t *testing.T) {
	s, huge := dt.Stream(t), 1e35
	if device.TypeOf[T]().IsDouble() {
		huge = 1e300
	}
	for _, shape := range affordable[T](append([]qrShape{{1, 130, 66}, {1, 1030, 66}}, qrPaths...)...) {
		data := dt.Random[T](5, shape.size())
		for i := range data {
			data[i] *= dt.As[T]([]float64{huge, 1 / huge, 1}[(i%shape.n+i/(shape.m*shape.n))%3])
		}
		geqrf(t, s, dt.Packed, shape, data).check(t, "scaled columns", data)
	}
}

func TestGeqrfKeepsSmallRowsAndSubnormals(t *testing.T) {
	s := dt.Stream(t)
	graded := geqrf(t, s, dt.Packed, qrShape{1, 2, 2}, []float32{1, 1, 1e-30, 3e-30})
	dt.WantClose(t, graded.packed, []float32{-1, -1, 0.5e-30, 2e-30}, 1e-6)
	subnormal := geqrf(t, s, dt.Packed, qrShape{1, 2, 1}, []float32{0x3p-149, 0x4p-149})
	dt.WantClose(t, subnormal.packed, []float32{-0x5p-149, 0.5}, 1e-6)
	dt.WantClose(t, subnormal.factors, []float32{1.6}, 1e-6)
}

func TestGeqrfOfDeficientRank(t *testing.T) {
	dt.Four(t, testGeqrfOfDeficientRank[float32], testGeqrfOfDeficientRank[float64], testGeqrfOfDeficientRank[complex64], testGeqrfOfDeficientRank[complex128])
}

func testGeqrfOfDeficientRank[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range affordable[T](qrShape{3, 9, 5}, qrShape{3, 40, 34}, qrShape{3, 1030, 6}, qrShape{3, 130, 66}, qrShape{3, 1030, 66}) {
		// All ones; every other column zero; and a triangle with a real diagonal, which stays as it is.
		data, each := dt.Random[T](6, shape.size()), shape.m*shape.n
		for i := range each {
			data[i] = 1
			if i%shape.n%2 == 0 {
				data[each+i] = 0
			}
			if i/shape.n > i%shape.n {
				data[2*each+i] = 0
			}
		}
		for j := range shape.n {
			diagonal := &data[2*each+j*(shape.n+1)]
			*diagonal = dt.As[T](dt.As[float64](*diagonal))
		}
		f := geqrf(t, s, dt.Packed, shape, data)
		f.check(t, "deficient", data)
		dt.WantClose(t, f.packed[2*each:], data[2*each:], 0)
		dt.WantClose(t, f.factors[2*shape.n:], make([]T, shape.n), 0)
	}
}

func TestGeqrfKeepsNonFiniteValuesInTheirMember(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for i, shape := range qrPaths {
		data := dt.Random[float32](7, shape.size())
		data[(shape.m-1)*shape.n+1] = float32([]float64{math.NaN(), math.Inf(-1)}[i%2])
		f := geqrf(t, s, dt.Packed, shape, data)
		f.check(t, "beside a bad member", data, 0)
		if diagonal := float64(f.packed[shape.n+1]); !math.IsNaN(diagonal) && !math.IsInf(diagonal, 0) {
			t.Errorf("%v: R has %v in the bad column", shape, diagonal)
		}
	}
}

func TestGeqrfGivesTheSameBits(t *testing.T) {
	t.Parallel()
	s, shape, runs := dt.Stream(t), qrShape{1, 2100, 9}, 3
	if dt.Large() {
		shape, runs = qrShape{1, 1100, 150}, 100
	}
	data := dt.Random[float32](8, shape.size())
	first := geqrf(t, s, dt.Packed, shape, data)
	for range runs {
		if !slices.Equal(geqrf(t, s, dt.Packed, shape, data).packed, first.packed) {
			t.Fatal("two runs differ")
		}
	}
}

func TestGeqrfOfNothing(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range []qrShape{{0, 3, 3}, {2, 0, 3}, {2, 3, 0}} {
		geqrf[float64](t, s, dt.Packed, shape, nil)
	}
	if launches := s.Device().Stats().Launches; launches != 0 {
		t.Errorf("%d launches", launches)
	}
}

func TestGeqrfRefusesBadOperands(t *testing.T) {
	s := dt.Stream(t)
	zeros := func(shape ...int) device.Matrix[float64] { return dt.Must(device.Zeros[float64](s, shape...))(t) }
	a := zeros(5, 3)
	dt.WantError(t, lapack.Geqrf(s, a, zeros(5)), "lapack.Geqrf", "tau (5×1) must be 3×1", "a (5×3)")
	dt.WantError(t, lapack.Geqrf(s, zeros(2, 5, 3), zeros(3)), "batch sizes")
	dt.WantError(t, lapack.Geqrf(s, a, a.Diag(0)), "overlaps")
	dt.WantError(t, lapack.Geqrf(s, device.Matrix[float64]{}, zeros(3)), "a:")
}

func ExampleGeqrf() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{3, 2, 4, 11, 0, 12}, 3, 2)
	tau, _ := device.New[float64](s, 2)
	q, _ := device.New[float64](s, 3, 2)
	if err := errors.Join(lapack.Geqrf(s, a, tau), lapack.Orgqr(s, a, tau, q)); err != nil {
		log.Fatal(err)
	}
	diagonal, _ := device.Download(s, a.Diag(0))
	columns, _ := device.Download(s, q.T())
	fmt.Printf("diagonal of R: %.0f\ncolumns of Q: %.3f\n", diagonal, columns)
	// Output:
	// diagonal of R: [-5 -13]
	// columns of Q: [-0.600 -0.800 0.000 0.308 -0.231 -0.923]
}
