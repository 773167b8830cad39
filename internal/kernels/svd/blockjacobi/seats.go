package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// seating is the order of a pass over the Gram matrix. The columns sit in rooms, where
// the first seat faces the last across a table, the second the last but one, and so on.
// After each step the columns in a room's ring of seats move one seat down. So every
// step reads and writes the same places, and no address is computed during the pass.
type seating struct {
	width, room int // seats in all, and in a room
	ring        int // how many of a room's first seats make up its ring
}

// across has each column of one panel meet each of the other.
func across(width int) seating { return seating{width, width, width / 2} }

// within has each column meet the others of its panel. Coming second, it leaves the
// columns of a cluster alone until their meetings with the others have sorted them out.
func within(width int) seating { return seating{width, width / 2, width/2 - 1} }

// steps returns how many it takes for all to meet, and to be back in their seats.
func (s seating) steps() int { return s.ring }

// interleaves reports whether both sides of the tables move. Then the halves of a room's columns take turns
// along its seats, so that either way those that meet add up to one more in each step, which saves sweeps.
func (s seating) interleaves() bool { return s.ring%2 == 1 }

// column returns the column that starts in a seat.
func (s seating) column(seat int) int {
	if place := seat % s.room; s.interleaves() {
		return seat - place + (place+place%2*s.ring)/2
	}
	return seat
}

func (s seating) columnAt(seat builder.Value) builder.Value {
	if s.interleaves() {
		return seat.And(1).MulAdd(s.ring, s.place(seat)).Shr(1).Add(seat.And(-s.room))
	}
	return seat
}

func (s seating) seatOf(column builder.Value) builder.Value {
	if s.interleaves() {
		return column.Add(s.place(column)).Sub(s.side(column).Mul(s.ring))
	}
	return column
}

func (s seating) place(seat builder.Value) builder.Value    { return seat.And(s.room - 1) }
func (s seating) opposite(seat builder.Value) builder.Value { return seat.Xor(s.room - 1) }

// side returns 0 for the lower seat of a table, and 1 for the other.
func (s seating) side(seat builder.Value) builder.Value { return kernels.Over(s.place(seat), s.room/2) }

func (s seating) table(seat builder.Value) builder.Value {
	lower := seat.Min(s.opposite(seat))
	if s.room == s.width {
		return lower
	}
	return lower.Sub(seat.And(-s.room).Shr(1))
}

// seat returns the lower seat of a table.
func (s seating) seat(table builder.Value) builder.Value {
	if s.room == s.width {
		return table
	}
	return table.Add(table.And(-s.room / 2))
}

// source returns the seat whose column moves to the given one.
func (s seating) source(seat int) int {
	if place := seat % s.room; place < s.ring {
		return seat - place + (place+1)%s.ring
	}
	return seat
}

func (s seating) before(seat builder.Value) builder.Value { return s.move(seat, 1, s.ring-1) }
func (s seating) after(seat builder.Value) builder.Value  { return s.move(seat, -1, 0) }

func (s seating) move(seat builder.Value, by, wrapsAt int) builder.Value {
	place := s.place(seat)
	return seat.Add(place.Eq(wrapsAt).Select(by-by*s.ring, place.Lt(s.ring).Select(by, 0)))
}

// Two tables of a room share a patch of 2×2 entries. By symmetry a table needs only those with
// the half of the room that follows it. Each corner of the patches has a plane of cells of
// its own, so that neighbouring threads use neighbouring banks.
func (s seating) tables() int  { return s.width / 2 }
func (s seating) patches() int { return s.tables() * s.room / 4 }

// cells counts the four planes, and a cell for each table's own pair.
func (s seating) cells() int { return 4*s.patches() + s.tables() }

func (s seating) tablesOf(patch builder.Value) (first, second builder.Value) {
	between, first := kernels.Coordinates(patch, s.tables())
	return first, first.Add(between).Add(1).And(s.room/2 - 1).Or(first.And(-s.room / 2))
}

// isSpare reports whether a patch mirrors another: tables half a room apart follow each other.
func (s seating) isSpare(patch builder.Value) builder.Pred {
	return patch.Ge(s.patches() - s.tables()).And(patch.And(s.room / 4).Ne(0))
}

// cellsOf returns, by rows, the places of the entries that some seats share with others of their room.
func (s seating) cellsOf(rows, cols []builder.Value) (cells []builder.Value) {
	rowTables, rowSides, colTables, colSides := each(rows, s.table), each(rows, s.side), each(cols, s.table), each(cols, s.side)
	for i, p := range rowTables {
		for j, q := range colTables {
			between := q.Add(p.Not()).And(s.room/2 - 1)
			patch, mirror := between.MulAdd(s.tables(), p), between.MulAdd(-s.tables(), q).Add((s.room/2-2)*s.tables())
			plane := patch.Lt(mirror).Select(rowSides[i].MulAdd(2, colSides[j]), colSides[j].MulAdd(2, rowSides[i]))
			cells = append(cells, p.Eq(q).Select(p.Add(4*s.patches()), plane.MulAdd(s.patches(), patch.Min(mirror))))
		}
	}
	return cells
}

// nextCells is cellsOf for where the columns in those seats go next.
func (s seating) nextCells(rows, cols []builder.Value) []builder.Value {
	return s.cellsOf(each(rows, s.after), each(cols, s.after))
}

// facing returns a seat and the one opposite.
func (s seating) facing(seat builder.Value) []builder.Value {
	return []builder.Value{seat, s.opposite(seat)}
}

func each(values []builder.Value, f func(builder.Value) builder.Value) []builder.Value {
	return kernels.Unroll(len(values), func(i int) builder.Value { return f(values[i]) })
}
