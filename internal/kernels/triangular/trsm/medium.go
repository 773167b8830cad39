package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	maxMediumWarps = 8 // which fit however many registers they take
	squareArea     = microRows * microRows
)

// mediumClasses has each size with the warps that its registers leave room for on a multiprocessor, in real types.
var mediumClasses = []struct{ size, resident int }{{24, 28}, {40, 20}, {72, 16}, {104, 12}, {144, 8}}

// maxMedium returns the largest order that [Medium] solves, which is 0 without tensor cores.
func maxMedium(class ptx.Class, t ptx.Type) int {
	if !class.HasFloat64MMA() {
		return 0
	}
	return 144 / t.Parts()
}

// Medium solves systems of order at most Size on the float64 tensor cores, in a time
// that goes by the order rounded up to 8. It computes in double precision whatever DType is.
type Medium struct {
	DType ptx.Type
	Size  int
}

// Name implements [kernels.Variant].
func (Medium) Name() string { return "trsm-medium" }

// medium writes a solve in which a block keeps all of A in shared memory, and
// each warp has 16 whole columns of B in its registers. No warp waits for another.
type medium struct {
	solver
	a, b           tile.View     // the block's member, and the warp's columns of it
	n, cols, count builder.Value // b's shape, and its micro-tiles
	squares        builder.Ptr   // the 8×8 blocks below A's triangles, packed, one column of them after another
}

// Write implements [kernels.Variant].
func (v Medium) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary+fmt.Sprintf("\nn is at most %d.", v.Size), fmt.Sprintf(`batch * ceil(cols / (%d * warps)) x 1 x 1 blocks
of 32 * warps threads
with %d * p * (p - 1) bytes of dynamic shared memory
where p = ceil(n / %d)
where warps is from 1 to %d`, warpCols, squareArea/2*v.DType.Size(), microRows, maxMediumWarps))
	sys, unit := declareSystem(k, v.DType), declareUnit(k)
	m := medium{solver: newSolver(k, class, sys, v.Size), n: sys.n, squares: k.DynamicShared("squares", v.DType)}
	width := kernels.Over(k.BlockSize(), builder.WarpSize/warpCols).Bitcast(ptx.U32)
	member, strip := kernels.DivMod(k.BlockID(builder.X).Bitcast(ptx.U32), sys.cols.Sub(1).Bitcast(ptx.U32).Div(width).Add(1))
	first := k.Warp().MulAdd(warpCols, strip.Mul(width).Bitcast(ptx.S32))
	m.a, m.b, m.cols = sys.a.Member(member), sys.b.Member(member).From(0, first), sys.cols.Sub(first)
	m.count = kernels.Over(m.n.Add(microRows-1), microRows)

	m.copySquares()
	k.Comment("Load the warp's columns of B.")
	b, lost := m.warp.Load(m.b, m.fragment(v.Size)), k.Var(ptx.S32, 0)
	k.For(k.ThreadID(), m.count.Mul(2*microRows), k.BlockSize(), func(halfColumn builder.Value) {
		lost.Set(m.scaleTriangles(m.a, m.n, halfColumn, unit).Select(lost, 1))
	})
	k.WaitAsync(0)
	if m.widens() {
		k.Barrier()
	} else {
		k.If(k.BarrierCount(lost.Get().Ne(0)).Ne(0), func() {
			k.Comment("The triangles are out of range. Solve a lane a column, and divide.")
			k.If(k.Lane().Lt(m.cols.Min(warpCols)), func() { m.solveColumn(m.a, m.b.From(0, k.Lane()), m.n, sys.alpha) })
			k.Return()
		})
	}
	k.ReturnIf(k.All(m.cols.Le(0)))
	m.solve(b.Convert(m.sumType).Scale(sys.alpha).Map(m.conj.Apply))
}

func (m medium) square(first builder.Ptr) tile.Shared {
	return tile.RowMajor(microRows, microRows).In(m.k, first)
}

func (m medium) copySquares() {
	k := m.k
	k.Comment("Start to copy the squares, a warp to each column of them.")
	k.For(k.Warp(), m.count.Sub(1), k.BlockSize().Shr(kernels.WarpBits), func(j builder.Value) {
		before, top := m.count.Mul(2).Sub(j).Sub(1).Mul(j), j.MulAdd(microRows, microRows) // twice the squares to the left
		target, source := k.PtrVar(m.squares.At(before.Mul(squareArea/2))), k.PtrVar(m.a.At(top, j.Mul(microRows)))
		k.For(top, m.n, microRows, func(i builder.Value) {
			square := m.a.From(i, 0).AssumeAligned(1)
			square.First = source.Get()
			m.warp.Copy(m.square(target.Get()), square)
			source.Set(square.At(microRows, 0))
			target.Advance(squareArea)
		})
	})
	m.warp.Commit()
}

// solve takes a turn for each micro-tile. It solves the top one and takes it out of those below,
// which thereby move up one place. So the loop stays rolled, and ends where the system does.
func (m medium) solve(sums tile.Registers) {
	k, squares := m.k, m.k.PtrVar(m.squares)
	size, _ := sums.Shape()
	k.For(0, m.n, microRows, func(top builder.Value) {
		rows, below := m.n.Sub(top), squares.Get()
		squares.Advance(kernels.Over(rows.Sub(1), microRows).Mul(squareArea))

		x := microTile(sums, 0).Convert(m.sumType)
		m.loadTriangle(x, top).solve(x)
		x.Map(m.conj.Apply).Store(m.b.From(top, 0))
		for i := 1; i < size/microRows; i++ {
			k.ContinueIf(rows.Le(i * microRows))
			microTile(sums, i-1).Set(microTile(sums, i))
			microTile(sums, i-1).MulSub(m.square(below.At((i-1)*squareArea)), x)
		}
	})
}
