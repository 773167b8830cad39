package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/ptx"
)

// trsmCase is a way to ask for op(A)·X = alpha·B, with n×cols members of B. From
// the right it asks for the transpose of that equation, so one oracle serves both sides.
type trsmCase struct {
	triangle
	n, cols          int
	right            bool
	alpha            complex128 // without its imaginary part for a real type
	aLayout, bLayout dt.Layout
}

func plainTrsm(n, cols int) trsmCase {
	return trsmCase{plainLower, n, cols, false, 1, dt.Packed, dt.Packed}
}

func trsm[T blas.Number](t *testing.T, s *device.Stream, c trsmCase, a, b []T) []T {
	t.Helper()
	matrix := dt.Place(t, s, c.aLayout, a, len(a)/(c.n*c.n), c.n, c.n)
	x := dt.Place(t, s, c.bLayout, b, len(b)/(c.n*c.cols), c.n, c.cols)
	switch {
	case c.right && c.trans == blas.ConjTrans:
		other := map[blas.Uplo]blas.Uplo{blas.Lower: blas.Upper, blas.Upper: blas.Lower}[c.uplo]
		dt.Check(t, blas.Trsm(s, blas.Right, other, c.trans, c.diag, dt.As[T](c.alpha), matrix.T(), x.T()))
	case c.right:
		dt.Check(t, blas.Trsm(s, blas.Right, c.uplo, lutest.Opposite(c.trans), c.diag, dt.As[T](c.alpha), matrix.Matrix, x.T()))
	default:
		dt.Check(t, blas.Trsm(s, blas.Left, c.uplo, c.trans, c.diag, dt.As[T](c.alpha), matrix.Matrix, x.Matrix))
	}
	result := x.Result(t)
	dt.Check(t, matrix.Free())
	dt.Check(t, x.Free())
	return result
}

// sampleColumns keeps about 40 columns of a large matrix, the first and last among them.
func sampleColumns[T blas.Number](m []T, cols int, factor T) (sample []T) {
	step := cols/40 | 1
	for i, v := range m {
		if j := i % cols; j%step == 0 || j == cols-1 {
			sample = append(sample, factor*v)
		}
	}
	return sample
}

func checkTrsm[T blas.Number](t *testing.T, s *device.Stream, c trsmCase, a, b []T) {
	t.Helper()
	x, batch := trsm(t, s, c, a, b), len(b)/(c.n*c.cols)
	dt.WantSmall(t, fmt.Sprintf("%#v", c), backwardError(c.triangle, batch, c.n, a, sampleColumns(x, c.cols, 1), sampleColumns(b, c.cols, dt.As[T](c.alpha))))
}

func checkRandomTrsm[T blas.Number](t *testing.T, s *device.Stream, c trsmCase, batch int) {
	t.Helper()
	checkTrsm(t, s, c, randomTriangles[T](c.triangle, batch, c.n), dt.Random[T](1, batch*c.n*c.cols))
}

func TestTrsm(t *testing.T) {
	dt.Four(t, testTrsm[float32], testTrsm[float64], testTrsm[complex64], testTrsm[complex128])
}

func testTrsm[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	shapes := dt.Sizes([][3]int{
		{1, 1, 5}, {40, 3, 2}, {3, 4, 4}, {2, 5, 130}, {5, 9, 1}, {3, 16, 17}, {2, 17, 3}, {1, 32, 33},
		{2, 33, 1}, {1, 63, 16}, {35, 40, 20}, {1, 64, 17}, {2, 65, 9}, {6, 100, 65}, {1, 129, 40}, {1, 200, 2},
	}, [3]int{1, 700, 33}, [3]int{30, 130, 70})
	for i, shape := range shapes {
		for j, tri := range someTriangles[T](i) {
			if dt.IsComplex[T]() && !dt.Large() && shape[0]*shape[1]*shape[2] > 5000 && j != i%4 {
				continue // the emulator takes long
			}
			// Over the shapes, each triangle meets each side and layout several times.
			checkRandomTrsm[T](t, s, trsmCase{
				triangle: tri, n: shape[1], cols: shape[2],
				right: (i+j/2)%2 == 1, alpha: []complex128{1, -0.5 + 2i, 1}[(i+j)%3],
				aLayout: dt.Layouts[(i+j)%len(dt.Layouts)], bLayout: dt.Layouts[(i+2*j)%len(dt.Layouts)],
			}, shape[0])
		}
	}
}

