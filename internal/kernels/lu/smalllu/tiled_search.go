package smalllu

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A key is the top of a magnitude, over five bits that say whose it is: a lane's
// number, or a warp's and whether another of its lanes had the same top.
const (
	ownerBits = builder.WarpSize - 1
	keyBits   = math.MaxInt32 &^ ownerBits
	tiedBit   = builder.WarpSize / 2
)

// winner is what a thread needs to know of a pivot.
type winner struct {
	position builder.Var
	quotient builder.Var    // of the thread's element over the pivot
	row      builder.PtrVar // from the pivot on
	near     []builder.Var  // the rest of its first 16 bytes
}

// bid is a row in shared memory, with the pivot's reciprocal in its place, and before it the row's key and position.
type bid struct {
	header, row builder.Ptr
}

func (p *tiledPanel) bid(step builder.Value, warp builder.Operand) bid {
	first := p.bids.row(step.And(1)).Offset(warp, 2*(tileSize+p.vector))
	return bid{first.As(ptx.U32), first.At(p.vector)}
}

// startSearch compares the first column's keys within the warp.
func (p *tiledPanel) startSearch() {
	p.key.Set(ieee.TopWord(p.x[0].Get()).Bitcast(ptx.U32).And(p.keyMask).Or(p.k.Lane().Bitcast(ptx.U32)))
	p.best.Set(p.k.WarpMaxInt(p.key.Get()))
}

// search finds the pivot with one barrier. Each warp bids its best row, and then all
// choose the same bid. Bids alternate between two places, so that a warp may write its next
// while others still read. Keys settle nearly every search, and searchExactly the rest.
func (p *tiledPanel) search(step builder.Value, x []builder.Value) winner {
	k, own, owner := p.k, p.bid(step, p.warp), p.warp.Bitcast(ptx.U32)
	leads := p.key.Get().Eq(p.best)
	tied := k.Any(p.key.Get().Or(ownerBits).Ge(p.best).And(leads.Not()))
	key := p.best.Get().And(keyBits).Or(tied.Select(owner.Or(tiedBit), owner))
	storeRun(own.row.When(leads), slices.Concat([]builder.Value{ieee.Recip(x[0])}, x[1:]))
	own.header.When(leads).StoreVec(0, key, p.position.Get().Bitcast(ptx.U32))

	seen, best := k.Var(ptx.U32, key), k.Var(ptx.U32, key)
	compare := func() {
		p.barrier()
		seen.Set(p.bid(step, k.Lane().Min(kernels.Over(p.threads, builder.WarpSize).Sub(1))).header.Load(0))
		best.Set(k.WarpMaxInt(seen.Get()))
	}
	if p.Job == Factor { // its last rows are all in one warp
		k.IfElse(p.threads.Gt(builder.WarpSize), compare, k.SyncWarp)
	} else {
		compare()
	}
	chosen := p.bid(step, best.Get().And(tiedBit-1))
	first := chosen.row.LoadVec(0, p.vector)
	won := winner{k.Var(ptx.S32, chosen.header.Load(1).Bitcast(ptx.S32)), k.Var(p.DType, x[0].Mul(first[0])), k.PtrVar(chosen.row), kernels.Vars(k, first[1:])}

	rival := seen.Get().Or(ownerBits).Ge(best).And(seen.Get().Ne(best.Get().And(math.MaxInt32 &^ tiedBit)))
	k.If(k.Any(rival.Or(isExtreme(p.DType, best.Get()))), func() { p.searchExactly(step, x, won) })
	return won
}

// searchExactly is for near ties, and for pivots whose reciprocal is no normal number. It compares
// bits, a word at a time, which makes NaN the greatest, and last the positions.
func (p *tiledPanel) searchExactly(step builder.Value, x []builder.Value, won winner) {
	k, chosen := p.k, p.keyMask.Get().Ne(0)
	words := []builder.Value{ieee.TopWord(x[0]).Bitcast(ptx.U32).And(math.MaxInt32)}
	if p.DType.IsDouble() {
		low, _ := x[0].Split()
		words = append(words, low)
	}
	for round, word := range append(words, p.position.Get().Not().Bitcast(ptx.U32)) {
		maxima := p.maxima.At(round * maxTiledWarps)
		maxima.When(k.Lane().Eq(0)).Store(p.warp, k.WarpMaxInt(chosen.Select(word, 0)))
		p.barrier()
		best := k.WarpMaxInt(maxima.When(k.Lane().Mul(builder.WarpSize).Lt(p.threads)).Load(k.Lane()))
		chosen = chosen.And(word.Eq(best))
	}
	only := p.bid(step, 0)
	storeRun(only.row.When(chosen), x)
	only.header.When(chosen).Store(1, p.position.Get().Bitcast(ptx.U32))
	p.firstZero.When(chosen.And(x[0].Eq(0))).AtomicMin(0, step)
	p.barrier()
	row := only.row.LoadVec(0, p.vector)
	scale, reciprocal := scaledReciprocal(k, row[0].Abs())
	won.position.Set(only.header.Load(1).Bitcast(ptx.S32))
	won.quotient.Set(x[0].Mul(scale).Mul(reciprocal.CopySign(row[0])))
	won.row.Set(only.row)
	kernels.Set(won.near, row[1:])
}
