package builder

import "github.com/ptxla/ptxla/ptx"

// Barrier waits for every thread of the block that has not ended, and orders
// their accesses to memory. They must all reach this very call: warps that
// meet from different places, or without the others, need [Kernel.NamedBarrier].
func (k *Kernel) Barrier() { k.emit(ptx.Instr{Op: ptx.OpBarrier}) }

// BarrierCount is [Kernel.Barrier], and returns in how many threads p holds.
func (k *Kernel) BarrierCount(p Pred) Value {
	return k.op(ptx.OpBarrierCount, ptx.S32, ptx.S32, k.use(p.value))
}

// NamedBarrier waits at barrier id, from 1 to 15, until the given number of
// threads, a multiple of [WarpSize], have waited or arrived there, from any call.
// The lanes of a warp must reach it together.
func (k *Kernel) NamedBarrier(id int, threads Operand) {
	k.emit(ptx.Instr{Op: ptx.OpBarrier, Index: id, Src: k.operands(ptx.S32, threads)})
}

// Arrive counts towards a [Kernel.NamedBarrier] without waiting.
func (k *Kernel) Arrive(id int, threads Operand) {
	k.emit(ptx.Instr{Op: ptx.OpBarrierArrive, Index: id, Src: k.operands(ptx.S32, threads)})
}

// SyncWarp is [Kernel.Barrier] for the lanes of one warp. Shuffles and votes do
// not order memory: lanes that talk through shared memory need this.
func (k *Kernel) SyncWarp() { k.emit(ptx.Instr{Op: ptx.OpSyncWarp}) }

// Sleep suspends the thread for about the given number of nanoseconds.
func (k *Kernel) Sleep(nanoseconds Operand) {
	k.emit(ptx.Instr{Op: ptx.OpSleep, Src: k.operands(ptx.U32, nanoseconds)})
}
