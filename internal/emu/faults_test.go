package emu_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const threads = 64

// planted is a kernel of two warps a block, with 64 zeros in global memory and 64 elements in shared.
type planted struct {
	*builder.Kernel
	i              builder.Value
	global, shared builder.Ptr
}

func run(seed uint64, blocks int, write func(planted)) ([]int32, error) {
	k := builder.New("planted")
	write(planted{k, k.ThreadID(), k.Ptr("global", ptx.S32), k.Shared("tile", ptx.S32, threads)})
	s := device.EmulateSeeded(ptx.SM90, seed).Stream()
	memory, err := device.Zeros[int32](s, threads)
	if err != nil {
		return nil, err
	}
	if err := s.Launch(k, device.Grid{X: blocks, Threads: threads}, memory); err != nil {
		return nil, err
	}
	return device.Download(s, memory)
}

// wantFault checks that every schedule finds the fault, which is on the line of the call.
func wantFault(t *testing.T, message string, blocks int, write func(planted)) {
	t.Helper()
	_, _, line, _ := runtime.Caller(1)
	for seed := range uint64(5) {
		_, err := run(seed, blocks, write)
		for _, want := range []string{`kernel "planted"`, fmt.Sprintf("faults_test.go:%d", line), message} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Fatalf("seed %d: got %v, want an error with %q", seed, err, want)
			}
		}
	}
}