// manyColumns is the fewest that fill the device, and so take the kernel for medium orders.
func manyColumns(s *device.Stream) int { return 32*s.Device().Info().Multiprocessors - 15 }

func TestTrsmOfMediumOrders(t *testing.T) {
	dt.Both(t, testTrsmOfMediumOrders[float32], testTrsmOfMediumOrders[float64])
}

func testTrsmOfMediumOrders[T blas.Float](t *testing.T) {
	s, all := dt.Stream(t), triangles()
	for i, n := range []int{16, 17, 24, 25, 32, 33, 40, 41, 56, 57, 65, 72, 73, 104, 105, 144, 145} {
		c := trsmCase{all[i%len(all)], n, []int{1, 17, 100, 129}[i%4], i%3 == 0, -0.5, dt.Layouts[i%len(dt.Layouts)], dt.Layouts[i/2%len(dt.Layouts)]}
		checkRandomTrsm[T](t, s, c, manyColumns(s)/16/((c.cols+15)/16)+1)
	}
}

func TestTrsmOfFewColumns(t *testing.T) {
	t.Parallel()
	s, all := dt.Stream(t), triangles()
	for i, shape := range dt.Sizes([][2]int{{128, 2}, {129, 2}, {130, 16}, {130, 17}, {193, 3}}, [2]int{3136, 16}, [2]int{3137, 16}) {
		checkRandomTrsm[float64](t, s, trsmCase{all[3*i%len(all)], shape[0], shape[1], i%2 == 0, 1, dt.Layouts[i%len(dt.Layouts)], dt.Layouts[(i+1)%len(dt.Layouts)]}, 1)
	}
}

func TestTrsmOnEachTarget(t *testing.T) {
	dt.Four(t, testTrsmOnEachTarget[float32], testTrsmOnEachTarget[float64], testTrsmOnEachTarget[complex64], testTrsmOnEachTarget[complex128])
}

// Alpha and the triangles are complex, so no dropped conjugate can pass. Nor can an inverse, in the wider strips.
func testTrsmOnEachTarget[T blas.Number](t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		tile, target := 64/device.TypeOf[T]().Parts(), s.Device().Info().Target
		long := trsmCase{triangle{blas.Lower, blas.ConjTrans, blas.NonUnit}, 4*tile + 9, 13, false, 2 - 1i, dt.Packed, dt.Packed}
		checkRandomTrsm[T](t, s, long, 1) // which is relayed round all the mailbox's buffers
		if target != ptx.SM75 && target != ptx.SM90 {
			return // the others differ from those in nothing that depends on the width
		}
		for i, width := range []int{32, 64} {
			c := trsmCase{triangle{blas.Upper, blas.ConjTrans, blas.NonUnit}, 2*tile - 5, width - 3, i == 0, 2 - 1i, dt.Layouts[i+1], dt.Packed}
			a := illConditionedTriangle[T](c.triangle, c.n)
			b, _ := multiplyTriangle(c.triangle, c.n, a, dt.Random[T](4, c.n*c.cols))
			// So many members leave no room for narrower strips.
			checkTrsm(t, s, c, a, slices.Repeat(dt.Convert[T](b), s.Device().Info().Multiprocessors+1))
		}
	})
}

func TestTrsmIsOneLaunch(t *testing.T) {
	t.Parallel()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		const n = 300
		a, b := dt.Must(device.Upload(s, identity[float32](n), n, n))(t), dt.Must(device.Zeros[float32](s, n, 16))(t)
		solve := func() { dt.Check(t, blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 2, a, b)) }
		solve() // which also fills the stream's mailbox
		before := s.Device().Stats().Launches
		solve()
		if launches := s.Device().Stats().Launches - before; launches != 1 {
			t.Errorf("got %d launches, want 1", launches)
		}
	})
}

