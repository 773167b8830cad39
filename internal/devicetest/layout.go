package devicetest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
)

// Layout is a way for a matrix to lie in memory. Distances count elements.
type Layout struct {
	name        string
	columnMajor bool
	interleaved int     // how many of a member's axes have longer strides than the batch
	offset      int     // before the lowest element
	gaps        [3]int  // after each step along the axes, from the shortest stride to the longest
	aligned     bool    // the longer strides are rounded up to whole vectors
	reversed    [3]bool // members, rows and columns
	finite      bool    // the padding is a number, because arithmetic on NaN leaves no trace
}

// The named layouts. All but the packed ones start off any vector boundary, and have padding.
var (
	Packed        = Layout{name: "packed"}
	PackedColumns = Layout{name: "packed-columns", columnMajor: true}
	Padded        = Layout{name: "padded", offset: 1, gaps: [3]int{0, 3, 5}}
	ColumnMajor   = Layout{name: "column-major", offset: 1, gaps: [3]int{0, 3, 5}, columnMajor: true}
	Reversed      = Layout{name: "reversed", offset: 1, gaps: [3]int{0, 3, 5}, reversed: [3]bool{false, true, true}}
	Scattered     = Layout{name: "scattered", offset: 1, gaps: [3]int{1, 1, 5}} // no unit stride
)

// Layouts holds a layout of each kind.
var Layouts = []Layout{Packed, Padded, ColumnMajor, Reversed, Scattered}

func (l Layout) String() string {
	if l.name != "" {
		return l.name
	}
	return fmt.Sprintf("%#v", l)
}

// longestVector is the most elements that a kernel loads at once.
const longestVector = 4

// arrange returns where a view of the given shape starts, its strides, and the length of its allocation.
func (l Layout) arrange(shape Shape) (first int, strides [3]int, length int) {
	axes := []int{2, 1}
	if l.columnMajor {
		slices.Reverse(axes)
	}
	first, length = l.offset, 1
	for rank, axis := range slices.Insert(axes, 2-l.interleaved, 0) {
		stride := length + l.gaps[rank]
		if l.aligned && rank > 0 {
			stride = kernels.RoundUp(stride, longestVector)
		}
		strides[axis], length = stride, stride*shape[axis]
		if l.reversed[axis] && shape.Len() > 0 {
			first, strides[axis] = first+length-stride, -stride
		}
	}
	return first, strides, l.offset + length
}

// Placed is a view within a larger allocation that is full of NaN, or of an absurd number.
type Placed[T device.Scalar] struct {
	device.Matrix[T]
	stream  *device.Stream
	whole   device.Matrix[T]
	offset  int
	padding T
}

// absurd is far from any index or element that tests use, and exact in every type.
const absurd = math.MaxInt32 - 1<<7 + 1

// unset returns what must be neither read nor left in a result.
func unset[T device.Scalar]() T {
	if device.TypeOf[T]().Real().IsFloat() {
		return fromParts[T](math.NaN)
	}
	return absurd
}

// same is ==, except that NaN equals NaN, in each part.
func same[T device.Scalar](a, b T) bool {
	if a == b || device.TypeOf[T]().IsInt() {
		return a == b
	}
	equal := func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }
	v, w := As[complex128](a), As[complex128](b)
	return equal(real(v), real(w)) && equal(imag(v), imag(w))
}

// Place uploads row-major data in the given layout.
func Place[T device.Scalar](t testing.TB, s *device.Stream, layout Layout, data []T, batch, rows, cols int) Placed[T] {
	t.Helper()
	shape := Shape{batch, rows, cols}
	if len(data) != shape.Len() {
		t.Fatalf("%d elements do not make %d×%d×%d", len(data), batch, rows, cols)
	}
	offset, strides, length := layout.arrange(shape)
	p := Placed[T]{stream: s, whole: Must(device.New[T](s, length))(t), offset: offset, padding: unset[T]()}
	if layout.finite {
		p.padding = absurd
	}
	p.Matrix = p.whole.Strided(offset, shape, strides)
	Check(t, p.Err())
	host := slices.Repeat([]T{p.padding}, length)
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
	host, data := Must(device.Download(p.stream, p.whole))(t), make([]T, p.Len())
	p.each(func(packed, placed int) { data[packed], host[placed] = host[placed], p.padding })
	if i := slices.IndexFunc(host, func(v T) bool { return !same(v, p.padding) }); i >= 0 {
		t.Fatalf("padding at %d of a %v view was overwritten with %v", i, p.Matrix, host[i])
	}
	return data
}
