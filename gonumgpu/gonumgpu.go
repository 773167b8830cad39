// Package gonumgpu puts gonum's BLAS and LAPACK on a GPU, so that existing code
// on gonum's mat package gains from it by two lines:
//
//	blas64.Use(gonumgpu.New(dev))
//	lapack64.Use(gonumgpu.New(dev))
//
// Each call copies its operands to the device and its results back, so small
// calls stay on the CPU. To keep data on the card, use [UploadDense], the library's
// own packages and [DownloadDense].
package gonumgpu

import (
	"errors"
	"fmt"
	"math"

	gonumblas "gonum.org/v1/gonum/blas/gonum"
	gonumlapack "gonum.org/v1/gonum/lapack/gonum"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

type (
	cpuBLAS   = gonumblas.Implementation
	cpuLAPACK = gonumlapack.Implementation
)

// Implementation is for the Use of blas64, blas32, cblas128, cblas64 and lapack64. It is gonum's
// own but for the methods listed here, and any goroutine may call it.
//
// Those methods leave to gonum whatever is not a sound call of a size that pays:
// workspace queries and the panics for bad arguments are gonum's. So is a call
// that does not fit in the device's memory. Any other failure of the device is
// a panic, since gonum's interfaces return no errors.
type Implementation struct {
	cpuBLAS
	cpuLAPACK
	device  *device.Device
	minSize int
	forced  bool // minSize replaces the measured sizes
}

// Option configures an [Implementation].
type Option func(*Implementation)

// MinSize sends every call of at least the given size to the device, in place of
// the measured sizes; 0 sends all. The size of a call on square matrices is their
// order, and of another the harmonic mean of its three dimensions: that is its
// ratio of arithmetic to copying.
func MinSize(size int) Option {
	return func(impl *Implementation) { impl.minSize, impl.forced = size, true }
}

// New returns an implementation that runs on dev. With a nil dev, as with the zero
// Implementation, every call is gonum's own.
func New(dev *device.Device, options ...Option) Implementation {
	impl := Implementation{device: dev}
	for _, apply := range options {
		if apply != nil {
			apply(&impl)
		}
	}
	return impl
}

// The sizes from which the device is faster, by BenchmarkCrossover: see docs/interop.md.
const (
	gemmFrom      = 64
	trsmFrom      = 80
	luFrom        = 112
	choleskyFrom  = 144
	conditionFrom = 256
	qrFrom        = 112
	svdFrom       = 32
	eigenFrom     = 48
	neverPays     = math.MaxInt // each element of the matrix is copied to be used once
)

// offload does a call with the given dimensions on the device, if it is sound
// and large enough, and reports whether it did.
func (impl Implementation) offload(sound bool, from int, dims [3]int, work func(*call)) bool {
	if impl.forced {
		from = impl.minSize
	}
	m, n, k := float64(dims[0]), float64(dims[1]), float64(dims[2])
	if !sound || impl.device == nil || min(m, n, k) <= 0 || max(m, n, k) > math.MaxInt32 || 3*m*n*k < float64(from)*(m*n+m*k+n*k) {
		return false
	}
	s, err := impl.device.NewStream()
	if err == nil {
		c := call{Scratch: launch.Scratch{Stream: s}}
		work(&c)
		if err = errors.Join(c.Close(), s.Close()); errors.Is(err, device.ErrOutOfMemory) && !c.written {
			return false
		}
	}
	if err != nil {
		panic(fmt.Errorf("gonumgpu: %w", err))
	}
	return true
}
