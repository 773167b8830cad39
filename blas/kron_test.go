package blas_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestKron(t *testing.T) {
	dt.Four(t, testKron[float32], testKron[float64], testKron[complex64], testKron[complex128])
}

func testKron[T blas.Number](t *testing.T) {
	testPairings(t, blas.Kron[T], func(b dt.Shape) int { return b[2] }, dt.Sizes([][2]dt.Shape{
		{{1, 1, 1}, {1, 1, 1}}, {{1, 0, 2}, {1, 2, 2}}, {{2, 2, 2}, {2, 2, 0}}, {{0, 2, 2}, {1, 2, 2}},
		{{1, 9, 4}, {3, 5, 3}}, {{3, 3, 3}, {1, 17, 4}}, {{1, 5, 8}, {1, 3, 1}}, {{2, 4, 5}, {2, 8, 7}},
		{{1, 1, 30}, {1, 1, 50}}, {{1, 30, 1}, {1, 1, 52}}, {{1, 1, 30}, {1, 52, 1}}, {{70, 2, 2}, {70, 2, 2}},
		{{2, 9, 1}, {2, 4, 1}}, {{1, 5, 1}, {1, 131, 1}}, {{1, 6, 2}, {1, 67, 2}},
		// Unaligned, and long enough to be written flat: along each index in turn, and one period short of that.
		{{60, 3, 3}, {60, 3, 3}}, {{2, 61, 3}, {1, 3, 5}}, {{1, 2, 3}, {2, 90, 9}}, {{1, 2, 700}, {1, 1, 3}}, {{1, 2, 1}, {1, 2, 1801}},
		{{1, 56, 3}, {1, 3, 5}}, {{1, 270, 3}, {1, 11, 11}},
	}, [2]dt.Shape{{1, 33, 20}, {1, 18, 31}}))
}

func TestKhatriRao(t *testing.T) {
	dt.Four(t, testKhatriRao[float32], testKhatriRao[float64], testKhatriRao[complex64], testKhatriRao[complex128])
}

func testKhatriRao[T blas.Number](t *testing.T) {
	testPairings(t, blas.KhatriRao[T], func(dt.Shape) int { return 1 }, dt.Sizes([][2]dt.Shape{
		{{1, 1, 1}, {1, 1, 1}}, {{1, 0, 2}, {1, 2, 2}}, {{2, 2, 0}, {2, 2, 0}}, {{0, 2, 2}, {1, 2, 2}},
		{{1, 9, 8}, {3, 5, 8}}, {{3, 3, 3}, {1, 17, 3}}, {{1, 17, 12}, {1, 33, 12}}, {{1, 1, 50}, {1, 1, 50}}, {{1, 40, 1}, {1, 41, 1}},
		{{2, 61, 7}, {2, 7, 7}}, {{1, 2, 1801}, {1, 2, 1801}},
	}, [2]dt.Shape{{1, 130, 20}, {1, 101, 20}}))
}

// testPairings tests a product in which each column of a serves repeat(b) columns of the result.
func testPairings[T blas.Number](t *testing.T, product func(s *device.Stream, a, b, dst device.Matrix[T]) error, repeat func(b dt.Shape) int, factors [][2]dt.Shape) {
	s := dt.Stream(t)
	for n, pair := range factors {
		a, b := pair[0], pair[1]
		as, bs, out := dt.Random[T](1, a.Len()), dt.Random[T](2, b.Len()), dt.Shape{a[0], a[1] * b[1], a[2] * repeat(b)}
		if a[0] == 1 {
			out[0] = b[0]
		}
		if len(as) > 2 {
			as[0], as[1] = dt.As[T](math.NaN()), dt.As[T](math.Inf(1))
		}
		want := dt.Tabulate(out, func(m, i, j int) T { return as[a.Index(m, i/b[1], j/repeat(b))] * bs[b.Index(m, i, j)] }).Data
		for l, layout := range dt.Layouts {
			t.Run(fmt.Sprint(a, b, layout), func(t *testing.T) {
				left, right := placeAs(t, s, dt.Layouts[(l+n)%5], a, as), placeAs(t, s, dt.Layouts[(l+2*n)%5], b, bs)
				dst := placeStale[T](t, s, layout, out)
				dt.Check(t, product(s, left.Matrix, right.Matrix, dst.Matrix))
				dt.WantClose(t, dst.Result(t), want, productError[T]())
			})
		}
	}
}

func TestKronOfAFactorThatIsReadAhead(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	n := s.Device().Info().Multiprocessors<<13 + 44 // elements for two bursts
	values := dt.Random[float64](3, n)
	large, small := dt.Must(device.Upload(s, values, n/4, 4))(t), dt.Must(device.Upload(s, []float64{1, -2}))(t)
	dst := dt.Must(device.New[float64](s, n/2, 4))(t)
	dt.Check(t, blas.Kron(s, small, large, dst))
	dt.WantClose(t, fetch(t, s, dst), dt.Tabulate(dt.Shape{2, n, 1}, func(half, i, _ int) float64 { return float64(1-3*half) * values[i] }).Data, 0)
}
