package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// speculation gets the segment of the block above before that has checked and published it. The first
// warp polls both the mailbox and x itself, and takes an element of x that has changed for a guess.
// A guess is worth nothing until the mailbox confirms it, so it cannot be read too early.
type speculation struct {
	*chain
	above    builder.Value
	slots    builder.Ptr
	inPlace  []builder.Ptr   // the lane's elements of the segment in x
	before   []builder.Value // what those held at first
	guessing builder.Var
}

func (c *chain) speculate() speculation {
	s := speculation{chain: c, above: c.index.Sub(1), slots: c.slots(c.index.Sub(1)), guessing: c.k.Var(ptx.S32, 1)}
	s.inPlace = kernels.Unroll(c.perLane, func(i int) builder.Ptr { return c.x.At(c.k.Lane().MulAdd(c.perLane, i-c.size), 0) })
	s.before = kernels.Unroll(c.perLane, func(i int) builder.Value { return s.inPlace[i].When(c.k.Warp().Eq(0)).Load(0) })
	return s
}

// await puts what is published, or else a guess, into the segment's place in shared memory, and returns the lane's elements.
func (s speculation) await() []builder.Value {
	k := s.k
	k.Comment("Wait for the block above.")
	guess := kernels.Filled(k, s.t, s.perLane, 0)
	k.If(k.Warp().Eq(0), func() {
		guessing := s.guessing.Get().Ne(0)
		k.Loop(func() {
			seen := kernels.Unroll(s.perLane, func(i int) builder.Value { return s.inPlace[i].Load(0) })
			slots := s.slots.LoadVec(0, s.perLane)
			ready := everywhere(s.perLane, func(i int) builder.Pred {
				published := mailbox.IsPublished(slots[i])
				guess[i].Set(published.Select(slots[i], s.conj.Apply(seen[i])))
				return published.Or(guessing.And(sameBits(seen[i], s.before[i]).Not()))
			})
			s.setSegment(s.above, kernels.Get(guess))
			k.BreakIf(k.All(ready))
		})
	})
	k.Barrier()
	return kernels.Get(guess)
}

// confirms looks into the mailbox once. It returns a function that tells, when the
// answer has had time to arrive, whether the thread's guess is what is published.
func (s speculation) confirms(guess []builder.Value) func() builder.Pred {
	final := s.slots.When(s.k.Warp().Eq(0)).LoadVec(0, s.perLane)
	return func() builder.Pred {
		return everywhere(s.perLane, func(i int) builder.Pred { return mailbox.IsPublished(final[i]).And(sameBits(final[i], guess[i])) })
	}
}

func sameBits(a, b builder.Value) builder.Pred {
	bits := ieee.BitsType(a.Type().Real())
	return everywhere(a.Type().Parts(), func(i int) builder.Pred { return a.Parts()[i].Bitcast(bits).Eq(b.Parts()[i].Bitcast(bits)) })
}
