package mailbox

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// TicketBytes is the size of the slot that [Ticket] counts in.
	TicketBytes = 4
	// TicketLineBytes is the room to leave for it, which keeps slots that are polled off its cache line.
	TicketLineBytes = 256
)

// DeclareTicket is [Declare] for a mailbox that has only the slot of [Ticket].
func DeclareTicket(k *builder.Kernel) builder.Ptr {
	return Declare(k, ptx.S32, fmt.Sprintf("%d bytes", TicketBytes))
}

// Ticket returns how many blocks of the grid started before this one. It counts
// in a 32-bit slot, which it leaves empty, and holds a barrier.
func Ticket(k *builder.Kernel, slot builder.Ptr) builder.Value {
	counter, drawn := slot.As(ptx.S32), k.Shared("ticket", ptx.S32, 1)
	k.If(k.ThreadID().Eq(0), func() {
		ticket := counter.AtomicAdd(0, 1).Add(1) // an empty slot holds -1
		drawn.Store(0, ticket)
		Empty(counter.When(ticket.Eq(k.GridSize(builder.X).Sub(1))))
	})
	k.Barrier()
	return drawn.Load(0)
}

// LastToLeave returns true in the last of that many blocks to call it, which may
// then empty what all of them have published. It counts in a 32-bit slot, which
// it leaves empty, and holds barriers.
func LastToLeave(k *builder.Kernel, slot builder.Ptr, blocks builder.Value) builder.Pred {
	counter, first := slot.As(ptx.S32), k.ThreadID().Eq(0)
	k.Barrier()
	left := counter.Ordered(ptx.AcquireRelease, ptx.GPU).When(first).AtomicAdd(0, 1).Add(2) // an empty slot holds -1
	last := first.And(left.Eq(blocks))
	Empty(counter.When(last))
	return k.BarrierCount(last).Gt(0)
}

// Raise sets a slot that counts progress, an S32, and releases the thread's
// earlier writes and those that a barrier put before them. It is slower than
// [Publish], and suits results too large to send through the mailbox.
func Raise(slot builder.Ptr, count builder.Value) {
	slot.Ordered(ptx.AcquireRelease, ptx.GPU).Store(0, count)
}

// AwaitCount waits until a slot is raised to least or more, acquires the writes
// that came before, and returns the count. It sleeps for pause nanoseconds between polls.
func AwaitCount(k *builder.Kernel, slot builder.Ptr, least, pause builder.Value) builder.Value {
	count := k.Var(ptx.S32, 0)
	k.Loop(func() {
		count.Set(slot.Ordered(ptx.AcquireRelease, ptx.GPU).Load(0))
		k.BreakIf(count.Get().Ge(least))
		k.If(pause.Gt(0), func() { k.Sleep(pause) })
	})
	return count.Get()
}

// AwaitCountAsWarp is [AwaitCount] with no pause, for all lanes of a warp, which may poll
// different slots. They leave it together, for the reason that [AwaitAll] gives.
func AwaitCountAsWarp(k *builder.Kernel, slot builder.Ptr, least builder.Value) builder.Value {
	count := k.Var(ptx.S32, 0)
	k.Loop(func() {
		count.Set(slot.Ordered(ptx.AcquireRelease, ptx.GPU).Load(0))
		k.BreakIf(k.All(count.Get().Ge(least)))
	})
	return count.Get()
}
