package blas_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

type kronMulCase struct {
	factors     []dt.Shape
	batch, cols int
}

func repeated(count, rows, cols int) []dt.Shape {
	return slices.Repeat([]dt.Shape{{1, rows, cols}}, count)
}

func (c kronMulCase) sizes() (rows, cols int) {
	rows, cols = 1, 1
	for _, f := range c.factors {
		rows, cols = rows*f[1], cols*f[2]
	}
	return rows, cols
}

func randomHosts[T blas.Number](shapes []dt.Shape) (hosts []dt.Host[T]) {
	for i, shape := range shapes {
		hosts = append(hosts, dt.RandomHost[T](uint64(i+2), shape))
	}
	return hosts
}

func kronMul[T blas.Number](t *testing.T, s *device.Stream, in, out dt.Layout, factors []dt.Host[T], x dt.Host[T], shape dt.Shape) dt.Host[T] {
	t.Helper()
	dst := dt.Place(t, s, out, dt.Unset[T](shape).Data, shape[0], shape[1], shape[2])
	dt.Check(t, blas.KronMul(s, dt.PlaceAll(t, s, in, factors...), dt.PlaceAll(t, s, in, x)[0], dst.Matrix))
	return dt.Host[T]{Shape: shape, Data: dst.Result(t)}
}

func checkKronMul[T blas.Number](t *testing.T, s *device.Stream, in, out dt.Layout, c kronMulCase) {
	t.Helper()
	rows, cols := c.sizes()
	factors, x := randomHosts[T](c.factors), dt.RandomHost[T](1, dt.Shape{c.batch, cols, c.cols})
	got := kronMul(t, s, in, out, factors, x, dt.Shape{c.batch, rows, c.cols})
	dt.WantSmall(t, fmt.Sprint(c, in, out), dt.KronError(got, factors, x))
}

func TestKronMul(t *testing.T) {
	dt.Four(t, testKronMul[float32], testKronMul[float64], testKronMul[complex64], testKronMul[complex128])
}

func testKronMul[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range dt.Sizes([]kronMulCase{
		{repeated(6, 2, 2), 1, 3},
		{repeated(3, 8, 8), 1, 4},
		{[]dt.Shape{{1, 3, 5}, {1, 6, 2}}, 3, 12},
		{[]dt.Shape{{1, 16, 9}, {1, 5, 16}}, 2, 5},
		{[]dt.Shape{{2, 17, 32}, {1, 3, 2}}, 2, 1},
		{[]dt.Shape{{1, 33, 64}, {1, 1, 1}, {1, 2, 3}}, 1, 2},
		{[]dt.Shape{{1, 2, 3}, {2, 65, 3}, {1, 3, 2}}, 2, 2},
		{[]dt.Shape{{1, 1, 9}, {1, 40, 1}, {1, 4, 5}, {1, 1, 70}}, 1, 1},
		{nil, 2, 3},
		{[]dt.Shape{{1, 3, 0}, {1, 2, 2}}, 1, 2},
		{[]dt.Shape{{1, 0, 3}, {1, 2, 2}}, 1, 2},
		{repeated(2, 2, 2), 0, 2},
		{repeated(2, 2, 2), 1, 0},
	},
		kronMulCase{repeated(6, 8, 8), 1, 4}, kronMulCase{repeated(4, 16, 16), 2, 7}, kronMulCase{repeated(3, 64, 64), 1, 8}, kronMulCase{repeated(4, 50, 51), 1, 3},
		kronMulCase{[]dt.Shape{{1, 100, 90}, {1, 31, 33}, {1, 7, 129}}, 1, 3}, kronMulCase{repeated(2, 2, 2), 1000000, 1},
		kronMulCase{[]dt.Shape{{65537, 2, 3}, {1, 2, 2}}, 65537, 1},
	) {
		checkKronMul[T](t, s, dt.Packed, dt.Packed, c)
		checkKronMul[T](t, s, dt.Layouts[1+i%4], dt.Layouts[1+i/2%4], c)
	}
}

// X is large enough for factors of order 2 to be merged.
func TestKronMulOfManyTinyFactors(t *testing.T) {
	dt.Four(t, testManyTinyFactors[float32], testManyTinyFactors[float64], testManyTinyFactors[complex64], testManyTinyFactors[complex128])
}

func testManyTinyFactors[T blas.Number](t *testing.T) {
	s := dt.SmallStream(t)
	factors := slices.Concat(repeated(5, 2, 2), []dt.Shape{{1, 3, 3}, {2, 1, 2}, {1, 2, 1}})
	checkKronMul[T](t, s, dt.Packed, dt.Padded, kronMulCase{factors, 2, 11*s.Device().Info().Multiprocessors + 1})
}

// A block takes several tiles, and loads each during the one before. The members' factors differ, and the last tile of each is ragged.
func TestKronMulOfTwoFactorsThatFillTheSharedMemory(t *testing.T) {
	s := dt.SmallStream(t)
	batch := s.Device().Info().Multiprocessors/2 + 1
	checkKronMul[float64](t, s, dt.Packed, dt.Padded, kronMulCase{[]dt.Shape{{batch, 50, 49}, {1, 64, 63}}, batch, 5})
	checkKronMul[float32](t, s, dt.ColumnMajor, dt.Packed, kronMulCase{[]dt.Shape{{1, 51, 64}, {1, 50, 53}}, 1, 3})
}

