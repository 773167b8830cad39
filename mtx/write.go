package mtx

import (
	"bufio"
	"fmt"
	"io"
	"strconv"

	"github.com/ptxla/ptxla/internal/bad"
)

// Write writes m to w in the given layout.
//
// It writes nothing and returns an error, with the 0-based position at fault,
// if the layout would lose data: a value other than 1 as [Pattern], a fraction
// as [Integer], or a matrix that lacks the chosen symmetry.
//
// Values read back bit for bit, except for the sign and payload of a NaN and
// the sign of a zero that the symmetry leaves implied. A coordinate file keeps
// the order and duplicates of the entries; an array file sums duplicates.
func Write(w io.Writer, m *Matrix, layout Layout) error { return WriteOf(w, m, layout) }

// WriteOf is [Write] for real or complex values. Imaginary parts need the field [Complex].
// A [Hermitian] file needs a real diagonal, although [ReadOf] takes one that is not.
func WriteOf[V Value](w io.Writer, m *MatrixOf[V], layout Layout) error {
	if err := write(w, m, withDefaults[V](layout)); err != nil {
		return fmt.Errorf("mtx: %w", err)
	}
	return nil
}

func write[V Value](w io.Writer, m *MatrixOf[V], layout Layout) error {
	if w == nil {
		return bad.Argument("the writer is nil")
	}
	if err := layout.validate(); err != nil {
		return err
	}
	if err := m.validate(); err != nil {
		return err
	}
	if err := layout.Symmetry.checkShape(m.Rows, m.Cols); err != nil {
		return err
	}
	entries, err := storedEntries(m, layout)
	if err != nil {
		return err
	}
	count, size, writeBody := int64(len(entries)), fmt.Sprint(m.Rows, m.Cols, len(entries)), writeCoordinates[V]
	if layout.Format == Array {
		count, size, writeBody = layout.Symmetry.arrayLength(m.Rows, m.Cols), fmt.Sprint(m.Rows, m.Cols), writeArray[V]
	}
	if err := checkStoredEntries(count); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if _, err := fmt.Fprintf(out, "%%%%MatrixMarket matrix %s %s %s\n%s\n", layout.Format, layout.Field, layout.Symmetry, size); err != nil {
		return err
	}
	if err := writeBody(out, MatrixOf[V]{m.Rows, m.Cols, entries}, layout); err != nil {
		return err
	}
	return out.Flush()
}

func writeCoordinates[V Value](out *bufio.Writer, stored MatrixOf[V], layout Layout) error {
	for _, e := range stored.Entries {
		line := strconv.AppendInt(out.AvailableBuffer(), int64(e.Row)+1, 10)
		line = strconv.AppendInt(append(line, ' '), int64(e.Col)+1, 10)
		if layout.Field != Pattern {
			line = appendValue(append(line, ' '), layout.Field, e.Value)
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// writeArray fills the gaps between the column-major entries with zeros.
func writeArray[V Value](out *bufio.Writer, stored MatrixOf[V], layout Layout) error {
	pending := stored.Entries
	for row, col := range layout.Symmetry.arrayPositions(stored.Rows, stored.Cols) {
		var v V
		if len(pending) > 0 && pending[0].Row == row && pending[0].Col == col {
			v, pending = pending[0].Value, pending[1:]
		}
		line := appendValue(out.AvailableBuffer(), layout.Field, v)
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}
