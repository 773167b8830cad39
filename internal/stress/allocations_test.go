package stress

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

func TestLaunchesAllocateNothing(t *testing.T) {
	_, s := openLimited(t, "H100")
	zeros := func(shape ...int) matrix { return dt.Must(device.New[float64](s, shape...))(t) }
	a, b, x, kron := zeros(300, 300), zeros(300, 300), zeros(300), zeros(900, 900)
	small, piv, info := zeros(1000, 8, 8), dt.Must(device.New[int32](s, 1000, 8, 1))(t), dt.Must(device.New[int32](s, 1000))(t)
	order := dt.Must(device.New[int32](s, 300))(t)
	for name, call := range map[string]func() error{
		"Trsv":  func() error { return blas.Trsv(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, x) },
		"Trsm":  func() error { return blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 2, a, b) },
		"Gemm":  func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 2, a, a, 3, b) },
		"Getrs": func() error { return lapack.Getrs(s, blas.NoTrans, a, order, x) },
		"Copy":  func() error { return blas.Copy(s, a.T(), b) },
		"Axpy":  func() error { return blas.Axpy(s, 2, a, b) },
		"Kron":  func() error { return blas.Kron(s, a.Slice(0, 3, 0, 3), b, kron) },
		"Potrf": func() error { return lapack.Potrf(s, blas.Lower, small, info) },
		"Getrf": func() error { return lapack.Getrf(s, small, piv, info) },
	} {
		if allocations := testing.AllocsPerRun(20, func() { dt.Check(t, call()) }); allocations > 0 {
			t.Errorf("%s allocates %v times", name, allocations)
		}
	}
}
