package builder

import "github.com/ptxla/ptxla/ptx"

// loop holds the labels that ContinueIf and BreakIf jump to.
type loop struct{ next, done int }

func (k *Kernel) newLabel(hint string) int {
	k.edit().Labels = append(k.ir.Labels, hint)
	return len(k.ir.Labels) - 1
}

func (k *Kernel) place(label int) { k.emit(ptx.Instr{Op: ptx.OpLabel, Index: label}) }

func (k *Kernel) jump(label int) { k.emit(ptx.Instr{Op: ptx.OpBranch, Index: label}) }

func (k *Kernel) jumpIf(p Pred, label int) {
	k.emit(ptx.Instr{Op: ptx.OpBranch, Index: label, Guard: k.use(p.value)})
}

func (k *Kernel) jumpUnless(p Pred, label int) {
	k.emit(ptx.Instr{Op: ptx.OpBranch, Index: label, Guard: k.use(p.value), Negated: true})
}

// nested writes body as a block of its own.
func (k *Kernel) nested(body func()) {
	outer := k.current
	k.current = &block{kernel: k}
	if k.given(body == nil) {
		body()
	}
	k.current.closed = true
	k.current = outer
}

// If runs then in the threads where p holds.
func (k *Kernel) If(p Pred, then func()) {
	end := k.newLabel("end_if")
	k.jumpUnless(p, end)
	k.nested(then)
	k.place(end)
}

// IfElse runs then in the threads where p holds, and otherwise in the rest.
func (k *Kernel) IfElse(p Pred, then, otherwise func()) {
	other, end := k.newLabel("else"), k.newLabel("end_if")
	k.jumpUnless(p, other)
	k.nested(then)
	k.jump(end)
	k.place(other)
	k.nested(otherwise)
	k.place(end)
}

// repeat writes a loop: body, and then tail, which jumps back to top or not.
func (k *Kernel) repeat(name string, done int, body func(), tail func(top int)) {
	top, next := k.newLabel(name), k.newLabel("next_"+name)
	k.place(top)
	k.loops = append(k.loops, loop{next, done})
	k.nested(body)
	k.loops = k.loops[:len(k.loops)-1]
	k.place(next)
	k.nested(func() { tail(top) })
	k.place(done)
}

// For runs body for i = start, start+step, ... while i < end or, if step is a
// negative constant, while i > end. The counter is an integer of the bounds'
// type, S32 if all are constants, and end+step must fit in it. Like every
// device loop it stays rolled: unroll with a Go loop.
func (k *Kernel) For(start, end, step Operand, body func(i Value)) {
	t := typeOf(ptx.S32, start, end, step)
	stride, constant := integer(step)
	if !t.IsInt() || constant && stride == 0 {
		k.Fail("For needs integer bounds and a step other than 0")
	}
	if !k.given(body == nil) {
		return
	}
	inside := Value.Lt
	if constant && stride < 0 {
		inside = Value.Gt
	}
	i, done := k.Var(t, start), k.newLabel("end_for")
	k.jumpUnless(inside(i.Get(), end), done)
	k.repeat("for", done, func() { body(i.Get()) }, func(top int) {
		i.Set(i.Get().Add(step))
		k.jumpIf(inside(i.Get(), end), top)
	})
}

// While runs body for as long as cond, computed before each turn, holds.
func (k *Kernel) While(cond func() Pred, body func()) {
	if !k.given(cond == nil || body == nil) {
		return
	}
	done := k.newLabel("end_while")
	k.repeat("while", done, func() {
		k.jumpUnless(cond(), done)
		body()
	}, k.jump)
}

// Loop runs body until it breaks or returns.
func (k *Kernel) Loop(body func()) { k.repeat("loop", k.newLabel("end_loop"), body, k.jump) }

// BreakIf leaves the innermost loop in the threads where p holds.
func (k *Kernel) BreakIf(p Pred) { k.jumpIf(p, k.innermost().done) }

// ContinueIf goes on to the innermost loop's next turn in the threads where p holds.
func (k *Kernel) ContinueIf(p Pred) { k.jumpIf(p, k.innermost().next) }

func (k *Kernel) innermost() loop {
	if len(k.loops) == 0 {
		k.Fail("BreakIf or ContinueIf outside a loop")
		return loop{}
	}
	return k.loops[len(k.loops)-1]
}

// Return ends the thread. Barriers and warp operations do not wait for threads that have ended.
func (k *Kernel) Return() { k.emit(ptx.Instr{Op: ptx.OpReturn}) }

// ReturnIf ends the threads where p holds.
func (k *Kernel) ReturnIf(p Pred) { k.emit(ptx.Instr{Op: ptx.OpReturn, Guard: k.use(p.value)}) }

// TrapIf aborts the kernel if p holds in any thread. On a GPU, no later work of the process succeeds.
func (k *Kernel) TrapIf(p Pred) { k.emit(ptx.Instr{Op: ptx.OpTrap, Guard: k.use(p.value)}) }