func TestTrsmWithMoreBlocksThanRunAtOnce(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, shape := range dt.Sizes([][3]int{{3, 400, 5}, {1, 520, 520}}, [3]int{30, 600, 40}, [3]int{1, 1100, 4500}) {
		c := plainTrsm(shape[1], shape[2])
		c.uplo, c.alpha = blas.Upper, 2
		a := randomTriangles[float64](c.triangle, 1, c.n) // one matrix for the whole batch
		checkTrsm(t, s, c, a, dt.Random[float64](2, shape[0]*c.n*c.cols))
	}
}

func TestTrsmIllConditioned(t *testing.T) {
	dt.Four(t, testTrsmIllConditioned[float32], testTrsmIllConditioned[float64], testTrsmIllConditioned[complex64], testTrsmIllConditioned[complex128])
}

// With B made from a modest X, applying an inverse would leave a residual as large as the condition number.
func testTrsmIllConditioned[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{30, 100} {
		for i, tri := range someTriangles[T](n) {
			c := plainTrsm(n, 5)
			if c.triangle = tri; i == 1 {
				c.cols = manyColumns(s)
			}
			a := illConditionedTriangle[T](tri, n)
			b, _ := multiplyTriangle(tri, n, a, dt.Random[T](4, n*c.cols))
			checkTrsm(t, s, c, a, dt.Convert[T](b))
		}
	}
}

func TestTrsmExtremeScales(t *testing.T) {
	dt.Four(t, testTrsmExtremeScales[float32], testTrsmExtremeScales[float64], testTrsmExtremeScales[complex64], testTrsmExtremeScales[complex128])
}

func testTrsmExtremeScales[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	eachExtremeSystem(t, func(t *testing.T, n int, a, b, want []T) {
		for _, cols := range []int{3, manyColumns(s)} {
			repeat := func(column []T) (m []T) {
				for _, v := range column {
					m = append(m, slices.Repeat([]T{v}, cols)...)
				}
				return m
			}
			dt.WantClose(t, trsm(t, s, plainTrsm(n, cols), a, repeat(b)), repeat(want), 0)
		}
	})
}

func TestTrsmWithASubnormalPivotMidway(t *testing.T) {
	dt.Four(t, testSubnormalPivot[float32], testSubnormalPivot[float64], testSubnormalPivot[complex64], testSubnormalPivot[complex128])
}

// It sends its tile down the slow path, with blocks above and below that take the fast one.
func testSubnormalPivot[T blas.Number](t *testing.T) {
	check := func(s *device.Stream, n, cols int) {
		c := trsmCase{triangle{blas.Upper, blas.ConjTrans, blas.NonUnit}, n, cols, false, -1, dt.Packed, dt.Packed}
		a, b := randomTriangles[T](c.triangle, 1, n), dt.Random[T](8, n*cols)
		row, tiny := n*7/20, dt.As[T](device.TypeOf[T]().SmallestNormal()/256)
		for i := range row {
			a[i*n+row] = 0
		}
		a[row*n+row] = dt.As[T](1+1i) * tiny
		for j := range cols {
			b[row*cols+j] = dt.As[T](float64(j%4)) * tiny
		}
		checkTrsm(t, s, c, a, b)
	}
	check(dt.StreamFor(t, ptx.SM75), 200, 3)
	s := dt.Stream(t)
	for _, shape := range [][2]int{{200, 3}, {200, 17}, {200, 130}, {20, manyColumns(s)}} {
		check(s, shape[0], shape[1])
	}
}

func TestTrsmNotFinite(t *testing.T) {
	dt.Four(t, testTrsmNotFinite[float32], testTrsmNotFinite[float64], testTrsmNotFinite[complex64], testTrsmNotFinite[complex128])
}

