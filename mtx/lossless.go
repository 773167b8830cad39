package mtx

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// storedEntries returns the entries that a file of this layout lists for m, or
// an error if they would not read back as m. For an array they are unique and
// in column-major order.
func storedEntries[V Value](m *MatrixOf[V], layout Layout) ([]EntryOf[V], error) {
	entries, symmetry := m.Entries, layout.Symmetry
	if layout.Format == Array || symmetry != General {
		summed := sumDuplicates(entries)
		if err := checkSymmetry(summed, symmetry); err != nil {
			return nil, err
		}
		if layout.Format == Array {
			entries = summed
		} else {
			entries = append(summed[:0], entries...) // a copy, in memory no longer needed
		}
		entries = slices.DeleteFunc(entries, func(e EntryOf[V]) bool { return e.Row < symmetry.firstStoredRow(e.Col) })
	}
	return entries, checkField(entries, layout.Field)
}

func compareColumnMajor[V Value](a, b EntryOf[V]) int {
	return cmp.Or(cmp.Compare(a.Col, b.Col), cmp.Compare(a.Row, b.Row))
}

// sumDuplicates returns a new slice with one entry a position, column-major.
func sumDuplicates[V Value](entries []EntryOf[V]) []EntryOf[V] {
	sorted := slices.Clone(entries)
	// A stable sort keeps the order of additions, so sums round as in Dense.
	slices.SortStableFunc(sorted, compareColumnMajor)
	summed := sorted[:0]
	for _, e := range sorted {
		if last := len(summed) - 1; last >= 0 && compareColumnMajor(summed[last], e) == 0 {
			summed[last].Value += e.Value
		} else {
			summed = append(summed, e)
		}
	}
	return summed
}

func checkSymmetry[V Value](summed []EntryOf[V], symmetry Symmetry) error {
	if symmetry == General {
		return nil
	}
	for _, e := range summed {
		if symmetry == SkewSymmetric && e.Row == e.Col && e.Value != 0 {
			return fmt.Errorf("the matrix is not skew-symmetric: diagonal (%d, %d) is %v", e.Row, e.Col, e.Value)
		}
		if _, im := parts(e.Value); symmetry == Hermitian && e.Row == e.Col && im != 0 {
			return fmt.Errorf("the matrix is not hermitian: diagonal (%d, %d) is %v", e.Row, e.Col, e.Value)
		}
		implied := mirror(symmetry, e)
		var actual V
		if i, found := slices.BinarySearchFunc(summed, implied, compareColumnMajor); found {
			actual = summed[i].Value
		}
		if !same(actual, implied.Value) {
			return fmt.Errorf("the matrix is not %s: (%d, %d) is %v but (%d, %d) is %v",
				symmetry, e.Row, e.Col, e.Value, e.Col, e.Row, actual)
		}
	}
	return nil
}

func checkField[V Value](entries []EntryOf[V], field Field) error {
	for _, e := range entries {
		switch re, im := parts(e.Value); {
		case field != Complex && im != 0:
			return fmt.Errorf("(%d, %d) is %v, but only a complex file holds imaginary parts", e.Row, e.Col, e.Value)
		case field == Pattern && e.Value != 1:
			return fmt.Errorf("(%d, %d) is %v, but a pattern file holds only ones", e.Row, e.Col, e.Value)
		case field == Integer && (re != math.Trunc(re) || math.Abs(re) > maxExactInteger):
			return fmt.Errorf("(%d, %d) is %v, but an integer file holds only whole numbers within ±2^53", e.Row, e.Col, e.Value)
		}
	}
	return nil
}
