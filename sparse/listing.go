package sparse

import (
	"cmp"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
)

// listing is a checked list of entries on the host, grouped by row.
type listing struct {
	rows, cols     int
	rowPtr, colIdx []int32
	order          []int32 // where each entry was in the caller's list; nil if none has moved
	groups         []int32 // where in order each merged entry starts, and then the end; nil if none is merged
}

func checkSize(rows, cols, entries int) error {
	switch {
	case rows < 0 || cols < 0:
		return bad.Shape("the shape %d×%d is negative", rows, cols)
	case rows > MaxSize || cols > MaxSize:
		return bad.Shape("the shape %d×%d is past the limit of %d rows and columns", rows, cols, MaxSize)
	case entries > MaxEntries:
		return bad.Shape("%d entries are past the limit of %d", entries, MaxEntries)
	}
	return nil
}

func checkColumn[I Index](row int, col I, cols int) error {
	if col < 0 || col >= I(cols) {
		return bad.Argument("row %d has an entry in column %d, and the matrix has %d columns", row, col, cols)
	}
	return nil
}

func checkRowPtr[I Index](rowPtr []I, rows, entries int) error {
	if len(rowPtr) != rows+1 {
		return bad.Shape("rowPtr has %d elements, and %d rows need %d", len(rowPtr), rows, rows+1)
	}
	if rowPtr[0] != 0 {
		return bad.Argument("row 0 starts at entry %d: indices count from 0", rowPtr[0])
	}
	for row, end := range rowPtr[1:] {
		if end < rowPtr[row] {
			return bad.Argument("row %d ends before it starts: rowPtr falls from %d to %d", row, rowPtr[row], end)
		}
		if end > I(entries) {
			return bad.Argument("row %d ends at entry %d, and there are only %d", row, end, entries)
		}
	}
	if end := rowPtr[rows]; end != I(entries) {
		return bad.Argument("row %d is the last and ends at entry %d, but there are %d", max(0, rows-1), end, entries)
	}
	return nil
}

func listCSR[I Index](rows, cols int, rowPtr, colIdx []I, entries int) (listing, error) {
	if len(colIdx) != entries {
		return listing{}, bad.Shape("colIdx and values have different lengths: %d and %d", len(colIdx), entries)
	}
	if err := cmp.Or(checkSize(rows, cols, entries), checkRowPtr(rowPtr, max(0, rows), entries)); err != nil {
		return listing{}, err
	}
	l := listing{rows: rows, cols: cols, rowPtr: make([]int32, rows+1), colIdx: make([]int32, entries)}
	for row := range rows {
		l.rowPtr[row+1] = int32(rowPtr[row+1])
		for k := rowPtr[row]; k < rowPtr[row+1]; k++ {
			if err := checkColumn(row, colIdx[k], cols); err != nil {
				return listing{}, err
			}
			l.colIdx[k] = int32(colIdx[k])
		}
	}
	return l, nil
}

func listTriplets[I Index](rows, cols, entries int, at func(k int) (row, col I)) (listing, error) {
	if err := checkSize(rows, cols, entries); err != nil {
		return listing{}, err
	}
	l := listing{rows: rows, cols: cols, rowPtr: make([]int32, rows+1), colIdx: make([]int32, entries), order: make([]int32, entries)}
	for k := range entries {
		row, col := at(k)
		if row < 0 || row >= I(rows) {
			return listing{}, bad.Argument("entry %d is in row %d, and the matrix has %d rows", k, row, rows)
		}
		if err := checkColumn(int(row), col, cols); err != nil {
			return listing{}, err
		}
		l.rowPtr[row]++
	}
	// Make each count the end of its row, and fill the rows backwards from there.
	for row := range rows {
		l.rowPtr[row+1] += l.rowPtr[row]
	}
	for k := entries - 1; k >= 0; k-- {
		row, col := at(k)
		l.rowPtr[row]--
		l.colIdx[l.rowPtr[row]], l.order[l.rowPtr[row]] = int32(col), int32(k)
	}
	return l, nil
}

// sortRows makes each row's columns ascend. Duplicates keep the caller's order.
func (l *listing) sortRows() {
	var pairs []int64
	for row := range l.rows {
		from, to := l.rowPtr[row], l.rowPtr[row+1]
		if slices.IsSorted(l.colIdx[from:to]) {
			continue
		}
		if l.order == nil {
			l.order = make([]int32, len(l.colIdx))
			for k := range l.order {
				l.order[k] = int32(k)
			}
		}
		pairs = pairs[:0]
		for k := from; k < to; k++ {
			pairs = append(pairs, int64(l.colIdx[k])<<32|int64(l.order[k]))
		}
		slices.Sort(pairs)
		for i, pair := range pairs {
			l.colIdx[int(from)+i], l.order[int(from)+i] = int32(pair>>32), int32(pair)
		}
	}
}

// mergeDuplicates leaves one entry for each column of the sorted rows.
func (l *listing) mergeDuplicates() {
	given := int32(len(l.colIdx))
	groups, from := make([]int32, 0, given+1), int32(0)
	for row := range l.rows {
		previous := int32(-1)
		for k := from; k < l.rowPtr[row+1]; k++ {
			if col := l.colIdx[k]; col != previous {
				l.colIdx[len(groups)], previous = col, col
				groups = append(groups, k)
			}
		}
		from, l.rowPtr[row+1] = l.rowPtr[row+1], int32(len(groups))
	}
	if len(groups) < len(l.colIdx) {
		l.colIdx, l.groups = l.colIdx[:len(groups)], append(groups, given)
	}
}
