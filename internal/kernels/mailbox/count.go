package mailbox

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Raise sets a slot that counts progress, an S32, and releases the thread's
// earlier writes and those that a barrier put before them. It is slower than
// [Publish], and suits results too large to send through the mailbox.
func Raise(slot builder.Ptr, count builder.Value) {
	slot.Ordered(ptx.AcquireRelease, ptx.GPU).Store(0, count)
}

// AwaitCount waits until a slot is raised to least or more, acquires the writes
// that came before, and returns the count. It sleeps for pause nanoseconds between polls.
func AwaitCount(k *builder.Kernel, slot builder.Ptr, least, pause builder.Value) builder.Value {
	count, polls := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	k.Loop(func() {
		count.Set(slot.Ordered(ptx.AcquireRelease, ptx.GPU).Load(0))
		k.BreakIf(count.Get().Ge(least))
		k.If(pause.Gt(0), func() { k.Sleep(pause) })
		polls.Set(polls.Get().Add(1))
		k.TrapIf(polls.Get().Eq(patience))
	})
	return count.Get()
}
