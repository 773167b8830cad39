package sparse

import (
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/mtx"
)

// UploadCSR copies a rows×cols matrix to the device. Row i has the entries from
// rowPtr[i] up to rowPtr[i+1] of colIdx and values. Indices count from 0.
//
// A row's columns may come in any order, and duplicates are added up. Broken
// structure is an error that names the row.
func UploadCSR[T Number, I Index](s *device.Stream, rows, cols int, rowPtr, colIdx []I, values []T) (*CSR[T], error) {
	list, err := listCSR(rows, cols, rowPtr, colIdx, len(values))
	if err != nil {
		return nil, check.Named("sparse.UploadCSR", err)
	}
	a, err := upload(s, list, values)
	return a, check.Named("sparse.UploadCSR", err)
}

// UploadTriplets copies to the device the rows×cols matrix that has values[k] in
// row rowIdx[k] and column colIdx[k]. They may come in any order, and duplicates are added up.
func UploadTriplets[T Number, I Index](s *device.Stream, rows, cols int, rowIdx, colIdx []I, values []T) (*CSR[T], error) {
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
// that is too large for T is an error. Duplicates are added in T after that check.
func UploadMatrixMarket[T Number](s *device.Stream, m *mtx.Matrix) (*CSR[T], error) {
	a, err := uploadFile[T](s, m)
	return a, check.Named("sparse.UploadMatrixMarket", err)
}

// UploadMatrixMarketOf is [UploadMatrixMarket] for what [mtx.ReadFileOf] returns, which may
// be complex. If T is real, a value with an imaginary part is an error.
func UploadMatrixMarketOf[T Number, V mtx.Value](s *device.Stream, m *mtx.MatrixOf[V]) (*CSR[T], error) {
	a, err := uploadFile[T](s, m)
	return a, check.Named("sparse.UploadMatrixMarketOf", err)
}

func uploadFile[T Number, V mtx.Value](s *device.Stream, m *mtx.MatrixOf[V]) (*CSR[T], error) {
	if m == nil {
		return nil, bad.Argument("the matrix is nil")
	}
	list, err := listTriplets(m.Rows, m.Cols, len(m.Entries), func(k int) (int, int) { return m.Entries[k].Row, m.Entries[k].Col })
	if err != nil {
		return nil, err
	}
	overflows := func(given, rounded float64) bool { return math.IsInf(rounded, 0) && !math.IsInf(given, 0) }
	values, isReal := make([]T, len(m.Entries)), !device.TypeOf[T]().IsComplex()
	for k, e := range m.Entries {
		given := scalar.Wide(e.Value)
		values[k] = scalar.From[T](given)
		switch rounded := scalar.Wide(values[k]); {
		case isReal && imag(given) != 0:
			return nil, bad.Argument("row %d has %g in column %d, and %T has no imaginary part", e.Row, e.Value, e.Col, values[k])
		case overflows(real(given), real(rounded)) || overflows(imag(given), imag(rounded)):
			return nil, bad.Argument("row %d has %g in column %d, which is too large for %T", e.Row, e.Value, e.Col, values[k])
		}
	}
	return upload(s, list, values)
}

func upload[T Number](s *device.Stream, l listing, values []T) (*CSR[T], error) {
	if s == nil {
		return nil, bad.Argument("the stream is nil")
	}
	l.sortRows()
	l.mergeDuplicates()
	j := newJob(s)
	p := pattern{l.rows, l.cols, uploaded(j, l.rowPtr), uploaded(j, l.colIdx), profileOf(l.cols, l.rowPtr, l.colIdx), s.Capturing()}
	a := newCSR(j, p, result[T](j, len(l.colIdx)))
	a.given, a.order, a.groups = len(values), uploaded(j, l.order), uploaded(j, l.groups)
	if l.order == nil && l.groups == nil {
		j.Do(func() error { return device.UploadTo(s, values, a.values) })
	} else {
		given := launch.Temporary[T](&j.Scratch, len(values))
		j.Do(func() error { return device.UploadTo(s, values, given) })
		assemble(j, a.groups, a.order, given, a.values)
	}
	return finished(j, a)
}
