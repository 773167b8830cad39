package manual

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// MatMul writes C = A·B. A block has 128×64 of a member of C, and each of its warps 32×32 of that.
func MatMul(class ptx.Class) *builder.Kernel {
	const t, rows, cols, depth = ptx.F64, 128, 64, 16
	k := builder.New("matmul")
	a, b, c := tile.DeclareMatrix(k, "a", t), tile.DeclareMatrix(k, "b", t), tile.DeclareMatrix(k, "c", t)
	block := tile.Block(k, class, 256)
	k.FitBlocks(2)

	id, member, across := k.BlockID(builder.X), k.BlockID(builder.Y), k.Const(ptx.S32, c.Cols).Sub(1).Div(cols).Add(1)
	top, left := id.Div(across).Mul(rows), id.Rem(across).Mul(cols)
	a, b, c = a.Member(member).From(top, 0), b.Member(member).From(0, left), c.Member(member).From(top, left)

	stages := min(4, class.MaxSharedBytes()/(32<<10))
	ring := block.Ring("stages", t, stages, tile.LeftFactor(class, t, rows, depth), tile.RightFactor(class, t, depth, cols))
	ring.Start(a.Cols, depth, func(at builder.Value, stage []tile.Shared) {
		block.Copy(stage[0], a.From(0, at))
		block.Copy(stage[1], b.From(at, 0))
	})
	i, j := k.Warp().Shr(1), k.Warp().And(1)
	sums := block.Warp().Accumulator(t, 32, 32)
	ring.Each(func(_ builder.Value, stage []tile.Shared) {
		sums.MulAdd(stage[0].Tile(i, 0, 32, depth), stage[1].Tile(0, j, depth, 32))
	})
	sums.Store(c.Tile(i, j, 32, 32))
	return k
}

// Multiply launches a kernel of [MatMul].
func Multiply(s *device.Stream, matMul *builder.Kernel, a, b, c device.Matrix[float64]) error {
	return s.Launch(matMul, device.Grid{X: (c.Rows() + 127) / 128 * ((c.Cols() + 63) / 64), Y: c.Batch()}, a, b, c)
}
