package cholesky

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const counterBytes = 32 // a sector for each

// progress is a member's part of the mailbox. The tiles of a row finish from left to right,
// so one counter for each row of tiles says which are stored: it holds the last one's number.
type progress struct {
	counters builder.Ptr
	seen     builder.Ptr // in shared memory: what the first warp has read, for the others
}

// takeTile gives the block a tile by ticket. Tickets go through a group of columns row by row, and then through
// the next, so a block waits only for blocks that are running. Those that run together read the same rows of L.
// A group starts with a whole square, whose blocks above the diagonal end at once. With a span of 2:
//
//	0 1
//	2 3
//	4 5  8  9
//	6 7 10 11
//
// Each such number stands for a ticket for every member, which lets a batch fill the card while its first tiles are at work.
func (b *tiledBlock) takeTile() {
	k := b.k
	span := k.Param("span", ptx.S32, fmt.Sprintf("a power of two: groups of %d * span columns are factored together", b.Height))
	box := mailbox.Declare(k, ptx.S32, fmt.Sprintf("%d + (n > %d) * batch * p * %d bytes", mailbox.TicketLineBytes, b.width, counterBytes))
	k.Comment("Take the next tile.")
	ticket := k.Var(ptx.S32, k.BlockID(builder.X))
	k.If(b.n.Gt(b.width), func() { ticket.Set(mailbox.Ticket(k, box)) })
	number, member := kernels.DivMod(ticket.Get(), b.batch)

	tileRows, across := kernels.Over(b.n.Sub(1), b.Height).Add(1), span.Mul(b.Height/b.width)
	row, corner := k.Var(ptx.S32, number.Shr(across.TrailingZeros())), k.Var(ptx.S32, 0)
	k.While(func() builder.Pred { return row.Get().Ge(tileRows) }, func() {
		corner.Set(span.Add(corner))
		row.Set(row.Get().Sub(tileRows).Add(corner))
	})
	top := row.Get().Mul(b.Height).Uniform()
	b.left = number.And(across.Sub(1)).MulAdd(b.width, corner.Get().Mul(b.Height)).Uniform()
	b.member, b.top, b.cols = member, top.Max(b.left), b.n.Sub(b.left).Min(b.width)
	b.rows = top.Add(b.Height).Min(b.n).Sub(b.top)
	k.ReturnIf(k.All(b.rows.Le(0)))

	b.a, b.l = b.a.Member(member), b.l.Member(member)
	b.progress = progress{box.At(mailbox.TicketLineBytes/4).Offset(member.Mul(tileRows), counterBytes/4), k.Shared("seen", ptx.S32, 1)}
}

// counter returns that of the tiles in which the given row lies.
func (b *tiledBlock) counter(row builder.Value) builder.Ptr {
	return b.counters.Offset(kernels.Over(row, b.Height), counterBytes/4)
}

// await holds the block until the tiles of two rows are stored up to the given column, and
// returns how many columns are. A barrier must come between one call and the next.
func (b *tiledBlock) await(row, otherRow, col builder.Value) (stored builder.Value) {
	k := b.k
	k.If(k.All(k.Warp().Eq(0)), func() {
		counter := b.counter(k.Lane().And(1).Eq(0).Select(row, otherRow))
		last := mailbox.AwaitCountAsWarp(k, counter, kernels.Over(col, b.width))
		b.seen.When(k.Lane().Eq(0)).Store(0, last.Min(last.ShuffleXor(1)))
	})
	b.block.Sync()
	return b.seen.Load(0).Uniform().MulAdd(b.width, b.width)
}

// countTile counts the tile as stored. The last tile of a member depends on all the
// others, whose blocks are therefore done with the counters, and it empties those instead.
func (b *tiledBlock) countTile() {
	k := b.k
	k.Comment("Count the tile as stored.")
	b.block.Sync()
	k.IfElse(b.n.Sub(b.left).Gt(b.width), func() {
		mailbox.Raise(b.counter(b.top).When(k.ThreadID().Eq(0)), kernels.Over(b.left, b.width))
	}, func() {
		k.For(k.ThreadID().Mul(b.Height), b.left.Gt(0).Select(b.n, 0), b.threads*b.Height, func(row builder.Value) { mailbox.Empty(b.counter(row)) })
	})
}
