package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// quad is a value for each of a thread's columns.
type quad = []builder.Value

func eachCol[T any](f func(c int) T) []T { return kernels.Unroll(threadCols, f) }

// team is a [Team] as one of its threads sees it.
type team struct {
	k             *builder.Kernel
	class         ptx.Class
	scope         Scope
	lanes, groups builder.Value
	q, g          builder.Value // the thread's place across and down
	index         builder.Value // of the team, or of its block, in the grid; an S64

	// A line has a slot for each column, in the order of [team.vectors]. Each of
	// the first Width threads of a block collects one slot.
	collects builder.Pred
	stages   []stage
	results  builder.Ptr
}

func declareTeam(k *builder.Kernel, class ptx.Class, scope Scope) *team {
	t := &team{k: k, class: class, scope: scope}
	t.lanes = k.Param("lanes", ptx.S32, "threads across a team, a power of two; each has 4 columns")
	t.groups = k.Param("groups", ptx.S32, "threads down a team in one block, a power of two")
	t.q, t.g = k.ThreadID().And(t.lanes.Sub(1)), k.ThreadID().Shr(t.lanes.TrailingZeros()).And(t.groups.Sub(1))
	if scope == Warp {
		t.index = k.GlobalID64().Shr(t.lanes.Mul(t.groups).TrailingZeros())
	} else {
		t.index = k.BlockID(builder.X).Convert(ptx.S64)
	}
	return t
}

func (t *team) width() builder.Value { return t.lanes.Mul(threadCols) }

// row returns the row of a tile that is the thread's r-th.
func (t *team) row(r int) builder.Value { return t.groups.MulAdd(r, t.g) }

// col returns the column of a tile that is the thread's c-th.
func (t *team) col(c builder.Operand) builder.Value { return t.lanes.MulAdd(c, t.q) }

// across returns v as the thread's neighbour in lane q of its group has it.
func (t *team) across(v, q builder.Value) builder.Value {
	return v.Shuffle(t.k.Lane().Sub(t.q).Add(q), builder.WarpSize)
}

// place returns the team's member, and where its piece starts, if every member's
// extent is cut into pieces of the given size, a power of two.
func (t *team) place(extent, size builder.Value) (member, start builder.Value) {
	pieces := extent.Sub(1).Shr(size.TrailingZeros()).Add(1).Convert(ptx.S64)
	member, piece := kernels.DivMod(t.index, pieces)
	return member, piece.Convert(ptx.S32).Mul(size)
}
