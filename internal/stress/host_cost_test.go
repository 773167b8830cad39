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
	"github.com/ptxla/ptxla/sparse"
)

// weightless is a back end that can stop doing anything at all.
type weightless struct {
	driver.Backend
	stopped bool
}

func (b *weightless) Info() driver.Info {
	info := b.Backend.Info()
	info.Emulated = false
	return info
}

func (b *weightless) Alloc(s driver.Stream, bytes int) (driver.Address, error) {
	if b.stopped {
		return 256, nil
	}
	return b.Backend.Alloc(s, bytes)
}

func (b *weightless) Free(driver.Stream, driver.Address) error { return nil }

func (b *weightless) Fill(s driver.Stream, dst driver.Address, bytes int, word uint32) error {
	if b.stopped {
		return nil
	}
	return b.Backend.Fill(s, dst, bytes, word)
}

func (b *weightless) Launch(s driver.Stream, f driver.Function, g driver.Geometry, args []uint64) error {
	if b.stopped {
		return nil
	}
	return b.Backend.Launch(s, f, g, args)
}

// BenchmarkHostCost times the Go side of small calls, to profile what ptxbench -host reports without a GPU.
func BenchmarkHostCost(b *testing.B) {
	backend := &weightless{Backend: emu.New(ptx.SM90, 1)}
	s := dt.Must(device.FromBackend(backend))(b).Stream()
	zeros := func(shape ...int) matrix { return dt.Must(device.Zeros[float64](s, shape...))(b) }
	p, q, r, x, one := zeros(64, 64), zeros(64, 64), zeros(64, 64), zeros(256), zeros(1)
	triangle, factor := zeros(256, 256), zeros(8, 8)
	a, u, vt, rhs := zeros(100, 16, 16), zeros(100, 16, 16), zeros(100, 16, 16), zeros(100, 16, 1)
	piv, info := dt.Must(device.Zeros[int32](s, 100, 16, 1))(b), dt.Must(device.Zeros[int32](s, 100))(b)
	plan := dt.Must(sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.Unit, dt.Must(sparse.UploadCSR(s, 256, 256, make([]int32, 257), []int32{}, []float64{}))(b)))(b)
	backend.stopped = true
	for _, c := range []struct {
		name string
		call func() error
	}{
		{"Trsv", func() error { return blas.Trsv(s, blas.Lower, blas.NoTrans, blas.NonUnit, triangle, x) }},
		{"Trsm", func() error { return blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, p, q) }},
		{"Gemm", func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, p, q, 0, r) }},
		{"Kron", func() error { return blas.Kron(s, factor, factor, r) }},
		{"Copy", func() error { return blas.Copy(s, p.T(), q) }},
		{"Nrm2", func() error { return blas.Nrm2(s, p, one) }},
		{"Getrf", func() error { return lapack.Getrf(s, a, piv, info) }},
		{"Gesv", func() error { return lapack.Gesv(s, a, piv, rhs, info) }},
		{"Inv", func() error { return lapack.Inv(s, a, u, info) }},
		{"Geqrf", func() error { return lapack.Geqrf(s, a, rhs) }},
		{"Gesvj", func() error { return lapack.Gesvj(s, lapack.ThinVectors, lapack.ThinVectors, a, rhs, u, vt, info) }},
		{"sparse", func() error { return plan.Solve(s, x) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			err := c.call()
			for err == nil && b.Loop() {
				err = c.call()
			}
			dt.Check(b, err)
		})
	}
}
