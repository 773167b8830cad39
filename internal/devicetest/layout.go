package devicetest

import (
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
)

// Layout is a way for a matrix to lie in memory.
type Layout string

// The layouts. All but Packed start off any vector boundary, and have padding.
const (
	Packed      Layout = "packed"
	Padded      Layout = "padded"
	ColumnMajor Layout = "column-major"
	Reversed    Layout = "reversed"  // negative strides
	Scattered   Layout = "scattered" // no unit stride
)

// Layouts holds every layout.
var Layouts = []Layout{Packed, Padded, ColumnMajor, Reversed, Scattered}

// Placed is a view within a larger allocation that is full of NaN.
type Placed[T device.Elem] struct {
	device.Matrix[T]
	stream *device.Stream
	whole  device.Matrix[T]
	offset int
}

func padding[T device.Elem]() T {
	if device.TypeOf[T]().IsFloat() {
		return T(math.NaN())
	}
	return math.MaxInt32 - 1<<7 + 1 // an absurd index
}

// Place uploads row-major data in the given layout.
func Place[T device.Elem](t testing.TB, s *device.Stream, layout Layout, data []T, batch, rows, cols int) Placed[T] {
	t.Helper()
	if len(data) != batch*rows*cols {
		t.Fatalf("%d elements do not make %d×%d×%d", len(data), batch, rows, cols)
	}
	offset, strides := 1, [3]int{rows*(cols+3) + 5, cols + 3, 1}
	switch layout {
	case Packed:
		offset, strides = 0, [3]int{rows * cols, cols, 1}
	case ColumnMajor:
		strides = [3]int{cols*(rows+3) + 5, 1, rows + 3}
	case Scattered:
		strides = [3]int{rows*(2*cols+1) + 5, 2*cols + 1, 2}
	}
	host := slices.Repeat([]T{padding[T]()}, offset+batch*strides[0])
	p := Placed[T]{stream: s, whole: Must(device.New[T](s, len(host)))(t)}
	p.Matrix = p.whole.Strided(offset, [3]int{batch, rows, cols}, strides)
	if layout == Reversed {
		p.Matrix = p.ReverseRows().ReverseCols()
	}
	Check(t, p.Err())
	p.offset = int(p.Address()-p.whole.Address()) / device.TypeOf[T]().Size()
	p.each(func(packed, placed int) { host[placed] = data[packed] })
	Check(t, device.UploadTo(s, host, p.whole))
	return p
}

// each visits every element's index in row-major order and in the allocation.
func (p Placed[T]) each(visit func(packed, placed int)) {
	member, row, col := p.Strides()
	packed := 0
	for b := range p.Batch() {
		for i := range p.Rows() {
			for j := range p.Cols() {
				visit(packed, p.offset+b*member+i*row+j*col)
				packed++
			}
		}
	}
}

// Result downloads the view in row-major order, and checks that the padding is untouched.
func (p Placed[T]) Result(t testing.TB) []T {
	t.Helper()
	host, data, pad := Must(device.Download(p.stream, p.whole))(t), make([]T, p.Len()), padding[T]()
	p.each(func(packed, placed int) { data[packed], host[placed] = host[placed], pad })
	if i := slices.IndexFunc(host, func(v T) bool { return v != pad && !math.IsNaN(float64(v)) }); i >= 0 {
		t.Fatalf("padding at %d of a %v view was overwritten with %v", i, p.Matrix, host[i])
	}
	return data
}