func TestKronMulOnEachTarget(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		for _, order := range []int{3, 7, 13, 29, 61} {
			checkKronMul[float32](t, s, dt.Packed, dt.Padded, kronMulCase{[]dt.Shape{{1, 4, 3}, {1, order, order + 1}}, 1, 3})
		}
		checkKronMul[complex128](t, s, dt.Padded, dt.Packed, kronMulCase{[]dt.Shape{{1, 9, 8}, {1, 32, 31}}, 1, 2})
	})
}

func TestKronMulProperties(t *testing.T) {
	dt.Properties{"float64": kronMulProperty[float64], "complex64": kronMulProperty[complex64]}.Check(t)
}

func kronMulProperty[T blas.Number](c *dt.Case) {
	batch, rows, inner, size := c.Int("batch", 1, 3), 1, 1, 1
	var hosts []dt.Host[T]
	var factors []device.Matrix[T]
	for i := range c.Int("factors", 1, 5) {
		name, most := fmt.Sprint("a", i), max(1, min(dt.OneOf(c, "class", 3, 9, 70), 200/size))
		m, n := c.Int("rows", 1, most), c.Int("cols", 1, most)
		hosts = append(hosts, dt.Values[T](c, name, dt.Shape{batch, m, n}))
		factors, rows, inner, size = append(factors, dt.Input(c, name, hosts[i])), rows*m, inner*n, size*max(m, n)
	}
	cols := c.Int("columns", 1, 9)
	x := dt.Values[T](c, "x", dt.Shape{batch, inner, cols}).Scaled(dt.DrawScale[T](c, "scale", 2))
	dst := dt.Output[T](c, "dst", dt.Shape{batch, rows, cols})
	dt.Check(c, blas.KronMul(c.Stream, factors, dt.Input(c, "x", x), dst.Matrix))
	dt.WantSmall(c, "product", dt.KronError(dst.Host(), hosts, x))
}

// The members share the factors, and so a tile.
func TestKronMulKeepsMembersApart(t *testing.T) {
	s, shape := dt.Stream(t), dt.Shape{5, 35, 1}
	factors, x := randomHosts[float32]([]dt.Shape{{1, 5, 5}, {1, 7, 7}}), dt.RandomHost[float32](1, shape)
	for member, scale := range []float32{1e-30, float32(math.NaN()), 1, float32(math.Inf(1)), 1e30} {
		for i := range x.Member(member) {
			x.Member(member)[i] *= scale
		}
	}
	got := kronMul(t, s, dt.Packed, dt.Packed, factors, x, shape)
	for _, member := range []int{0, 2, 4} {
		alone := func(h dt.Host[float32]) dt.Host[float32] {
			return dt.Host[float32]{Shape: dt.Shape{1, 35, 1}, Data: h.Member(member)}
		}
		dt.WantSmall(t, fmt.Sprint("member ", member), dt.KronError(alone(got), factors, alone(x)))
	}
}

// All columns of x are one vector, so only dst is large.
func TestKronMulOfOver2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	const cols = 1<<29 + 3
	s := dt.Stream(t)
	a, x := dt.Must(device.Upload(s, []float32{1, 2, 3, 4}, 2, 2))(t), dt.Must(device.Upload(s, []float32{1, 0, 0, 1}, 4))(t)
	dst := dt.Must(device.New[float32](s, 4, cols))(t)
	dt.Check(t, blas.KronMul(s, []device.Matrix[float32]{a, a}, x.Broadcast(4, cols), dst))
	for _, j := range []int{0, cols / 2, cols - 5, cols - 1} {
		dt.WantClose(t, dt.Must(device.Download(s, dst.Col(j)))(t), []float32{5, 11, 11, 25}, 0)
	}
}

func TestKronMulRefuses(t *testing.T) {
	s := dt.Stream(t)
	m := func(shape ...int) device.Matrix[float64] { return dt.Must(device.New[float64](s, shape...))(t) }
	factors, x := []device.Matrix[float64]{m(2, 3), m(4, 5)}, m(15, 2)
	for want, err := range map[string]error{
		"x (14×2) must have 15 rows to go with the factors (2×3, 4×5)": blas.KronMul(s, factors, m(14, 2), m(8, 2)),
		"dst (9×2) must be 8×2 to go with x (15×2)":                    blas.KronMul(s, factors, x, m(9, 2)),
		"more than 2147483647 rows or columns":                         blas.KronMul(s, slices.Repeat(factors, 40), x, m(8, 2)),
		"different batch sizes":                                        blas.KronMul(s, []device.Matrix[float64]{m(3, 8, 15)}, x, m(2, 8, 2)),
	} {
		if dt.WantError(t, err, "blas.KronMul", want); !errors.Is(err, device.ErrShape) {
			t.Errorf("%v is no ErrShape", err)
		}
	}
	dt.WantError(t, blas.KronMul(s, factors, x, x.Slice(0, 8, 0, 2)), "overlaps x")
}
