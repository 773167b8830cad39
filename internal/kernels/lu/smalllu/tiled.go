package smalllu

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	tileSize      = 16 // the steps in a panel, and the rows that the tensor cores update at a time
	maxTiledWarps = 12 // which leave a thread 168 registers
)

// Tiled gives each matrix to a block, which keeps it in shared memory and applies
// a panel of steps at a time on the float64 tensor cores. Job is Factor or Invert.
type Tiled struct {
	DType ptx.Type
	Job   Job
}

// HasTiled reports whether [Tiled] exists for the class.
func HasTiled(class ptx.Class) bool { return class.HasFloat64MMA() && class.Target >= ptx.SM90 }

// Name implements [kernels.Variant].
func (Tiled) Name() string { return "lu-tiled" }

// tiledKernel is a [Tiled] being written.
//
// For each panel, a thread first has one of its rows and takes the steps. Then it has a
// column of the matrix, in which it swaps, and finds what the pivots' rows held at
// their steps. Last, the warps subtract the product of the multipliers and those rows.
type tiledKernel struct {
	Tiled
	operands
	k                      *builder.Kernel
	class                  ptx.Class
	vector                 int
	thread, warp           builder.Value
	paddedRows, paddedCols builder.Value // in whole tiles

	// In shared memory. Rows are 16 bytes longer than their tiles, which spreads a column over the banks.
	matrix    array         // padded with zeros
	panel     array         // for Invert, the multipliers
	oddPanel  builder.Value // the row of panel where those of odd panels start: 0 without spare warps
	corner    array         // for Invert, those that the panel's pivots' rows took before their steps
	bids      array         // each warp's best row, in an even step and in an odd one
	maxima    builder.Ptr   // of each warp, in each round of an exact search
	moves     builder.Ptr   // where each of the panel's top rows comes from, and then where it goes
	firstZero builder.Ptr   // the first step whose pivot is zero, or MaxBlock
}

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, class ptx.Class) {
	v.write(k, class, v.Job.summary(), v.grid("m"), declareOperands)
}

func (v Tiled) write(k *builder.Kernel, class ptx.Class, summary, grid string, declare declarer) {
	k.Doc(summary, grid)
	b := tiledKernel{Tiled: v, operands: declare(k, v.DType, v.Job), k: k, class: class, vector: kernels.VectorLength(v.DType)}
	member := k.BlockID(builder.X)
	later := member.Add(k.Param("ahead", ptx.S32, "how many members on is one to prefetch, or 0; best the blocks that run at once"))
	coming, comes := b.a.Member(later), later.Gt(member).And(later.Lt(k.GridSize(builder.X)))
	b.a, b.out = b.a.Member(member), b.out.Member(member)
	if b.checks == nil {
		b.info = b.info.Member(member)
	}
	if v.Job == Factor {
		b.piv = b.piv.Member(member)
	}
	b.thread, b.warp = k.ThreadID(), k.Warp().Uniform()
	b.paddedRows, b.paddedCols = roundUp(b.rows, tileSize), roundUp(b.cols, tileSize)
	b.declareShared()

	b.load()
	if b.checks != nil && v.Job == Factor {
		b.measure()
	}
	place := k.Var(ptx.S32, b.thread) // of the row that had the thread's number
	k.For(0, b.steps, tileSize, func(left builder.Value) {
		b.eliminate(left)
		k.If(comes.And(b.thread.Ge(k.BlockSize().Sub(builder.WarpSize))), func() { b.prefetch(coming, left) })
		k.Barrier()
		if v.Job == Invert {
			place.Set(b.newPosition(place.Get()).When(b.thread.Lt(b.rows)).Load(0))
		}
		b.update(left)
	})
	b.store(place.Get())
}

// grid states the launch. m names the argument that has the rows of a matrix to factor.
func (v Tiled) grid(m string) string {
	pad, narrowRows := kernels.VectorLength(v.DType), "2 * ceil("+m+" / 32)"
	if v.Job == Invert {
		m, narrowRows = "n", fmt.Sprintf("2 * ceil(n / 32) + %d + M + M * (32 * warps > n + 31)", tileSize)
	}
	return fmt.Sprintf(`batch x 1 x 1 blocks
of 32 * warps threads
with (M * (N + %d) + (%s) * %d) * %d bytes of dynamic shared memory
where M = %d * ceil(%s / %[5]d)
where N = %[5]d * ceil(n / %[5]d)
where warps is at most %[7]d, and gives a thread to each row and to each column`, pad, narrowRows, tileSize+pad, v.DType.Size(), tileSize, m, maxTiledWarps)
}

func roundUp(n builder.Value, powerOfTwo int) builder.Value {
	return n.Add(powerOfTwo - 1).And(-powerOfTwo)
}

func (b *tiledKernel) declareShared() {
	k := b.k
	b.maxima, b.moves = k.Shared("maxima", ptx.U32, 3*maxTiledWarps), k.Shared("moves", ptx.S32, 2*tileSize)
	b.firstZero = k.Shared("first_zero", ptx.S32, 1)
	free := k.DynamicShared("arrays", b.DType)
	take := func(rows, pitch builder.Operand) array {
		taken := array{free, pitch}
		free = taken.row(rows)
		return taken
	}
	if b.Job == Invert {
		b.oddPanel = k.BlockSize().Gt(roundUp(b.rows, builder.WarpSize)).Select(b.paddedRows, 0)
		b.corner, b.panel = take(tileSize, tileSize+b.vector), take(b.paddedRows.Add(b.oddPanel), tileSize+b.vector)
	}
	b.bids = take(kernels.Over(roundUp(b.rows, builder.WarpSize), builder.WarpSize/2), tileSize+b.vector)
	b.matrix = take(b.paddedRows, b.paddedCols.Add(b.vector))
}

// pivot and newPosition are what Invert keeps in the padding of the panel's rows:
// a step's pivot, and where the last panel's steps have moved a row.
func (b *tiledKernel) pivot(step builder.Value) builder.Ptr { return b.panel.row(step).At(tileSize) }

func (b *tiledKernel) newPosition(row builder.Value) builder.Ptr {
	return b.pivot(row).At(1).As(ptx.S32)
}

// multipliers returns where those of the panel at left are.
func (b *tiledKernel) multipliers(left builder.Value) array {
	if b.Job == Invert {
		return b.panel.from(left.And(tileSize).Eq(0).Select(0, b.oddPanel), 0)
	}
	return b.matrix.from(0, left)
}
