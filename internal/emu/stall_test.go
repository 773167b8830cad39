package emu_test

import (
	"testing"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Block 0 raises a flag too early, just before it stores the value. Block 1 takes
// thousands of instructions to get from one to the other, which even turns would always forgive.
func TestAWarpCanFallFarBehindItsSignal(t *testing.T) {
	const flag, value, seen = 0, 1, 2
	outcomes := map[int32]bool{}
	for seed := range uint64(20) {
		memory, err := run(seed, 2, func(p planted) {
			p.ReturnIf(p.i.Ne(0))
			signal := p.global.Ordered(ptx.Relaxed, ptx.GPU)
			p.If(p.BlockID(builder.X).Eq(0), func() {
				signal.Store(flag, 1)
				p.global.Store(value, 7)
				p.Return()
			})
			p.While(func() builder.Pred { return signal.Load(flag).Eq(0) }, func() {})
			p.For(0, 2000, 1, func(builder.Value) {})
			p.global.Store(seen, p.global.Load(value))
		})
		if err != nil {
			t.Fatal(err)
		}
		outcomes[memory[seen]] = true
	}
	if !outcomes[0] || !outcomes[7] {
		t.Errorf("block 1 saw %v, want both the stale 0 and the fresh 7", outcomes)
	}
}