func wantClean(t *testing.T, write func(planted)) {
	t.Helper()
	for seed := range uint64(5) {
		if _, err := run(seed, 3, write); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func (p planted) await(flag builder.Ptr) {
	p.While(func() builder.Pred { return flag.Ordered(ptx.Acquire, ptx.GPU).Load(0).Eq(0) }, func() {})
}

func TestBadAddresses(t *testing.T) {
	wantFault(t, "thread 63: out of bounds: 4 bytes at offset 256 of a global allocation of 256", 1, func(p planted) { p.global.Store(p.i.Add(1), 1) })
	wantFault(t, "thread 0: out of bounds: 4 bytes at offset -4", 1, func(p planted) { p.global.Load(p.i.Sub(1)) })
	wantFault(t, "in no live allocation", 1, func(p planted) { p.global.Load(1 << 40) })
	wantFault(t, `of shared array "tile" of 256`, 1, func(p planted) { p.Shared("next", ptx.S32, 9); p.shared.Store(p.i.Add(1), 1) })
	wantFault(t, "misaligned", 1, func(p planted) { p.global.LoadVec(2, 4) })
	wantFault(t, "misaligned", 1, func(p planted) { p.shared.At(1).As(ptx.F64).Load(0) })
	wantFault(t, "out of bounds", 1, func(p planted) { p.CopyAsync(p.shared.At(p.i), p.global.At(p.i.Add(1)), 1, 1) })
	wantFault(t, "thread 7: trap", 1, func(p planted) { p.TrapIf(p.i.Eq(7)) })
}

func TestRaces(t *testing.T) {
	wantFault(t, "race", 1, func(p planted) { p.shared.Store(p.i, 1); p.shared.Load(p.i.Xor(32)) })
	wantFault(t, "race", 1, func(p planted) { p.shared.Store(p.i, 1); p.shared.Load(p.i.Xor(1)) })
	wantFault(t, "race", 1, func(p planted) { p.shared.Store(p.i, 1); p.SyncWarp(); p.shared.Load(p.i.Xor(32)) })
	wantFault(t, "race", 1, func(p planted) { p.shared.Load(p.i.Xor(32)); p.shared.Store(p.i, 1) })
	wantFault(t, "race", 1, func(p planted) { p.shared.Store(0, p.i) })
	wantFault(t, "race", 1, func(p planted) { p.shared.AtomicAdd(0, 1); p.shared.Load(0) })
	wantFault(t, "race", 1, func(p planted) { p.shared.Store(p.i, 1); p.Fence(ptx.Block); p.shared.Load(p.i.Xor(32)) })
	wantFault(t, "unfinished asynchronous copy", 1, func(p planted) { p.CopyAsync(p.shared.At(p.i), p.global, 1, 1); p.Barrier(); p.shared.Load(p.i) })

	wantClean(t, func(p planted) { p.shared.Store(p.i, 1); p.Barrier(); p.shared.Load(p.i.Xor(32)) })
	wantClean(t, func(p planted) { p.shared.Store(p.i, 1); p.SyncWarp(); p.shared.Load(p.i.Xor(1)) })
	wantClean(t, func(p planted) { p.shared.Store(0, 5) })
	wantClean(t, func(p planted) {
		flag := p.shared.At(1)
		flag.Store(0, 0)
		p.Barrier()
		p.If(p.i.Eq(0), func() { p.shared.Store(0, 1); flag.Ordered(ptx.Release, ptx.Block).Store(0, 1) })
		p.If(p.i.Eq(40), func() { p.await(flag); p.shared.Load(0) })
	})
}

func TestDivergentBarriers(t *testing.T) {
	wantFault(t, "divergent barrier", 1, func(p planted) { p.IfElse(p.i.Lt(5), p.Barrier, p.Barrier) })
	wantFault(t, "divergent barrier", 1, func(p planted) { p.If(p.i.Lt(32), p.Barrier); p.Barrier() })
	wantFault(t, "divergent barrier or warp operation", 1, func(p planted) { p.If(p.i.Lt(5), func() { p.i.ShuffleXor(1) }); p.Barrier() })
	wantClean(t, func(p planted) { p.ReturnIf(p.i.Ge(20)); p.Barrier() })
}

func TestThreadsThatGoOnAreAbsent(t *testing.T) {
	const absent = "neither reaches it nor returns"
	few := func(p planted) builder.Pred { return p.Lane().Lt(5) }
	store := func(p planted) { p.global.Store(p.i, 1) }
	wantFault(t, absent, 1, func(p planted) { p.If(few(p), p.Barrier); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.If(few(p), p.SyncWarp); store(p); p.Return() })
	wantFault(t, absent, 1, func(p planted) { p.If(few(p), func() { p.WarpSum(p.i) }); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.If(few(p), func() { p.Any(few(p)) }); p.shared.AtomicAdd(0, 1) })
	wantFault(t, absent, 1, func(p planted) { p.If(few(p), func() { p.NamedBarrier(1, threads) }); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.If(p.Warp().Eq(0), p.Barrier); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.If(p.Warp().Eq(1), func() { p.BarrierCount(few(p)) }); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.For(p.i, 70, 32, func(builder.Value) { p.WarpSum(p.i) }); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.For(p.Warp(), 3, 1, func(builder.Value) { p.Barrier() }); store(p) })
	wantFault(t, absent, 1, func(p planted) { p.For(0, 1, 1, func(builder.Value) { p.If(few(p), p.Barrier); store(p) }) })
	wantFault(t, absent, 1, func(p planted) { p.For(0, 3, 1, func(builder.Value) { store(p); p.If(p.i.Lt(32), p.Barrier) }) })
}

func TestThreadsThatReturnAreNotAbsent(t *testing.T) {
	for _, leave := range []func(p planted) builder.Pred{
		func(p planted) builder.Pred { return p.Lane().Ge(5) },
		func(p planted) builder.Pred { return p.Warp().Eq(1) },
	} {
		meet := func(p planted) { p.Barrier(); p.WarpSum(p.i); p.global.Store(p.i, 1) }
		finish := func(p planted) { p.global.Store(p.i, 2); p.Return() }
		turns := func(p planted, body func()) { p.For(0, leave(p).Select(2, 4), 1, func(builder.Value) { body() }) }
		wantClean(t, func(p planted) { p.If(leave(p), func() { finish(p) }); meet(p) })
		wantClean(t, func(p planted) { meet(p); p.If(leave(p).Not(), func() { meet(p) }) })
		wantClean(t, func(p planted) { p.IfElse(leave(p).Not(), func() { meet(p) }, func() { finish(p) }); meet(p) })
		wantClean(t, func(p planted) { turns(p, func() { meet(p) }) })
		wantClean(t, func(p planted) { turns(p, func() { meet(p); p.If(leave(p), func() { finish(p) }) }) })
		wantClean(t, func(p planted) { p.For(0, 1, 1, func(builder.Value) { turns(p, func() { meet(p) }) }) })
		wantClean(t, func(p planted) { p.For(0, 5, 1, func(builder.Value) { meet(p) }); turns(p, func() { meet(p) }) })
	}
	wantClean(t, func(p planted) {
		p.If(p.Warp().Eq(0), func() { p.WarpSum(p.i); p.NamedBarrier(1, 32) })
		p.global.Store(p.i, 1)
	})
}

func TestLongWaitsAreNoDeadlock(t *testing.T) {
	t.Parallel()
	const turns = 20_000
	flag := func(p planted) builder.Ptr { return p.global.Ordered(ptx.Relaxed, ptx.GPU) }
	for name, write := range map[string]func(planted){
		"work that looks at a flag as it goes": func(p planted) {
			p.For(0, turns, 1, func(builder.Value) { p.BreakIf(flag(p).Load(0).Ne(0)) })
		},
		"a lane that works while the others of its warp wait": func(p planted) {
			p.IfElse(p.i.Eq(0), func() { p.For(0, turns, 1, func(builder.Value) {}); flag(p).Store(0, 1) }, func() { p.await(p.global) })
		},
		"waiters that run more instructions than a launch may without effect": func(p planted) {
			p.If(p.BlockID(builder.X).Or(p.Warp()).Eq(0), func() {
				p.For(0, turns, 1, func(builder.Value) { p.Sleep(1) })
				flag(p).Store(0, 1)
			})
			p.While(func() builder.Pred { return flag(p).Load(0).Eq(0) }, func() {
				for range 250 {
					p.Comment("This takes a step.")
				}
			})
		},
	} {
		if _, err := run(1, 8, write); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDeadlocks(t *testing.T) {
	wantFault(t, "waits at a barrier", 1, func(p planted) { p.NamedBarrier(1, 96) })
	wantFault(t, "deadlock", 1, func(p planted) { p.While(func() builder.Pred { return p.global.AtomicCAS(0, 1, 2).Eq(0) }, func() {}) })

	// A block that waits for the one before it may be waiting for one that has no room to start.
	chain := func(p planted, index builder.Value) {
		p.If(index.Gt(0), func() { p.await(p.global.At(index.Sub(1))) })
		p.global.Ordered(ptx.Release, ptx.GPU).Store(index, 1)
	}
	_, err := run(1, threads-1, func(p planted) { chain(p, p.BlockID(builder.X)) })
	if err == nil || !strings.Contains(err.Error(), "deadlock") || !strings.Contains(err.Error(), "polls memory that nothing changes") {
		t.Errorf("waiting by block index: got %v, want a deadlock", err)
	}
	_, err = run(1, threads-1, func(p planted) {
		p.ReturnIf(p.i.Ne(0))
		chain(p, p.global.AtomicAdd(threads-1, 1))
	})
	if err != nil {
		t.Errorf("waiting by ticket: %v", err)
	}
}

func TestEndlessLoop(t *testing.T) {
	t.Parallel()
	if _, err := run(1, 1, func(p planted) { p.Loop(func() {}) }); err == nil || !strings.Contains(err.Error(), "loops without effect") {
		t.Errorf("got %v, want a deadlock", err)
	}
}

func TestScheduleFollowsTheSeed(t *testing.T) {
	order := func(seed uint64) []int32 {
		tickets, err := run(seed, 20, func(p planted) {
			p.If(p.i.Eq(0), func() { p.global.Store(p.BlockID(builder.X), p.global.AtomicAdd(threads-1, 1)) })
		})
		if err != nil {
			t.Fatal(err)
		}
		return tickets
	}
	if first := order(1); !slices.Equal(first, order(1)) || slices.Equal(first, order(2)) {
		t.Errorf("seed 1 gave %v and %v, and seed 2 %v", first, order(1), order(2))
	}
}

func TestFreshMemoryIsPoisoned(t *testing.T) {
	got, err := run(1, 1, func(p planted) { p.global.Store(p.i, p.shared.As(ptx.F32).Load(p.i).IsNaN().Select(1, 0)) })
	if err != nil || slices.Contains(got, 0) {
		t.Errorf("shared memory is NaN in %v (%v), want everywhere", got, err)
	}
	s := device.Emulate(ptx.SM75).Stream()
	m, _ := device.New[float64](s, 3)
	if fresh, err := device.Download(s, m); fmt.Sprint(fresh) != "[NaN NaN NaN]" {
		t.Errorf("global memory is %v (%v), want NaN", fresh, err)
	}
}

func TestAccessesThatNoBranchDependsOnAreNotPolls(t *testing.T) {
	const turns = 5000
	wantClean(t, func(p planted) {
		p.For(0, turns, 1, func(j builder.Value) { p.global.AtomicMax(0, j.Neg()) })
	})
	wantClean(t, func(p planted) {
		sum := p.Var(ptx.S32, 0)
		p.For(0, turns, 1, func(builder.Value) { sum.Set(p.global.Ordered(ptx.Relaxed, ptx.GPU).Load(0).Add(sum)) })
		p.shared.Store(p.i, sum)
	})
}
