package fuse

import (
	"errors"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/callers"
	"github.com/ptxla/ptxla/internal/kernels/fused"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Member stands for one member of a batch while [NewProgram] writes a program. It declares the program's operands
// and its loops. A launch may give any view for an operand, and a batch of one for an input, which then serves every member.
//
// No method returns an error. The first mistake is kept, and after it the methods do nothing.
type Member struct {
	graph *fused.Graph
	lines callers.Tracer

	depth    int              // of the loops that are open
	unset    []*fused.Operand // output sequences that no step has set
	stepLoop ptx.Pos          // of the first loop over steps
	err      error
	finished bool
}

// isWriting reports whether m takes more of the program, and notes the user's line for that.
func (m *Member) isWriting() bool {
	if m == nil || m.graph == nil || m.finished || m.err != nil {
		return false
	}
	m.graph.Pos = m.lines.Caller()
	return true
}

// require reports whether a condition holds and m is writing. If the condition fails, it keeps an error of that kind.
func (m *Member) require(holds bool, kind func(string, ...any) error, format string, args ...any) bool {
	if !m.isWriting() {
		return false
	}
	if !holds {
		m.err = m.graph.Pos.Errorf("%w", kind(format, args...))
	}
	return holds
}

// finish ends the program, and returns its mistake.
func (m *Member) finish(name string) error {
	operands := m.graph.Operands
	m.require(slices.ContainsFunc(operands, (*fused.Operand).IsWritten), bad.Argument, "the program has no output")
	m.finished = true
	switch _, err := builder.New(name).Build(ptx.SM75); { // the builder checks the name
	case m.err != nil:
		return m.err
	case err != nil:
		return bad.Argument("%w", errors.Unwrap(err))
	case len(m.unset) > 0:
		return m.unset[0].Pos.Errorf("%w", bad.Argument("no step sets the sequence %s", m.unset[0].Name))
	case m.stepLoop != ptx.Pos{} && !slices.ContainsFunc(operands, (*fused.Operand).IsSequence):
		return m.stepLoop.Errorf("%w", bad.Argument("the program has no sequence to give the number of steps; Repeat takes a constant one"))
	}
	m.graph.Finish()
	return nil
}

// hasSize checks the size of a matrix that is made from nothing. The plan refuses far smaller ones, and says why.
func (m *Member) hasSize(rows, cols int) bool {
	const most = 1 << 15
	return m.require(min(rows, cols) >= 0 && max(rows, cols) <= most, bad.Shape, "a matrix of a program cannot be %d×%d", rows, cols)
}

func (m *Member) declare(name string, role fused.Role, rows, cols int) *fused.Operand {
	if !m.hasSize(rows, cols) || !m.require(m.depth == 0, bad.Argument, "%s is declared inside a loop; a sequence has a matrix for each step", name) {
		return nil
	}
	return m.graph.Declare(name, role, rows, cols)
}

func (m *Member) input(name string, role fused.Role, rows, cols int) Matrix {
	if o := m.declare(name, role, rows, cols); o != nil {
		return Matrix{m, o.View()}
	}
	return Matrix{}
}

// In declares the next operand, an input whose members are rows×cols. The name is for errors and for the PTX's header.
func (m *Member) In(name string, rows, cols int) Matrix {
	return m.input(name, fused.Input, rows, cols)
}

// Common is [Member.In] for one matrix that all members share, such as a model or a 1×1 parameter.
// It takes no room in each member's registers or shared memory.
func (m *Member) Common(name string, rows, cols int) Matrix {
	return m.input(name, fused.Common, rows, cols)
}

// Out declares the next operand, an output that receives x.
func (m *Member) Out(name string, x Matrix) {
	if !m.takes(x) {
		return
	}
	if o := m.declare(name, fused.Output, x.Rows(), x.Cols()); o != nil {
		m.graph.Store(o, x.view)
	}
}

// Fill returns a rows×cols matrix whose every element is the Go number c.
func (m *Member) Fill(rows, cols int, c builder.Operand) Matrix {
	if !m.hasSize(rows, cols) {
		return Matrix{}
	}
	return m.apply(rows, cols, func(k *builder.Kernel, _ []builder.Value) builder.Value { return k.Const(m.graph.Type, c) })
}

// Identity returns the identity of order n.
func (m *Member) Identity(n int) Matrix {
	if !m.hasSize(n, n) {
		return Matrix{}
	}
	return Matrix{m, m.graph.Identity(n)}
}

// takes reports whether m is writing, and can use the matrices here.
func (m *Member) takes(matrices ...Matrix) bool {
	for _, x := range matrices {
		if !m.require(x.member != nil, bad.Argument, "a zero Matrix is used") ||
			!m.require(x.member == m, bad.Argument, "a Matrix of another program is used") ||
			!m.require(!x.view.Escaped(), bad.Argument, "a Matrix is used after the turn of the loop that computed it; put its variable in the loop's State") {
			return false
		}
	}
	return m.isWriting()
}

// apply returns the rows×cols matrix of f, which is called once, on the elements of operands that broadcast to that shape.
func (m *Member) apply(rows, cols int, f fused.Func, operands ...Matrix) Matrix {
	t := m.graph.Type
	recorded := builder.Record(slices.Repeat([]ptx.Type{t}, len(operands)), func(k *builder.Kernel, x []builder.Value) []builder.Value {
		return []builder.Value{f(k, x)}
	})
	if err := recorded.Err(); err != nil {
		m.err = bad.Argument("%w", err)
		return Matrix{}
	}
	if got := recorded.Results()[0]; !m.require(got == t || got == t.Real(), bad.Argument, "mixed types: the function returns %v in a program of %v", got, t) {
		return Matrix{}
	}
	views := make([]fused.View, len(operands))
	for i, x := range operands {
		views[i] = x.view.Broadcast(rows, cols)
	}
	return Matrix{m, m.graph.Map(rows, cols, func(k *builder.Kernel, x []builder.Value) builder.Value { return k.Inline(recorded, x...)[0] }, views...)}
}
