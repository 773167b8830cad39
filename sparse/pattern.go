package sparse

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
)

// pattern is where a matrix has entries.
type pattern struct {
	rows, cols     int
	rowPtr, colIdx indices
	hash           fingerprint
}

// fingerprint tells patterns apart without a look at the device. It sums a hash of each entry's
// place, which takes no order, so the host can work out that of the transpose too.
type fingerprint struct{ own, ofTranspose uint64 }

func fingerprintOf(rowPtr, colIdx []int32) (f fingerprint) {
	for row, end := range rowPtr[1:] {
		for _, col := range colIdx[rowPtr[row]:end] {
			f.own += scramble(uint64(row)<<32 | uint64(col))
			f.ofTranspose += scramble(uint64(col)<<32 | uint64(row))
		}
	}
	return f
}

func (f fingerprint) transposed() fingerprint { return fingerprint{f.ofTranspose, f.own} }

// scramble makes every bit of its result depend on every bit of x.
func scramble(x uint64) uint64 {
	const golden = 0x9e3779b97f4a7c15 // 2⁶⁴/φ, an odd number without a pattern
	for range 3 {
		x = (x + 1) * golden
		x ^= x >> 32
	}
	return x
}

// transposeInto returns the transposed pattern, and a temporary that says which entry of p each of its entries is.
func (p pattern) transposeInto(j *job, rowPtr, colIdx indices) (t pattern, origin indices) {
	columns, origin := j.sort(p.colIdx, max(1, p.cols-1), 0)
	j.Queue(kernels.NewPlan(csr.Transpose{}, "count", max(colIdx.Len(), rowPtr.Len()), "rows", p.rows, "cols", p.cols),
		"row_ptr", p.rowPtr, "columns", columns, "origin", origin, "new_row_ptr", rowPtr, "new_col_idx", colIdx)
	return pattern{p.cols, p.rows, rowPtr, colIdx, p.hash.transposed()}, origin
}