// A bad number reaches neither the other members nor the rows before it, and one in B no other column.
func testTrsmNotFinite[T blas.Number](t *testing.T) {
	s, tolerance := dt.Stream(t), 1e-9
	if !device.TypeOf[T]().IsDouble() && !s.Device().Info().Class().HasFloat64MMA() {
		tolerance = 1e-3 // the spoilt tile divides, which rounds differently, here in single precision
	}
	for n, cols := range map[int]int{7: 3, 21: manyColumns(s), 140: 3} {
		c, row := plainTrsm(n, cols), n/2+1
		a, b := randomTriangles[T](plainLower, 3, n), dt.Random[T](5, 3*n*cols)
		clean, at := trsm(t, s, c, a, b), (n+row)*cols
		for name, spoil := range map[string]func(a, b []T){
			"NaN in b":   func(_, b []T) { b[at] = dt.As[T](math.NaN()) },
			"Inf in b":   func(_, b []T) { b[at] = dt.As[T](math.Inf(1)) },
			"NaN in a":   func(a, _ []T) { a[(n+row)*n] = dt.As[T](math.NaN()) },
			"zero pivot": func(a, _ []T) { a[(n+row)*n+row] = 0 },
			"0/0":        func(a, b []T) { clear(a[(n+row)*n:][:row+1]); b[at] = 0 },
		} {
			spoiltA, spoiltB := slices.Clone(a), slices.Clone(b)
			spoil(spoiltA, spoiltB)
			x := trsm(t, s, c, spoiltA, spoiltB)
			if isFinite(x[at]) {
				t.Errorf("%s, n = %d: x[%d, 0] = %v", name, n, row, x[at])
			}
			for i := at; i < 2*n*cols; i++ {
				if i%cols == 0 || name[len(name)-1] != 'b' {
					x[i] = clean[i]
				}
			}
			dt.WantClose(t, x, clean, tolerance)
		}
		dt.WantClose(t, trsm(t, s, c, a, b), clean, 0)
	}
}

func TestTrsmWithZeroAlphaReadsNothing(t *testing.T) {
	c, nans := plainTrsm(40, 40), slices.Repeat([]float64{math.NaN()}, 40*40)
	c.alpha = 0
	dt.WantClose(t, trsm(t, dt.Stream(t), c, nans, nans), make([]float64, len(nans)), 0)
}

func TestTrsmRepeatsItsBits(t *testing.T) {
	t.Parallel()
	s, c := dt.Stream(t), plainTrsm(70, 3)
	if dt.Large() {
		c = plainTrsm(330, 40)
	}
	a, b := randomTriangles[float32](plainLower, 1, c.n), dt.Random[float32](6, c.n*c.cols)
	first := trsm(t, s, c, a, b)
	for range 100 {
		dt.WantClose(t, trsm(t, s, c, a, b), first, 0)
	}
}

func TestTrsmManyColumnsAndMembers(t *testing.T) {
	dt.Both(t, testTrsmManyColumnsAndMembers[float32], testTrsmManyColumnsAndMembers[float64])
}

func testTrsmManyColumnsAndMembers[T blas.Float](t *testing.T) {
	s, nan := dt.Stream(t), T(math.NaN())
	l := []T{2, nan, nan, 1, 4, nan, 3, -1, 5}
	for _, shape := range dt.Sizes([][2]int{{1, 524_281}, {65537, 2}}, [2]int{65535, 2}, [2]int{65536, 2}, [2]int{1_000_000, 2}) {
		batch, cols := shape[0], shape[1]
		spread := func(x0, x1, x2 T) []T {
			return slices.Repeat(slices.Concat(slices.Repeat([]T{x0}, cols), slices.Repeat([]T{x1}, cols), slices.Repeat([]T{x2}, cols)), batch)
		}
		dt.WantClose(t, trsm(t, s, plainTrsm(3, cols), slices.Repeat(l, batch), spread(2, 9, 16)), spread(1, 2, 3), 0)
	}
	if dt.Large() {
		c, a, b := plainTrsm(65, 2), randomTriangles[T](plainLower, 1, 65), dt.Random[T](7, 65*2)
		dt.WantClose(t, trsm(t, s, c, a, slices.Repeat(b, 65537)), slices.Repeat(trsm(t, s, c, a, b), 65537), 1000*dt.Epsilon[T]())
	}
}

