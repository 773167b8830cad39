package smalllu

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	tileSize       = 16 // the columns of a panel, and the side of a tile for the tensor cores
	maxTiledWarps  = 12
	tiledRegisters = 168 // that so many warps leave a thread
)

// Tiled gives each matrix to a block, which keeps it in shared memory and eliminates a
// panel at a time, with the trailing update on the float64 tensor cores. Job is Factor or Invert.
type Tiled struct {
	DType ptx.Type
	Job   Job
}

// HasTiled reports whether [Tiled] exists for the class.
func HasTiled(class ptx.Class) bool { return class.HasFloat64MMA() && class.Target >= ptx.SM90 }

// Name implements [kernels.Variant].
func (Tiled) Name() string { return "lu-tiled" }

// tiledKernel writes a [Tiled]: right-looking elimination by panels of 16 columns. The
// panel that starts at column left takes three phases, and each divides the work in its own way.
//
//	       left
//	+------+----+----------+
//	|   finished rows      |    1. factorPanel     a thread has a row of the panel, and finds L₁ and L₂.
//	+------+----+----------+
//	|      | L₁ |    U     |    2. swapAndSolve    a thread has a column outside the panel. It swaps the
//	|  L   +----+----------+                       pivot rows into the 16 rows of L₁, and finds U = L₁⁻¹·those.
//	|      | L₂ | trailing |
//	|      |    | matrix   |    3. updateTrailing  a warp has some columns, from which it subtracts L₂·U.
//	+------+----+----------+
//
// That is Factor. Invert is Gauss-Jordan elimination in place. Its steps clear all rows but the
// pivot's, so its multipliers go to an array of their own. The panel's columns of the matrix are then
// free, and become the columns of the identity that have their ones in the pivot rows. Phases 2 and 3
// cover the whole matrix, and so turn those into columns of the inverse. No row is divided by its
// pivot, and no column is put in its place, until the result is stored.
//
// The matrix is padded with zeros to whole tiles. A row of padding is never a pivot row, and the steps end
// after min(m, n). A NaN wins the search for a pivot. A row that a step should spare gets the multiplier 0 and not
// a branch, so an infinity or a NaN can also spread to the panel's earlier pivot rows.
type tiledKernel struct {
	Tiled
	operands
	tiledMemory
	k                      *builder.Kernel
	class                  ptx.Class
	thread, warp           builder.Value
	paddedRows, paddedCols builder.Value // rounded up to whole tiles
}

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, class ptx.Class) {
	v.write(k, class, v.Job.summary(), v.grid("m"), declareOperands)
}

func (v Tiled) write(k *builder.Kernel, class ptx.Class, summary, grid string, declare declarer) {
	k.Doc(summary, grid)
	if v.DType.IsComplex() {
		k.LimitRegisters(tiledRegisters)
	}
	member := k.BlockID(builder.X)
	b := tiledKernel{Tiled: v, operands: declare(k, v.DType, v.Job), k: k, class: class, thread: k.ThreadID(), warp: k.Warp().Uniform()}
	later := member.Add(k.Param("ahead", ptx.S32, "how many members on is one to prefetch, or 0; best the blocks that run at once"))
	laterA, prefetches := b.a.Member(later), later.Gt(member).And(later.Lt(k.GridSize(builder.X)))
	b.operands = b.ofMember(member)
	b.paddedRows, b.paddedCols = roundUp(b.rows, tileSize), roundUp(b.cols, tileSize)
	b.declareShared()

	if b.checks != nil && v.Job == Factor {
		b.load(b.hasIdleWarps().And(b.checks.outcome.Measures().Not()))
		b.measure()
	} else {
		b.load(b.hasIdleWarps())
	}
	position := k.Var(ptx.S32, b.thread) // for Invert, where the swaps have taken the row of A with the thread's number
	k.For(0, b.steps, tileSize, func(left builder.Value) {
		b.factorPanel(left)
		k.If(b.thread.Ge(k.BlockSize().Sub(builder.WarpSize)), func() { // The last warp is the least likely to have rows of the panel.
			k.If(prefetches, func() { b.prefetch(laterA, left) })
			if v.Job == Factor {
				b.storeFinished(left)
			}
		})
		k.Barrier() // The panel is factored, and the previous trailing update is complete, look-ahead or not.
		if v.Job == Invert {
			position.Set(b.newPosition(position.Get()).When(b.thread.Lt(b.rows)).Load(0))
		}
		b.swapAndSolve(left)
		k.Barrier() // U is complete, and the next panel may overwrite the swaps and L₁.
		k.If(b.firstUpdated(left).Lt(b.steps), func() { b.updateTrailing(left) })
	})
	b.store(position.Get())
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

// firstActive returns the first row that the steps of the panel at left change.
func (b *tiledKernel) firstActive(left builder.Value) builder.Value {
	if b.Job == Invert {
		return b.k.Const(ptx.S32, 0)
	}
	return left
}

// firstUpdated returns the first row and column of the trailing matrix of the panel at left.
func (b *tiledKernel) firstUpdated(left builder.Value) builder.Value {
	return b.firstActive(left.Add(tileSize))
}

// panelWarps returns the group that factors the panel at left: the block's first warps, with a thread for each active row.
func (b *tiledKernel) panelWarps(left builder.Value) tile.Group {
	return tile.Warps(b.k, b.class, 0, warpsFor(b.rows.Sub(b.firstActive(left))), 1)
}

func warpsFor(threads builder.Value) builder.Value {
	return kernels.Over(threads.Add(builder.WarpSize-1), builder.WarpSize)
}

func roundUp(n builder.Value, powerOfTwo int) builder.Value {
	return n.Add(powerOfTwo - 1).And(-powerOfTwo)
}
