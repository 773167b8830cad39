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

// exchange adds up over the blocks of a team, which all run at once in a cooperative launch, so every wait ends.
//
// A message has a slot for each column. A team's mailbox starts with the room of one for a counter. Each round then
// has a message from each block, and the broadcast from block 0. Every block reads them all, and adds them in the same order.
// It sends only after it has read the round before, so one that sends round r knows that all have read its messages of r-2, and empties those.
type exchange struct {
	*team
	block, blocks builder.Value
	counter       builder.Ptr
	round         builder.PtrVar // the first message of the next round
	roundSize     builder.Value
	done          builder.Var // how many rounds are over
}

func newExchange(t *team, mail builder.Ptr, member, block, blocks builder.Value) *exchange {
	k, rounds, roundSize := t.k, t.width().Add(1), blocks.Add(1).Mul(t.width())
	mail = mail.Offset(member, rounds.MulAdd(roundSize, t.width()))
	e := &exchange{t, block, blocks, mail, k.PtrVar(mail.At(t.width())), roundSize, k.Var(ptx.S32, 0)}
	k.For(t.firstRow, rounds, t.down, func(round builder.Value) {
		// Polling a slot that the cache has lost would wait for memory.
		slot := round.MulAdd(roundSize, t.firstCol.Mul(threadCols))
		e.message(block).Prefetch(slot)
		e.message(blocks).When(block.Eq(0)).Prefetch(slot)
	})
	return e
}

func (e *exchange) message(sender builder.Value) builder.Ptr {
	return e.round.Get().At(sender.Mul(e.width()).Bitcast(ptx.U32))
}

// sum is [team.sum] over all the blocks. The first round alone has no broadcast.
func (e *exchange) sum(values quad, op kernels.Combiner, b *broadcast) (sums, row quad) {
	e.collect(e.own, values, op, b, func(sum, element builder.Value) {
		slot := e.k.ThreadID().Bitcast(ptx.U32)
		sumSlot, rowSlot := e.message(e.block).At(slot), e.message(e.blocks).At(slot).When(e.block.Eq(0))
		mailbox.Publish(sumSlot, sum)
		if b != nil {
			mailbox.Publish(rowSlot, element)
			for _, sent := range []builder.Ptr{sumSlot, rowSlot} {
				mailbox.Empty(sent.At(e.roundSize.Mul(-2)).When(e.done.Get().Ge(2)))
			}
		}
	})
	values, row = e.gather(op, b != nil)
	if b != nil {
		b = &broadcast{row, e.k.Const(ptx.S32, 0)}
	}
	sums, row = e.sumInBlock(e.gathered, values, op, b)
	e.done.Set(e.done.Get().Add(1))
	e.round.Advance(e.roundSize)
	return sums, row
}

// gather has the team's ith row of threads combine the messages of blocks i, i+down, ..., and its first row receive the broadcast.
func (e *exchange) gather(op kernels.Combiner, withRow bool) (sums, row quad) {
	k, elem := e.k, e.results.Elem()
	total, received := kernels.Filled(k, elem, threadCols, 0), kernels.Filled(k, elem, threadCols, 0)
	k.For(0, e.blocks, e.down.Mul(gatherDepth), func(first builder.Value) {
		var wanted []builder.Ptr
		for i := range gatherDepth {
			sender := e.row(i).Add(first)
			wanted = append(wanted, e.vectors(e.message(sender).When(sender.Lt(e.blocks)))...)
		}
		if withRow {
			wanted = append(wanted, e.vectors(e.message(e.blocks).When(e.firstRow.Eq(0)))...)
		}
		slots := slices.Concat(mailbox.AwaitAll(k, kernels.VectorLength(elem), wanted...)...)
		for i := range gatherDepth {
			accumulate(total, op, slots[i*threadCols:])
		}
		kernels.Set(received, slots[gatherDepth*threadCols:]) // none without the row
	})
	return kernels.Get(total), kernels.Get(received)
}

// close has the last block to get here empty the last two rounds.
func (e *exchange) close() {
	k := e.k
	k.If(mailbox.LastToLeave(k, e.counter, e.blocks), func() {
		k.For(e.roundSize.MulAdd(-2, k.ThreadID()), 0, maxThreads, func(slot builder.Value) { mailbox.Empty(e.round.Get().At(slot)) })
	})
}
