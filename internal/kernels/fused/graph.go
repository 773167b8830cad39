// Package fused writes the kernels of package fuse's small-matrix programs.
//
// A [Graph] lists what a program does to one member, with constant sizes. A [Plan] gives each member to a group
// of lanes, and says where each value stays between the node that computes it and those that read it:
//
//   - A thread that has a member to itself keeps values in registers. A transpose or a slice only renames them.
//   - A larger group keeps them in shared memory, but for one that the very next node takes as the lanes hold it.
//     Each node loads its operands in the layout that suits it, and computes in registers.
//
// Either way inputs and outputs pass through shared memory, so that a warp moves its members with coalesced accesses.
// Warps share only the common inputs, and after loading those never wait for each other.
//
// An algorithm is one method of Graph, which adds a [node]; qr.go has a short one to follow. It reads its
// operands with [writer.load], calls the generator that lapack's kernels use, and hands the results to [writer.keep].
package fused

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// Graph is a program for one member. Its methods take operands whose shapes fit, which package fuse has checked.
type Graph struct {
	Type     ptx.Type
	Operands []*Operand
	Pos      ptx.Pos // the user's line that is adding nodes

	nodes []*node
	open  []*Loop // outermost first
}

// Role is how a program uses an operand.
type Role int

// The roles. A member of a sequence has a row for each step, which holds that step's matrix row by row.
const (
	Input Role = iota
	Common
	Output
	InputSequence
	OutputSequence
)

// Operand is a matrix that a launch gives.
type Operand struct {
	Name       string
	Role       Role
	Rows, Cols int
	Pos        ptx.Pos

	value *value // of an Input or a Common
}

// IsSequence reports whether o has a matrix for each step.
func (o *Operand) IsSequence() bool { return o.Role == InputSequence || o.Role == OutputSequence }

// IsWritten reports whether o is an output.
func (o *Operand) IsWritten() bool { return o.Role == Output || o.Role == OutputSequence }

// Declare adds the next operand.
func (g *Graph) Declare(name string, role Role, rows, cols int) *Operand {
	o := &Operand{Name: name, Role: role, Rows: rows, Cols: cols, Pos: g.Pos}
	if role == Input || role == Common {
		o.value = &value{rows: rows, cols: cols, staged: true, born: -1}
	}
	g.Operands = append(g.Operands, o)
	return o
}

// View returns the matrix of an Input or a Common.
func (o *Operand) View() View { return o.value.whole() }

// value is a matrix that a node computes, or that an operand gives.
type value struct {
	rows, cols int
	loop       *Loop // the innermost one around its node, or nil
	staged     bool  // it is in shared memory whatever the plan

	// Finish sets these. Indices count nodes, and inputs are born at -1.
	born, dies int
	uses       int
	handedOn   bool // only the next node reads it, in the layout in which it was computed
}

func (v *value) isEmpty() bool { return v.rows == 0 || v.cols == 0 }

// node is one operation. It reads all its operands before it keeps a result, so a result may take the place of an operand.
type node struct {
	name    string // for errors, such as "a product"
	args    []View // which it reads in any layout
	aligned []View // which it reads in the standard layout of their shape
	results []*value

	standard  bool // its one result comes in the standard layout
	essential bool // it is needed even if its results are not
	canFail   bool // it reports members, which makes it essential too

	// elements returns how many a lane holds at once for the node's work, its results among them.
	elements func(p *Plan) int
	write    func(w *writer)

	product *product // that it computes, if it has no addend yet
	fused   *node    // does the work of this node and the one before it
	pos     ptx.Pos
	loop    *Loop
}

func (n *node) reads() []View { return slices.Concat(n.args, n.aligned) }

func (g *Graph) innermost() *Loop {
	if len(g.open) == 0 {
		return nil
	}
	return g.open[len(g.open)-1]
}

func (g *Graph) newValue(rows, cols int) *value {
	return &value{rows: rows, cols: cols, loop: g.innermost()}
}

// add appends n, unless all its results are empty.
func (g *Graph) add(n *node) {
	if len(n.results) == 0 || slices.ContainsFunc(n.results, func(v *value) bool { return !v.isEmpty() }) {
		n.pos, n.loop = g.Pos, g.innermost()
		g.nodes = append(g.nodes, n)
	}
}

// CanFail reports whether the program may report a member.
func (g *Graph) CanFail() bool {
	return slices.ContainsFunc(g.nodes, func(n *node) bool { return n.canFail })
}

// Finish ends the graph. It drops what nothing needs, fuses products with the sums that follow them, and finds how long each value lives.
func (g *Graph) Finish() {
	for i, n := range slices.Backward(g.nodes) {
		if !n.essential && !n.canFail && !slices.ContainsFunc(n.results, func(v *value) bool { return v.uses > 0 }) {
			g.nodes[i] = nil
			continue
		}
		for _, arg := range n.reads() {
			arg.value.uses++
		}
	}
	for i, n := range g.nodes {
		if n != nil && n.fused != nil && g.nodes[i-1].results[0].uses == 1 {
			g.nodes[i-1], g.nodes[i] = nil, n.fused
		}
	}
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool { return n == nil })
	g.findLifetimes()
}

func (g *Graph) findLifetimes() {
	for i, n := range g.nodes {
		for _, v := range n.results {
			v.born, v.dies, v.handedOn = i, i, n.standard
		}
		for _, arg := range n.args {
			arg.value.handedOn = false
		}
		for _, arg := range n.aligned {
			v := arg.value
			v.handedOn = v.handedOn && v.born == i-1 && arg.isWhole()
		}
		for _, arg := range n.reads() {
			v := arg.value
			v.dies = max(v.dies, i)
			for l := n.loop; l != v.loop; l = l.outer { // every turn of the loop reads it again
				v.dies, v.handedOn = max(v.dies, slices.Index(g.nodes, l.end)), false
			}
		}
	}
}
