package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// innerSweep rotates each pair of P's columns once, in G alone, and leaves Qᵀ in shared memory. It makes
// two passes: across the panels, and then within each. The other way round, clustered values take twice the sweeps.
//
// The warps are specialised. With R(s) for the rotations of step s, this is what they do side by side in that step:
//
//	role            a thread holds                  work
//	producer        a pair's three entries of G     chooses R(s)
//	Gram consumer   a few 2×2 submatrices of G      G = R(s-1)ᴴ·G·R(s-1), and makes R(s-1) exact
//	Q consumer      a row of Q                      Q = Q·R(s-2)
//
// In a step the first two roles write to one half of a double buffer, all wait at a barrier, and all read from that half.
// One barrier is enough: the half is written again only after the next, which a thread reaches with its reads done.
// The Q consumers get the exact R(s-1) at the barrier of step s, and so apply it while the others work on step s+1.
func (b *block) innerSweep() {
	b.k.Comment("Sweep over the Gram matrix.")
	// The first half of the block are Gram consumers, the next warp is the producer, and the Q consumers follow.
	// That leaves a wide block's last warp idle. In a block of two warps, the first is the producer too.
	gramWarps, qWarps := b.threads/builder.WarpSize/2, b.width/builder.WarpSize
	producerWarp := min(gramWarps, 2*gramWarps-2)
	working := tile.Warps(b.k, b.class, 0, producerWarp+1+qWarps, 1)
	b.inWarps(0, gramWarps, func() {
		for _, p := range b.passes {
			if producerWarp == 0 {
				b.runPass(p, working, b.newProducer(p), b.newGramConsumer(p))
			} else {
				b.runPass(p, working, b.newGramConsumer(p))
			}
		}
	})
	if producerWarp > 0 {
		b.inWarps(producerWarp, 1, func() {
			for _, p := range b.passes {
				b.runPass(p, working, b.newProducer(p))
			}
		})
	}
	b.inWarps(producerWarp+1, qWarps, func() { b.accumulateQ(working) })
	b.all.Sync()
}

// role is the work of the producer or of a Gram consumer in each step: write comes before the barrier, and read after it.
type role interface {
	write(to buffer)
	read(from buffer)
}

// runPass takes steps 0 to p.cycle, two to a turn of its loop. That is one more than the ordering has: the consumers
// start with the identity, and the producer's last rotations go unused. So the columns end one move past home.
func (b *block) runPass(p pass, working tile.Group, roles ...role) {
	step := func(half buffer) {
		for _, r := range roles {
			r.write(half)
		}
		working.Sync()
		for _, r := range roles {
			r.read(half)
		}
	}
	b.k.For(0, p.cycle+1, 2, func(s builder.Value) {
		step(b.bufferOf(p, 0))
		if p.cycle%2 == 0 {
			b.k.BreakIf(s.Eq(p.cycle))
		}
		step(b.bufferOf(p, 1))
	})
	working.Sync() // after which Q may overwrite the buffers
}

// pass is an ordering, with the addresses that the thread uses in it.
type pass struct {
	ordering
	firstStep int // counted through both passes, which take turns at the buffers as one

	lookAhead, leftover addresses   // of the producer
	owned               []addresses // of a Gram consumer's submatrices
}

func (b *block) bufferOf(p pass, step int) buffer { return b.buffers[(p.firstStep+step)%2] }

// finalNorms returns the squared norms after a pass, with the columns at home.
func (b *block) finalNorms(p pass) builder.Ptr { return b.bufferOf(p, p.cycle-1).norms }

// preparePasses computes the addresses of both passes, once for the whole kernel.
func (b *block) preparePasses() {
	b.passes = [2]pass{{ordering: across(b.width)}, {ordering: within(b.width), firstStep: across(b.width).cycle + 1}}
	for i := range b.passes {
		p := &b.passes[i]
		p.lookAhead, p.leftover = b.producerAddresses(*p)
		p.owned = b.gramConsumerAddresses(*p)
	}
}

// startOffsets returns where the first pass leaves the entries at which some of p's home positions cross others.
func (b *block) startOffsets(p pass, rows, cols []builder.Value) []builder.Value {
	return b.nextOffsets(b.passes[0].ordering, each(rows, p.columnAt), each(cols, p.columnAt))
}

// startEntries loads those entries, by rows. The first pass reads G as the product left it, and only the second needs kept.
func (b *block) startEntries(p pass, rows, cols []builder.Value, kept addresses) []builder.Var {
	return kernels.Vars(b.k, kernels.Unroll(len(rows)*len(cols), func(i int) builder.Value {
		if p.isAcross() {
			return b.gram.Load(rows[i/len(cols)].MulAdd(b.pitch, cols[i%len(cols)]))
		}
		return b.placeAt(kept.start(i)).load(b.bufferOf(b.passes[0], b.passes[0].cycle).entries)
	}))
}

// startNorm loads the squared norm with which the column at a home position starts p.
func (b *block) startNorm(p pass, at builder.Value) builder.Value {
	if p.isAcross() {
		return b.gram.At(at.Mul(b.pitch + 1)).As(b.t.Real()).Load(0)
	}
	return b.finalNorms(b.passes[0]).Load(p.columnAt(at))
}
