package tile_test

import (
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const groupThreads = 160

// grouping is a way to divide a block, with the number of each thread's group.
type grouping struct {
	name string
	tile.Group
	number func(thread int) int
}

func groupings(k *builder.Kernel, class ptx.Class) []grouping {
	runs := func(n int) func(int) int { return func(thread int) int { return thread / n } }
	interleaved := func(thread int) int { return thread/16*4 + thread%4 }
	late, upper := func(n int) builder.Value { return k.Const(ptx.S32, n) }, k.Warp().Ge(2)
	return []grouping{
		{"1 lane", tile.Lanes(k, class, 1), runs(1)},
		{"8 lanes", tile.Lanes(k, class, 8), runs(8)},
		{"warp", tile.Lanes(k, class, 32), runs(32)},
		{"8 lanes at launch", tile.Lanes(k, class, late(8)), runs(8)},
		{"interleaved", tile.Lanes(k, class, 16).Interleaved(4), interleaved},
		{"interleaved at launch", tile.Lanes(k, class, late(16)).Interleaved(late(4)), interleaved},
		{"16 lanes, interleaved at launch", tile.Lanes(k, class, 16).Interleaved(late(4)), interleaved},
		{"2 and 3 warps", tile.Warps(k, class, upper.Select(2, 0), upper.Select(3, 2), 0), func(thread int) int { return min(thread/64, 1) }},
		{"block at launch", tile.Block(k, class, 0), runs(groupThreads)},
		{"block", tile.Block(k, class, groupThreads), runs(groupThreads)},
	}
}

// expectEach checks v in each thread, against a function of its group's threads.
func expectEach[E device.Scalar, T dt.Number](r *rig[T], g grouping, what string, v builder.Value, want func(thread int, members []int) E) {
	members := make([][]int, groupThreads) // of each group, by rank
	for thread := range groupThreads {
		members[g.number(thread)] = append(members[g.number(thread)], thread)
	}
	h := matrixOf(1, groupThreads, func(_, thread int) E { return want(thread, members[g.number(thread)]) })
	dst := r.Ptr(r.name(), device.TypeOf[E]())
	placed := dt.Place(r.t, r.s, dt.Packed, dt.Unset[E](h.Shape).Data, 1, 1, groupThreads)
	dst.Store(r.ThreadID(), v)
	r.args, r.checks = append(r.args, placed.Matrix), append(r.checks, func() {
		r.t.Run(g.name+" "+what, func(t *testing.T) { dt.WantClose(t, placed.Result(t), h.Data, 0) })
	})
}

func TestRanks(t *testing.T) {
	onEachClass(t, groupThreads, func(r *rig[float32]) {
		scattered := func(thread int) int32 { return int32(thread*37%101 - 50) }
		v := r.ThreadID().Mul(37).Rem(101).Sub(50)
		over := func(combine func(a, b int32) int32) func(int, []int) int32 {
			return func(_ int, members []int) int32 {
				result := scattered(members[0])
				for _, m := range members[1:] {
					result = combine(result, scattered(m))
				}
				return result
			}
		}
		for i, g := range groupings(r.Kernel, r.class) {
			expectEach(r, g, "size", g.Size(), func(_ int, members []int) int32 { return int32(len(members)) })
			expectEach(r, g, "rank", g.Rank(), func(thread int, members []int) int32 { return int32(slices.Index(members, thread)) })
			if i < 7 {
				expectEach(r, g, "index", g.Index(), func(thread int, _ []int) int32 { return int32(g.number(thread)) })
			}
			expectEach(r, g, "sum", g.Sum(v), over(func(a, b int32) int32 { return a + b }))
			expectEach(r, g, "max", g.Max(v), over(func(a, b int32) int32 { return max(a, b) }))
			expectEach(r, g, "min", g.Min(v), over(func(a, b int32) int32 { return min(a, b) }))
		}
	})
}

func TestReduce(t *testing.T) {
	dt.Four(t, testReduce[float32], testReduce[float64], testReduce[complex64], testReduce[complex128])
}

func testReduce[T dt.Number](t *testing.T) {
	onEachClass(t, groupThreads, func(r *rig[T]) {
		h := integers[T](13, 1, groupThreads)
		v := r.input(h, dt.Packed).At(0, r.ThreadID()).Load(0)
		sum := func(_ int, members []int) (sum T) {
			for _, m := range members {
				sum += h.Data[m]
			}
			return sum
		}
		for _, g := range groupings(r.Kernel, r.class) {
			r.For(0, 2, 1, func(builder.Value) { // a second turn shows a race for the shared memory
				expectEach(r, g, "sum", g.Sum(v), sum)
				expectEach(r, g, "broadcast", g.Broadcast(v, g.Size().Mul(2).Div(3)), func(_ int, members []int) T { return h.Data[members[len(members)*2/3]] })
				both := g.ReduceMany([]builder.Value{v, r.ThreadID()}, func(a, b []builder.Value) []builder.Value {
					return []builder.Value{a[0].Add(b[0]), a[1].Max(b[1])}
				})
				expectEach(r, g, "first of two", both[0], sum)
				expectEach(r, g, "second of two", both[1], func(_ int, members []int) int32 { return int32(slices.Max(members)) })
			})
		}
	})
}

func TestWarpsMeetAlone(t *testing.T) {
	onEachClass(t, groupThreads, func(r *rig[float32]) {
		g, total := tile.Warps(r.Kernel, r.class, 1, 3, 5), r.Var(ptx.S32, 0)
		r.If(r.Warp().Ge(1).And(r.Warp().Le(3)), func() { total.Set(g.Sum(g.Rank())) })
		expectEach(r, grouping{"3 warps", g, func(int) int { return 0 }}, "sum", total.Get(), func(thread int, _ []int) int32 {
			if thread < 32 || thread >= 128 {
				return 0
			}
			return 95 * 96 / 2
		})
	})
}
