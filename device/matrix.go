package device

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

// Elem is a real element type, whose values have an order.
type Elem interface {
	float32 | float64 | int32 | int64 | uint32 | uint64
}

// Complex is a complex element type.
type Complex interface{ complex64 | complex128 }

// Scalar is what a [Matrix] can hold.
type Scalar interface{ Elem | Complex }

// TypeOf returns the PTX type of T.
func TypeOf[T Scalar]() ptx.Type {
	switch any(T(0)).(type) {
	case float32:
		return ptx.F32
	case float64:
		return ptx.F64
	case complex64:
		return ptx.C64
	case complex128:
		return ptx.C128
	case int32:
		return ptx.S32
	case int64:
		return ptx.S64
	case uint32:
		return ptx.U32
	}
	return ptx.U64
}

// Matrix is a view of device memory as a batch of matrices, with a stride for
// each of the three axes. A single matrix is a batch of one, and a vector is one
// column. An axis has fewer than 2³¹ positions; the whole may have more.
//
// It is a small value, and methods that return another view of the same memory
// cost nothing. Given bad arguments they return a Matrix that holds the error:
// [Matrix.Err] reports it, and so does any call that is given that Matrix. So
// does a function that fails to make one: see [Failed].
type Matrix[T Scalar] struct {
	_ [0]T // forbids conversion between element types
	layout
}

// The axes of a shape or of strides.
const (
	batchAxis = iota
	rowAxis
	colAxis
)

// layout is a Matrix without its element type. Offset and strides count elements.
type layout struct {
	buffer  *buffer
	offset  int
	shape   [3]int
	strides [3]int
	err     error
}

// parseShape completes n | rows, cols | batch, rows, cols, and counts the elements.
func parseShape(dims []int) (shape [3]int, count int, err error) {
	switch len(dims) {
	case 1:
		shape = [3]int{1, dims[0], 1}
	case 2:
		shape = [3]int{1, dims[0], dims[1]}
	case 3:
		shape = [3]int(dims)
	default:
		return shape, 0, bad.Shape("shape %v is none of n; rows, cols; and batch, rows, cols", slices.Clone(dims))
	}
	if slices.Min(dims) < 0 || slices.Max(dims) > math.MaxInt32 {
		return shape, 0, bad.Shape("shape %v has a dimension that is negative or above %d", slices.Clone(dims), math.MaxInt32)
	}
	const maxElements = 1 << 56 // far beyond any memory, and safe to count in bytes
	if float64(shape[0])*float64(shape[1])*float64(shape[2]) > maxElements {
		return shape, 0, fmt.Errorf("shape %v: %w", slices.Clone(dims), ErrOutOfMemory)
	}
	return shape, shape[0] * shape[1] * shape[2], nil
}

func packedStrides(shape [3]int) [3]int {
	return [3]int{shape[rowAxis] * shape[colAxis], shape[colAxis], 1}
}

// New allocates a row-major matrix whose contents are undefined. The shape is
// n for a vector; rows, cols; or batch, rows, cols.
//
// The memory comes from a pool, in order with the work on s. Nothing but
// [Matrix.Free], the end of a [Stream.Scope] or [Device.Close] returns it.
func New[T Scalar](s *Stream, shape ...int) (Matrix[T], error) {
	var m Matrix[T]
	dims, count, err := parseShape(shape)
	if err == nil {
		err = s.do(func() (err error) {
			m.buffer, err = s.allocate(count * TypeOf[T]().Size())
			return err
		})
	}
	if err != nil {
		return failure[T]("device.New", err)
	}
	m.buffer.setScope(s.scope)
	m.shape, m.strides = dims, packedStrides(dims)
	return m, nil
}

// Zeros is [New] with every element 0.
func Zeros[T Scalar](s *Stream, shape ...int) (Matrix[T], error) {
	m, err := New[T](s, shape...)
	if err != nil || m.Len() == 0 {
		return m, err
	}
	if err := m.use(s, func(address driver.Address) error {
		return s.submit(func(on driver.Stream) error { return s.device.backend.Fill(on, address, m.buffer.bytes, 0) })
	}); err != nil {
		return failure[T]("device.Zeros", errors.Join(err, m.Free()))
	}
	return m, nil
}

