package tridiag

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	unitCols    = 4
	laneVectors = 2 // of each column of a unit
	keptBits    = 8
	keptScale   = 1 << keptBits
)

func bandRows(t ptx.Type) int { return laneVectors * builder.WarpSize * kernels.VectorLength(t) }

// division shares out the product of step j. The triangle is cut into bands of rows, which count from the bottom, and a
// band into units of a few columns: first those of L, and then those of the matrix from about j to the diagonal. Each block takes
// an equal run of all the units, in this order, and its warps take those in turn.
//
//	        L   matrix
//	band 2  13  14 15
//	band 1  8   9  10 11 12
//	band 0  0   1  2  3  4  5  6  7
type division struct {
	*panel
	j, bands    builder.Value
	updateUnits builder.Value // of L, in each band
	longest     builder.Value // the units of band 0
	share       builder.Value // the units of a block
}

func (b *panel) divide(j builder.Value) division {
	d := division{panel: b, j: j, bands: b.bandsBelow(j.Add(1)), updateUnits: kernels.Over(j.MulAdd(2, unitCols-1), unitCols)}
	d.longest = kernels.Over(b.bottom.Sub(j.And(-unitCols)), unitCols).Add(d.updateUnits)
	d.share = d.start(d.bands).Sub(1).Div(b.blocks).Add(1)
	return d
}

// start returns the number of a band's first unit.
func (d division) start(band builder.Value) builder.Value {
	return band.Sub(1).MulAdd(-bandRows(d.t)/unitCols/2, d.longest).Mul(band)
}

// bandsOf returns the first and the last band in which a block has units. If it has none, the first is the greater.
func (d division) bandsOf(block builder.Value) (first, last builder.Value) {
	k, from := d.k, block.Mul(d.share)
	ended, begun := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	k.For(0, d.bands, builder.WarpSize, func(base builder.Value) {
		band := base.Add(k.Lane())
		count := func(p builder.Pred) builder.Value {
			return k.Ballot(p.And(band.Lt(d.bands))).OnesCount().Convert(ptx.S32)
		}
		accumulate(ended, count(d.start(band.Add(1)).Le(from)))
		accumulate(begun, count(d.start(band).Lt(from.Add(d.share))))
	})
	return ended.Get(), begun.Get().Sub(1)
}

// band is a lane's rows of a band.
type band struct {
	first builder.Value   // the lane's first row
	rows  []builder.Value // all of them, with -1 for those that are not below the head and in the matrix
	x     []builder.Value
	z     []builder.Var
	index builder.Value
}

// multiply is phase 1. Odd steps go backwards, so that they start with what the L2 cache still has.
func (b *panel) multiply(d division, first, last builder.Value) {
	k, backwards, form := b.k, d.j.And(1).Ne(0), b.k.Var(b.t.Real(), 0)
	k.For(first, last.Add(1), 1, func(turn builder.Value) {
		index := backwards.Select(first.Add(last).Sub(turn), turn)
		start, own := d.start(index), b.openBand(index, d.j)
		from, to := b.rank.Mul(d.share).Max(start).Sub(start), b.rank.MulAdd(d.share, d.share).Min(d.start(index.Add(1))).Sub(start)
		k.For(from.Add(b.warpIndex), to, mostWarps, func(unit builder.Value) {
			b.multiplyUnit(d, own, backwards.Select(from.Add(to).Sub(1).Sub(unit), unit))
		})
		for i, x := range own.x {
			form.Set(realDot(x, own.z[i].Get(), form.Get()))
		}
		b.closeBand(own)
	})
	b.warpForms.When(k.Lane().Eq(0)).Store(k.Warp(), b.warp.Sum(form.Get()))
	k.Barrier()
	k.If(k.ThreadID().Eq(0), func() { // the upper triangle adds as much again
		b.sums.As(b.t.Real()).Store(b.rank, kernels.Sum(kernels.LoadRun(b.warpForms, mostWarps)...).Mul(2))
	})
}

func (b *panel) openBand(index, j builder.Value) band {
	k, vector := b.k, kernels.VectorLength(b.t)
	own := band{first: k.Lane().MulAdd(vector, index.Add(1).MulAdd(-bandRows(b.t), b.bottom)), index: index}
	for i := range laneVectors * vector {
		row := own.first.Add(i/vector*builder.WarpSize*vector + i%vector)
		own.rows = append(own.rows, row.Gt(j.Add(1)).And(row.Lt(b.n)).Select(row, -1))
	}
	own.x, own.z = own.load(b.a.At(own.first, j), k.Const(ptx.S32, 0)), kernels.Filled(k, b.t, len(own.rows), 0)
	for i, x := range own.x {
		own.x[i] = own.rows[i].Gt(0).Select(x, 0)
	}
	return own
}

// load returns the lane's elements of a column. Those of rows before least may be anything.
func (own band) load(first builder.Ptr, least builder.Value) (column []builder.Value) {
	vector := len(own.rows) / laneVectors
	for i := range laneVectors {
		lowest := kernels.Fold(own.rows[i*vector:(i+1)*vector], tile.Max)
		column = append(column, first.When(lowest.Ge(least)).LoadVec(i*builder.WarpSize*vector, vector)...)
	}
	return column
}

