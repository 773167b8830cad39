package sparse

import (
	"errors"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/spmv"
)

// pattern is where a matrix has entries.
type pattern struct {
	rows, cols     int
	rowPtr, colIdx indices
	profile        profile
	captured       bool // it was made in a capture, so its graph writes it
}

// profile is what the host knows of a pattern, and of its transpose, without a look at the device.
type profile struct{ own, ofTranspose traits }

type traits struct {
	hash       uint64 // the sum of a hash of each entry's place, which tells patterns apart
	longest    int    // the most entries in a row
	bandwidth  int    // how far left of the diagonal an entry can be
	narrowRows int    // how many rows come before the first with an entry left of the subdiagonal
}

func profileOf(cols int, rowPtr, colIdx []int32) (p profile) {
	p.own.narrowRows, p.ofTranspose.narrowRows = len(rowPtr)-1, cols
	inColumn := make([]int32, cols+1)
	for row, end := range rowPtr[1:] {
		entries := colIdx[rowPtr[row]:end]
		p.own.longest = max(p.own.longest, len(entries))
		for _, col := range entries {
			p.own.add(row, int(col))
			p.ofTranspose.add(int(col), row)
			inColumn[col]++
		}
	}
	p.ofTranspose.longest = int(slices.Max(inColumn))
	return p
}

func (t *traits) add(row, col int) {
	t.hash += scramble(uint64(row)<<32 | uint64(col))
	t.bandwidth = max(t.bandwidth, row-col)
	if row-col > 1 {
		t.narrowRows = min(t.narrowRows, row)
	}
}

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
	return pattern{p.cols, p.rows, rowPtr, colIdx, profile{p.profile.ofTranspose, p.profile.own}, j.Stream.Capturing()}, origin
}

// cut prepares the pattern for products. The arrays are results of j.
func (p pattern) cut(j *job) spmv.Tiling {
	entries := p.colIdx.Len()
	count := csr.TileCount(p.rows, entries)
	low := csr.PackedWords(entries, max(p.profile.own.bandwidth, p.profile.ofTranspose.bandwidth))
	t := spmv.Tiling{
		Tiles: result[int32](j, 2, count, csr.TileWords), Low: result[int32](j, low),
		MaySplit: p.profile.own.longest > csr.Overhang,
	}
	j.Queue(kernels.NewPlan(csr.Cut{}, "count", count, "rows", p.rows), "row_ptr", p.rowPtr, "tiles", t.Tiles)
	j.Queue(kernels.NewPlan(csr.Pack{}, "count", low, "entries", entries), "col_idx", p.colIdx, "low", t.Low)
	return t
}

// byColumns is the transposed pattern of a matrix, whose values stay where they are.
type byColumns struct {
	pattern
	origin indices
	tiling spmv.Tiling // only for products
}

func (p pattern) byColumns(j *job) byColumns {
	t, origin := p.transposeInto(j, result[int32](j, p.cols+1), result[int32](j, p.colIdx.Len()))
	return byColumns{pattern: t, origin: j.copied(origin)}
}

func (p pattern) byColumnsForProducts(j *job) byColumns {
	c := p.byColumns(j)
	c.tiling = c.cut(j)
	return c
}

func (c byColumns) Free() error {
	return errors.Join(c.rowPtr.Free(), c.colIdx.Free(), c.origin.Free(), c.tiling.Free())
}
