package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// route is the block's share of a pair's rows: width at a time, dealt to the slices in turn.
type route struct{ first, step, count builder.Value }

// planRoutes has the Gram matrix go down the rows that count, and the transform come up
// all rows. So each starts with what the other has just left in the L2 cache.
func (b *block) planRoutes(rows, height builder.Value) {
	first, step := b.slice.Mul(b.width), b.slices.Mul(b.width)
	within := func(end builder.Value) builder.Value { return end.Sub(first).Add(step).Sub(1).Div(step) }
	count := within(height)
	b.down, b.up = route{first, step, within(rows)}, route{count.Sub(1).MulAdd(step, first), step.Neg(), count}
}

// chunks passes a pair's rows through the ring. The barrier before each use shows
// that its chunk has arrived, and that the one before is done with.
type chunks struct {
	*block
	route
	layout tile.Layout
	group  tile.Group
	from   []builder.PtrVar // the thread's first piece of the next chunk, in each panel
	to     []builder.Ptr    // its pieces in the first stage
}

// spacing returns the number of columns from one of a thread's pieces to the next.
func (b *block) spacing() int { return b.threads * kernels.VectorLength(b.t) / b.width }

// startChunks starts to load the first rows of p. The ring must be free.
func (b *block) startChunks(p pair, layout tile.Layout, r route) chunks {
	k := b.k
	c := chunks{block: b, route: r, layout: layout, group: tile.Block(k, b.class, b.threads)}
	col, row := kernels.Coordinates(k.ThreadID().Mul(kernels.VectorLength(b.t)), b.width)
	for _, panel := range p {
		c.from = append(c.from, k.PtrVar(b.x.At(panel.MulAdd(b.width/2, col), row.Add(r.first))))
	}
	first, pitch := layout.In(k, b.ring).At(col, row), layout.Len()/b.width // the spacing is a multiple of the swizzle's period
	c.to = kernels.Unroll(b.width/b.spacing(), func(i int) builder.Ptr { return first.At(i * b.spacing() * pitch) })
	k.For(0, b.stages-1, 1, func(i builder.Value) { c.fill(i, i) })
	return c
}

// fill starts to load the next chunk, whose index is given, if there is one.
func (c chunks) fill(stage, index builder.Value) {
	pieces, stride := len(c.to)/2, c.k.Const(ptx.S32, c.x.RowStride).MulAddWide(c.spacing(), 0)
	c.k.If(index.Lt(c.count), func() {
		for panel, first := range c.from {
			from := first.Get()
			for _, to := range c.to[panel*pieces:][:pieces] {
				c.group.CopyVector(to.Offset(stage, c.layout.Len()), from, kernels.VectorLength(c.t))
				from = from.At(stride)
			}
			first.Advance(c.step)
		}
	})
	c.group.Commit()
}

// each calls use with every chunk, transposed, and its first row.
func (c chunks) each(use func(chunk tile.Shared, row builder.Value)) {
	k := c.k
	stage, spent := k.Var(ptx.S32, 0), k.Var(ptx.S32, c.stages-1)
	k.For(0, c.count, 1, func(i builder.Value) {
		c.group.Wait(c.stages - 2)
		c.fill(spent.Get(), i.Add(c.stages-1))
		use(c.layout.In(k, c.ring.Offset(stage, c.layout.Len())), i.MulAdd(c.step, c.first))
		spent.Set(stage)
		stage.Set(stage.Get().Eq(c.stages-1).Select(0, stage.Get().Add(1)))
	})
	k.Barrier()
}
