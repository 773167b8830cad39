package builder_test

import (
	"testing"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func count(n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(i)
	}
	return values
}

func TestAccesses(t *testing.T) {
	p := newProbe[int32](64)
	i := p.ThreadID()
	shared, v := p.Shared("vectors", ptx.S32, 256), p.in.Cached(ptx.CacheReadOnly).LoadVec(i.Mul(4), 4)
	shared.StoreVec(i.Mul(4), v[3], v[2], v[1], v[0])
	p.in.Prefetch(i)
	p.Barrier()
	p.expect("vectors", shared.LoadVec(i.Mul(2), 2)[1], func(i int) int32 { return int32((2*i + 1) ^ 3) })
	p.expect("guarded", p.in.When(i.Lt(2)).When(i.Gt(0)).LoadOr(i.Mul(200), -7), func(i int) int32 {
		if i == 1 {
			return 200
		}
		return -7
	})
	p.expect("offset", p.in.At(255).Cached(ptx.CacheL2).Offset(i, p.Const(ptx.S64, -3)).Load(0), func(i int) int32 { return int32(255 - 3*i) })
	p.expect("count", p.BarrierCount(i.Rem(3).Eq(0)), func(int) int32 { return 22 })
	p.run(t, ptx.SM75, count(256), 0)
}

func TestAtomics(t *testing.T) {
	for _, space := range []ptx.Space{ptx.Global, ptx.Shared} {
		p := newProbe[int64](64)
		i, cells := p.ThreadID().Convert(ptx.S64), p.in
		if space == ptx.Shared {
			cells = p.Shared("cells", ptx.S64, 8)
			cells.When(i.Lt(8)).Store(i, 0)
			p.Barrier()
		}
		cells.AtomicAdd(0, i)
		cells.AtomicMin(1, i.Sub(9))
		cells.Ordered(ptx.AcquireRelease, ptx.Block).AtomicMax(2, i.Sub(9))
		cells.AtomicOr(3, p.Const(ptx.S64, 1).Shl(p.Lane()))
		cells.As(ptx.F64).AtomicAdd(4, 0.5)
		swappedFirst, wonCAS := cells.AtomicSwap(5, 1).Eq(0), cells.AtomicCAS(6, 0, i.Add(1)).Eq(0)
		p.expect("one swap is first", p.BarrierCount(swappedFirst).Convert(ptx.S64), func(int) int64 { return 1 })
		p.expectPred("the winner's value stays", wonCAS.Xor(cells.Load(6).Eq(i.Add(1))), func(int) bool { return false })
		cells.AtomicAnd(3, 0xf0)
		p.Barrier()
		for cell, want := range []int64{2016, -9, 54, 0xf0, 0x4040000000000000} {
			p.expect(space.String(), cells.Load(cell), func(int) int64 { return want })
		}
		p.run(t, ptx.SM75, make([]int64, 8), 0)
	}
}

func TestNamedBarriers(t *testing.T) {
	p := newProbe[int32](96)
	shared, got := p.Shared("handover", ptx.S32, 32), p.Var(ptx.S32, -1)
	p.If(p.Warp().Eq(2), func() {
		shared.Store(p.Lane(), p.ThreadID())
		p.Arrive(3, 64)
	})
	p.If(p.Warp().Eq(0), func() {
		p.NamedBarrier(3, 64)
		got.Set(shared.Load(p.Lane().Xor(1)))
	})
	p.expect("handover", got.Get(), func(i int) int32 {
		if i < 32 {
			return int32(64 + i ^ 1)
		}
		return -1
	})
	p.run(t, ptx.SM75, nil, 0)
}

// Each thread waits for the one after it, so this ends only if divergent lanes all make progress.
func TestLanesWaitForEachOther(t *testing.T) {
	p := newProbe[int32](40)
	i, slots, got := p.ThreadID(), p.in.Ordered(ptx.AcquireRelease, ptx.GPU), p.Var(ptx.S32, 0)
	p.While(func() builder.Pred { return got.Get().Eq(0) }, func() {
		p.Sleep(20)
		got.Set(slots.Load(i.Add(1)))
		p.Fence(ptx.Block)
		slots.When(got.Get().Ne(0)).Store(i, got.Get().Add(1))
	})
	p.expect("chain", got.Get(), func(i int) int32 { return int32(40 - i) })
	p.run(t, ptx.SM75, append(make([]int32, 40), 1), 0)
}

func TestCopyAsync(t *testing.T) {
	p := newProbe[int32](32)
	i, wide, narrow := p.ThreadID(), p.Shared("wide", ptx.S32, 128), p.Shared("narrow", ptx.S32, 32)
	p.CopyAsync(wide.At(i.Mul(4)), p.in.At(i.Mul(4)), 4, i.And(3))
	p.CommitAsync()
	p.CopyAsync(narrow.At(i), p.in.At(i.Add(120)).When(i.Lt(8)), 1, 1)
	p.CommitAsync()
	p.WaitAsync(1)
	p.expect("partly valid", wide.Load(i.MulAdd(4, 1)), func(i int) int32 { return int32((4*i + 1) * (i & 3 / 2)) })
	p.WaitAsync(0)
	p.SyncWarp()
	p.expect("guarded", narrow.Load(i.Xor(1)), func(i int) int32 { return int32((120 + i ^ 1) * (1 - min(1, i/8))) })
	p.run(t, ptx.SM80, count(128), 0)
}

func TestSharedMemoryPast48KiB(t *testing.T) {
	p := newProbe[int32](32)
	const words = 30 << 10 / 4
	i, first, second := p.ThreadID(), p.Shared("first", ptx.S32, words), p.Shared("second", ptx.S32, words)
	for _, at := range []int{0, words - 32} {
		first.At(at).Store(i, i.Add(at))
		second.At(at).Store(i, 1000)
	}
	p.Barrier()
	p.expect("apart", first.At(words-32).Load(i).Add(first.Load(i)).Add(second.Load(i)), func(i int) int32 { return int32(words - 32 + 2*i + 1000) })
	p.run(t, ptx.SM75, nil, 0)
}

func TestAtomicAddFlushesSubnormalsInGlobalMemoryOnly(t *testing.T) {
	const tiny, normal = 0x1p-140, 0x1p-126
	p := newProbe[float32](1)
	shared := p.Shared("cell", ptx.F32, 1)
	shared.Store(0, tiny)
	sum := func(cell builder.Ptr, v float32) builder.Value {
		cell.AtomicAdd(0, v)
		return cell.Load(0)
	}
	p.expect("input", sum(p.in, tiny), func(int) float32 { return normal })
	p.expect("result", sum(p.in.At(1), -normal), func(int) float32 { return 0 })
	p.expect("shared", sum(shared, tiny), func(int) float32 { return 2 * tiny })
	p.run(t, ptx.SM75, []float32{normal, normal + tiny}, 0)
}
