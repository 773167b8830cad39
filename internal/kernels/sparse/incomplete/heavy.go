package incomplete

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	lightTerms  = 256 // an entry with no more is never heavy
	speedupBits = 6   // a block sums terms about 2 to this power times as fast as a lane
)

// isHeavy returns whether the lane would take longer over its terms than the block over those of all its tasks.
func (t *task) isHeavy(block tile.Group) builder.Pred {
	k := t.k
	least := k.Var(ptx.S32, lightTerms)
	k.If(k.BarrierCount(t.bound().Gt(lightTerms)).Gt(0), func() {
		t.left.endBelow(t.limit)
		t.right.endBelow(t.limit)
		least.Set(block.Sum(t.bound().Max(0).Shr(speedupBits)).Max(lightTerms))
	})
	return t.bound().Gt(least)
}

// sumHeavy subtracts all the terms of the owner's task. The block walks the shorter list and searches the longer.
func (t *task) sumHeavy(block tile.Group, owner builder.Value) {
	k := t.k
	k.Comment("Share out the terms of a heavy task.")
	own := []builder.Value{t.left.from.Get(), t.left.to.Get(), t.right.from.Get(), t.right.to.Get(), t.leftShift, t.rightShift}
	shared, owns := k.Shared("heavy", ptx.S32, len(own)), k.ThreadID().Eq(owner)
	for i, word := range own {
		shared.When(owns).Store(i, word)
	}
	k.Barrier()
	left, right := newList(k, t.left.indices, shared.Load(0), shared.Load(1)), newList(k, t.right.indices, shared.Load(2), shared.Load(3))
	leftShift, rightShift := shared.Load(4), shared.Load(5)
	walksLeft := left.length().Le(right.length())
	walked, searched := either(walksLeft, left, right), either(walksLeft, right, left)

	inFlight, sum := min(3, 32/t.t.Size()), k.Var(t.t, 0)
	k.For(walked.from.Get(), walked.to.Get(), inFlight*threads, func(first builder.Value) {
		places := kernels.Unroll(inFlight, func(i int) builder.Value { return first.Add(k.ThreadID()).Add(i * threads) })
		matches := searched.findAll(kernels.Unroll(inFlight, func(i int) builder.Value {
			return walked.indices.When(places[i].Lt(walked.to)).LoadOr(places[i], none)
		}))
		var operands []builder.Ptr
		for i, match := range matches {
			found := match.Ne(none)
			inLeft, inRight := walksLeft.Select(places[i], match), found.Select(walksLeft.Select(match, places[i]), none)
			operands = append(operands, t.published.At(inLeft.Add(leftShift)).When(found), t.published.At(t.rightTask(inRight, rightShift)).When(found))
		}
		results, part := mailbox.AwaitAsWarp(k, 1, operands...), k.Const(t.t, 0)
		for i := range inFlight {
			part = t.subtract(part, results[2*i], results[2*i+1])
		}
		sum.Set(part.Add(sum))
	})
	t.rest.Set(owns.Select(block.Sum(sum.Get()).Add(t.rest), t.rest))
	t.left.from.Set(owns.Select(t.left.to, t.left.from))
}
