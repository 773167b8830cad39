package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// wantSolved checks that x solves A·X = B, where b repeats if it is short, and frees x.
func wantSolved[T dt.Number](t *testing.T, s *device.Stream, a, b []T, x device.Matrix[T]) {
	t.Helper()
	solutions := dt.Must(device.Download(s, x))(t)
	dt.WantSmall(t, x.String(), lutest.SolveError(x.Rows(), x.Cols(), a, solutions, slices.Repeat(b, x.Len()/len(b))))
	dt.Check(t, x.Free())
}

// wantFailures checks that err lists just the given members.
func wantFailures(t *testing.T, err error, want ...linalg.MemberError) {
	t.Helper()
	var failed linalg.BatchError
	if !errors.As(err, &failed) || !slices.EqualFunc(failed, want, func(e *linalg.MemberError, w linalg.MemberError) bool { return *e == w }) {
		t.Fatalf("error %v, want the failures %v", err, want)
	}
}

func singularAt(member, pivot int) linalg.MemberError {
	return linalg.MemberError{Member: member, Pivot: pivot, Err: linalg.ErrSingular}
}

func TestSolveAndInv(t *testing.T) {
	dt.Four(t, testSolveAndInv[float32], testSolveAndInv[float64], testSolveAndInv[complex64], testSolveAndInv[complex128])
}

func testSolveAndInv[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	shapes := []struct{ aBatch, bBatch, n, cols int }{{1, 1, 1, 1}, {9, 9, 4, 2}, {1, 3, 7, 1}, {3, 1, 7, 12}, {1, 1, 66, 3}}
	for i, c := range shapes {
		layout := dt.Layouts[i%len(dt.Layouts)]
		aData, bData := dt.Random[T](1, c.aBatch*c.n*c.n), dt.Random[T](2, c.bBatch*c.n*c.cols)
		a, b := dt.Place(t, s, layout, aData, c.aBatch, c.n, c.n), dt.Place(t, s, layout, bData, c.bBatch, c.n, c.cols)
		before := s.Device().Stats().BytesInUse

		x := dt.Must(linalg.Solve(s, a.Matrix, b.Matrix))(t)
		if x.Batch() != max(c.aBatch, c.bBatch) {
			t.Errorf("%v: x is %v", c, x)
		}
		wantSolved(t, s, aData, bData, x)
		wantSolved(t, s, aData, lutest.Identity[T](c.n), dt.Must(linalg.Inv(s, a.Matrix))(t))
		lu := dt.Must(linalg.NewLU(s, a.Matrix))(t)
		wantSolved(t, s, aData, bData, dt.Must(lu.Solve(s, b.Matrix))(t))
		wantSolved(t, s, lutest.Transpose(c.n, c.n, aData), bData, dt.Must(lu.SolveTransposed(s, b.Matrix))(t))
		wantSolved(t, s, lutest.Op(blas.ConjTrans, dt.Host[T]{Shape: dt.Shape{c.aBatch, c.n, c.n}, Data: aData}).Data, bData, dt.Must(lu.SolveConjTransposed(s, b.Matrix))(t))
		dt.Check(t, lu.Free())

		if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
			t.Errorf("%v: %d bytes leaked", c, leaked)
		}
		dt.WantClose(t, a.Result(t), aData, 0)
		dt.WantClose(t, b.Result(t), bData, 0)
	}
}

func TestSolveReportsMembers(t *testing.T) {
	dt.Four(t, testSolveReportsMembers[float32], testSolveReportsMembers[float64], testSolveReportsMembers[complex64], testSolveReportsMembers[complex128])
}

