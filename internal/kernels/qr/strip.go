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

// strip is some adjacent columns of a member, at full height, in the registers of one block.
//
// Each warp has 2·across of them, in a [cyclic] layout of its down × across = 32 lanes. So a column
// lies within one warp, and its sums take only shuffles. These lanes hold a strip with 8 down and 4 across:
//
//	           warp 0                      warp 1
//	 0  1  2  3  0  1  2  3      0  1  2  3  0  1  2  3    ...
//	 4  5  6  7  4  5  6  7      4  5  6  7  4  5  6  7
//	 :                    :      :                    :
//	28 29 30 31 28 29 30 31     28 29 30 31 28 29 30 31
//	 0  1  2  3  0  1  2  3      0  1  2  3  0  1  2  3    and so on, until each lane has all its rows
//
// The matrix lies against the bottom right corner of its strips. The zeros that pad it then have negative indices,
// above it and to its left, where the factorization is finished from the start and they cost the least.
type strip struct {
	cyclic
	elem ptx.Type
	rows int            // of a thread
	held tile.Registers // the thread's rows × 2 elements

	copyWarps, chunk    builder.Value // see [transfer] and [strip.fetchChunk]
	batch, strips, m, n builder.Value
	buffers             builder.Ptr

	padRows            builder.Value // above the matrix
	downBits, warpBits builder.Value // log2 of down, and of the number of a warp's columns
	warp               builder.Value // of the block
	start, warpStart   builder.Value // the columns of the matrix at which the block and the warp begin
}

func stripGrid(t ptx.Type, rows int) string {
	vector := kernels.VectorLength(t)
	return fmt.Sprintf(`batch * strips x 1 x 1 blocks
of 32 * warps threads
with max(chunk, width + 2) * (%d * down + %d) * %d bytes of dynamic shared memory
where width = %d * warps / down
where warps is at most %d`, rows+vector, vector, t.Size(), stripCols*builder.WarpSize, maxWarps)
}

func declareStrip(k *builder.Kernel, class ptx.Class, elem ptx.Type, rows int) *strip {
	s := &strip{cyclic: cyclic{k: k, class: class, thread: tile.Lanes(k, class, 1)}, elem: elem, rows: rows}
	s.down = k.Param("down", ptx.S32, fmt.Sprintf("lanes down a column, a power of two from 2 to 32; m is at most %d * down", rows))
	s.copyWarps = k.Param("copy_warps", ptx.S32, "warps that load and store their columns together, a power of two: 1, warps / 2 or warps")
	s.chunk = k.Param("chunk", ptx.S32, "reflectors to fetch at once, a power of two up to 32")
	s.batch, s.strips = k.Param("batch", ptx.S32, "number of members"), k.Param("strips", ptx.S32, "ceil(n / width)")
	s.m, s.n = k.Param("m", ptx.S32, "rows of each member, at least 1"), k.Param("n", ptx.S32, "columns of each, at least 1")
	s.buffers = k.DynamicShared("buffers", elem)

	s.downBits = s.down.TrailingZeros()
	acrossBits := s.downBits.Neg().Add(kernels.WarpBits)
	s.across, s.warpBits = k.Const(ptx.S32, 1).Shl(acrossBits), acrossBits.Add(kernels.CeilLog2(stripCols))
	s.firstCol, s.firstRow = k.Lane().And(s.across.Sub(1)), k.Lane().Shr(acrossBits)
	s.padRows = s.down.Mul(rows).Sub(s.m)
	return s
}

func (s *strip) warps() builder.Value { return s.k.BlockSize().Shr(kernels.WarpBits) }

// width returns the number of columns in a strip.
func (s *strip) width() builder.Value { return s.warps().Shl(s.warpBits) }

// place makes this the strip with the given index in its member.
func (s *strip) place(index builder.Value) {
	s.warp, s.start = s.k.Warp().Uniform(), index.Sub(s.strips).MulAdd(s.width(), s.n)
	s.warpStart = s.startOf(s.warp)
}

// startOf returns the first column of one of the block's warps.
func (s *strip) startOf(warp builder.Value) builder.Value { return warp.Shl(s.warpBits).Add(s.start) }

// warpEnd returns the column after the warp's last.
func (s *strip) warpEnd() builder.Value { return s.across.MulAdd(stripCols, s.warpStart) }

// matrixCol returns the column of the matrix that is the thread's cth.
func (s *strip) matrixCol(c int) builder.Value { return s.col(c).Add(s.warpStart) }

// band returns how many rows a thread has of each band, which is band·down adjacent rows of the strip. Reflectors leave the rows above
// their diagonal alone, but registers have no run-time index. So each band has its own copy of the loops, which omits the bands above it.
func (s *strip) band() int { return kernels.RoundUp(s.rows/4, 4) }

// lastUpTo finds row i of the matrix among the own rows of the threads with the given first row. It returns
// the last of those that is not below i, which is negative if there is none, and whether that is i itself.
func (s *strip) lastUpTo(firstRow builder.Value, i builder.Operand) (r builder.Value, exact builder.Pred) {
	distance := s.padRows.Add(i).Sub(firstRow)
	return distance.Shr(s.downBits), distance.And(s.down.Sub(1)).Eq(0)
}

// reduceColumns combines each value over the lanes that share its column, and gives them all the same bits.
// A column has lanes in both halves of the warp, so the round between the halves needs no branch.
func (s *strip) reduceColumns(op kernels.Combiner, values []builder.Value) []builder.Value {
	const half = builder.WarpSize / 2
	values = tile.Lanes(s.k, s.class, builder.WarpSize).Interleaved(half).ReduceMany(values, pairwise(op))
	return tile.Lanes(s.k, s.class, half).Interleaved(s.across).ReduceMany(values, pairwise(op))
}

// reflect multiplies the warp's columns by the reflector I + weight·u·uᴴ in a buffer, where u is zero above
// row top of held. If after is not nil, the columns up to that one stay as they are. They get the
// multiplier 0 and not a branch, so an infinity or a NaN in u reaches them too.
func (s *strip) reflect(reflector buffer, top int, after builder.Operand) {
	x, u, weight := s.held.From(top, 0), s.thread.Load(reflector.segment(s.firstRow, top), dense(s.rows-top, 1)), reflector.header.Load(0)
	factors := s.reduceColumns(tile.Add, dots(u, x, 2/s.elem.Parts()))
	for c, dot := range factors {
		if factors[c] = dot.Mul(weight); after != nil {
			factors[c] = s.matrixCol(c).Gt(after).Select(factors[c], 0)
		}
	}
	x.MulAdd(u, s.asRow(factors))
}
