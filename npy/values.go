package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

// chunkElements bounds what is allocated ahead of the data, and for converting it.
const chunkElements = 1 << 16

// dtype is the type of a file's elements.
type dtype struct {
	kind  byte // NumPy's letter
	size  int
	order binary.ByteOrder
}

var dtypeNames = []string{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1", "c8", "c16"}

func parseDtype(descr string) (dtype, error) {
	if descr == "" || !slices.Contains([]byte("<>|="), descr[0]) || !slices.Contains(dtypeNames, descr[1:]) {
		return dtype{}, fmt.Errorf("the elements are %.40q, not floats of 16 to 64 bits, complex64, complex128, integers or booleans: convert them with astype", descr)
	}
	size, _ := strconv.Atoi(descr[2:]) // all of dtypeNames end in one
	t := dtype{descr[1], size, binary.LittleEndian}
	if descr[0] == '>' {
		t.order = binary.BigEndian
	}
	return t, nil
}

func dtypeOf[T device.Scalar]() dtype {
	t, kind := device.TypeOf[T](), byte('u')
	switch {
	case t.IsComplex():
		kind = 'c'
	case t.IsFloat():
		kind = 'f'
	case t == ptx.S32 || t == ptx.S64:
		kind = 'i'
	}
	return dtype{kind, t.Size(), binary.LittleEndian}
}

// part returns the type of a complex number's parts, and any other type itself.
func (t dtype) part() dtype {
	if t.kind == 'c' {
		t.kind, t.size = 'f', t.size/2
	}
	return t
}

// readValues allocates only for what it has read, whatever the header claims.
func readValues[T device.Scalar](r io.Reader, h header) ([]T, error) {
	if h.kind == 'c' && dtypeOf[T]().kind != 'c' {
		return nil, fmt.Errorf("the elements are complex, which %T cannot hold: read them as complex%d", T(0), 8*h.size)
	}
	var values []T
	buffer := make([]byte, min(h.count(), chunkElements)*h.size)
	for done := 0; done < h.count(); done = len(values) {
		n := min(h.count()-done, chunkElements)
		raw := buffer[:n*h.size]
		if err := readAll(r, raw); err != nil {
			return nil, fmt.Errorf("reading the %d elements that the header claims: %w", h.count(), err)
		}
		if done+n > cap(values) {
			values = slices.Grow(values, min(3*done+n, h.count()-done))
		}
		values = values[:done+n]
		if bad, err := decode(h.dtype, raw, values[done:]); err != nil {
			return nil, fmt.Errorf("element %d of the file %w", done+bad, err)
		}
	}
	return values, nil
}

// decode converts the elements in raw to values, which are zero. It returns the index of one that does not fit.
func decode[T device.Scalar](t dtype, raw []byte, values []T) (bad int, err error) {
	switch any(T(0)).(type) {
	case float32, complex64:
		return decodeParts[float32](t, raw, values)
	case float64, complex128:
		return decodeParts[float64](t, raw, values)
	case int32:
		return decodeParts[int32](t, raw, values)
	case int64:
		return decodeParts[int64](t, raw, values)
	case uint32:
		return decodeParts[uint32](t, raw, values)
	}
	return decodeParts[uint64](t, raw, values)
}

func decodeParts[Part device.Elem, T device.Scalar](t dtype, raw []byte, values []T) (bad int, err error) {
	own, stored := dtypeOf[T](), t.part()
	parts := partsOf[Part](values)
	if t.kind == own.kind && t.size == own.size {
		_, _ = binary.Decode(raw, t.order, parts) // raw has the right length
		return 0, nil
	}
	perValue, mayRound := own.size/own.part().size, own.part().kind == 'f'
	for i := range values {
		for j := range t.size / stored.size {
			if parts[i*perValue+j], err = convert[Part](stored, raw[i*t.size+j*stored.size:], mayRound); err != nil {
				return i, err
			}
		}
	}
	return 0, nil
}

// partsOf returns the same memory as real numbers, which encoding/binary moves without reflection.
func partsOf[Part device.Elem, T device.Scalar](values []T) []Part {
	return unsafe.Slice((*Part)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*device.TypeOf[T]().Parts())
}

// convert returns the first element of raw as a T.
func convert[T device.Elem](t dtype, raw []byte, mayRound bool) (T, error) {
	bits := t.bits(raw)
	switch t.kind {
	case 'f':
		v := floatOf(bits, t.size)
		if mayRound && math.IsInf(float64(T(v)), 0) == math.IsInf(v, 0) {
			return T(v), nil
		} else if !mayRound && v == math.Trunc(v) && v >= -0x1p63 && v < 0x1p63 {
			return integer[T](int64(v), false)
		} else if !mayRound && v >= 0x1p63 && v < 0x1p64 {
			return integer[T](uint64(v), false)
		}
		return 0, fmt.Errorf("is %v, which %T cannot hold", v, T(0))
	case 'i':
		unused := 64 - 8*t.size
		return integer[T](int64(bits<<unused)>>unused, mayRound)
	}
	return integer[T](bits, mayRound)
}

func integer[T device.Elem, Wide int64 | uint64](v Wide, mayRound bool) (T, error) {
	if !mayRound && (Wide(T(v)) != v || (T(v) < 0) != (v < 0)) {
		return 0, fmt.Errorf("is %v, which %T cannot hold", v, T(0))
	}
	return T(v), nil
}

func (t dtype) bits(raw []byte) uint64 {
	switch t.size {
	case 2:
		return uint64(t.order.Uint16(raw))
	case 4:
		return uint64(t.order.Uint32(raw))
	case 8:
		return t.order.Uint64(raw)
	}
	return uint64(raw[0])
}

func floatOf(bits uint64, size int) float64 {
	switch size {
	case 4:
		return float64(math.Float32frombits(uint32(bits)))
	case 8:
		return math.Float64frombits(bits)
	}
	// A half has 5 bits of exponent and 10 of fraction. In a float64's place they only need another bias.
	const exponent = 0x7C00
	wide := bits>>15<<63 | bits&0x7FFF<<42
	if bits&exponent == exponent {
		return math.Float64frombits(wide | 0x7FF<<52)
	}
	return math.Ldexp(math.Float64frombits(wide), 1023-15)
}

// flattened returns what binary.Write is given for values.
func flattened[T device.Scalar](values []T) any {
	switch any(T(0)).(type) {
	case complex64:
		return partsOf[float32](values)
	case complex128:
		return partsOf[float64](values)
	}
	return values
}
