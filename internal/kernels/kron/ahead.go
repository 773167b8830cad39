package kron

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	fetchBytes       = 64 // that one prefetch brings
	fetchesPerThread = 2
	leadBlocks       = 64 // by which a burst comes before its period
)

// writeReadAhead brings a large, packed factor into the L2 cache in bursts.
//
// Memory loses time whenever it turns from writing to reading, so a steady trickle
// of reads costs several times its share of the traffic. Blocks start roughly in
// order and move evenly through the factor: once a period, a few of them fetch
// all that the next period needs. It is only a hint.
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
