package device_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// addKernel adds step to the first n elements of x.
func addKernel() *builder.Kernel {
	k := builder.New("add")
	k.RequireThreads(64)
	n, step, x := k.Param("n", ptx.S32), k.Param("step", ptx.F32), k.Ptr("x", ptx.F32)
	own := x.At(k.GlobalID()).When(k.GlobalID().Lt(n))
	own.Store(0, own.Load(0).Add(step))
	return k
}

var sharedAddKernel = addKernel()

func add(s *device.Stream, step float32, x device.Matrix[float32]) error {
	return s.Launch(sharedAddKernel, device.Grid{X: (x.Len() + 63) / 64}, x.Len(), step, x)
}

func TestLaunchIsChecked(t *testing.T) {
	s, k, one := dt.Stream(t), addKernel(), device.Grid{X: 1}
	x, ints := dt.Must(device.Zeros[float32](s, 2))(t), counting(t, s, 1, 2, 1)
	step := float32(1)
	for want, err := range map[string]error{
		`kernel "add": takes 3 arguments (n, step, x), not 2`: s.Launch(k, one, 2, step),
		"argument 1 (n): want s32, not int64":                 s.Launch(k, one, int64(2), step, x),
		"argument 1 (n): 2147483648 does not fit in s32":      s.Launch(k, one, 1<<31, step, x),
		"argument 2 (step): want f32, not float64":            s.Launch(k, one, 2, 1.0, x),
		"argument 2 (step): want f32, not int":                s.Launch(k, one, 2, 1, x),
		"want a Matrix of f32, not device.Matrix[int32]":      s.Launch(k, one, 2, step, ints),
		"want a Matrix of f32, not []float32":                 s.Launch(k, one, 2, step, []float32{0, 0}),
		"argument 3 (x): bad view":                            s.Launch(k, one, 2, step, x.Row(2)),
		"another device":                                      dt.Stream(t).Launch(k, one, 2, step, x),
		"where the kernel requires 64":                        s.Launch(k, device.Grid{X: 1, Threads: 32}, 2, step, x),
		"1 to 1024 threads, not 0":                            s.Launch(builder.New("empty"), one),
		"a grid of 1×65536×0":                                 s.Launch(k, device.Grid{X: 1, Y: 65536}, 2, step, x),
		"a grid of -1×0×0":                                    s.Launch(k, device.Grid{X: -1}, 2, step, x),
		"bytes of shared memory":                              s.Launch(k, device.Grid{X: 1, SharedBytes: 1 << 20}, 2, step, x),
		"a cooperative launch of 1000000 blocks":              s.Launch(k, device.Grid{X: 1e6, Cooperative: true}, 2, step, x),
		"the kernel is nil":                                   s.Launch(nil, one),
		"not made by New":                                     s.Launch(&builder.Kernel{}, one),
	} {
		dt.WantError(t, err, want)
	}
	dt.Check(t, s.Launch(k, device.Grid{}, 2, step, nil))
	if launches := s.Device().Stats().Launches; launches != 0 {
		t.Errorf("%d kernels were launched", launches)
	}
	dt.Check(t, s.Launch(k, one, int32(2), step, x))
	wantContents(t, s, x, 1, 1)
}

func TestEqualKernelsCompileOnce(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	for range 3 {
		dt.Check(t, s.Launch(addKernel(), device.Grid{X: 1}, 1, float32(2), x))
	}
	wantContents(t, s, x, 6)
	if compiled := s.Device().Stats().Compiled; compiled != 1 {
		t.Errorf("%d compilations, want 1", compiled)
	}
}

func TestKernelsOfOneNameStayApart(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[int32](s, 1))(t)
	for _, value := range []int32{3, 4} {
		k := builder.New("same")
		k.Ptr("x", ptx.S32).Store(0, value)
		dt.Check(t, s.Launch(k, device.Grid{X: 1, Threads: 1}, x))
		wantContents(t, s, x, value)
	}
}

func TestRejectedPTXComesWithTheLog(t *testing.T) {
	if !dt.OnGPU() {
		t.Skip("needs the driver")
	}
	s, k := dt.Stream(t), builder.New("bad")
	k.Raw(builder.Asm{Text: "nonsense.u32;"})
	dt.WantError(t, s.Launch(k, device.Grid{X: 1, Threads: 1}), `compiling kernel "bad"`, "JIT log", "nonsense")
	wantContents(t, s, counting(t, s, 1, 2, 1), 0, 1)
}

func TestDynamicSharedMemoryUpToTheLimit(t *testing.T) {
	s, k := dt.Stream(t), builder.New("far_end")
	last, out := k.Param("last", ptx.S32), k.Ptr("out", ptx.S32)
	dynamic, static := k.DynamicShared("dynamic", ptx.S32), k.Shared("static", ptx.S32, 256)
	dynamic.Store(last, 5)
	static.Store(255, 7)
	dynamic.Store(0, 11)
	out.Store(0, dynamic.Load(last).Mul(static.Load(255)).Mul(dynamic.Load(0)))
	for _, bytes := range []int{48 << 10, s.Device().Info().MaxSharedBytes - 1024} {
		x := dt.Must(device.Zeros[int32](s, 1))(t)
		dt.Check(t, s.Launch(k, device.Grid{X: 1, Threads: 1, SharedBytes: bytes}, bytes/4-1, x))
		wantContents(t, s, x, 385)
	}
}

func TestCooperativeBlocksAllRunAtOnce(t *testing.T) {
	s, k := dt.Stream(t), builder.New("meet")
	count := k.Ptr("count", ptx.S32).Ordered(ptx.Relaxed, ptx.GPU)
	count.AtomicAdd(0, 1)
	k.While(func() builder.Pred { return count.Load(0).Lt(k.GridSize(builder.X)) }, func() {})
	grid, x := device.Grid{Threads: 1, SharedBytes: 40 << 10, Cooperative: true}, dt.Must(device.Zeros[int32](s, 1))(t)
	grid.X = dt.Must(s.Device().ResidentBlocks(k, grid))(t)
	dt.Check(t, s.Launch(k, grid, x))
	if grid.X < s.Device().Info().Multiprocessors {
		t.Errorf("only %d blocks run at once", grid.X)
	}
	wantContents(t, s, x, int32(grid.X))
}

func TestEmulatorReportsMailLeftBehind(t *testing.T) {
	s, k := device.Emulate(ptx.SM75).Stream(), builder.New("careless")
	box := k.Ptr("mailbox", ptx.S32)
	k.TrapIf(box.Load(1).Ne(-1))
	box.Store(1, 0)
	for range 2 {
		dt.WantError(t, s.Launch(k, device.Grid{X: 1, Threads: 1}, driver.Mailbox(8)), "byte 4 of the mailbox was not reset")
	}
}
