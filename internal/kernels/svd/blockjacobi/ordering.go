package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// ordering is a round-robin ordering of P's columns. They stand in positions, which make up one
// tournament or two. A pair is two opposite positions of a tournament, and a step rotates every
// pair. It is not to be confused with a panel pair, which is all of P.
//
// A tournament's first positions are its cycle. Before each step the columns in the
// cycle move to the next lower position, and the one in the lowest goes round to the end.
// So a thread uses the same addresses in every step. After as many steps as the cycle is long,
// the columns are home again. For panels of columns 0 to 3 and 4 to 7:
//
//	              across                within
//	position      0 1 2 3 4 5 6 7       0 1 2 3   4 5 6 7
//	its pair      0 1 2 3 3 2 1 0       0 1 1 0   2 3 3 2
//	at home       0 1 2 3 4 5 6 7       0 2 1 3   4 6 5 7
//	first step    1 2 3 0 4 5 6 7       2 1 0 3   6 5 4 7
//	second step   2 3 0 1 4 5 6 7       1 0 2 3   5 4 6 7
type ordering struct{ width, size, cycle int } // positions in all, in a tournament, and in its cycle

// across has each column of one panel meet each of the other.
func across(width int) ordering { return ordering{width, width, width / 2} }

// within has each column meet the others of its panel. At home, a panel's halves take turns. That
// makes the numbers of the columns that meet add up to one more in each step, as they do across, which saves sweeps.
func within(width int) ordering { return ordering{width, width / 2, width/2 - 1} }

func (o ordering) isAcross() bool { return o.size == o.width }
func (o ordering) pairs() int     { return o.width / 2 }

// local returns a position's number in its tournament, and side is 0 in the lower position of a pair and 1 in the upper.
func (o ordering) local(at builder.Value) builder.Value { return at.And(o.size - 1) }
func (o ordering) side(at builder.Value) builder.Value  { return kernels.Over(o.local(at), o.size/2) }

// withOpposite returns a position and the other of its pair.
func (o ordering) withOpposite(at builder.Value) []builder.Value {
	return []builder.Value{at, at.Xor(o.size - 1)}
}

func (o ordering) pairAt(at builder.Value) builder.Value {
	return at.Min(at.Xor(o.size - 1)).Sub(at.And(o.width - o.size).Shr(1))
}

// positionsOf returns the lower and the upper position of a pair.
func (o ordering) positionsOf(pair builder.Value) []builder.Value {
	return o.withOpposite(pair.Add(pair.And((o.width - o.size) / 2)))
}

// columnAt returns the column whose home is a position, and homeOf is its inverse.
func (o ordering) columnAt(at builder.Value) builder.Value {
	if o.isAcross() {
		return at
	}
	return at.And(1).MulAdd(o.cycle, o.local(at)).Shr(1).Add(at.And(-o.size))
}

func (o ordering) homeOf(column builder.Value) builder.Value {
	if o.isAcross() {
		return column
	}
	return column.Add(o.local(column)).Sub(o.side(column).Mul(o.cycle))
}

// previous returns where the column in a position was before the last move, and next where it goes.
func (o ordering) previous(at builder.Value) builder.Value { return o.shift(at, 1, o.cycle-1) }
func (o ordering) next(at builder.Value) builder.Value     { return o.shift(at, -1, 0) }

func (o ordering) shift(at builder.Value, by, wrapsAt int) builder.Value {
	local := o.local(at)
	return at.Add(local.Eq(wrapsAt).Select(by-by*o.cycle, local.Lt(o.cycle).Select(by, 0)))
}

// constColumnAt and constPrevious are columnAt and previous for constants, which can choose registers.
func (o ordering) constColumnAt(at int) int {
	if local := at % o.size; !o.isAcross() {
		return at - local + (local+local%2*o.cycle)/2
	}
	return at
}

func (o ordering) constPrevious(at int) int {
	if local := at % o.size; local < o.cycle {
		return at - local + (local+1)%o.cycle
	}
	return at
}

func each(values []builder.Value, f func(builder.Value) builder.Value) []builder.Value {
	return kernels.Unroll(len(values), func(i int) builder.Value { return f(values[i]) })
}
