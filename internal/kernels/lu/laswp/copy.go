package laswp

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Copy copies a matrix and interchanges its rows on the way.
//
// A block has 256 consecutive rows of the batch. Each thread follows one through the
// interchanges, and notes where it starts and ends. The block then moves those rows, up
// to 32 columns at a time, with neighbouring threads on neighbouring elements.
type Copy struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Copy) Name() string { return "laswp-copy" }

// Write implements [kernels.Variant].
func (v Copy) Write(k *builder.Kernel, _ ptx.Class) {
	const inFlight = 4 // loads of a thread
	k.Doc("Copies src to dst with its rows interchanged.", "ceil(batch * rows / 256) x shares x 1 blocks\nwhere shares is any number")
	k.RequireThreads(threads)
	batch := k.Param("batch", ptx.S64, "number of matrices")
	s, cols := declareSwaps(k), k.Param("cols", ptx.S32, "columns of a member")
	widthBits := k.Param("width_bits", ptx.S32, "log2 of the columns to move at a time, at most 5")
	src, dst := tile.DeclareView(k, "src", v.DType, "the matrix"), tile.DeclareView(k, "dst", v.DType, "receives the copy")
	offsets := k.Shared("offsets", ptx.S64, 2*threads) // of each row in src and in dst

	k.Comment("Follow a row. Threads past the last repeat that one.")
	rows, line := s.rows.Convert(ptx.S64), k.GlobalID64()
	total := batch.Mul(rows)
	member, row := kernels.DivMod(line.Min(total.Sub(1)), rows)
	s.piv = s.piv.Member(member)
	place := s.follow(k, row.Convert(ptx.S32)).Convert(ptx.S64)
	offsets.StoreVec(k.ThreadID().Mul(2), member.MulAdd(src.BatchStride, row.Mul(src.RowStride)), member.MulAdd(dst.BatchStride, place.Mul(dst.RowStride)))
	k.Barrier()

	k.Comment("Move the rows.")
	lines := total.Sub(line).Add(k.ThreadID().Convert(ptx.S64)).Min(threads).Convert(ptx.S32)
	width, down := k.Const(ptx.S64, 1).Shl(widthBits), k.Const(ptx.S32, threads).Shr(widthBits)
	firstCol := k.BlockID(builder.Y).Convert(ptx.S64).MulAdd(width, k.ThreadID().Convert(ptx.S64).And(width.Sub(1)))
	k.For(firstCol, cols.Convert(ptx.S64), k.GridSize(builder.Y).Convert(ptx.S64).Mul(width), func(col builder.Value) {
		from, to := src.At(0, col), dst.At(0, col)
		k.For(k.ThreadID().Shr(widthBits), lines, down.Mul(inFlight), func(top builder.Value) {
			values, targets := make([]builder.Value, inFlight), make([]builder.Ptr, inFlight)
			for turn := range inFlight {
				i := down.MulAdd(turn, top)
				pair := offsets.When(i.Lt(lines)).LoadVec(i.Mul(2), 2)
				values[turn], targets[turn] = from.When(i.Lt(lines)).Load(pair[0]), to.At(pair[1]).When(i.Lt(lines))
			}
			for turn, target := range targets {
				target.Store(0, values[turn])
			}
		})
	})
}
