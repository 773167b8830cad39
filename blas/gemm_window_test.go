package blas_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestGemmStaysWithinAlignedWindows(t *testing.T) {
	dt.Both(t, testGemmStaysWithinAlignedWindows[float32], testGemmStaysWithinAlignedWindows[float64])
}

// The corner of a larger matrix has aligned rows of any length, so it takes the
// vector loads and stores right up to a ragged edge. Packed and padded layouts do not.
func testGemmStaysWithinAlignedWindows[T blas.Float](t *testing.T) {
	const side = 100
	s := dt.Stream(t)
	element := func(i, j int) T { return T((3*i+5*j)%7 - 3) }
	framed := func(rows, cols int, frame T, inside func(i, j int) T) []T {
		return dt.Tabulate(dt.Shape{1, side, side}, func(_, i, j int) T {
			if i < rows && j < cols {
				return inside(i, j)
			}
			return frame
		}).Data
	}
	upload := func(rows, cols int, frame T) device.Matrix[T] {
		return dt.Must(device.Upload(s, framed(rows, cols, frame, element), side, side))(t)
	}
	for _, shape := range [][3]int{{32, 32, 95}, {32, 32, 97}, {33, 31, 63}, {31, 35, 96}} {
		m, n, k := shape[0], shape[1], shape[2]
		a, b, c := upload(m, k, T(math.NaN())), upload(k, n, T(math.NaN())), upload(m, n, 9)
		dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a.Slice(0, m, 0, k), b.Slice(0, k, 0, n), 2, c.Slice(0, m, 0, n)))
		dt.WantClose(t, dt.Must(device.Download(s, c))(t), framed(m, n, 9, func(i, j int) T {
			sum := 2 * element(i, j)
			for l := range k {
				sum += element(i, l) * element(l, j)
			}
			return sum
		}), 0)
	}
}
