package householder

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// gatherDepth is how many blocks' sums a thread polls at once.
const gatherDepth = 2

// MailboxBytes returns the size of the mailbox that the given number of teams need.
func (t Team) MailboxBytes(elem ptx.Type, teams int) int {
	return teams * (1 + (t.Width()+1)*(t.Blocks+1)) * t.Width() * elem.Size()
}

// exchange adds up over the blocks of a team, which all run at once.
//
// A team's mail is lines of a slot for each column: one line for a counter, and
// then for each round a line for each block and one for the rider, which block 0
// sends. Every block reads every line, and adds them in the same order. A block
// sends only after it has read the round before, so whoever has a whole round
// may empty its lines of the one before.
type exchange struct {
	*team
	block, blocks builder.Value
	mail          builder.Ptr
}

func newExchange(t *team, mail builder.Ptr, member, block, blocks builder.Value) *exchange {
	lines := t.width().Add(1).MulAdd(blocks.Add(1), 1)
	e := &exchange{t, block, blocks, mail.Offset(member, lines.Mul(t.width()))}
	t.k.For(t.g, t.width().Add(1), t.groups, func(round builder.Value) {
		// Polling a slot that the cache has lost would wait for memory.
		e.line(round, block).Prefetch(t.q.Mul(threadCols))
		e.line(round, blocks).When(block.Eq(0)).Prefetch(t.q.Mul(threadCols))
	})
	return e
}

func (e *exchange) line(round, sender builder.Value) builder.Ptr {
	return e.mail.At(round.MulAdd(e.blocks.Add(1), sender).Add(1).Mul(e.width()))
}

// outbox returns the thread's slots for its block's sum and for the rider.
func (e *exchange) outbox(round builder.Value) (sum, rider builder.Ptr) {
	slot := e.k.ThreadID()
	return e.line(round, e.block).At(slot).When(e.collects), e.line(round, e.blocks).At(slot).When(e.collects.And(e.block.Eq(0)))
}

// sum is [team.sum] over all the blocks. Rounds count from 0, which alone has no rider.
func (e *exchange) sum(round builder.Value, values quad, op combiner, r *rider) (sums, row quad) {
	own := e.collect(e.stages[0], values, op, r)
	sumSlot, riderSlot := e.outbox(round)
	mailbox.Publish(sumSlot, own.sum)
	if r != nil {
		mailbox.Publish(riderSlot, own.rider)
	}

	values, row = e.gather(round, op, r != nil)
	if r == nil {
		return e.distribute(e.collect(e.stages[1], values, op, nil), false)
	}
	all := e.collect(e.stages[1], values, op, &rider{row, e.k.Const(ptx.S32, 0)})
	sumSlot, riderSlot = e.outbox(round.Sub(1))
	mailbox.Empty(sumSlot)
	mailbox.Empty(riderSlot)
	return e.distribute(all, true)
}

// gather has group g combine the lines of blocks g, g+groups, ..., and group 0 receive the rider.
func (e *exchange) gather(round builder.Value, op combiner, withRider bool) (sums, row quad) {
	k, slot := e.k, e.q.Mul(threadCols)
	zeros := eachCol(func(int) builder.Value { return k.Const(e.mail.Elem(), 0) })
	total, received := holdValues(k, zeros), holdValues(k, zeros)
	k.For(0, e.blocks, e.groups.Mul(gatherDepth), func(first builder.Value) {
		wanted := kernels.Unroll(gatherDepth, func(i int) builder.Ptr {
			sender := e.row(i).Add(first)
			return e.line(round, sender).At(slot).When(sender.Lt(e.blocks))
		})
		if withRider {
			wanted = append(wanted, e.line(round, e.blocks).At(slot).When(e.g.Eq(0)))
		}
		lines := mailbox.AwaitAll(k, threadCols, wanted...)
		for _, line := range lines[:gatherDepth] {
			accumulate(total, op, line)
		}
		if withRider {
			set(received, lines[gatherDepth])
		}
	})
	return get(total), get(received)
}

// close has the last block to get here empty the last round.
func (e *exchange) close(round builder.Value) {
	k := e.k
	counter, counts := e.mail.As(ptx.S32), k.ThreadID().Eq(0)
	before := counter.When(counts).AtomicAdd(0, 1).Add(1) // an empty slot holds -1
	k.If(k.BarrierCount(counts.And(before.Eq(e.blocks.Sub(1)))).Ne(0), func() {
		mailbox.Empty(counter.When(counts))
		k.For(k.ThreadID(), e.blocks.Add(1).Mul(e.width()), maxThreads, func(slot builder.Value) {
			mailbox.Empty(e.line(round, k.Const(ptx.S32, 0)).At(slot))
		})
	})
}