// Wrap returns a row-major view of device memory that another library owns,
// without a copy. Use [Matrix.Strided] on it for other layouts. The owner must
// keep the memory until the work on it is done: Free only ends the view.
func Wrap[T Scalar](s *Stream, address uintptr, shape ...int) (Matrix[T], error) {
	dims, count, err := parseShape(shape)
	size := TypeOf[T]().Size()
	if err == nil && address%uintptr(size) != 0 {
		err = bad.Argument("address %#x is not aligned for %v", address, TypeOf[T]())
	} else if err == nil {
		err = s.do(func() error {
			if count == 0 {
				return nil
			}
			return s.device.backend.Holds(driver.Address(address), count*size)
		})
	}
	if err != nil {
		return failure[T]("device.Wrap", err)
	}
	b := s.newBuffer(driver.Address(address), count*size)
	b.foreign = true
	b.setScope(s.scope)
	return Matrix[T]{layout: layout{buffer: b, shape: dims, strides: packedStrides(dims)}}, nil
}

// Free returns the whole allocation that m views, once the work queued on it is
// done. Its views then give [ErrFreed]. Freeing twice, or a zero Matrix, is harmless.
func (m Matrix[T]) Free() error {
	if m.buffer == nil {
		return nil
	}
	return m.buffer.device.release(m.buffer.free)
}

// Err returns why m cannot be used, or nil.
func (m Matrix[T]) Err() error { return m.check() }

func (l *layout) check() error {
	switch {
	case l.err != nil:
		return l.err
	case l.buffer == nil:
		return bad.Argument("the Matrix is the zero value")
	case l.buffer.freed.Load():
		return ErrFreed
	}
	return nil
}

// Device returns the device that holds m, or nil for the zero Matrix.
func (m Matrix[T]) Device() *Device {
	if m.buffer == nil {
		return nil
	}
	return m.buffer.device
}

// Shape returns the three dimensions.
func (m Matrix[T]) Shape() (batch, rows, cols int) {
	return m.shape[batchAxis], m.shape[rowAxis], m.shape[colAxis]
}

// Batch returns the number of matrices in the batch.
func (m Matrix[T]) Batch() int { return m.shape[batchAxis] }

// Rows returns the number of rows of each member.
func (m Matrix[T]) Rows() int { return m.shape[rowAxis] }

// Cols returns the number of columns of each member.
func (m Matrix[T]) Cols() int { return m.shape[colAxis] }

// Len returns the number of elements in the whole batch.
func (m Matrix[T]) Len() int { return m.count() }

func (l *layout) count() int { return l.shape[batchAxis] * l.shape[rowAxis] * l.shape[colAxis] }

// Strides returns the distance in elements from one member, row and column to
// the next. The first is 0 for a batch of one, which thereby broadcasts.
func (m Matrix[T]) Strides() (batch, row, col int) {
	return m.batchStride(), m.strides[rowAxis], m.strides[colAxis]
}

func (l *layout) batchStride() int {
	if l.shape[batchAxis] > 1 {
		return l.strides[batchAxis]
	}
	return 0
}

// IsPacked reports whether the elements lie in row-major order with no gaps.
func (m Matrix[T]) IsPacked() bool {
	for axis, stride := range packedStrides(m.shape) {
		if m.shape[axis] > 1 && m.strides[axis] != stride {
			return m.Len() == 0
		}
	}
	return true
}

// Address returns the device pointer to the first element, for other libraries
// to use, or 0 if there is none.
func (m Matrix[T]) Address() uintptr {
	if m.check() != nil {
		return 0
	}
	return uintptr(m.address(TypeOf[T]()))
}

// String returns the shape and type, such as "3×4 f64" or "10×3×4 f32". [Formatted] gives the values.
func (m Matrix[T]) String() string { return fmt.Sprintf("%s %v", formatShape(m.shape), TypeOf[T]()) }

func formatShape(shape [3]int) string {
	if shape[batchAxis] == 1 {
		return fmt.Sprintf("%d×%d", shape[rowAxis], shape[colAxis])
	}
	return fmt.Sprintf("%d×%d×%d", shape[batchAxis], shape[rowAxis], shape[colAxis])
}
