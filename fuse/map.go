package fuse

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Map is a function of single elements, which one kernel applies to whole matrices. [NewMap] makes one.
// It holds no sizes and no device, and any number of goroutines may run it.
type Map struct {
	definition
	function elementwise.Function
	code     compiled
	err      error
}

// definition is what a Map's function has declared.
type definition struct {
	operands  []elementwise.Operand
	axes      []int // of the indices among the operands
	reduction *mapReduction
	branches  bool // the function may have control flow of its own
}

// mapReduction is the reduction of a Map.
type mapReduction struct {
	name     string
	op       reduce.Op
	of       ptx.Type
	searches bool
	place    int // how many operands were declared before it
}

// NewMap calls define once, to record what happens to one element. The name is the
// kernel's: an ASCII letter followed by letters, digits and underscores.
//
//	decay := fuse.NewMap("decay", func(e *fuse.Element) {
//		x, rate := e.In("x", ptx.F32), e.Scalar("rate", ptx.F32)
//		e.Out("y", x.Mul(rate.Neg()).Exp())
//	})
//	err := decay.Run(s, x, 0.5, y)
//
// A mistake in define, such as mixed types, comes back with its Go line from [Map.Err], [Map.Run] and [Map.PTX].
// Make a Map once and keep it: its first run on a device compiles it.
func NewMap(name string, define func(e *Element)) *Map {
	e := new(Element)
	body := builder.Record(nil, func(k *builder.Kernel, _ []builder.Value) []builder.Value { return e.record(k, define) })
	_, nameErr := builder.New(name).Build(ptx.SM90)
	m := &Map{definition: e.definition, err: cmp.Or(nameErr, body.Err())}
	*e = Element{} // so that a later use of it is harmless

	m.function = elementwise.Function{Operands: m.operands, Apply: inlined(body, m.branches)}
	if m.reduction != nil && m.reduction.searches {
		m.function = withPosition(m.function)
	}
	m.code.name, m.code.write = name, func(k *builder.Kernel, class ptx.Class) {
		if r := m.reduction; r != nil {
			reduce.Fused{Function: m.function, Op: r.op, DType: r.of, Searches: r.searches}.Write(k, class)
		} else {
			m.function.Write(k)
		}
	}
	return m
}

// inlined returns what pastes body into a kernel. A thread that has no element gives it zeros, on which
// a loop of the user's might never end. So if there may be one, such a thread skips the body.
func inlined(body *builder.Function, mayLoop bool) func(*builder.Kernel, builder.Pred, []builder.Value) []builder.Value {
	return func(k *builder.Kernel, active builder.Pred, args []builder.Value) []builder.Value {
		if !mayLoop {
			return k.Inline(body, args...)
		}
		types := body.Results()
		results := kernels.Unroll(len(types), func(i int) builder.Var { return k.Var(types[i], 0) })
		k.If(active, func() { kernels.Set(results, k.Inline(body, args...)) })
		return kernels.Get(results)
	}
}

// withPosition gives f a further index, and returns that after its results.
func withPosition(f elementwise.Function) elementwise.Function {
	return elementwise.Function{
		Operands: append(slices.Clip(f.Operands), elementwise.Operand{Role: elementwise.Index, Type: ptx.S32}),
		Apply: func(k *builder.Kernel, active builder.Pred, args []builder.Value) []builder.Value {
			last := len(args) - 1
			return append(f.Apply(k, active, args[:last]), args[last])
		},
	}
}

// Err returns the mistakes in m's function, each with its Go line, or nil.
func (m *Map) Err() error {
	if m == nil || m.code.write == nil {
		return bad.Argument("the Map was not made by NewMap")
	}
	return m.err
}

// PTX returns the text of m's kernel for a class of card, such as that of [device.Info].
func (m *Map) PTX(class ptx.Class) (text string, err error) {
	if err = m.Err(); err == nil {
		text, err = m.code.ptx(class)
	}
	return text, m.named(err)
}

// named puts the map's name before an error.
func (m *Map) named(err error) error {
	if err == nil || m == nil {
		return err
	}
	return fmt.Errorf("fuse: map %q: %w", m.code.name, err)
}
