package lapack_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

// withoutR returns the factors of a random matrix, placed with NaN where R was. Column 0 needs no reflection.
func withoutR[T blas.Number](t *testing.T, s *device.Stream, layout dt.Layout, shape qrShape) factoredQR[T] {
	t.Helper()
	data := dt.Random[T](1, shape.size())
	for i := 1; i < shape.m && shape.n > 1; i++ {
		data[i*shape.n] = 0
	}
	if shape.n > 1 {
		data[0] = 0.5
	}
	f := geqrf(t, s, layout, shape, data)
	for i := range f.packed {
		if i/shape.n%shape.m <= i%shape.n {
			f.packed[i] = dt.As[T](math.NaN())
		}
	}
	dt.Check(t, device.UploadTo(s, f.packed, f.a))
	return f
}

// checkProduct compares a batch of m×cols matrices with op(Q) times the original ones.
func (f factoredQR[T]) checkProduct(t testing.TB, what string, op qrOp, cols int, got, original []T) {
	t.Helper()
	x := dt.Random[float64](2, cols)
	for member := range len(got) / max(1, f.m*cols) {
		want := f.times(member%f.batch, op, probe(original, member, f.m, x, false))
		distance := cmplxs.Distance(probe(got, member, f.m, x, false), want, 2)
		size := cmplxs.Norm(dt.Convert[complex128](original[member*f.m*cols:][:f.m*cols]), 2) * floats.Norm(x, 2) / math.Sqrt(float64(cols)) // of want, unless it cancels
		dt.WantSmall(t, fmt.Sprintf("%v, %s, member %d", f.qrShape, what, member), distance/size/qrUnit[T](f.m))
	}
}

func TestOrmqr(t *testing.T) {
	dt.Four(t, testOrmqr[float32], testOrmqr[float64], testOrmqr[complex64], testOrmqr[complex128])
}

func testOrmqr[T blas.Number](t *testing.T) {
	type product struct {
		qrShape
		batch, cols int
	}
	s := dt.Stream(t)
	for i, p := range dt.Sizes([]product{
		{qrShape{1, 1, 1}, 1, 1}, {qrShape{70, 3, 3}, 70, 5}, {qrShape{2, 5, 9}, 2, 130}, {qrShape{1, 33, 8}, 3, 20},
		{qrShape{2, 300, 3}, 2, 9}, {qrShape{1, 1025, 3}, 2, 2}, {qrShape{2, 129, 65}, 2, 5}, {qrShape{1, 135, 131}, 1, 3},
		{qrShape{1, 65, 17}, 2, 65}, {qrShape{1, 300, 5}, 2, 70}, {qrShape{1, 513, 16}, 1, 9}, {qrShape{1, 1024, 5}, 1, 1},
		{qrShape{1, 513, 5}, 1, 260}, {qrShape{1, 1025, 5}, 1, 3},
	}, product{qrShape{1, 700, 600}, 1, 333}, product{qrShape{1, 30000, 70}, 1, 50}) {
		if len(affordable[T](p.qrShape, qrShape{p.batch, p.m, p.cols})) < 2 {
			continue
		}
		f := withoutR[T](t, s, dt.Layouts[i%len(dt.Layouts)], p.qrShape)
		data := dt.Random[T](3, p.batch*p.m*p.cols)
		for j, way := range ormqrWays[i%3] {
			c := dt.Place(t, s, dt.Layouts[(i+j)%len(dt.Layouts)], data, p.batch, p.m, p.cols)
			product := c.Matrix
			if way.side == blas.Right {
				product = c.T()
			}
			dt.Check(t, lapack.Ormqr(s, way.side, way.trans, f.a, f.tau, product))
			f.checkProduct(t, fmt.Sprintf("side %c, trans %c", way.side, way.trans), opOf(way.side, way.trans), p.cols, c.Result(t), data)
		}
	}
}

// ormqrWays deals out the six products in pairs. Each pair takes the reflectors in both orders, and conjugates them once.
var ormqrWays = [3][2]struct {
	side  blas.Side
	trans blas.Transpose
}{
	{{blas.Left, blas.NoTrans}, {blas.Right, blas.NoTrans}},
	{{blas.Right, blas.ConjTrans}, {blas.Left, blas.ConjTrans}},
	{{blas.Right, blas.Trans}, {blas.Left, blas.Trans}},
}

func identityColumns[T blas.Number](batch, m, cols int) []T {
	one := make([]T, m*cols)
	for j := range cols {
		one[j*cols+j] = 1
	}
	return slices.Repeat(one, batch)
}

func TestOrgqr(t *testing.T) {
	dt.Four(t, testOrgqr[float32], testOrgqr[float64], testOrgqr[complex64], testOrgqr[complex128])
}

