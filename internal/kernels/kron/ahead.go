package kron

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	burstPerMultiprocessor = 32 << 10 // bytes; the L2 cache of any card has at least twice that
	fetchBytes             = 64       // that one prefetch brings
	fetchesPerThread       = 2
	leadBlocks             = 64 // by which a burst comes before its period
)

// ReadAhead brings a large, packed factor into the L2 cache in bursts.
//
// Memory loses time whenever it turns from writing to reading, so a steady trickle
// of reads costs several times its share of the traffic. Blocks start roughly in
// order and move evenly through the factor: once a period, a few of them fetch
// all that the next period needs. It is only a hint, and the zero value gives none.
type ReadAhead struct {
	Burst      int // elements
	PeriodBits int // log2 of the blocks in a period
}

// Passes returns how often the grid runs through B, if A has m rows. It runs through A once.
func Passes(m int) int { return kernels.CeilDiv(m, band) }

// ReadAheadFor plans for a factor of count elements, through which blocks run the given number of times.
func ReadAheadFor(t ptx.Type, count, passes, blocks, multiprocessors int) ReadAhead {
	bursts := count * t.Size() / (multiprocessors * burstPerMultiprocessor)
	if bursts < 2 {
		return ReadAhead{}
	}
	bits := kernels.CeilLog2(kernels.CeilDiv(blocks, passes*bursts)+1) - 1
	return ReadAhead{passes * count << bits / blocks, bits}
}

func writeReadAhead(k *builder.Kernel, t ptx.Type) {
	factor, count := k.Ptr("large", t, "a packed factor to prefetch"), k.Param("large_count", ptx.S64, "its elements")
	burst := k.Param("burst", ptx.S32, "elements to prefetch at once; 0 for none")
	periodBits := k.Param("period_bits", ptx.S32, "log2 of the blocks that use up a burst")

	k.Comment(fmt.Sprintf("Prefetch for the period that starts in %d blocks.", leadBlocks))
	step, block := fetchBytes/t.Size(), k.BlockID(builder.X).Add(leadBlocks)
	period := block.Shr(periodBits)
	first := block.Sub(period.Shl(periodBits)).MulAddWide(threads*fetchesPerThread*step, k.ThreadID().Mul(step).Convert(ptx.S64))
	k.If(first.Lt(burst.Convert(ptx.S64)), func() {
		start := period.MulAddWide(burst, first).Rem(count)
		for n := range fetchesPerThread {
			skip := n * threads * step
			factor.At(start).When(start.Add(skip).Lt(count)).Prefetch(skip)
		}
	})
}