func testSolveReportsMembers[T dt.Number](t *testing.T) {
	s, nan, inf := dt.Stream(t), dt.As[T](math.NaN()), dt.As[T](math.Inf(1))
	// Members 0, 2 and 5 are sound, however small the last pivot is.
	a := dt.Must(device.Upload(s, []T{1, 0, 0, 1, 1, 2, 2, 4, 2, 1, 1, 1, 0, 0, 0, nan, inf, 0, 0, 1, 1, 0, 0, 0x1p-100}, 6, 2, 2))(t)
	identity := dt.Must(linalg.Eye[T](s, 2))(t)
	failed := []linalg.MemberError{singularAt(1, 1), {Member: 3, Pivot: -1, Err: linalg.ErrNotFinite}, {Member: 4, Pivot: -1, Err: linalg.ErrNotFinite}}
	wantInverses := func(x device.Matrix[T], err error) {
		t.Helper()
		wantFailures(t, err, failed...)
		got := dt.Must(device.Download(s, x))(t)
		dt.WantClose(t, slices.Concat(got[:4], got[8:12], got[20:]), []T{1, 0, 0, 1, 1, -1, -1, 2, 1, 0, 0, 0x1p100}, 0)
	}
	wantInverses(linalg.Inv(s, a))
	wantInverses(linalg.Solve(s, a, identity))
	lu, err := linalg.NewLU(s, a)
	wantFailures(t, err, failed...)
	wantInverses(lu.Solve(s, identity))
	dt.WantClose(t, dt.Must(lu.Rcond(s))(t), []T{1, 0, 1.0 / 9, nan, 0, 0x1p-100}, 1e-6)

	_, err = linalg.Solve(s, a.Member(1), a.Members(0, 2))
	wantFailures(t, err, singularAt(0, 1), singularAt(1, 1))
	dt.WantError(t, err, "linalg.Solve: member 0: the matrix is singular at pivot 1")
}

func TestSolveReportsOverflow(t *testing.T) {
	dt.Both(t, func(t *testing.T) { testSolveReportsOverflow[float32](t, math.MaxFloat32) },
		func(t *testing.T) { testSolveReportsOverflow(t, math.MaxFloat64) })
}

func testSolveReportsOverflow[T linalg.Float](t *testing.T, huge T) {
	s := dt.Stream(t)
	wantLastOverflows := func(x device.Matrix[T], err error, first ...T) {
		t.Helper()
		dt.WantError(t, err, "member 1: elimination overflows")
		if !errors.Is(err, linalg.ErrNotFinite) {
			t.Errorf("%v is not ErrNotFinite", err)
		}
		dt.WantClose(t, dt.Must(device.Download(s, x.Member(0)))(t), first, 0)
	}
	// The last pivot is infinite, which makes a finite and wrong X.
	a, b := dt.Must(device.Upload(s, []T{2, 1, 1, 1, 1, huge, -1, huge}, 2, 2, 2))(t), dt.Must(device.Upload(s, []T{4, 3}))(t)
	x, err := linalg.Solve(s, a, b)
	wantLastOverflows(x, err, 1, 2)
	lu, err := linalg.NewLU(s, a)
	dt.WantError(t, err, "member 1: elimination overflows")
	x, err = lu.Solve(s, b)
	wantLastOverflows(x, err, 1, 2)
	x, err = linalg.Inv(s, dt.Must(device.Upload(s, []T{2, 1, 1, 1, 1, 0, 0, 0.25 / huge}, 2, 2, 2))(t))
	wantLastOverflows(x, err, 1, -1, -1, 2)
}

func TestSolveLongBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{4097}, 65535, 65536, 65537, 1_000_000) {
		var data, inverses []float32
		for i := range batch {
			data, inverses = append(data, 1, float32(i), 0, 1), append(inverses, 1, -float32(i), 0, 1)
		}
		a, identity := dt.Must(device.Upload(s, data, batch, 2, 2))(t), dt.Must(linalg.Eye[float32](s, 2))(t)
		want := expect(t, s, [3]int{batch, 2, 2}, inverses...)
		want(linalg.Inv(s, a))
		want(linalg.Solve(s, a, identity))
		want(linalg.SolveTriangular(s, blas.Upper, blas.NoTrans, blas.NonUnit, a, identity))
		want(dt.Must(linalg.NewLU(s, a))(t).Solve(s, identity))
	}
}

