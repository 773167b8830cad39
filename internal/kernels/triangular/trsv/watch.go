package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// watch is how the first warp gets the block above's part of x as early as it can, a
// lane two elements, as bits. It takes an element of x that has changed for a guess.
// A guess is worth nothing until the mailbox confirms it, so it cannot be read too early.
type watch struct {
	*chain
	inPlace  []builder.Ptr
	before   []builder.Value
	slots    builder.Ptr
	part     builder.Ptr // in shared memory
	guessing builder.Var
}

func (c *chain) watchAbove() *watch {
	own, firstCol := c.lane.Mul(halves), c.index.Sub(1).Mul(tileSize)
	bits := ieee.BitsType(c.t)
	w := &watch{chain: c, slots: c.slotsAt(firstCol).As(bits), part: c.partAt(firstCol), guessing: c.k.Var(ptx.S32, 1)}
	w.inPlace = kernels.Unroll(halves, func(e int) builder.Ptr { return c.x.At(own.Add(e-tileSize), 0).As(bits) })
	w.before = kernels.Unroll(halves, func(e int) builder.Value { return w.inPlace[e].When(c.warp.Eq(0)).Load(0) })
	return w
}

func (w *watch) stopGuessing() { w.guessing.Set(0) }

// await puts what is published, or else a guess, into w.part, and returns the lane's elements.
func (w *watch) await() []builder.Value {
	k, bits := w.k, ieee.BitsType(w.t)
	k.Comment("Wait for the block above.")
	guess := kernels.Filled(k, bits, halves, 0)
	k.If(w.warp.Eq(0), func() {
		guessing := w.guessing.Get().Ne(0)
		k.Loop(func() {
			seen := kernels.Unroll(halves, func(e int) builder.Value { return w.inPlace[e].Load(0) })
			var ready []builder.Pred
			for e, slot := range w.slots.LoadVec(0, halves) {
				published := mailbox.IsPublished(slot)
				guess[e].Set(published.Select(slot, seen[e]))
				ready = append(ready, published.Or(guessing.And(seen[e].Ne(w.before[e]))))
			}
			w.part.As(bits).StoreVec(w.lane.Mul(halves), kernels.Get(guess)...)
			k.BreakIf(k.All(kernels.Fold(ready, builder.Pred.And)))
		})
	})
	k.Barrier()
	return kernels.Get(guess)
}

// confirms looks into the mailbox once. It returns a function that tells, when the
// answer has had time to arrive, whether the thread's guess is what is published.
func (w *watch) confirms(guess []builder.Value) func() builder.Pred {
	final := w.slots.When(w.warp.Eq(0)).LoadVec(0, halves)
	return func() builder.Pred {
		return kernels.Fold(kernels.Unroll(halves, func(e int) builder.Pred {
			return mailbox.IsPublished(final[e]).And(final[e].Eq(guess[e]))
		}), builder.Pred.And)
	}
}
