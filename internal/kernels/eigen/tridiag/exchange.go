package tridiag

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	ringRounds = 16
	// lineElements is enough elements of any type to fill a line of the cache.
	lineElements = 32
)

// exchange gives a pair of values for each row to all the blocks of a member, once in every round. The launch is cooperative,
// so every wait ends. A member's mailbox has a line for a counter, and then a ring of rounds with a pair of slots for each row.
//
// A block sends only after it has read the round before, so one that sends round r knows that all have read round r-2, and
// empties its slots of that. A fence twice in each turn of the ring puts the emptying before some later round of that
// block, which the others read before they poll those slots again. Rows that have dropped out are emptied at the end.
type exchange struct {
	k             *builder.Kernel
	n, roundSize  builder.Value
	counter, ring builder.Ptr
}

func newExchange(k *builder.Kernel, t ptx.Type, member, n builder.Value) *exchange {
	mail := mailbox.Declare(k, t, fmt.Sprintf("batch * %d * (1 + %d * ceil(2 * n / %[1]d)) elements", lineElements, ringRounds))
	roundSize := n.MulAdd(2, lineElements-1).And(-lineElements)
	mail = mail.Offset(member, roundSize.MulAdd(ringRounds, lineElements))
	return &exchange{k, n, roundSize, mail, mail.At(lineElements)}
}

func (e *exchange) pair(round, row builder.Value) builder.Ptr {
	return e.ring.At(round.And(ringRounds-1).MulAdd(e.roundSize, row.Mul(2)).Bitcast(ptx.U32))
}

func (e *exchange) send(round, row builder.Value, wanted builder.Pred, z, c builder.Value) {
	pair, read := e.pair(round, row).When(wanted), e.pair(round.Sub(2), row).When(wanted)
	if kernels.VectorLength(z.Type()) > 1 {
		mailbox.PublishVec(pair, mailbox.Sendable(z), mailbox.Sendable(c))
	} else {
		mailbox.Publish(pair, z)
		mailbox.Publish(pair.At(1), c)
	}
	mailbox.Empty(read)
	mailbox.Empty(read.At(1))
	e.k.If(round.And(ringRounds/2-1).Eq(ringRounds/2-1), func() { e.k.Fence(ptx.GPU) })
}

// receive returns the pairs of some rows, and zeros for those past the last. It is a warp operation.
func (e *exchange) receive(round builder.Value, rows []builder.Value) [][]builder.Value {
	return mailbox.AwaitAll(e.k, 2, kernels.Unroll(len(rows), func(i int) builder.Ptr { return e.pair(round, rows[i]).When(rows[i].Lt(e.n)) })...)
}

// close has the last block to get here empty the ring.
func (e *exchange) close(blocks builder.Value) {
	k := e.k
	k.If(mailbox.LastToLeave(k, e.counter, blocks), func() {
		k.For(k.ThreadID(), e.roundSize.Mul(ringRounds), k.BlockSize(), func(slot builder.Value) { mailbox.Empty(e.ring.At(slot)) })
	})
}