func TestSolveTriangularFindsAnyInfinity(t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{3, 70} {
		// Member 1 has one on the diagonal, which leaves X finite, and member 2 one that meets only a zero of X.
		data := slices.Repeat(lutest.Identity[float32](n), 3)
		data[2*n*n-1], data[3*n*n-n] = float32(math.Inf(1)), float32(math.Inf(-1))
		a := dt.Must(device.Upload(s, data, 3, n, n))(t)
		for cols := range 3 {
			b := dt.Must(device.Zeros[float32](s, n, cols))(t)
			for _, members := range []device.Matrix[float32]{a.Members(0, 2), a.Strided(0, [3]int{2, n, n}, [3]int{2 * n * n, n, 1})} {
				_, err := linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, members, b)
				wantFailures(t, err, linalg.MemberError{Member: 1, Pivot: -1, Err: linalg.ErrNotFinite})
			}
		}
	}
}

func TestSolveTriangular(t *testing.T) {
	dt.Both(t, testSolveTriangular[float32], testSolveTriangular[float64])
}

func testSolveTriangular[T linalg.Float](t *testing.T) {
	s, nan := dt.Stream(t), T(math.NaN())
	a := dt.Must(device.Upload(s, []T{
		2, nan, nan, 1, 4, nan, 3, -1, 5,
		2, nan, nan, 1, 0, nan, 3, -1, 0,
		nan, nan, nan, 1, 4, nan, 3, -1, 5,
	}, 3, 3, 3))(t)
	b := dt.Must(device.Upload(s, []T{2, 9, 16}))(t)

	x, err := linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b)
	wantFailures(t, err, singularAt(1, 1), linalg.MemberError{Member: 2, Pivot: -1, Err: linalg.ErrNotFinite})
	expect[T](t, s, [3]int{1, 3, 1}, 1, 2, 3)(x.Member(0), nil)
	expect(t, s, [3]int{3, 3, 1}, slices.Repeat([]T{2, 7, 17}, 3)...)(linalg.SolveTriangular(s, blas.Upper, blas.Trans, blas.Unit, a.T(), b))
	_, err = linalg.SolveTriangular(s, blas.Lower, blas.Trans, blas.NonUnit, a.Member(1), b.Broadcast(2, 3, 1))
	wantFailures(t, err, singularAt(0, 1), singularAt(1, 1))
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), []T{2, 9, 16}, 0)
}

func TestSolveTriangularOfComplexMatrices(t *testing.T) {
	dt.Both(t, testSolveTriangularOfComplexMatrices[complex64], testSolveTriangularOfComplexMatrices[complex128])
}

// The shapes take each kernel that reports failures itself, and then the way by Trsm.
func testSolveTriangularOfComplexMatrices[T device.Complex](t *testing.T) {
	s := dt.Stream(t)
	shapes := [][2]int{{3, 1}, {8, 1}, {16, 1}, {40, 1}, {3, 2}, {8, 2}, {16, 3}, {40, 2}}
	for i := range 2 * len(shapes) {
		shape := shapes[i/2]
		n, cols, diag := shape[0], shape[1], []blas.Diag{blas.NonUnit, blas.Unit}[i%2]
		random := dt.Random[T](1, n*n)
		lower := dt.Tabulate(dt.Shape{3, n, n}, func(_, i, j int) T {
			switch {
			case i > j:
				return random[i*n+j] / 4
			case i < j:
				return 0
			case diag == blas.Unit:
				return 1
			}
			return 2 + random[i*n+j]
		})
		b := dt.Host[T]{Shape: dt.Shape{1, n, cols}, Data: dt.Random[T](2, n*cols)}
		lower.Member(1)[n*n-n] = T(complex(1, math.Inf(1)))
		lower.Member(2)[n+1] = 0
		want := []linalg.MemberError{{Member: 1, Pivot: -1, Err: linalg.ErrNotFinite}, singularAt(2, 1)}[:2-i%2]

		a, rhs := dt.Must(device.Upload(s, lower.Data, 3, n, n))(t), dt.Must(device.Upload(s, b.Data, n, cols))(t)
		x, err := linalg.SolveTriangular(s, blas.Lower, blas.ConjTrans, diag, a, rhs)
		wantFailures(t, err, want...)
		first := dt.Host[T]{Shape: dt.Shape{1, n, n}, Data: lower.Member(0)}
		solved := dt.Host[T]{Shape: b.Shape, Data: dt.Must(device.Download(s, x.Member(0)))(t)}
		dt.WantSmall(t, fmt.Sprint("the first member of ", shape), dt.SolveError(dt.ConjAll(first.T()), solved, b))
	}
}

