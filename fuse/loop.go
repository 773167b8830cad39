package fuse

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels/fused"
)

// State lists the variables that a loop carries from each turn to the next, and out of the last.
type State []*Matrix

// Step is the present step of a [Member.EachStep].
type Step struct {
	member *Member
	loop   *fused.Loop
}

// InSequence is an input that has a matrix for each step.
type InSequence struct{ sequence }

// OutSequence is an output that receives a matrix for each step.
type OutSequence struct{ sequence }

type sequence struct {
	member  *Member
	operand *fused.Operand
}

// InSequence declares the next operand, an input with a rows×cols matrix for each step. A member of that operand has a row
// for each step, which holds the matrix row by row. So vectors of 3 over 100 steps are a batch of 100×3 matrices.
func (m *Member) InSequence(name string, rows, cols int) InSequence {
	return InSequence{sequence{m, m.declare(name, fused.InputSequence, rows, cols)}}
}

// OutSequence is [Member.InSequence] for an output.
func (m *Member) OutSequence(name string, rows, cols int) OutSequence {
	o := m.declare(name, fused.OutputSequence, rows, cols)
	if o != nil {
		m.unset = append(m.unset, o)
	}
	return OutSequence{sequence{m, o}}
}

// has reports whether s can be used at step t.
func (s sequence) has(t Step) bool {
	if s.member == nil {
		return t.member.require(false, bad.Argument, "a zero sequence is used")
	}
	return s.member.require(t.member == s.member && !t.loop.Ended(), bad.Argument, "the Step is not that of a loop around this line")
}

// At returns the matrix of step t.
func (s InSequence) At(t Step) Matrix {
	if !s.has(t) {
		return Matrix{}
	}
	return Matrix{s.member, t.loop.At(s.operand)}
}

// Set makes x the matrix of step t. It must be called in t's loop itself, and not in one within that.
func (s OutSequence) Set(t Step, x Matrix) {
	m, o := s.member, s.operand
	if s.has(t) && m.takes(x) && m.require(m.graph.IsInnermost(t.loop), bad.Argument, "%s is set in a loop within that of the step", o.Name) &&
		m.require(x.Rows() == o.Rows && x.Cols() == o.Cols, bad.Shape, "%s has %d×%d matrices, and is set to a %v one", o.Name, o.Rows, o.Cols, x) {
		m.graph.Set(o, x.view)
		m.unset = slices.DeleteFunc(m.unset, func(other *fused.Operand) bool { return other == o })
	}
}

// EachStep is a loop on the device over the steps of the program's sequences, which in a run all have equally many.
//
// body assigns to the variables of state, whose shapes must stay the same. Whatever else it computes lasts for one turn. It is
// called twice: the second call shows a variable that is missing from state, and would else be read with its first value in every turn.
func (m *Member) EachStep(state State, body func(t Step)) {
	if m.require(body != nil, bad.Argument, "the body is nil") {
		m.stepLoop = m.graph.Pos
		m.loop(fused.EachStep, state, body)
	}
}

// Repeat is [Member.EachStep] for n turns. A loop in Go would copy the code n times.
func (m *Member) Repeat(n int, state State, body func()) {
	if m.require(body != nil, bad.Argument, "the body is nil") && m.require(0 <= n && n <= math.MaxInt32, bad.Argument, "a loop cannot have %d turns", n) {
		m.loop(n, state, func(Step) { body() })
	}
}

func (m *Member) loop(count int, state State, body func(Step)) {
	before, ok := m.viewsOf(state)
	if !ok {
		return
	}
	turn := func(l *fused.Loop, views []fused.View) (next []fused.View, ok bool) {
		m.assign(state, views)
		m.depth++
		body(Step{m, l})
		m.depth--
		next, ok = m.viewsOf(state)
		for i := 0; ok && i < len(next); i++ {
			was, is := Matrix{m, before[i]}, Matrix{m, next[i]}
			ok = m.require(was.Rows() == is.Rows() && was.Cols() == is.Cols(), bad.Shape, "variable %d of the State enters the loop as %v, and a turn leaves it as %v", i, was, is)
		}
		return next, ok
	}
	l, inside := m.graph.Begin(count, before)
	next, ok := turn(l, inside)
	if !ok {
		return
	}
	after := m.graph.End(next)
	alike := m.graph.Retrace(l, after, turn)
	m.require(alike, bad.Argument, "a second turn reads other matrices than the first; put each variable that the loop assigns to in its State")
	m.assign(state, after)
}

func (m *Member) viewsOf(state State) (views []fused.View, ok bool) {
	for i, x := range state {
		if !m.require(x != nil && !slices.Contains(state[:i], x), bad.Argument, "variable %d of the State is nil, or is listed twice", i) || !m.takes(*x) {
			return nil, false
		}
		views = append(views, x.view)
	}
	return views, m.isWriting()
}

func (m *Member) assign(state State, views []fused.View) {
	for i, x := range state {
		*x = Matrix{m, views[i]}
	}
}
