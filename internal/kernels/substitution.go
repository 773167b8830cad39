package kernels

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Substitution solves with a triangle, for right-hand sides whose rows are dealt to Side lanes in turn. A block is as
// many rows as that. The steps within a block are a device loop, which keeps the code short.
type Substitution struct {
	*builder.Kernel
	Side     int
	Row      builder.Value   // the lane's, within a block
	Backward bool            // the triangle is upper
	X        [][]builder.Var // X[i] has the lane's elements of block i: first of B, and then of the solution

	// FromRow returns v as the lane has it that holds the same columns in the given row of a block.
	FromRow func(v, row builder.Value) builder.Value
}

// Blocks lists the blocks in the order in which they are solved.
func (s Substitution) Blocks() []int {
	order := Unroll(len(s.X), func(i int) int { return i })
	if s.Backward {
		slices.Reverse(order)
	}
	return order
}

// Solve finishes rows [first, end) of a block, which are at least one, and takes each out of the rows that remain.
// divide divides by the diagonal element of the lane's row. column gives the
// column of the triangle for a step, as a function that returns the lane's element in block i.
func (s Substitution) Solve(block int, first, end builder.Operand, divide func(builder.Value) builder.Value, column func(step builder.Value) func(i int) builder.Value) {
	order, own := s.Blocks(), s.X[block]
	eliminate := func(step builder.Value, blocks []int) {
		solved, coefficient := Unroll(len(own), func(j int) builder.Value { return s.FromRow(divide(own[j].Get()), step) }), column(step)
		pending := s.Row.Gt(step)
		if s.Backward {
			pending = s.Row.Lt(step)
		}
		for _, i := range blocks {
			c := coefficient(i)
			for j, x := range s.X[i] {
				rest := c.MulSub(solved[j], x)
				if i == block {
					rest = pending.Select(rest, x)
				}
				x.Set(rest)
			}
		}
	}
	remaining := order[slices.Index(order, block):]
	turn := func(step builder.Value) { eliminate(step, remaining) }
	switch {
	case s.Side == 1:
		eliminate(s.Const(ptx.S32, 0), remaining[1:])
	case s.Backward:
		s.For(s.Const(ptx.S32, end).Sub(1), s.Const(ptx.S32, first).Sub(1), -1, turn)
	default:
		s.For(first, end, 1, turn)
	}
	for _, x := range own {
		x.Set(divide(x.Get()))
	}
}