func TestTrsmPast2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	s := dt.Stream(t)
	// With a subdiagonal of -1, B of ones gives i+1 in row i.
	for _, shape := range [][3]int{{1, 46341, 2}, {1<<21 + 1, 32, 32}, {1, 65, 1 << 25}} {
		batch, n, cols := shape[0], shape[1], shape[2]
		a, b := dt.Must(device.Zeros[float32](s, batch, n, n))(t), dt.Must(device.New[float32](s, batch, n, cols))(t)
		dt.Check(t, blas.Fill(s, -1, a.Diag(-1)))
		dt.Check(t, blas.Fill(s, 1, b))
		dt.Check(t, blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, a, b))
		want := make([]float32, n)
		for i := range want {
			want[i] = float32(i + 1)
		}
		dt.WantClose(t, dt.Must(device.Download(s, b.Member(batch-1).Col(cols-1)))(t), want, 0)
		dt.Check(t, a.Free())
		dt.Check(t, b.Free())
	}
}

func TestTrsmOnABlockOfItsOwnMatrix(t *testing.T) {
	s := dt.Stream(t)
	augmented := dt.Must(device.Upload(s, []float64{2, 0, 2, 4, 1, 4, 9, 6}, 2, 4))(t)
	dt.Check(t, blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, augmented.Slice(0, 2, 0, 2), augmented.Slice(0, 2, 2, 4)))
	dt.WantClose(t, dt.Must(device.Download(s, augmented))(t), []float64{2, 0, 1, 2, 1, 4, 2, 1}, 0)
}

func TestTrsmEmpty(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range [][3]int{{1, 0, 4}, {1, 4, 0}, {0, 5, 5}} {
		a, b := dt.Must(device.New[float32](s, shape[0], shape[1], shape[1]))(t), dt.Must(device.New[float32](s, shape[:]...))(t)
		dt.Check(t, blas.Trsm(s, blas.Left, blas.Upper, blas.Trans, blas.Unit, 1, a, b))
		dt.Check(t, blas.Trsm(s, blas.Right, blas.Upper, blas.Trans, blas.Unit, 1, a, b.T()))
	}
}

func TestTrsmRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	values := dt.Random[float64](9, 2*4*4)
	a, b := dt.Must(device.Upload(s, values, 2, 4, 4))(t), dt.Must(device.Upload(s, values[:24], 2, 4, 3))(t)
	solve := func(side blas.Side, a, b device.Matrix[float64]) error {
		return blas.Trsm(s, side, blas.Lower, blas.NoTrans, blas.NonUnit, 2, a, b)
	}

	dt.WantError(t, solve('M', a, b), "blas.Trsm", "side is 'M'")
	dt.WantError(t, blas.Trsm(s, blas.Right, 'A', blas.NoTrans, blas.Unit, 1, a, b.T()), "uplo is 'A'")
	dt.WantError(t, blas.Trsm(nil, blas.Left, blas.Lower, blas.Trans, blas.Unit, 1, a, b), "stream is nil")
	dt.WantError(t, solve(blas.Left, a.Slice(0, 4, 0, 3), b), "a (2×4×3) is not square")
	dt.WantError(t, solve(blas.Left, a, b.T()), "b (2×3×4) must be 4×4 to go with a (2×4×4)")
	dt.WantError(t, solve(blas.Right, a, b), "b (2×4×3) must be 4×4 to go with a (2×4×4)")
	dt.WantError(t, solve(blas.Left, a, b.Member(0)), "different batch sizes")
	dt.WantError(t, solve(blas.Left, a, a), "overlaps a")
	dt.WantError(t, solve(blas.Right, device.Matrix[float64]{}, b), "a: ", "zero value")

	dt.WantClose(t, dt.Must(device.Download(s, a))(t), values, 0)
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), values[:24], 0)
}

func ExampleTrsm() {
	d := device.Emulate(ptx.SM90) // device.Open(0) for a GPU
	defer d.Close()
	s := d.Stream()

	l, _ := device.Upload(s, []float64{2, 0, 1, 4}, 2, 2)
	b, _ := device.Upload(s, []float64{2, 4, 13, 18}, 2, 2)
	if err := blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, l, b); err != nil {
		fmt.Println(err)
	}
	fmt.Println(device.Download(s, b))
	// Output: [1 2 3 4] <nil>
}
