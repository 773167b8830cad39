package lapack_test

import (
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

func TestTrtrsFindsTheFirstZero(t *testing.T) {
	dt.Four(t, testTrtrsFindsTheFirstZero[float32], testTrtrsFindsTheFirstZero[float64], testTrtrsFindsTheFirstZero[complex64], testTrtrsFindsTheFirstZero[complex128])
}

func testTrtrsFindsTheFirstZero[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{3, 20, 140} {
		diagonals := slices.Repeat([]T{2}, 4*n)
		diagonals[n], diagonals[3*n-1], diagonals[3*n+n/2], diagonals[3*n+n/2+1] = 0, 0, 0, 0
		a := dt.Must(device.Zeros[T](s, 4, n, n))(t)
		dt.Check(t, device.UploadTo(s, diagonals, a.Diag(0)))
		for diag, want := range map[blas.Diag][]int32{blas.NonUnit: {0, 1, int32(n), int32(n/2 + 1)}, blas.Unit: {0, 0, 0, 0}} {
			b, info := dt.Must(device.Upload(s, slices.Repeat([]T{6}, 4*n), 4, n, 1))(t), dt.Must(device.Upload(s, []int32{9, 9, 9, 9}))(t)
			dt.Check(t, lapack.Trtrs(s, blas.Upper, blas.Trans, diag, a, b, info))
			dt.WantClose(t, dt.Must(device.Download(s, info))(t), want, 0)
			x := map[blas.Diag]T{blas.NonUnit: 3, blas.Unit: 6}[diag]
			dt.WantClose(t, dt.Must(device.Download(s, b.Member(0)))(t), slices.Repeat([]T{x}, n), 0)
		}
	}
}

func TestTrtrsRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	a, b, info := dt.Must(device.Zeros[float64](s, 3, 3))(t), dt.Must(device.Zeros[float64](s, 3, 2))(t), dt.Must(device.Zeros[int32](s, 2))(t)
	dt.WantError(t, lapack.Trtrs(s, 'A', blas.NoTrans, blas.NonUnit, a, b, info.Row(0)), "lapack.Trtrs", "uplo is 'A'")
	dt.WantError(t, lapack.Trtrs(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b.T(), info.Row(0)), "b (2×3) must be 3×3")
	dt.WantError(t, lapack.Trtrs(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b, info), "different batch sizes")
	dt.WantClose(t, dt.Must(device.Download(s, b))(t), make([]float64, 6), 0)
	dt.WantClose(t, dt.Must(device.Download(s, info))(t), []int32{0, 0}, 0)
}