// multiplyUnit uses each element for its row and, conjugated, for its column. The diagonal counts half for each. Since x is
// column j, the sum of that column is xᴴ·x.
func (b *panel) multiplyUnit(d division, own band, unit builder.Value) {
	ofUpdate := unit.Lt(d.updateUnits)
	firstCol := ofUpdate.Select(unit.Mul(unitCols), unit.Sub(d.updateUnits).MulAdd(unitCols, d.j.And(-unitCols)))
	diagonals := kernels.Unroll(unitCols, func(c int) builder.Value { // each column counts from that row on
		return ofUpdate.Select(firstCol.Add(c).Lt(d.j.Mul(2)).Select(0, math.MaxInt32), firstCol.Add(c))
	})
	ofX := b.a.At(firstCol, d.j)
	weights := kernels.Unroll(unitCols, func(c int) builder.Value {
		return ofX.When(diagonals[c].Gt(d.j.Add(1)).And(diagonals[c].Lt(b.n))).Load(c)
	})
	columns := b.loadUnit(own, ofUpdate, firstCol, diagonals)
	sums := kernels.Unroll(unitCols, func(c int) builder.Value {
		sum := b.k.Const(b.t, 0)
		for i, element := range columns[c] {
			element = own.rows[i].Gt(diagonals[c]).Select(element, own.rows[i].Eq(diagonals[c]).Select(element.Mul(b.k.Const(b.t.Real(), 0.5)), 0))
			own.z[i].Set(element.MulAdd(weights[c], own.z[i]))
			sum = element.Conj().MulAdd(own.x[i], sum)
		}
		return sum
	})
	c, rest := kernels.Coordinates(b.k.Lane(), builder.WarpSize/unitCols)
	b.sum(b.bandSums(own.index).Add(firstCol).Add(ofUpdate.Select(0, UpdateCols)).Add(c)).When(rest.Eq(0)).Store(0, b.scatterSums(sums))
}

// loadUnit returns the lane's elements of a unit's columns. If the L2 cache cannot hold the matrix, it keeps the
// same units from step to step, and the others pass through it as a stream. A multiplicative hash mixes the
// two kinds evenly, so that the cache and the memory are both busy all the time.
func (b *panel) loadUnit(own band, ofUpdate builder.Pred, firstCol builder.Value, diagonals []builder.Value) [][]builder.Value {
	const goldenRatio = 0x9e3779b9 // its fraction, in 32 bits
	k, elements := b.k, kernels.Filled(b.k, b.t, unitCols*len(own.rows), 0)
	first, stride := k.PtrVar(b.a.At(own.first, firstCol)), ofUpdate.Select(b.updateStride.Convert(ptx.S64), b.a.ColStride)
	k.If(ofUpdate, func() { first.Set(b.updateAt(own.first, firstCol)) })
	load := func(policy ptx.Cache) func() {
		return func() {
			for c, diagonal := range diagonals {
				kernels.Set(elements[c*len(own.rows):], own.load(first.Get().At(stride.Mul(c)).Cached(policy), diagonal))
			}
		}
	}
	hash := kernels.Over(b.bottom.Sub(firstCol), unitCols).Add(own.index).Bitcast(ptx.U32).Mul(uint32(goldenRatio)).Shr(32 - keptBits)
	k.IfElse(ofUpdate.Or(hash.Bitcast(ptx.S32).Lt(b.kept)), load(ptx.CacheL2), load(ptx.CacheStreaming))
	return slices.Collect(slices.Chunk(kernels.Get(elements), len(own.rows)))
}

// scatterSums adds each of a few values over the warp. The lanes fall into as many groups of neighbours, and each gets one sum.
func (b *panel) scatterSums(values []builder.Value) builder.Value {
	lanes := builder.WarpSize
	for len(values) > 1 {
		lanes /= 2
		low, high, upper := values[:len(values)/2], values[len(values)/2:], b.k.Lane().And(lanes).Ne(0)
		values = kernels.Unroll(len(low), func(i int) builder.Value {
			return upper.Select(high[i], low[i]).Add(upper.Select(low[i], high[i]).ShuffleXor(lanes))
		})
	}
	return b.k.Reduce(values[0], lanes, tile.Add)
}

// closeBand adds the warps' parts of z, and stores them as the block's.
func (b *panel) closeBand(own band) {
	k, vector, rows := b.k, kernels.VectorLength(b.t), bandRows(b.t)
	for i := range laneVectors {
		b.warpRows.At(k.Warp().MulAdd(rows, k.Lane().Mul(vector))).StoreVec(i*builder.WarpSize*vector, kernels.Get(own.z[i*vector:(i+1)*vector])...)
	}
	k.Barrier()
	k.If(k.ThreadID().Lt(rows), func() { b.sum(b.blockSums(b.rank, own.index).Add(k.ThreadID())).Store(0, b.addWarpRows(k.ThreadID())) })
	k.Barrier()
}

func (b *panel) addWarpRows(slot builder.Value) builder.Value {
	return kernels.Sum(kernels.Unroll(mostWarps, func(warp int) builder.Value { return b.warpRows.At(slot).Load(warp * bandRows(b.t)) })...)
}
