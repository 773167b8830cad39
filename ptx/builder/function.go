package builder

import (
	"errors"
	"slices"

	"github.com/ptxla/ptxla/internal/callers"
	"github.com/ptxla/ptxla/ptx"
)

// Function is code that was written once, and that [Kernel.Inline] copies into any number of kernels.
// It suits a user's closure that a kernel needs later or many times: the closure runs once, while
// the Go variables that it reads still hold what the user meant.
type Function struct {
	code            *Kernel
	params, results []Value
	err             error
}

// Record calls body with an argument of each type, and keeps what it writes to k.
// body must declare no parameter and no shared array, and use no value of another kernel. It cannot
// know which threads will run it, or what follows, so it must have no barrier, no warp operation and no return.
func Record(params []ptx.Type, body func(k *Kernel, args []Value) []Value) *Function {
	k := New("function")
	f := &Function{code: k}
	k.function, k.lines.Author = f, callers.UsersFunction()
	for _, t := range params {
		k.Argument(t)
	}
	if k.given(body == nil) {
		f.results = slices.Clone(body(k, slices.Clone(f.params)))
	}
	for _, v := range f.results {
		k.use(v)
	}
	if len(k.ir.Params)+len(k.ir.Shared) > 0 {
		k.Fail("a function cannot declare a parameter or a shared array")
	}
	for _, in := range k.body(nil) {
		if in.Op == ptx.OpReturn {
			k.note(mistake{in.Pos, in.Pos.Errorf("a function cannot end its thread: put the rest of it in an If")})
		} else if involvesOtherThreads(in.Op) {
			k.note(mistake{in.Pos, in.Pos.Errorf("a function cannot have a barrier or a warp operation, since threads run it independently")})
		}
	}
	k.function = nil
	_, err := k.Build(slices.Max(ptx.Targets()))
	f.err = errors.Unwrap(err) // without the kernel's name
	return f
}

// involvesOtherThreads relies on the barriers, warp operations and MMAs being the last of the ops.
func involvesOtherThreads(op ptx.Op) bool { return op >= ptx.OpBarrier && op != ptx.OpSleep }

// Argument gives the function that k is recording a further argument, which is valid in all its blocks.
func (k *Kernel) Argument(t ptx.Type) Value {
	if k.function == nil {
		k.Fail("an argument is declared outside the function that is being recorded")
		return k.Const(t, 0)
	}
	// These moves stand in for the argument while the function is checked.
	v := k.atEntry(ptx.OpMove, t.Real(), 0, k.operand(0, t.Real()))
	if t.IsComplex() {
		v = pair(v, k.atEntry(ptx.OpMove, t.Real(), 0, k.operand(0, t.Real())), k.root)
	}
	k.function.params = append(k.function.params, v)
	return v
}

// Err returns the function's mistakes, each with its Go line.
func (f *Function) Err() error {
	if f == nil || f.code == nil {
		return errors.New("builder: the Function was not made by Record")
	}
	return f.err
}

// Results returns the types of the function's results.
func (f *Function) Results() []ptx.Type {
	if f == nil {
		return nil
	}
	return typesOf(f.results)
}

func typesOf(values []Value) (types []ptx.Type) {
	for _, v := range values {
		types = append(types, v.Type())
	}
	return types
}

// Inline appends f's code for the given arguments, and returns its results.
func (k *Kernel) Inline(f *Function, args ...Value) []Value {
	results := make([]Value, len(f.Results()))
	if err := f.Err(); err != nil {
		k.Fail("%w", err)
		return results
	} else if have, want := typesOf(args), typesOf(f.params); !slices.Equal(have, want) {
		k.Fail("the function takes %v, not %v", want, have)
		return results
	}

	// The function's registers and labels are numbered after the kernel's.
	regs, labels := k.regs, len(k.ir.Labels)
	k.regs, k.edit().Labels = regs+f.code.regs, append(k.ir.Labels, f.code.ir.Labels...)
	k.ir.Version = max(k.ir.Version, f.code.ir.Version)
	for i, param := range f.params {
		Var{param.renumbered(regs, k.current)}.Set(args[i])
	}
	prologue := slices.DeleteFunc(slices.Clone(f.code.prologue), func(in ptx.Instr) bool { return in.Op == ptx.OpMove })
	for _, in := range f.code.body(prologue) {
		in.Dst, in.Src, in.Guard = renumberAll(in.Dst, regs), renumberAll(in.Src, regs), renumber(in.Guard, regs)
		if isJoinOrFork(&in) {
			in.Index += labels
		}
		k.add(in)
	}
	for i, v := range f.results {
		results[i] = v.renumbered(regs, k.current)
	}
	return results
}

func renumber(o ptx.Operand, by int) ptx.Operand {
	if o.Reg != 0 {
		o.Reg += by
	}
	return o
}

func renumberAll(operands []ptx.Operand, by int) []ptx.Operand {
	operands = slices.Clone(operands)
	for i, o := range operands {
		operands[i] = renumber(o, by)
	}
	return operands
}

func (v Value) renumbered(by int, owner *block) Value {
	if v.imag != 0 {
		v.imag += by
	}
	v.reg, v.owner = renumber(v.reg, by), owner
	return v
}
