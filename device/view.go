package device

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
)

// invalid returns m holding an error, unless it has one already. It can still be freed.
func (m Matrix[T]) invalid(err error) Matrix[T] {
	if m.err == nil {
		m.err = fmt.Errorf("bad view of a %v matrix: %w", m, err)
	}
	m.shape = [3]int{}
	return m
}

var axisNames = [3]string{"members", "rows", "columns"}

// narrow keeps part of an axis. It works in place, since routines make many views and a copy costs more than the rest.
func (m *Matrix[T]) narrow(axis, from, to int) {
	if from < 0 || to < from || to > m.shape[axis] {
		*m = m.invalid(bad.Shape("%s [%d, %d) are out of range", axisNames[axis], from, to))
		return
	}
	m.offset += from * m.strides[axis]
	m.shape[axis] = to - from
}

func (m Matrix[T]) part(axis, from, to int) Matrix[T] {
	m.narrow(axis, from, to)
	return m
}

// Slice returns rows [row0, row1) and columns [col0, col1) of each member.
func (m Matrix[T]) Slice(row0, row1, col0, col1 int) Matrix[T] {
	m.narrow(rowAxis, row0, row1)
	m.narrow(colAxis, col0, col1)
	return m
}

// Row returns row i of each member, as one row: transpose it for a vector.
func (m Matrix[T]) Row(i int) Matrix[T] { return m.part(rowAxis, i, i+1) }

// Col returns column j of each member, a vector.
func (m Matrix[T]) Col(j int) Matrix[T] { return m.part(colAxis, j, j+1) }

// Member returns member i of the batch.
func (m Matrix[T]) Member(i int) Matrix[T] { return m.part(batchAxis, i, i+1) }

// Members returns members [from, to) of the batch.
func (m Matrix[T]) Members(from, to int) Matrix[T] { return m.part(batchAxis, from, to) }

// T returns the transpose of each member.
func (m Matrix[T]) T() Matrix[T] {
	m.shape[rowAxis], m.shape[colAxis] = m.shape[colAxis], m.shape[rowAxis]
	m.strides[rowAxis], m.strides[colAxis] = m.strides[colAxis], m.strides[rowAxis]
	return m
}

// Diag returns the vector of each member's elements (i, i+offset). It is empty
// if that diagonal lies outside the matrix.
func (m Matrix[T]) Diag(offset int) Matrix[T] {
	offset = max(-m.Rows(), min(offset, m.Cols()))
	m = m.Slice(max(0, -offset), m.Rows(), max(0, offset), m.Cols())
	m.shape[rowAxis], m.shape[colAxis] = min(m.Rows(), m.Cols()), 1
	m.strides[rowAxis] += m.strides[colAxis]
	return m
}

// ReverseRows returns m with its last row first. On a vector it gives a negative stride.
func (m Matrix[T]) ReverseRows() Matrix[T] {
	m.offset += max(0, m.Rows()-1) * m.strides[rowAxis]
	m.strides[rowAxis] = -m.strides[rowAxis]
	return m
}

// ReverseCols returns m with its last column first.
func (m Matrix[T]) ReverseCols() Matrix[T] { return m.T().ReverseRows().T() }

// Reshape returns the elements of a packed matrix in another shape, given as to [New].
// One dimension may be -1, which stands for what the others leave.
func (m Matrix[T]) Reshape(shape ...int) Matrix[T] {
	if axis := slices.Index(shape, -1); axis >= 0 {
		known := slices.Clone(shape)
		known[axis] = 1
		_, count, err := parseShape(known)
		if err != nil || count == 0 || m.Len()%count != 0 {
			return m.invalid(bad.Shape("no one size in place of -1 gives shape %v its %d elements", slices.Clone(shape), m.Len()))
		}
		known[axis] = m.Len() / count
		shape = known
	}
	dims, count, err := parseShape(shape)
	switch {
	case err != nil:
		return m.invalid(err)
	case count != m.Len():
		return m.invalid(bad.Shape("its %d elements do not make %s", m.Len(), formatShape(dims)))
	case !m.IsPacked():
		return m.invalid(bad.Argument("only a packed matrix can be reshaped; copy it first"))
	}
	m.shape, m.strides = dims, packedStrides(dims)
	return m
}

// Broadcast returns m with each axis of size 1 repeated to the given shape, for reading.
func (m Matrix[T]) Broadcast(shape ...int) Matrix[T] {
	dims, _, err := parseShape(shape)
	if err != nil {
		return m.invalid(err)
	}
	for axis, size := range m.shape {
		if size != dims[axis] {
			if size != 1 {
				return m.invalid(bad.Shape("it does not broadcast to %s", formatShape(dims)))
			}
			m.strides[axis] = 0
		}
	}
	m.shape = dims
	return m
}

// Strided returns any view of m's allocation. It starts offset elements after
// m's first, and has the given batch, row and column sizes and strides, which
// may be negative. A column-major matrix with leading dimension ld is
//
//	m.Strided(0, [3]int{1, rows, cols}, [3]int{0, 1, ld})
func (m Matrix[T]) Strided(offset int, shape, strides [3]int) Matrix[T] {
	_, count, err := parseShape(shape[:])
	if err != nil {
		return m.invalid(err)
	}
	if m.buffer == nil {
		return m
	}
	// Floats cannot overflow, and are exact for anything that fits in memory.
	lowest := float64(m.offset) + float64(offset)
	highest := lowest
	for axis, size := range shape {
		reach := float64(size-1) * float64(strides[axis])
		lowest, highest = lowest+min(reach, 0), highest+max(reach, 0)
	}
	have := m.buffer.bytes / TypeOf[T]().Size()
	if count > 0 && (lowest < 0 || highest >= float64(have)) {
		return m.invalid(bad.Shape("the buffer is too short: %s with strides %v reaches elements %.0f to %.0f of %d",
			formatShape(shape), strides, lowest, highest, have))
	}
	m.offset, m.shape, m.strides = m.offset+offset, shape, strides
	return m
}