func testOrgqr[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([]qrShape{{40, 3, 3}, {2, 5, 9}, {2, 30, 6}, {1, 130, 17}}, qrShape{1, 600, 400}) {
		layout := dt.Layouts[i%len(dt.Layouts)]
		f := withoutR[T](t, s, layout, shape)
		for _, cols := range []int{2, shape.count(), shape.m} {
			q := dt.Place(t, s, layout, dt.Random[T](4, shape.batch*shape.m*cols), shape.batch, shape.m, cols)
			dt.Check(t, lapack.Orgqr(s, f.a, f.tau, q.Matrix))
			f.checkProduct(t, fmt.Sprint(cols, " columns"), qrOp{}, cols, q.Result(t), identityColumns[T](shape.batch, shape.m, cols))
		}
	}
}

func TestOrgqrInPlace(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, shape := range []qrShape{{3, 7, 4}, {1, 133, 130}} {
		f := withoutR[float32](t, s, dt.Padded, shape)
		before := s.Device().Stats().BytesInUse
		dt.Check(t, lapack.Orgqr(s, f.a, f.tau, f.a))
		if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
			t.Errorf("%d bytes were not freed", leaked)
		}
		f.checkProduct(t, "in place", qrOp{}, shape.n, dt.Must(device.Download(s, f.a))(t), identityColumns[float32](shape.batch, shape.m, shape.n))
	}
}

func TestOrgqrOfLongBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{1025}, 65535, 65536, 65537, 1_000_000) {
		// The reflector (1, 1) with a tau of 1 swaps two rows and negates them.
		a, q := dt.Must(device.New[float32](s, batch, 2, 1))(t), dt.Must(device.New[float32](s, batch, 2, 2))(t)
		dt.Check(t, blas.Fill(s, 1, a))
		dt.Check(t, lapack.Orgqr(s, a, a.Row(0), q))
		dt.WantClose(t, dt.Must(device.Download(s, q))(t), slices.Repeat([]float32{0, -1, -1, 0}, batch), 0)
	}
}

func TestOrmqrKeepsNonFiniteValuesInTheirMember(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, shape := range []qrShape{{3, 3, 2}, {3, 130, 5}, {3, 1025, 2}} { // members that share a warp, strips, and a block reflector
		f, data := withoutR[float32](t, s, dt.Packed, shape), dt.Random[float32](5, shape.batch*shape.m)
		product := func() []float32 {
			c := dt.Must(device.Upload(s, data, shape.batch, shape.m, 1))(t)
			dt.Check(t, lapack.Ormqr(s, blas.Left, blas.Trans, f.a, f.tau, c))
			return dt.Must(device.Download(s, c))(t)
		}
		want := product()
		for i := range shape.m {
			want[shape.m+i] = float32(math.NaN())
		}
		dt.Check(t, blas.Fill(s, want[shape.m], f.a.Member(1)))
		dt.Check(t, blas.Fill(s, want[shape.m], f.tau.Member(1)))
		dt.WantClose(t, product(), want, 0)
	}
}

func TestOrgqrOfNoReflectorsIsTheIdentity(t *testing.T) {
	s := dt.Stream(t)
	f, q := geqrf[float64](t, s, dt.Packed, qrShape{2, 3, 0}, nil), dt.Must(device.New[float64](s, 2, 3, 3))(t)
	dt.Check(t, lapack.Orgqr(s, f.a, f.tau, q))
	dt.Check(t, lapack.Ormqr(s, blas.Left, blas.Trans, f.a, f.tau, q))
	dt.WantClose(t, dt.Must(device.Download(s, q))(t), identityColumns[float64](2, 3, 3), 0)
}

func TestOrmqrAndOrgqrRefuseBadOperands(t *testing.T) {
	s := dt.Stream(t)
	zeros := func(shape ...int) device.Matrix[float64] { return dt.Must(device.Zeros[float64](s, shape...))(t) }
	a, tau := zeros(5, 3), zeros(3)
	dt.WantError(t, lapack.Ormqr(s, blas.Left, blas.Trans, a, tau, zeros(3, 5)), "lapack.Ormqr", "c (3×5) must be 5×5", "a (5×3)")
	dt.WantError(t, lapack.Ormqr(s, blas.Right, blas.Trans, a, tau, zeros(5, 2)), "c (5×2) must be 5×5")
	dt.WantError(t, lapack.Ormqr(s, blas.Left, blas.Trans, a, zeros(4), zeros(5, 2)), "tau (4×1)", "at most 3", "a (5×3)")
	dt.WantError(t, lapack.Ormqr(s, 'x', blas.Trans, a, tau, zeros(5, 2)), "side")
	dt.WantError(t, lapack.Ormqr(s, blas.Left, 'x', a, tau, zeros(5, 2)), "trans")
	dt.WantError(t, lapack.Ormqr(s, blas.Left, blas.Trans, a, tau, a), "overlaps")
	dt.WantError(t, lapack.Orgqr(s, a, tau, zeros(5, 6)), "lapack.Orgqr", "q (5×6) must be 5×5")
	dt.WantError(t, lapack.Orgqr(s, a, tau, a.Slice(0, 5, 1, 3)), "overlaps")
}
