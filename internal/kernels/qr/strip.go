package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// stripCols is how many columns of a strip a thread has.
const stripCols = 2

// strip is some whole columns of a matrix in the registers of a block, as one thread sees them.
//
// A warp is lanes across by groups down, so a sum down a column takes shuffles
// alone. Thread (g, q) has every groups-th row from g on, of its warp's columns q
// and q+lanes. The padding lies above and left of the matrix, where the work ends first.
//
// Columns and reflectors pass through shared memory as lines. The line of
// I + w·u·uᵀ starts with the weight w, and has a [strip.part] of u for each group.
type strip struct {
	k    *builder.Kernel
	elem ptx.Type
	rows int // of a thread

	lanes, groups, q, g builder.Value
	groupBits, warpBits builder.Value // log2 of groups, and of a warp's columns
	crew, stage         builder.Value
	lines               builder.Ptr
	batch, strips, m, n builder.Value
	padRows             builder.Value

	warp             builder.Value
	first, warpFirst builder.Value   // the first columns of the block and the warp, which may be padding
	held             [][]builder.Var // column by column
}

func stripGrid(t ptx.Type, rows int) string {
	vector := kernels.VectorLength(t)
	return fmt.Sprintf(`batch * strips x 1 x 1 blocks
of 32 * warps threads
with max(stage, width + 2) * (%d * groups + %d) * %d bytes of dynamic shared memory
where width = %d * warps / groups
where warps is at most %d`, rows+vector, vector, t.Size(), stripCols*builder.WarpSize, maxWarps)
}

func declareStrip(k *builder.Kernel, elem ptx.Type, rows int) *strip {
	s := &strip{k: k, elem: elem, rows: rows}
	s.groups = k.Param("groups", ptx.S32, fmt.Sprintf("lanes down a column, a power of two from 2 to 32; m is at most %d * groups", rows))
	s.crew = k.Param("crew", ptx.S32, "warps that load and store their columns together, a power of two: 1, warps / 2 or warps")
	s.stage = k.Param("stage", ptx.S32, "reflectors to fetch at once, a power of two up to 32")
	s.batch, s.strips = k.Param("batch", ptx.S32, "number of members"), k.Param("strips", ptx.S32, "ceil(n / width)")
	s.m, s.n = k.Param("m", ptx.S32, "rows of each member, at least 1"), k.Param("n", ptx.S32, "columns of each, at least 1")
	s.lines = k.DynamicShared("lines", elem)

	s.groupBits = s.groups.TrailingZeros()
	laneBits := s.groupBits.Neg().Add(kernels.WarpBits)
	s.lanes, s.warpBits = k.Const(ptx.S32, 1).Shl(laneBits), laneBits.Add(kernels.CeilLog2(stripCols))
	s.q, s.g = k.Lane().And(s.lanes.Sub(1)), k.Lane().Shr(laneBits)
	s.padRows = s.groups.Mul(rows).Sub(s.m)
	return s
}

func (s *strip) warps() builder.Value { return s.k.BlockSize().Shr(kernels.WarpBits) }

func (s *strip) width() builder.Value { return s.warps().Shl(s.warpBits) }

// place makes this the strip with the given index in its member.
func (s *strip) place(index builder.Value) {
	s.warp = s.k.Warp().Uniform()
	s.first = index.Sub(s.strips).MulAdd(s.width(), s.n)
	s.warpFirst = s.warp.Shl(s.warpBits).Add(s.first)
}

func (s *strip) warpEnd() builder.Value { return s.lanes.MulAdd(stripCols, s.warpFirst) }

// col returns the column of the matrix that is the thread's c-th.
func (s *strip) col(c int) builder.Value { return s.lanes.MulAdd(c, s.q).Add(s.warpFirst) }

// band is how many of a thread's rows drop out of the work together. Each band has its own copy of the loops.
func (s *strip) band() int { return kernels.RoundUp(s.rows/4, 4) }

// lastUpTo returns the last of group g's rows that is not below row i of the matrix, and whether it is that row.
func (s *strip) lastUpTo(g builder.Value, i builder.Operand) (r builder.Value, exact builder.Pred) {
	distance := s.padRows.Add(i).Sub(g)
	return distance.Shr(s.groupBits), distance.And(s.groups.Sub(1)).Eq(0)
}

// down combines each value over the lanes that share its column, and gives them all the same bits.
func (s *strip) down(op kernels.Combiner, values ...builder.Value) []builder.Value {
	totals := kernels.Vars(s.k, values)
	var meet func(distance int)
	meet = func(distance int) {
		for _, total := range totals {
			total.Set(op(total.Get(), total.Get().ShuffleXor(distance)))
		}
		if distance > 1 {
			s.k.If(s.lanes.Lt(distance), func() { meet(distance / 2) })
		}
	}
	meet(builder.WarpSize / 2)
	return kernels.Get(totals)
}

// reflect applies a line to the thread's rows from top on, in the columns after the given one or, for nil, in all.
func (s *strip) reflect(line builder.Ptr, top int, after builder.Operand) {
	u, weight := kernels.LoadRun(s.part(line, s.g).At(top), s.rows-top), line.Load(0)
	dots := s.down(tile.Add, kernels.Unroll(stripCols, func(c int) builder.Value { return dot(u, kernels.Get(s.held[c][top:]), 2) })...)
	for c, column := range s.held {
		factor := dots[c].Mul(weight)
		if after != nil {
			factor = s.col(c).Gt(after).Select(factor, 0)
		}
		for r, x := range column[top:] {
			x.Set(u[r].MulAdd(factor, x))
		}
	}
}

// dot returns xᵀ·y by that many independent chains.
func dot(x, y []builder.Value, chains int) builder.Value {
	return kernels.Sum(kernels.Unroll(chains, func(first int) builder.Value {
		sum := x[first].Mul(y[first])
		for i := first + chains; i < len(x); i += chains {
			sum = x[i].MulAdd(y[i], sum)
		}
		return sum
	})...)
}
