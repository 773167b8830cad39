package blas_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// trmmFlags are those of one call.
type trmmFlags struct {
	side  blas.Side
	uplo  blas.Uplo
	trans blas.Transpose
	diag  blas.Diag
}

const trmmWays = 24

func trmmWay(i int) trmmFlags {
	return trmmFlags{[]blas.Side{blas.Left, blas.Right}[i%2], []blas.Uplo{blas.Lower, blas.Upper}[i/2%2],
		[]blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}[i/4%3], []blas.Diag{blas.NonUnit, blas.Unit}[i/12%2]}
}

// checkTrmm takes an n×k b, which it transposes for Right. a gets NaN wherever it must not be read.
func checkTrmm[T blas.Number](t testing.TB, s *device.Stream, f trmmFlags, alpha T, a, b dt.Host[T], placeA func(dt.Host[T]) device.Matrix[T], placeB func(dt.Host[T]) dt.Placed[T]) {
	t.Helper()
	triangle := func(beyond, diagonal T) dt.Host[T] {
		return dt.Tabulate(a.Shape, func(member, i, j int) T {
			switch {
			case i == j && f.diag == blas.Unit:
				return diagonal
			case inTriangle(f.uplo, i, j):
				return a.At(member, i, j)
			}
			return beyond
		})
	}
	nan := dt.As[T](math.NaN())
	left, right := stored(f.trans, triangle(0, 1)), b
	if f.side == blas.Right {
		b = b.T()
		left, right = b, left
	}
	out := placeB(dt.ReadUnlessZero(alpha, b))
	dt.Check(t, blas.Trmm(s, f.side, f.uplo, f.trans, f.diag, alpha, placeA(dt.ReadUnlessZero(alpha, triangle(nan, nan))), out.Matrix))
	got := dt.Host[T]{Shape: b.Shape, Data: out.Result(t)}
	dt.WantSmall(t, fmt.Sprintf("%c of %v", f, b.Shape), dt.ProductError(got, alpha, left, right, 0, got))
}

func TestTrmm(t *testing.T) {
	dt.Four(t, testTrmm[float32], testTrmm[float64], testTrmm[complex64], testTrmm[complex128])
}

// The types share out the 24 ways of each shape, but for the tiny one.
func testTrmm[T blas.Number](t *testing.T) {
	s, dtype := dt.Stream(t), device.TypeOf[T]()
	for i, shape := range dt.Sizes([]dt.Shape{{3, 5, 4}, {1, 20, 300}, {2, 21, 33}, {1, 64, 3}, {1, 65, 9}, {8, 65, 1}, {0, 3, 3}, {2, 0, 3}, {2, 3, 0}},
		dt.Shape{1, 1100, 1030}, dt.Shape{1, 2049, 1}, dt.Shape{65537, 3, 2}, dt.Shape{300, 129, 40}, dt.Shape{300, 70, 9}, dt.Shape{1, 50, 30_000}) {
		first, step := (dtype.Size()/4+dtype.Parts()+i)%5, 5
		if i == 0 {
			first, step = 0, 1
		}
		a, b := dt.RandomHost[T](1, dt.Shape{shape[0], shape[1], shape[1]}), dt.RandomHost[T](2, shape)
		for way := first; way < trmmWays; way += step {
			checkTrmm(t, s, trmmWay(way), dt.As[T](-1.5+0.5i), a, b,
				func(h dt.Host[T]) device.Matrix[T] { return dt.PlaceAll(t, s, dt.Layouts[way/step%5], h)[0] },
				func(h dt.Host[T]) dt.Placed[T] {
					return dt.Place(t, s, dt.Layouts[2*way/step%5], h.Data, h.Shape[0], h.Shape[1], h.Shape[2])
				})
		}
	}
}

func anyTrmm[T blas.Number](c *dt.Case) {
	batch, n := c.Square("a", 6000)
	k, aScale, bScale := c.Size("k", 100_000, batch, max(n, 8), max(n, 8)), dt.DrawScale[T](c, "scale of a", 2), dt.DrawScale[T](c, "scale of b", 2)
	checkTrmm(c, c.Stream, trmmWay(c.Int("way", 0, trmmWays-1)), drawCoefficient[T](c, "alpha"),
		dt.Values[T](c, "a", dt.Shape{batch, n, n}).Scaled(aScale), dt.Values[T](c, "b", dt.Shape{batch, n, k}).Scaled(bScale),
		func(h dt.Host[T]) device.Matrix[T] { return dt.Input(c, "a", h) }, func(h dt.Host[T]) dt.Placed[T] { return dt.InOut(c, "b", h).Placed })
}

func TestTrmmRefuses(t *testing.T) {
	s := dt.Stream(t)
	m := func(shape ...int) device.Matrix[float64] { return dt.Must(device.New[float64](s, shape...))(t) }
	a, b := m(3, 3), m(3, 4)
	for want, err := range map[string]error{
		"b (3×4) must be 3×3 to go with a (3×3)": blas.Trmm(s, blas.Right, blas.Lower, blas.NoTrans, blas.Unit, 1, a, b),
		"b (4×3) must be 3×3 to go with a (3×3)": blas.Trmm(s, blas.Left, blas.Lower, blas.Trans, blas.Unit, 1, a, b.T()),
		"a (3×4) is not square":                  blas.Trmm(s, blas.Left, blas.Lower, blas.Trans, blas.Unit, 1, b, a),
		"overlaps a":                             blas.Trmm(s, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, a, a),
		"not Left or Right":                      blas.Trmm(s, 0, blas.Lower, blas.NoTrans, blas.Unit, 1, a, b),
		"not Lower or Upper":                     blas.Trmm(s, blas.Left, 0, blas.NoTrans, blas.Unit, 1, a, b),
		"not NoTrans":                            blas.Trmm(s, blas.Left, blas.Lower, 0, blas.Unit, 1, a, b),
		"not NonUnit or Unit":                    blas.Trmm(s, blas.Left, blas.Lower, blas.NoTrans, 0, 1, a, b),
	} {
		dt.WantError(t, err, "blas.Trmm", want)
	}
}
