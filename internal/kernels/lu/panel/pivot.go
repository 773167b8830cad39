package panel

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// withdrawn is the key of a row that cannot be the pivot. It is not -1, so that it can be published.
const withdrawn = -2

// candidate is a row that stands for pivot. Its key is the bits of its element's
// magnitude as a signed integer: those are in the order of the magnitudes, with NaN above all.
type candidate struct {
	key, place builder.Value
	home       builder.Value // where its holder finds it again; it is not part of a message
}

func newCandidate(element, place, home builder.Value, stands builder.Pred) candidate {
	t := ieee.BitsType(element.Type())
	magnitude := element.Bitcast(t).And(int64(math.MaxInt64) >> (64 - 8*t.Size()))
	return candidate{stands.Select(magnitude, withdrawn), place, home}
}

// better returns the candidate with the larger key or, of equal ones, the lower place.
func better(a, b candidate) candidate {
	return choose(kernels.Outranks(a.key, a.place, b.key, b.place), a, b)
}

func choose(first builder.Pred, a, b candidate) candidate {
	return candidate{first.Select(a.key, b.key), first.Select(a.place, b.place), first.Select(a.home, b.home)}
}

// message returns c as two integers of one type, to go through memory as a vector.
func (c candidate) message() []builder.Value {
	return []builder.Value{c.key, c.place.Convert(c.key.Type())}
}

func fromMessage(message []builder.Value, home builder.Value) candidate {
	return candidate{message[0], message[1].Convert(ptx.S32), home}
}

// warp reduces 32-bit integers over a warp in the class's best way.
type warp struct {
	k     *builder.Kernel
	class ptx.Class
}

func (w warp) max(v builder.Value) builder.Value {
	return tile.Lanes(w.k, w.class, builder.WarpSize).Max(v)
}

func (w warp) min(v builder.Value) builder.Value {
	return tile.Lanes(w.k, w.class, builder.WarpSize).Min(v)
}

// elect returns the key and place of the best of all lanes' candidates.
func (w warp) elect(c candidate) (key, place builder.Value) {
	key = w.max(ieee.TopWord(c.key))
	if c.key.Type() == ptx.S64 {
		low, _ := c.key.Split()
		key = w.k.Join(ptx.S64, w.max(ieee.TopWord(c.key).Eq(key).Select(low, 0)), key.Bitcast(ptx.U32))
	}
	return key, w.min(c.key.Eq(key).Select(c.place, math.MaxInt32))
}

// winner returns the home of the best of all lanes' candidates, or the lowest if
// all are withdrawn. Their top words mostly decide, which is quicker than elect.
func (w warp) winner(candidates ...candidate) builder.Value {
	top := w.max(kernels.Fold(kernels.Unroll(len(candidates), func(i int) builder.Value { return ieee.TopWord(candidates[i].key) }), tile.Max))
	leaders := func(otherwise int) []builder.Value {
		return kernels.Unroll(len(candidates), func(i int) builder.Value {
			return ieee.TopWord(candidates[i].key).Eq(top).Select(candidates[i].home, otherwise)
		})
	}
	first := w.k.Var(ptx.S32, w.min(kernels.Fold(leaders(math.MaxInt32), tile.Min)))
	last := w.k.Var(ptx.S32, w.max(kernels.Fold(leaders(0), tile.Max)))
	// This runs at most once. As an If it would be predicated, and take its time on every call.
	w.k.While(func() builder.Pred { return first.Get().Ne(last).And(top.Ge(0)) }, func() {
		c := kernels.Fold(candidates, better)
		key, place := w.elect(c)
		wins := c.key.Eq(key).And(c.place.Eq(place))
		first.Set(w.min(wins.Select(c.home, math.MaxInt32)))
		last.Set(w.max(wins.Select(c.home, 0)))
	})
	return first.Get()
}
