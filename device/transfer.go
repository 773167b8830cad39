package device

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Upload copies row-major data into a new matrix whose shape is given as to
// [New]; with no shape it is a vector. data may be changed as soon as it returns.
func Upload[T Scalar](s *Stream, data []T, shape ...int) (Matrix[T], error) {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	if dims, count, err := parseShape(shape); err == nil && count != len(data) {
		return failure[T]("device.Upload", bad.Shape("a %s matrix has %d elements, and data has %d", formatShape(dims), count, len(data)))
	}
	m, err := New[T](s, shape...)
	if err != nil {
		return m, err
	}
	if err := UploadTo(s, data, m); err != nil {
		err = errors.Join(err, m.Free())
		return Failed[T](err), err
	}
	return m, nil
}

// UploadTo copies row-major data into an existing view.
func UploadTo[T Scalar](s *Stream, data []T, dst Matrix[T]) error {
	return named("device.Upload", upload(s, data, dst, func(address driver.Address, host []byte) error {
		if s.capture.Load() != nil {
			return bad.Argument("it cannot be captured in a graph; upload first, or use UploadAsync")
		}
		return s.copyIn(address, host)
	}))
}

// Download waits for the work queued on s, and returns m's elements in row-major order.
func Download[T Scalar](s *Stream, m Matrix[T]) ([]T, error) {
	if d := m.Device(); d != nil && m.Len() > d.info.MemoryBytes/TypeOf[T]().Size() {
		return nil, fmt.Errorf("device.Download: packing a %v view: %w", m, ErrOutOfMemory)
	}
	data := uncleared[T](m.Len())
	if err := DownloadTo(s, m, data); err != nil {
		return nil, err
	}
	return data, nil
}

// uncleared returns n elements that are about to be overwritten. make would first clear
// them in one thread, which takes longer than a large download. A strings.Builder is the
// standard library's one way to memory that has not been cleared.
func uncleared[T Scalar](n int) []T {
	const worthIt = 1 << 20 // bytes; such an allocation also starts a page, so any T is aligned
	bytes := n * TypeOf[T]().Size()
	if bytes < worthIt {
		return make([]T, n)
	}
	var memory strings.Builder
	memory.Grow(bytes)
	memory.WriteByte(0) // an empty string has no address
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.StringData(memory.String()))), n)
}

// DownloadTo is [Download] into a slice of the right length.
func DownloadTo[T Scalar](s *Stream, src Matrix[T], data []T) error {
	err := download(s, src, data, func(address driver.Address, host []byte) error {
		if s.capture.Load() != nil {
			return bad.Argument("it waits, and cannot be captured in a graph: make the call before the capture, or for a download of your own use DownloadAsync")
		}
		return s.copyOut(host, address)
	})
	if err == nil && len(data) == 0 {
		err = s.Sync()
	}
	return named("device.Download", err)
}

func named(function string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", function, err)
}

// hostCopy copies between packed device memory and the host.
type hostCopy func(address driver.Address, host []byte) error

func upload[T Scalar](s *Stream, data []T, dst Matrix[T], copyIn hostCopy) error {
	for axis, size := range dst.shape {
		if size > 1 && dst.strides[axis] == 0 && dst.Len() > 0 {
			return bad.Argument("the %s of a broadcast %v view cannot differ", axisNames[axis], dst)
		}
	}
	return transfer(s, dst, data, func(packed Matrix[T]) error {
		err := packed.use(s, func(address driver.Address) error { return copyIn(address, asBytes(data)) })
		if err != nil || dst.IsPacked() {
			return err
		}
		return copyView(s, packed, dst)
	})
}

func download[T Scalar](s *Stream, src Matrix[T], data []T, copyOut hostCopy) error {
	return transfer(s, src, data, func(packed Matrix[T]) error {
		if !src.IsPacked() {
			if err := copyView(s, src, packed); err != nil {
				return err
			}
		}
		return packed.use(s, func(address driver.Address) error { return copyOut(address, asBytes(data)) })
	})
}

// transfer checks a copy between m and data, and has move make it by way of a
// packed matrix: m itself, or a temporary one.
func transfer[T Scalar](s *Stream, m Matrix[T], data []T, move func(packed Matrix[T]) error) error {
	switch err := m.Err(); {
	case err != nil:
		return err
	case len(data) != m.Len():
		return bad.Shape("a %v matrix has %d elements, and data has %d", m, m.Len(), len(data))
	case len(data) == 0:
		return s.check()
	case m.IsPacked():
		return move(m)
	}
	packed, err := New[T](s, m.shape[:]...)
	if err != nil {
		return err
	}
	return errors.Join(move(packed), packed.Free())
}

// use runs op, which queues work on s, with m's address.
func (m Matrix[T]) use(s *Stream, op func(driver.Address) error) error {
	return s.do(func() error {
		if err := m.buffer.acquire(s); err != nil {
			return err
		}
		return errors.Join(op(m.address(TypeOf[T]())), m.buffer.release())
	})
}

func asBytes[T Scalar](data []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*TypeOf[T]().Size())
}

func copyView[T Scalar](s *Stream, src, dst Matrix[T]) error {
	info := src.Device().info
	space := elementwise.Space{Shape: src.shape}.With(elementwise.Walk{Strides: src.strides}, elementwise.Walk{Strides: dst.strides})
	plan := kernels.NewPlan(elementwise.Map{Op: elementwise.Copy, DType: TypeOf[T]()})
	card := tuning.Card{Class: info.Class(), Multiprocessors: info.Multiprocessors, SharedBytes: info.MaxSharedBytes}
	return space.Run(card, plan, func(piece elementwise.Launch) error {
		// Copies exist for every class, so there is no need to link in the catalogue.
		p, err := piece.Program(kernels.Build{Class: card.Class}, func(kernels.Variant, ptx.Class) error { return nil })
		var c kernels.Call
		if err == nil {
			err = p.Bind(&c, &piece.Plan, "a", src, "dst", dst, "walks", &piece.Walks)
		}
		if err != nil {
			return err
		}
		return s.Launch(p.Kernel, Grid{X: c.X}, &c, src, dst)
	})
}
