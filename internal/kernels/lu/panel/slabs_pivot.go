package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// noPlace is the place of a candidate that takes no part. It is not -1, so that it can be published.
const noPlace = -2

// candidate is a row that may be the pivot row. Its holder is the lane, warp or block that has it.
type candidate struct{ magnitude, place, holder builder.Value }

// message returns c's magnitude and place as two integers of one type, to go through memory as a vector.
func (c candidate) message() []builder.Value {
	t := ieee.BitsType(c.magnitude.Type())
	return []builder.Value{c.magnitude.Bitcast(t), c.place.Convert(t)}
}

func (b *band) fromMessage(message []builder.Value, holder builder.Value) candidate {
	return candidate{message[0].Bitcast(b.t.Real()), message[1].Convert(ptx.S32), holder}
}

// bestHolder gives a warp the holder of the best of its lanes' candidates, or 0 if none takes part.
// The holders are below bound. The top bits of the magnitudes mostly decide, which is quicker.
func (b *band) bestHolder(bound int, candidates ...candidate) builder.Value {
	var magnitudes, places, holders []builder.Value
	for _, c := range candidates {
		magnitudes, places, holders = append(magnitudes, c.magnitude), append(places, c.place), append(holders, c.place.Lt(0).Select(-1, c.holder))
	}
	roughly, guess, doubt := b.warp.GuessArgMaxAbs(magnitudes, holders, bound)
	best := b.k.Var(ptx.S32, b.k.Any(doubt).Select(-1, ieee.TopWord(roughly).Lt(0).Select(0, guess)))
	// This runs at most once. As an If it would be predicated, and take its time on every call.
	b.k.While(func() builder.Pred { return best.Get().Lt(0) }, func() {
		_, place := b.warp.ArgMaxAbs(magnitudes, places)
		own := b.k.Const(ptx.S32, 0)
		for _, c := range candidates {
			own = c.place.Eq(place).Select(c.holder, own)
		}
		best.Set(b.warp.Max(own))
	})
	return best.Get()
}

// heldBy returns the candidate with that holder, if the lane has it, and otherwise any.
func heldBy(holder builder.Value, candidates []candidate) candidate {
	return kernels.Fold(candidates, func(a, b candidate) candidate {
		first := a.holder.Eq(holder)
		return candidate{first.Select(a.magnitude, b.magnitude), first.Select(a.place, b.place), first.Select(a.holder, b.holder)}
	})
}
