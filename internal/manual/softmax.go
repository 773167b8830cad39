package manual

import (
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Softmax writes the softmax of each row of x to y. A warp holds a row, of at most cols elements, in registers.
func Softmax(class ptx.Class, t ptx.Type, cols int) *builder.Kernel {
	k := builder.New("softmax")
	x, y := tile.DeclareMatrix(k, "x", t), tile.DeclareMatrix(k, "y", t)
	warp, i := tile.Block(k, class, 128).Warp(), k.BlockID(builder.X).MulAdd(4, k.Warp())
	fragment := tile.Blocked(tile.Spread{Size: 1}, tile.Spread{Size: (cols + 127) / 128 * 128, Lanes: 32, Run: 4})

	row := warp.LoadOr(x.From(i, 0), fragment, math.Inf(-1))
	row = row.Zip(row.ReduceRows(tile.Max), func(v, greatest builder.Value) builder.Value { return v.Sub(greatest).Exp() })
	row = row.Zip(row.ReduceRows(tile.Add).Map(builder.Value.Recip), func(v, scale builder.Value) builder.Value { return v.Mul(scale) })
	row.Store(y.From(i, 0))
	return k
}

// Normalize launches a kernel of [Softmax].
func Normalize[T float32 | float64](s *device.Stream, softmax *builder.Kernel, x, y device.Matrix[T]) error {
	return s.Launch(softmax, device.Grid{X: (x.Rows() + 3) / 4}, x, y)
}
