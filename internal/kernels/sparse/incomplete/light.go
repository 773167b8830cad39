package incomplete

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// windowTerms is how many terms a lane waits for at a time.
const windowTerms = 3

// The states of a lane.
const (
	empty    = iota // its window is
	midway          // more terms follow those in the window
	last            // none do
	finished        // or it takes no part
)

// operand is the result of another task, which is blank until it arrives.
type operand struct{ task, value builder.Var }

// window is the terms that a lane is waiting for.
type window struct {
	*task
	state         builder.Var
	lefts, rights []operand
	pivotOfCol    operand
}

// finishAll has the lanes where active holds finish their tasks. No lane holds up one that can go on.
func (t *task) finishAll(active builder.Pred) {
	k := t.k
	absent := func(int) operand { return operand{k.Var(ptx.S32, none), k.Var(t.t, 0)} }
	w := window{t, k.Var(ptx.S32, active.Select(empty, finished)), kernels.Unroll(windowTerms, absent), kernels.Unroll(windowTerms, absent), absent(0)}
	w.expect(w.pivotOfCol, active.Select(t.divisor, none))
	k.While(func() builder.Pred { return k.Any(w.state.Get().Ne(finished)) }, func() {
		k.If(w.state.Get().Eq(empty), w.refill)
		w.collect(func(task builder.Value) (builder.Ptr, builder.Pred) {
			return t.published.At(task), task.Lt(t.number.And(-warpSize))
		})
		k.Loop(func() {
			k.SyncWarp()
			w.collect(func(task builder.Value) (builder.Ptr, builder.Pred) {
				return t.inWarp.At(task.And(warpSize - 1)), task.Ge(t.number.And(-warpSize))
			})
			k.SyncWarp()
			k.BreakIf(k.Any(w.advance()).Not())
		})
		k.If(k.Any(t.gate.Get().Ne(none).And(w.state.Get().Ne(finished)).And(w.state.Get().Ne(empty))), func() {
			k.Comment("A warp that has to wait may be far ahead of the work. It waits for one task first, which keeps its polls out of the way.")
			mailbox.AwaitAsWarp(k, 1, t.published.At(t.gate))
			t.gate.Set(none)
		})
	})
}

func (w window) expect(o operand, task builder.Value) {
	o.task.Set(task)
	o.value.Set(task.Eq(none).Select(0, mailbox.Blank(w.k, w.t)))
}

// refill puts the next terms into the window, the latest last.
func (w window) refill() {
	k := w.k
	k.Comment("Find the next terms.")
	lefts, rights := kernels.Filled(k, ptx.S32, windowTerms, none), kernels.Filled(k, ptx.S32, windowTerms, none)
	push := func(vars []builder.Var, v builder.Value) { kernels.Set(vars, append(kernels.Get(vars[1:]), v)) }
	k.Loop(func() {
		found := w.seek()
		w.state.Set(found.Select(midway, last))
		k.BreakIf(found.Not().Or(lefts[0].Get().Ne(none)))
		push(lefts, w.left.from.Get().Add(w.leftShift))
		push(rights, w.right.from.Get())
		w.left.from.Set(w.left.from.Get().Add(1))
		w.right.from.Set(w.right.from.Get().Add(1))
	})
	k.Comment("The entry comes in late, since many small terms would each be rounded to its last place.")
	value := w.values.When(w.state.Get().Eq(last)).Load(w.entry)
	for i := range windowTerms {
		w.expect(w.lefts[i], lefts[i].Get())
		w.expect(w.rights[i], w.rightTask(rights[i].Get(), w.rightShift))
	}
	w.rest.Set(w.row.Eq(w.col).Select(w.diagonal(value).Convert(w.t), value).Add(w.rest))
}

// collect looks once for each operand that has not arrived, if source has a place for it.
func (w window) collect(source func(task builder.Value) (place builder.Ptr, has builder.Pred)) {
	for _, o := range slices.Concat(w.lefts, w.rights, []operand{w.pivotOfCol}) {
		place, has := source(o.task.Get())
		o.value.Set(place.When(has.And(o.hasArrived().Not())).LoadOr(0, o.value))
	}
}

func (o operand) hasArrived() builder.Pred { return mailbox.IsPublished(o.value.Get()) }

// advance subtracts the window's terms if they are all there, finishes the task after the last, and returns whether it did that.
func (w window) advance() builder.Pred {
	k, state := w.k, w.state.Get()
	ready := state.Eq(midway).Or(state.Eq(last).And(w.pivotOfCol.hasArrived()))
	for _, o := range slices.Concat(w.lefts, w.rights) {
		ready = ready.And(o.hasArrived())
	}
	k.If(ready, func() {
		for i := range windowTerms {
			w.rest.Set(w.subtract(w.rest.Get(), w.lefts[i].value.Get(), w.rights[i].value.Get()))
		}
		w.state.Set(state.Eq(last).Select(finished, empty))
		k.If(state.Eq(last), w.finish)
	})
	return ready.And(state.Eq(last))
}

// finish publishes the entry. A missing pivot counts as 0.
func (w window) finish() {
	k, rest, divisor := w.k, w.rest.Get(), w.pivotOfCol.value.Get()
	if w.kind == Cholesky {
		divisor = divisor.Real()
	}
	k.If(w.col.Lt(w.row), func() { w.rest.Set(rest.Div(divisor)) })
	k.If(w.col.Eq(w.row), func() {
		entry, bad := w.pivot(rest)
		w.rest.Set(entry.Convert(w.t))
		w.report(k, w.row, bad)
	})
	result := mailbox.Sendable(w.rest.Get())
	w.published.Store(w.number, result)
	w.inWarp.Store(k.Lane(), result)
	w.values.Store(w.entry, result)
}
