package qr

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// gatherDepth is how many blocks' sums a thread polls at once.
const gatherDepth = 2

// exchange adds up over the blocks of a team, which all run at once.
//
// A team's mail is lines of a slot for each column: one line for a counter, and
// then for each round a line for each block and one for the rider, which block 0
// sends. Every block reads every line, and adds them in the same order. A block
// sends only after it has read the round before, so one that sends round r,
// having read all of r-1, may empty its lines of r-2.
type exchange struct {
	*team
	block, blocks builder.Value
	counter       builder.Ptr
	round         builder.PtrVar // the first line of the next round
	roundSize     builder.Value
	done          builder.Var // how many rounds are over
}

func newExchange(t *team, mail builder.Ptr, member, block, blocks builder.Value) *exchange {
	k, rounds, roundSize := t.k, t.width().Add(1), blocks.Add(1).Mul(t.width())
	mail = mail.Offset(member, rounds.MulAdd(roundSize, t.width()))
	e := &exchange{t, block, blocks, mail, k.PtrVar(mail.At(t.width())), roundSize, k.Var(ptx.S32, 0)}
	k.For(t.g, rounds, t.groups, func(round builder.Value) {
		// Polling a slot that the cache has lost would wait for memory.
		slot := round.MulAdd(roundSize, t.q.Mul(threadCols))
		e.line(block).Prefetch(slot)
		e.line(blocks).When(block.Eq(0)).Prefetch(slot)
	})
	return e
}

func (e *exchange) line(sender builder.Value) builder.Ptr {
	return e.round.Get().At(sender.Mul(e.width()).Bitcast(ptx.U32))
}

// sum is [team.sum] over all the blocks. The first round alone has no rider.
func (e *exchange) sum(values quad, op kernels.Combiner, r *rider) (sums, row quad) {
	e.collect(e.stages[0], values, op, r, func(own collected) {
		slot := e.k.ThreadID().Bitcast(ptx.U32)
		sumSlot, riderSlot := e.line(e.block).At(slot), e.line(e.blocks).At(slot).When(e.block.Eq(0))
		mailbox.Publish(sumSlot, own.sum)
		if r != nil {
			mailbox.Publish(riderSlot, own.rider)
			for _, sent := range []builder.Ptr{sumSlot, riderSlot} {
				mailbox.Empty(sent.At(e.roundSize.Mul(-2)).When(e.done.Get().Ge(2)))
			}
		}
	})
	values, row = e.gather(op, r != nil)
	if r != nil {
		r = &rider{row, e.k.Const(ptx.S32, 0)}
	}
	sums, row = e.share(e.stages[1], values, op, r)
	e.done.Set(e.done.Get().Add(1))
	e.round.Advance(e.roundSize)
	return sums, row
}

// gather has group g combine the lines of blocks g, g+groups, ..., and group 0 receive the rider.
func (e *exchange) gather(op kernels.Combiner, withRider bool) (sums, row quad) {
	k, elem := e.k, e.results.Elem()
	zeros := eachCol(func(int) builder.Value { return k.Const(elem, 0) })
	total, received := kernels.Vars(k, zeros), kernels.Vars(k, zeros)
	k.For(0, e.blocks, e.groups.Mul(gatherDepth), func(first builder.Value) {
		var wanted []builder.Ptr
		for i := range gatherDepth {
			sender := e.row(i).Add(first)
			wanted = append(wanted, e.vectors(e.line(sender).When(sender.Lt(e.blocks)))...)
		}
		if withRider {
			wanted = append(wanted, e.vectors(e.line(e.blocks).When(e.g.Eq(0)))...)
		}
		slots := slices.Concat(mailbox.AwaitAll(k, kernels.VectorLength(elem), wanted...)...)
		for i := range gatherDepth {
			accumulate(total, op, slots[i*threadCols:])
		}
		if withRider {
			kernels.Set(received, slots[gatherDepth*threadCols:])
		}
	})
	return kernels.Get(total), kernels.Get(received)
}

// close has the last block to get here empty the last two rounds.
func (e *exchange) close() {
	k := e.k
	k.If(mailbox.LastToLeave(k, e.counter, e.blocks), func() {
		k.For(e.roundSize.MulAdd(-2, k.ThreadID()), 0, maxThreads, func(slot builder.Value) {
			mailbox.Empty(e.round.Get().At(slot))
		})
	})
}