func TestSolveEmpty(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range [][3]int{{2, 0, 3}, {2, 3, 0}, {0, 3, 3}} {
		batch, n := shape[0], shape[1]
		a, b := dt.Must(device.New[float64](s, batch, n, n))(t), dt.Must(device.New[float64](s, shape[:]...))(t)
		dt.Check(t, blas.Identity(s, a))
		expect[float64](t, s, shape)(linalg.Solve(s, a, b))
		expect[float64](t, s, shape)(linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b))
		lu := dt.Must(linalg.NewLU(s, a))(t)
		expect[float64](t, s, shape)(lu.Solve(s, b))
		dt.WantClose(t, dt.Must(lu.Rcond(s))(t), slices.Repeat([]float64{1}, batch), 1e-14)
		dt.WantClose(t, dt.Must(linalg.Det(s, a))(t), slices.Repeat([]float64{1}, batch), 0)
		if a.Len() == 0 {
			expect[float64](t, s, [3]int{batch, n, n})(linalg.Inv(s, a))
		}
	}
}

func TestSolveRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	square, wide := dt.Must(linalg.Eye[float32](s, 3))(t), dt.Must(device.Zeros[float32](s, 2, 3))(t)
	lu := dt.Must(linalg.NewLU(s, square))(t)
	before := s.Device().Stats().BytesInUse
	refusal := func(_ any, err error) error { return err }

	dt.WantError(t, refusal(linalg.Solve(s, wide, wide)), "linalg.Solve: a (2×3) is not square")
	dt.WantError(t, refusal(linalg.Solve(s, square, wide)), "b (2×3) must be 3×3 to go with a (3×3)")
	dt.WantError(t, refusal(linalg.Solve(s, square.Broadcast(2, 3, 3), square.Broadcast(4, 3, 3))), "different batch sizes")
	dt.WantError(t, refusal(linalg.SolveTriangular(s, 'A', blas.NoTrans, blas.Unit, square, square)), "linalg.SolveTriangular", "uplo is 'A'")
	dt.WantError(t, refusal(linalg.Inv(s, wide)), "linalg.Inv: a (2×3) is not square")
	dt.WantError(t, refusal(linalg.Det(s, wide)), "linalg.Det: a (2×3) is not square")
	dt.WantError(t, refusal(linalg.NewLU(s, wide)), "linalg.NewLU: a (2×3) is not square")
	dt.WantError(t, refusal(linalg.NewLU(nil, square)), "stream is nil")
	dt.WantError(t, refusal(lu.Solve(s, wide)), "linalg.LU.Solve: b (2×3) must be 3×3")
	if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
		t.Errorf("%d bytes leaked", leaked)
	}

	dt.Check(t, errors.Join(lu.Free(), lu.Free()))
	dt.WantError(t, refusal(lu.Solve(s, square)), "freed")
	dt.WantError(t, refusal(lu.Det(s)), "freed")
	dt.WantError(t, refusal(lu.Rcond(s)), "freed")

	none, _ := linalg.NewLU(s, wide)
	_, _, slogDetErr := none.SlogDet(s)
	for _, err := range []error{refusal(none.Solve(s, square)), refusal(none.Det(s)), slogDetErr, refusal(none.Rcond(s))} {
		dt.WantError(t, err, "zero value")
	}
	dt.Check(t, none.Free())
}

func ExampleSolve() {
	d := device.Emulate(ptx.SM90) // device.Open(0) for a GPU
	defer d.Close()
	s := d.Stream()

	a, _ := device.Upload(s, []float64{2, 1, 1, 1, 1, 2, 2, 4}, 2, 2, 2) // a batch of two
	b, _ := device.Upload(s, []float64{4, 3})
	x, err := linalg.Solve(s, a, b)
	fmt.Println(err)
	fmt.Println(device.Download(s, x.Member(0)))
	// Output:
	// linalg.Solve: member 1: the matrix is singular at pivot 1
	// [1 2] <nil>
}
