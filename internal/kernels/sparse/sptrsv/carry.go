package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// carry adds up the pieces of lane 0's row that earlier warps hold. Lane i takes
// pieces i, i+32, ... in that order, so the sum does not depend on when they arrive.
type carry struct {
	*solver
	pieces builder.Var // 0 once they are all in lane 0's start
	next   builder.Var
	sums   columns
}

func (s *solver) newCarry(pieces builder.Value) carry {
	return carry{s, s.k.Var(ptx.S32, pieces), s.k.Var(ptx.S32, s.k.Lane()), kernels.Filled(s.k, s.t, s.width, 0)}
}

func (c carry) isAwaited() builder.Pred { return c.pieces.Get().Gt(0).And(c.k.Lane().Eq(0)) }

func (c carry) poll() {
	c.k.If(c.k.Any(c.pieces.Get().Gt(0)), func() {
		c.k.Comment("Poll for the pieces of a long row.")
		next, piece := c.next.Get(), c.blanks()
		c.fetch(piece, next.MulAdd(-warpSize, c.warpStart.Sub(1)), next.Lt(c.pieces))
		arrived := piece.arePublished()
		for i, sum := range c.sums {
			sum.Set(arrived.Select(piece[i].Get().Add(sum), sum))
		}
		c.next.Set(arrived.Select(next.Add(warpSize), next))
		c.k.If(c.k.All(c.next.Get().Ge(c.pieces)), func() {
			for i, start := range c.start {
				start.Set(c.k.Lane().Eq(0).Select(c.k.WarpSum(c.sums[i].Get()).Add(start), start))
			}
			c.pieces.Set(0)
		})
	})
}
