package sparse

import (
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/mtx"
)

// UploadCSR copies a rows×cols matrix to the device. Row i has the entries from
// rowPtr[i] up to rowPtr[i+1] of colIdx and values. Indices count from 0.
//
// A row's columns may come in any order, and duplicates are added up. Broken
// structure is an error that names the row.
func UploadCSR[T Float, I Index](s *device.Stream, rows, cols int, rowPtr, colIdx []I, values []T) (*CSR[T], error) {
	list, err := listCSR(rows, cols, rowPtr, colIdx, len(values))
	if err != nil {
		return nil, check.Named("sparse.UploadCSR", err)
	}
	a, err := upload(s, list, values)
	return a, check.Named("sparse.UploadCSR", err)
}

// UploadTriplets copies to the device the rows×cols matrix that has values[k] in
// row rowIdx[k] and column colIdx[k]. They may come in any order, and duplicates are added up.
func UploadTriplets[T Float, I Index](s *device.Stream, rows, cols int, rowIdx, colIdx []I, values []T) (*CSR[T], error) {
	const routine = "sparse.UploadTriplets"
	if len(rowIdx) != len(values) || len(colIdx) != len(values) {
		return nil, bad.Shape("%s: rowIdx, colIdx and values have different lengths: %d, %d and %d", routine, len(rowIdx), len(colIdx), len(values))
	}
	list, err := listTriplets(rows, cols, len(values), func(k int) (I, I) { return rowIdx[k], colIdx[k] })
	if err != nil {
		return nil, check.Named(routine, err)
	}
	a, err := upload(s, list, values)
	return a, check.Named(routine, err)
}

// UploadMatrixMarket is [UploadTriplets] for what [mtx.ReadFile] returns. A value
// that is too large for T is an error.
func UploadMatrixMarket[T Float](s *device.Stream, m *mtx.Matrix) (*CSR[T], error) {
	const routine = "sparse.UploadMatrixMarket"
	if m == nil {
		return nil, bad.Argument("%s: the matrix is nil", routine)
	}
	list, err := listTriplets(m.Rows, m.Cols, len(m.Entries), func(k int) (int, int) { return m.Entries[k].Row, m.Entries[k].Col })
	if err != nil {
		return nil, check.Named(routine, err)
	}
	values := make([]T, len(m.Entries))
	for k, e := range m.Entries {
		if values[k] = T(e.Value); math.IsInf(float64(values[k]), 0) && !math.IsInf(e.Value, 0) {
			return nil, bad.Argument("%s: row %d has %g in column %d, which is too large for %T", routine, e.Row, e.Value, e.Col, values[k])
		}
	}
	a, err := upload(s, list, values)
	return a, check.Named(routine, err)
}

func upload[T Float](s *device.Stream, l listing, values []T) (*CSR[T], error) {
	if s == nil {
		return nil, bad.Argument("the stream is nil")
	}
	l.sortRows()
	l.mergeDuplicates()
	j := newJob(s)
	a := &CSR[T]{
		pattern: pattern{l.rows, l.cols, uploaded(j, l.rowPtr), uploaded(j, l.colIdx), fingerprintOf(l.rowPtr, l.colIdx)},
		given:   len(values), order: uploaded(j, l.order), groups: uploaded(j, l.groups),
	}
	if l.order == nil && l.groups == nil {
		a.values = uploaded(j, values)
	} else {
		given := launch.Temporary[T](&j.Scratch, len(values))
		j.Do(func() error { return device.UploadTo(s, values, given) })
		a.values = result[T](j, len(l.colIdx))
		assemble(j, a.groups, a.order, given, a.values)
	}
	return finished(j, a)
}
