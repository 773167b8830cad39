//go:build gorgonia

package gorgoniacu

import (
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/cuda"
	"github.com/ptxla/ptxla/internal/driver"
)

// New returns a device that works in ctx, and whose own stream is stream, so
// that its work is in order with the caller's. Closing the device leaves both
// to the caller, who must keep them until then. Neither need be current.
func New(ctx cu.CUContext, stream cu.Stream) (*device.Device, error) {
	if ctx == (cu.CUContext{}) {
		return nil, errors.New("gorgoniacu.New: the context is the zero value")
	}
	builtin, err := cuda.Attach(convert[uintptr](ctx))
	if err != nil {
		return nil, fmt.Errorf("gorgoniacu.New: %w", err)
	}
	return device.FromBackend(&backend{Backend: builtin, context: ctx, callers: convert[driver.Stream](stream), pool: newPool()})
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
