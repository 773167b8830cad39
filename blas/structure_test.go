package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// counting returns 1, 2, 3, ..., with imaginary parts where T has them.
func counting[T device.Scalar](e dt.Shape) []T {
	return dt.Tabulate(e, func(member, i, j int) T { return dt.As[T](complex(float64(1+e.Index(member, i, j)), float64(-2-i))) }).Data
}

func placeAs[T device.Scalar](t *testing.T, s *device.Stream, layout dt.Layout, e dt.Shape, data []T) dt.Placed[T] {
	t.Helper()
	return dt.Place(t, s, layout, data, e[0], e[1], e[2])
}

// stale is what outputs hold before a routine writes them.
const stale = 77

func placeStale[T device.Scalar](t *testing.T, s *device.Stream, layout dt.Layout, e dt.Shape) dt.Placed[T] {
	t.Helper()
	return placeAs(t, s, layout, e, slices.Repeat([]T{stale}, e.Len()))
}

func fetch[T device.Scalar](t *testing.T, s *device.Stream, m device.Matrix[T]) []T {
	t.Helper()
	return dt.Must(device.Download(s, m))(t)
}

// elementwiseShapes straddle a block's share and the sides of a transposing tile.
func elementwiseShapes() []dt.Shape {
	return dt.Sizes([]dt.Shape{{1, 1, 1}, {0, 2, 2}, {2, 0, 3}, {2, 3, 0}, {1, 2049, 1}, {1, 65, 129}, {1, 3, 700}, {1, 700, 3}, {250, 3, 3}, {3, 31, 30}},
		dt.Shape{2, 515, 301})
}

func TestCopy(t *testing.T) {
	dt.Both(t, testCopy[float32], testCopy[float64])
	t.Run("s32", testCopy[int32])
	t.Run("u64", testCopy[uint64])
}

func testCopy[T device.Scalar](t *testing.T) {
	s := dt.Stream(t)
	for _, e := range elementwiseShapes() {
		want := counting[T](e)
		for _, from := range dt.Layouts {
			src := placeAs(t, s, from, e, want)
			for _, to := range dt.Layouts {
				t.Run(fmt.Sprint(e, from, "→", to), func(t *testing.T) {
					dst := placeStale[T](t, s, to, e)
					dt.Check(t, blas.Copy(s, src.Matrix, dst.Matrix))
					dt.WantClose(t, dst.Result(t), want, 0)
				})
			}
		}
	}
}

func TestCopyBetweenAnyOrdersOfAxes(t *testing.T) {
	t.Parallel()
	s, e := dt.Stream(t), dt.Shape{37, 5, 18}
	orders := [][3]int{{90, 18, 1}, {90, 1, 5}, {18, 666, 1}, {1, 666, 37}, {5, 1, 185}, {1, 37, 185}}
	first, second := dt.Must(device.New[int64](s, e.Len()))(t), dt.Must(device.New[int64](s, e.Len()))(t)
	dt.Check(t, device.UploadTo(s, counting[int64](e), first))
	for _, from := range append(orders, [3]int{0, 1, 5}, [3]int{1, 0, 37}, [3]int{1, 37, 0}) {
		for _, to := range orders {
			dt.Check(t, blas.Copy(s, first.Strided(0, e, from), second.Strided(0, e, to)))
			want := make([]int64, e.Len())
			for n := range want {
				member, i, j := n/(e[1]*e[2]), n/e[2]%e[1], n%e[2]
				want[member*to[0]+i*to[1]+j*to[2]] = int64(1 + member*from[0] + i*from[1] + j*from[2])
			}
			dt.WantClose(t, fetch(t, s, second), want, 0)
		}
	}
}

func TestConvert(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	wantConverted(t, s, []float64{0.1, -1e300, 1e-40, math.NaN()}, []float32{0.1, float32(math.Inf(-1)), 1e-40, float32(math.NaN())})
	wantConverted(t, s, []float32{0.5, 0x1p-149}, []float64{0.5, 0x1p-149})
	wantConverted(t, s, []float64{2.9, -2.9, 1e20, -1e20}, []int32{2, -2, math.MaxInt32, math.MinInt32})
	wantConverted(t, s, []int32{-1, 1<<24 + 1}, []float32{-1, 1 << 24})
	wantConverted(t, s, []int32{-1, 5}, []uint64{math.MaxUint64, 5})
	wantConverted(t, s, []int64{1<<32 + 3, -2}, []int32{3, -2})
	wantConverted(t, s, []complex128{0.1 - 1e300i}, []complex64{complex(0.1, float32(math.Inf(-1)))})
	wantConverted(t, s, []uint32{4, 5}, []uint32{4, 5})
}

func wantConverted[From, To device.Scalar](t *testing.T, s *device.Stream, values []From, want []To) {
	t.Helper()
	e := dt.Shape{1, len(values), 1}
	dst := placeStale[To](t, s, dt.Scattered, e)
	dt.Check(t, blas.Convert(s, placeAs(t, s, dt.Reversed, e, values).Matrix, dst.Matrix))
	dt.WantClose(t, dst.Result(t), want, 0)
}

func TestFillAndIdentity(t *testing.T) {
	dt.Both(t, testFillAndIdentity[float32], testFillAndIdentity[float64])
	t.Run("s32", testFillAndIdentity[int32])
}

func testFillAndIdentity[T device.Scalar](t *testing.T) {
	s := dt.Stream(t)
	for _, e := range elementwiseShapes() {
		identity := dt.Tabulate(e, func(_, i, j int) T { return dt.As[T](int64(1 - min(1, max(i-j, j-i)))) }).Data
		for _, layout := range dt.Layouts {
			dst := placeStale[T](t, s, layout, e)
			dt.Check(t, blas.Fill(s, 3, dst.Matrix))
			dt.WantClose(t, dst.Result(t), slices.Repeat([]T{3}, e.Len()), 0)
			dt.Check(t, blas.Identity(s, dst.Matrix))
			dt.WantClose(t, dst.Result(t), identity, 0)
		}
	}
}

func TestTriuAndTril(t *testing.T) {
	dt.Four(t, testTriuAndTril[float32], testTriuAndTril[float64], testTriuAndTril[complex64], testTriuAndTril[complex128])
}

func testTriuAndTril[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, e := range []dt.Shape{{1, 1, 4}, {1, 4, 1}, {3, 7, 5}, {1, 30, 70}, {2, 0, 3}} {
		for n, offset := range []int{0, 1, -1, 3, -4, 69, math.MaxInt, math.MinInt} {
			for _, upper := range []bool{true, false} {
				triangleWith := func(outside T) []T {
					return dt.Tabulate(e, func(member, i, j int) T {
						if j-i == offset || j-i > offset == upper {
							return dt.As[T](complex(float64(1+e.Index(member, i, j)), 3))
						}
						return outside
					}).Data
				}
				routine := blas.Tril[T]
				if upper {
					routine = blas.Triu[T]
				}
				src, dst := placeAs(t, s, dt.Layouts[n%5], e, triangleWith(dt.As[T](math.NaN()))), placeStale[T](t, s, dt.Layouts[(n+2)%5], e)
				for _, out := range []dt.Placed[T]{dst, src} {
					dt.Check(t, routine(s, offset, src.Matrix, out.Matrix))
					dt.WantClose(t, out.Result(t), triangleWith(0), 0)
				}
			}
		}
	}
}
