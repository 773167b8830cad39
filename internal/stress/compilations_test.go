package stress

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// idle is a back end that runs no kernel. Routines that never wait choose the same ones on it.
type idle struct{ driver.Backend }

func (idle) Load(*ptx.Kernel, string) (driver.Function, error) { return 0, nil }

func (idle) Launch(driver.Stream, driver.Function, driver.Geometry, []uint64) error { return nil }

func TestAHundredSizesCompileFewKernels(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		most int
		run  func(o *operands, n int) error
	}{
		"Gemm": {2, func(o *operands, n int) error {
			return blas.Gemm(o.s, blas.NoTrans, blas.NoTrans, 1, o.zeros(n, n), o.zeros(n, n), 0, o.zeros(n, n))
		}},
		"Trsm": {6, func(o *operands, n int) error {
			return blas.Trsm(o.s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, o.zeros(n, n), o.zeros(n, n))
		}},
		"Getrf": {11, func(o *operands, n int) error { return lapack.Getrf(o.s, o.zeros(n, n), o.ints(n), o.ints(1)) }},
		"Geqrf": {5, func(o *operands, n int) error { return lapack.Geqrf(o.s, o.zeros(n, n), o.zeros(n)) }},
		"Gesvj": {15, func(o *operands, n int) error {
			return lapack.Gesvj(o.s, lapack.NoVectors, lapack.NoVectors, o.zeros(n, n), o.zeros(n), matrix{}, matrix{}, o.ints(1))
		}},
	} {
		d := dt.Must(device.FromBackend(idle{emu.New(ptx.SM90, 1)}))(t)
		for n := 1; n <= 100; n++ {
			dt.Check(t, c.run(&operands{t: t, s: d.Stream()}, n))
		}
		if compiled := d.Stats().Compiled; compiled > c.most {
			t.Errorf("%s compiled %d kernels, want at most %d", name, compiled, c.most)
		}
		dt.Check(t, d.Close())
	}
}
