package device

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	shownInFull = 1000 // elements
	shownAtEdge = 3    // positions at each end of a shortened axis
)

// Formatted waits for the work queued on s, and returns m's values for package fmt
// to print in aligned rows. The verb applies to each element, as in %.3f, and %v
// gives 8 significant digits. An error is printed in place of the values.
//
// A matrix of more than 1000 elements is shortened as in NumPy, to the first and
// last three positions of each long axis, and only those are downloaded.
func Formatted[T Scalar](s *Stream, m Matrix[T]) fmt.Formatter {
	e := &excerpt[T]{shape: m.shape, shown: m.shape}
	for axis, size := range m.shape {
		if m.Len() > shownInFull && size > 2*shownAtEdge {
			e.shown[axis] = 2 * shownAtEdge
		}
	}
	e.values = make([]T, e.shown[batchAxis]*e.shown[rowAxis]*e.shown[colAxis])
	e.err = named("device.Formatted", e.gather(s, m, batchAxis, 0))
	return e
}

// excerpt is the part of a matrix that is printed.
type excerpt[T Scalar] struct {
	shape, shown [3]int
	values       []T // packed, in the shape shown
	err          error
}

// gather downloads the corners of m, which is already narrowed along the axes before this one, to e.values[offset:].
func (e *excerpt[T]) gather(s *Stream, m Matrix[T], axis, offset int) error {
	strides := packedStrides(e.shown)
	if axis == len(m.shape) {
		corner, err := Download(s, m)
		for i, value := range corner {
			member, row, col := i/(m.Rows()*m.Cols()), i/m.Cols()%m.Rows(), i%m.Cols()
			e.values[offset+member*strides[batchAxis]+row*strides[rowAxis]+col] = value
		}
		return err
	}
	size := e.shape[axis]
	if e.shown[axis] == size {
		return e.gather(s, m, axis+1, offset)
	}
	if err := e.gather(s, m.part(axis, 0, shownAtEdge), axis+1, offset); err != nil {
		return err
	}
	return e.gather(s, m.part(axis, size-shownAtEdge, size), axis+1, offset+shownAtEdge*strides[axis])
}

// Format implements [fmt.Formatter].
func (e *excerpt[T]) Format(state fmt.State, verb rune) {
	_, _ = state.Write([]byte(e.text(elementFormat[T](state, verb)))) // a Formatter has no way to fail
}

func elementFormat[T Scalar](state fmt.State, verb rune) string {
	if verb != 'v' && verb != 's' {
		return fmt.FormatString(state, verb)
	}
	format := fmt.FormatString(state, 'v')
	if _, given := state.Precision(); given {
		return format
	}
	if !TypeOf[T]().IsDouble() { // the shortest digits that identify a float32 are about 8
		return format
	}
	return strings.TrimSuffix(format, "v") + ".8v"
}

func (e *excerpt[T]) text(format string) string {
	if e.err != nil {
		return "<" + e.err.Error() + ">"
	} else if len(e.values) == 0 {
		return "[]"
	}
	cells, width := make([]string, len(e.values)), 0
	for i, value := range e.values {
		cells[i] = fmt.Sprintf(format, value)
		width = max(width, utf8.RuneCountInString(cells[i]))
	}
	for i, cell := range cells {
		cells[i] = fmt.Sprintf("%*s", width, cell)
	}
	rows := e.bracket(cells, colAxis, " ")
	if e.shape[batchAxis] == 1 {
		return e.bracket(rows, rowAxis, "\n ")[0]
	}
	return e.bracket(e.bracket(rows, rowAxis, "\n  "), batchAxis, "\n\n ")[0]
}

// bracket joins each run of items along an axis, with dots for what is left out.
func (e *excerpt[T]) bracket(items []string, axis int, separator string) (lists []string) {
	for count := e.shown[axis]; len(items) > 0; items = items[count:] {
		parts := items[:count]
		if count < e.shape[axis] {
			parts = []string{strings.Join(parts[:shownAtEdge], separator), "...", strings.Join(parts[shownAtEdge:], separator)}
		}
		lists = append(lists, "["+strings.Join(parts, separator)+"]")
	}
	return lists
}
