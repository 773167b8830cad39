package manual

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// MatMul writes C = A·B. A block has 128×128 of a member of C, and each of its 8 warps 64×32 of that.
func MatMul(class ptx.Class) *builder.Kernel {
	const t, size = ptx.F64, 128
	k := builder.New("matmul")
	a, b, c := tile.DeclareMatrix(k, "a", t), tile.DeclareMatrix(k, "b", t), tile.DeclareMatrix(k, "c", t)
	block := tile.Block(k, class, 256)
	k.FitBlocks(1)

	id, member, across := k.BlockID(builder.X), k.BlockID(builder.Y), k.Const(ptx.S32, c.Cols).Sub(1).Div(size).Add(1)
	top, left := id.Div(across).Mul(size), id.Rem(across).Mul(size)
	a, b, c = a.Member(member).From(top, 0), b.Member(member).From(0, left), c.Member(member).From(top, left)

	depth := 8 << (class.MaxSharedBytes() / (100 << 10)) // 8, 16 or 32, as three stages have room
	ring := block.Ring("stages", t, 3, tile.LeftFactor(class, t, size, depth), tile.RightFactor(class, t, depth, size)).Staggered()
	ring.Start(a.Cols, depth, func(at builder.Value, stage []tile.Shared) {
		block.Copy(stage[0], a.From(0, at))
		block.Copy(stage[1], b.From(at, 0))
	})
	i, j := k.Warp().Div(4), k.Warp().And(3)
	sums := block.Warp().Accumulator(t, 64, 32)
	ring.Each(func(_ builder.Value, stage []tile.Shared) {
		sums.MulAdd(stage[0].Tile(i, 0, 64, depth), stage[1].Tile(0, j, depth, 32))
	})
	sums.Store(c.Tile(i, j, 64, 32))
	return k
}

// Multiply launches a kernel of [MatMul].
func Multiply(s *device.Stream, matMul *builder.Kernel, a, b, c device.Matrix[float64]) error {
	return s.Launch(matMul, device.Grid{X: (c.Rows() + 127) / 128 * ((c.Cols() + 127) / 128), Y: c.Batch()}, a, b, c)
}
