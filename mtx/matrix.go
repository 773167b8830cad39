package mtx

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/bad"
)

// Entry is an entry of a real matrix.
type Entry = EntryOf[float64]

// Matrix is a real matrix.
type Matrix = MatrixOf[float64]

// EntryOf is one value of a matrix and its 0-based position.
type EntryOf[V Value] struct {
	Row, Col int
	Value    V
}

// MatrixOf is a Rows x Cols matrix in triplet form. Entries may come in any
// order and may hold zeros. Entries at the same position add up, and a
// position without one is zero.
type MatrixOf[V Value] struct {
	Rows, Cols int
	Entries    []EntryOf[V]
}

// FromDense copies rows*cols row-major values into a Matrix. It leaves out
// zeros, but keeps negative zeros so that [MatrixOf.Dense] restores every bit.
func FromDense(rows, cols int, data []float64) (*Matrix, error) { return FromDenseOf(rows, cols, data) }

// FromDenseOf is [FromDense] for real or complex values.
func FromDenseOf[V Value](rows, cols int, data []V) (*MatrixOf[V], error) {
	if err := checkDimensions(int64(rows), int64(cols)); err != nil {
		return nil, fmt.Errorf("mtx: %w", err)
	}
	if want := int64(rows) * int64(cols); int64(len(data)) != want {
		return nil, fmt.Errorf("mtx: a %d x %d matrix needs %d values, got %d", rows, cols, want, len(data))
	}
	m := &MatrixOf[V]{Rows: rows, Cols: cols}
	for i, v := range data {
		if !isPositiveZero(v) {
			m.Entries = append(m.Entries, EntryOf[V]{i / cols, i % cols, v})
		}
	}
	return m, nil
}

// Dense returns the Rows*Cols values of m in row-major order, with duplicate
// entries summed. It refuses a matrix of more than 2^28 elements before
// allocating anything.
func (m *MatrixOf[V]) Dense() ([]V, error) {
	if err := m.validate(); err != nil {
		return nil, fmt.Errorf("mtx: %w", err)
	}
	if int64(m.Rows)*int64(m.Cols) > maxDenseElements {
		return nil, fmt.Errorf("mtx: a dense %d x %d matrix exceeds the limit of %d elements", m.Rows, m.Cols, maxDenseElements)
	}
	data := make([]V, m.Rows*m.Cols)
	// Sums start from -0 because starting from +0 would turn a lone -0 into +0.
	start := fromParts[V](math.Copysign(0, -1), math.Copysign(0, -1))
	for _, e := range m.Entries {
		data[e.Row*m.Cols+e.Col] = start
	}
	for _, e := range m.Entries {
		data[e.Row*m.Cols+e.Col] += e.Value
	}
	return data, nil
}

// validate guards against a Matrix that the caller filled in wrongly.
func (m *MatrixOf[V]) validate() error {
	if m == nil {
		return bad.Argument("matrix is nil")
	}
	if err := checkDimensions(int64(m.Rows), int64(m.Cols)); err != nil {
		return err
	}
	for i, e := range m.Entries {
		if e.Row < 0 || e.Row >= m.Rows || e.Col < 0 || e.Col >= m.Cols {
			return fmt.Errorf("entry %d at (%d, %d) is outside the %d x %d matrix", i, e.Row, e.Col, m.Rows, m.Cols)
		}
	}
	return nil
}
