package tile

import (
	"slices"

	"github.com/ptxla/ptxla/ptx/builder"
)

// OwnRows loads a tile that has as many rows as r, and gives each lane the whole of those in which it has
// elements of r. [Registers.Zip] and [Registers.SolveUnitLower] use the result with no exchange between lanes.
func (r Registers) OwnRows(s Shared) Registers { return r.loadFactor(s, r.wholeRows(s.cols)) }

func (r Registers) wholeRows(cols int) Fragment {
	return Fragment{rows: r.fragment.rows, cols: inOneLane(cols)}
}

// SolveUnitLower replaces r by the X for which L·X = r. L is the identity plus what is below the
// diagonal of the square l, whose type is as for [Registers.MulAdd]. The rest of l has no effect.
//
// It substitutes, so it is backward stable, and an infinity or a NaN reaches no row above it. Each
// run of rows takes a round of shuffles: solve for a few rows, and take them out of the rest by a product.
func (r Registers) SolveUnitLower(l Factor) {
	rows := r.fragment.rows
	if !r.checkFactors(l, r.Convert(r.Type())) {
		return
	}
	lower, run := r.terms(l.read(r.group, r.wholeRows(rows.size), 0, 0)), rows.vector()
	// Every lane updates all its rows of rest, which spoils the finished ones. Those are kept in r.
	rest := unroll(len(r.vars), r.row)
	subtract := func(row []builder.Value, coefficient builder.Value, x []builder.Value) []builder.Value {
		return unroll(len(row), func(j int) builder.Value { return coefficient.MulSub(x[j], row[j]) })
	}
	for top := 0; top < rows.size; top += run {
		holder, first := rows.locate(top)
		holds, solved := r.group.kernel().Lane().And(rows.lanes()).Eq(holder), slices.Clone(rest[first:][:run])
		for i := range solved {
			for above := range i {
				solved[i] = subtract(solved[i], lower[first+i][top+above], solved[above])
			}
			for j, x := range r.vars[first+i] {
				x.Set(holds.Select(solved[i][j], x))
			}
		}
		if top+run == rows.size {
			break
		}
		_, next := rows.locate(top + run)
		for d, row := range solved {
			x := unroll(len(row), func(j int) builder.Value { return r.fromLane(row[j], holder) })
			for i := next; i < len(rest); i++ {
				rest[i] = subtract(rest[i], lower[i][top+d], x)
			}
		}
	}
}

// fromLane returns v from the lane that has this lane's columns, and the rows that the given one has.
func (r Registers) fromLane(v builder.Value, lane int) builder.Value {
	bits := r.fragment.rows.lanes()
	if isPow2(bits + 1) {
		return v.Shuffle(lane, bits+1)
	}
	return v.Shuffle(r.group.kernel().Lane().And(^bits).Or(lane), builder.WarpSize)
}
