package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/ptxla/ptxla/device"
)

// chunkElements bounds what is allocated ahead of the data, and for converting it.
const chunkElements = 1 << 16

// dtype is the type of a file's elements.
type dtype struct {
	kind  byte // NumPy's letter
	size  int
	order binary.ByteOrder
}

var dtypeNames = []string{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"}

func parseDtype(descr string) (dtype, error) {
	if len(descr) != 3 || !slices.Contains([]byte("<>|="), descr[0]) || !slices.Contains(dtypeNames, descr[1:]) {
		return dtype{}, fmt.Errorf("the elements are %.40q, not real floats of 16 to 64 bits, integers or booleans: convert them with astype", descr)
	}
	t := dtype{descr[1], int(descr[2] - '0'), binary.LittleEndian}
	if descr[0] == '>' {
		t.order = binary.BigEndian
	}
	return t, nil
}

func dtypeOf[T device.Elem]() dtype {
	t := dtype{'u', device.TypeOf[T]().Size(), binary.LittleEndian}
	if device.TypeOf[T]().IsFloat() {
		t.kind = 'f'
	} else if T(0)-1 < 0 {
		t.kind = 'i'
	}
	return t
}

// readValues allocates only for what it has read, whatever the header claims.
func readValues[T device.Elem](r io.Reader, h header) ([]T, error) {
	var values []T
	own, buffer := dtypeOf[T](), make([]byte, min(h.count(), chunkElements)*h.size)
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
		if h.kind == own.kind && h.size == own.size {
			_, _ = binary.Decode(raw, h.order, values[done:]) // raw has the right length
			continue
		}
		for i := range n {
			var err error
			if values[done+i], err = convert[T](h.dtype, raw[i*h.size:], own.kind == 'f'); err != nil {
				return nil, fmt.Errorf("element %d of the file %w", done+i, err)
			}
		}
	}
	return values, nil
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
