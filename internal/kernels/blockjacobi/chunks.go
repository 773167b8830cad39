package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// chunks passes the block's share of a pair's rows through the ring: width rows at a
// time, dealt to the slices in turn. The barrier before each use shows that its
// chunk has arrived, and that the one before is done with.
type chunks struct {
	*block
	pair     pair
	layout   tile.Layout
	end      builder.Value
	pipeline tile.Pipeline
}

// startChunks starts to load the first rows of p, up to end. The ring must be free.
func (b *block) startChunks(p pair, layout tile.Layout, end builder.Value) chunks {
	c := chunks{b, p, layout, end, tile.Pipeline{K: b.k, Target: b.target}}
	b.k.For(0, b.stages-1, 1, func(i builder.Value) { c.fill(i, i.MulAdd(b.slices, b.slice).Mul(b.width)) })
	return c
}

func (c chunks) fill(stage, row builder.Value) {
	half := c.layout
	half.Rows /= 2
	c.k.If(row.Lt(c.end), func() {
		for i, panel := range c.pair {
			c.pipeline.LoadWhole(c.threads, half, c.ring.Offset(stage, c.layout.Len()).At(i*half.Len()), c.x.From(panel.Mul(half.Rows), row))
		}
	})
	c.pipeline.Commit()
}

// each calls use with every chunk, transposed, and its first row.
func (c chunks) each(use func(chunk tile.Tile, row builder.Value)) {
	k, step, zero := c.k, c.slices.Mul(c.width), c.k.Const(ptx.S32, 0)
	stage, spent := k.Var(ptx.S32, 0), k.Var(ptx.S32, c.stages-1)
	k.For(c.slice.Mul(c.width), c.end, step, func(row builder.Value) {
		c.pipeline.Await(c.stages - 2)
		c.fill(spent.Get(), step.MulAdd(c.stages-1, row))
		use(c.layout.In(c.ring.Offset(stage, c.layout.Len()), zero, zero), row)
		spent.Set(stage)
		stage.Set(stage.Get().Eq(c.stages-1).Select(0, stage.Get().Add(1)))
	})
	k.Barrier()
}
