package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// read returns the lane's elements of the part of r from (row, col) on, as fragment f has them.
func (r Registers) read(_ Group, f Fragment, row, col int) [][]builder.Value {
	k := r.group.kernel()
	flipped := once(func(flips weights) func(int) builder.Value {
		sum := k.Const(ptx.S32, flips.sum(k))
		return once(func(lane int) builder.Value { return sum.Xor(lane) })
	})
	return tabulate(f.rows.count(), f.cols.count(), func(i, j int) builder.Value {
		return r.fetch(flipped, func(lane int) (int, int) {
			return row + f.rows.weights.of(lane) + f.rows.offset(i), col + f.cols.weights.of(lane) + f.cols.offset(j)
		})
	})
}

// holder is a lane, and one of its variables.
type holder struct{ lane, i, j int }

// holderOf returns who holds an element. Of the lanes that hold copies of it, it takes the one most like near.
func (r Registers) holderOf(row, col, near int) holder {
	rowLane, i := r.fragment.rows.locate(row)
	colLane, j := r.fragment.cols.locate(col)
	return holder{rowLane | colLane | near&^r.fragment.lanes(), i, j}
}

// fetch gives each lane the element that it wants. That takes a shuffle for each variable
// that some lane wants of another, and none where the lanes have their elements already.
//
// Every bit of an index is a bit of a lane's number or of a variable's. So each bit of the lane that
// wants flips at most one bit of the lane that holds, and at most one of its variable.
// flipped gives the lane that holds, from those flips and the one that lane 0 wants.
func (r Registers) fetch(flipped func(weights) func(lane int) builder.Value, wanted func(lane int) (row, col int)) builder.Value {
	k := r.group.kernel()
	holderFor := func(lane int) holder {
		row, col := wanted(lane)
		return r.holderOf(row, col, lane)
	}
	first, flips, moves := holderFor(0), weights{}, false
	var choosing []int // the bits on which the variable depends
	for bit := range flips {
		h := holderFor(1 << bit)
		flips[bit] = h.lane ^ first.lane
		moves = moves || h.lane != 1<<bit || first.lane != 0
		if h.i != first.i || h.j != first.j {
			choosing = append(choosing, 1<<bit)
		}
	}
	var choose func(lane int, bits []int) builder.Value
	choose = func(lane int, bits []int) builder.Value {
		if len(bits) > 0 {
			return k.Lane().And(bits[0]).Eq(0).Select(choose(lane, bits[1:]), choose(lane|bits[0], bits[1:]))
		}
		h := holderFor(lane)
		v := r.vars[h.i][h.j].Get()
		if moves {
			v = v.Shuffle(flipped(flips)(first.lane), builder.WarpSize)
		}
		return v
	}
	return choose(0, choosing)
}
