// Package npy moves matrices between a device and NumPy's .npy files.
//
// An array of shape (n,) is a vector, one of (m, n) a matrix, and the axes before the
// last two make the batch. A number, of shape (), is a 1×1 matrix.
package npy

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
)

// Read uploads the next array in r, and reads no further.
//
// The array may hold floats of 16 to 64 bits, complex64 or complex128, integers or booleans, in either byte
// order, and in C or Fortran order. Its values become T, and are rounded unless that is an integer. One that is too
// large for T, or a fraction where T is an integer, is an error. So is a complex array where T is real.
func Read[T device.Scalar](s *device.Stream, r io.Reader) (device.Matrix[T], error) {
	if r == nil {
		return check.Failed[T]("npy.Read", bad.Argument("the reader is nil"))
	}
	return read[T](s, r, "npy.Read")
}

// ReadFile is [Read] on the named file.
func ReadFile[T device.Scalar](s *device.Stream, name string) (device.Matrix[T], error) {
	f, err := os.Open(name)
	if err != nil {
		return check.Failed[T]("npy.ReadFile", err)
	}
	defer func() { _ = f.Close() }() // nothing was written, so nothing can be lost
	return read[T](s, f, "npy.ReadFile: "+name)
}

func read[T device.Scalar](s *device.Stream, r io.Reader, name string) (device.Matrix[T], error) {
	h, err := readHeader(r)
	if err != nil {
		return check.Failed[T](name, err)
	}
	values, err := readValues[T](r, h)
	if err != nil {
		return check.Failed[T](name, err)
	}
	m, err := device.New[T](s, h.folded[:]...)
	stored := m
	if batch, rows, cols := m.Shape(); h.fortran {
		stored = m.Strided(0, [3]int{cols, rows, batch}, [3]int{1, cols, rows * cols})
	}
	if err == nil {
		err = device.UploadTo(s, values, stored)
	}
	if err != nil {
		return check.Failed[T](name, errors.Join(err, m.Free()))
	}
	return m, nil
}

// Write waits for the work queued on s, and writes any view m to w in C order, with every bit kept.
//
// A vector gets the shape (n,), another single matrix (m, n), and a batch (batch, m, n).
// Give any other shape with as many elements to have that instead.
func Write[T device.Scalar](s *device.Stream, w io.Writer, m device.Matrix[T], shape ...int) error {
	if w == nil {
		return bad.Argument("npy.Write: the writer is nil")
	}
	a, err := download(s, m, shape)
	if err == nil {
		err = a.writeTo(w)
	}
	return check.Named("npy.Write", err)
}

// WriteFile is [Write] to the named file, which it creates or replaces. If m cannot be read, it leaves the file alone.
func WriteFile[T device.Scalar](s *device.Stream, name string, m device.Matrix[T], shape ...int) error {
	a, err := download(s, m, shape)
	if err != nil {
		return check.Named("npy.WriteFile", err)
	}
	f, err := os.Create(name)
	if err == nil {
		err = cmp.Or(a.writeTo(f), f.Close())
	}
	return check.Named("npy.WriteFile", err)
}

// array is what a file holds.
type array[T device.Scalar] struct {
	header []byte
	values []T
}

func download[T device.Scalar](s *device.Stream, m device.Matrix[T], shape []int) (a array[T], err error) {
	switch count, fits := countOf(shape); {
	case m.Err() != nil:
		return a, m.Err()
	case len(shape) > 0 && (!fits || count != m.Len() || len(shape) > maxAxes):
		return a, bad.Shape("the %d elements of a %v matrix do not make a NumPy array of shape %v", m.Len(), m, shape)
	case len(shape) > 0:
	case m.Batch() != 1:
		shape = []int{m.Batch(), m.Rows(), m.Cols()}
	case m.Cols() != 1:
		shape = []int{m.Rows(), m.Cols()}
	default:
		shape = []int{m.Rows()}
	}
	a.header = formatHeader(dtypeOf[T](), shape)
	a.values, err = device.Download(s, m)
	return a, err
}

func (a array[T]) writeTo(w io.Writer) error {
	if _, err := w.Write(a.header); err != nil {
		return err
	}
	for chunk := range slices.Chunk(a.values, chunkElements) {
		if err := binary.Write(w, binary.LittleEndian, flattened(chunk)); err != nil {
			return err
		}
	}
	return nil
}
