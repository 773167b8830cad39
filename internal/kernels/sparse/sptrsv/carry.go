package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// carry adds up the pieces of lane 0's row that earlier warps hold. Lane i takes
// pieces i, i+32, ... in that order, so the sum does not depend on when they arrive.
type carry struct {
	*solver
	pieces    builder.Var // 0 once they are all in lane 0's start
	next, sum builder.Var
}

func (s *solver) newCarry(pieces builder.Value) carry {
	return carry{s, s.k.Var(ptx.S32, pieces), s.k.Var(ptx.S32, s.k.Lane()), s.k.Var(s.t, 0)}
}

func (c carry) isAwaited() builder.Pred { return c.pieces.Get().Gt(0).And(c.k.Lane().Eq(0)) }

func (c carry) poll() {
	c.k.If(c.k.Any(c.pieces.Get().Gt(0)), func() {
		c.k.Comment("Poll for the pieces of a long row.")
		next := c.next.Get()
		piece := c.published.When(next.Lt(c.pieces)).LoadOr(next.MulAdd(-warpSize, c.warpStart.Sub(1)), mailbox.Blank(c.k, c.t))
		c.sum.Set(mailbox.IsPublished(piece).Select(piece.Add(c.sum), c.sum))
		c.next.Set(mailbox.IsPublished(piece).Select(next.Add(warpSize), next))
		c.k.If(c.k.All(c.next.Get().Ge(c.pieces)), func() {
			c.start.Set(c.k.Lane().Eq(0).Select(c.k.WarpSum(c.sum.Get()).Add(c.start), c.start))
			c.pieces.Set(0)
		})
	})
}
