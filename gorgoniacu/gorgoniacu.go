//go:build gorgonia

package gorgoniacu

import (
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/cuda"
	"github.com/ptxla/ptxla/internal/driver"
)

// New returns a device that works in ctx, and whose own stream is stream, so
// that its work is in order with the caller's. Closing the device leaves both
// to the caller, who must keep them until then. Neither need be current.
func New(ctx cu.CUContext, stream cu.Stream) (*device.Device, error) {
	if ctx == (cu.CUContext{}) {
		return nil, bad.Argument("gorgoniacu.New: the context is the zero value")
	}
	b := &backend{context: ctx, callers: convert[driver.Stream](stream)}
	var err error
	if b.Backend, err = cuda.Attach(convert[uintptr](ctx), b); err != nil {
		return nil, fmt.Errorf("gorgoniacu.New: %w", err)
	}
	return device.FromBackend(b)
}

// Wrap returns a row-major view of memory that the caller allocated with cu and goes on owning.
func Wrap[T device.Scalar](s *device.Stream, ptr cu.DevicePtr, shape ...int) (device.Matrix[T], error) {
	return device.Wrap[T](s, uintptr(ptr), shape...)
}

// Ptr returns the address of m's first element, for use with cu.
func Ptr[T device.Scalar](m device.Matrix[T]) cu.DevicePtr { return cu.DevicePtr(m.Address()) }

// handle is a driver's handle, bare or in the one-field struct that cu hides it in.
type handle interface {
	cu.CUContext | cu.Stream | cu.Module | cu.Function | ~uintptr
}

func convert[To, From handle](from From) To { return *(*To)(unsafe.Pointer(&from)) }
