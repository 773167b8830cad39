package mtx

import (
	"fmt"
	"iter"
)

func (s Symmetry) checkShape(rows, cols int) error {
	if s != General && rows != cols {
		return fmt.Errorf("a %s matrix must be square, not %d x %d", s, rows, cols)
	}
	return nil
}

// mirror returns the entry that e implies across the diagonal.
// It subtracts from 0 because negation would make a -0.
func mirror[V Value](s Symmetry, e EntryOf[V]) EntryOf[V] {
	switch re, im := parts(e.Value); s {
	case SkewSymmetric:
		e.Value = fromParts[V](0-re, 0-im)
	case Hermitian:
		e.Value = fromParts[V](re, 0-im)
	}
	return EntryOf[V]{e.Col, e.Row, e.Value}
}

// firstStoredRow returns the row at which a file starts to store column col.
func (s Symmetry) firstStoredRow(col int) int {
	switch s {
	case Symmetric, Hermitian:
		return col
	case SkewSymmetric:
		return col + 1
	}
	return 0
}

// arrayLength returns the number of values in an array file.
func (s Symmetry) arrayLength(rows, cols int) int64 {
	n := int64(rows)
	switch s {
	case Symmetric, Hermitian:
		return n * (n + 1) / 2
	case SkewSymmetric:
		return n * (n - 1) / 2
	}
	return n * int64(cols)
}

// arrayPositions yields the row and column of each value of an array file.
func (s Symmetry) arrayPositions(rows, cols int) iter.Seq2[int, int] {
	return func(yield func(row, col int) bool) {
		for col := 0; col < cols && s.firstStoredRow(col) < rows; col++ {
			for row := s.firstStoredRow(col); row < rows; row++ {
				if !yield(row, col) {
					return
				}
			}
		}
	}
}
