package device_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
)

// The driver reads CUDA_VISIBLE_DEVICES once, so this runs itself in a new process.
func TestOpenWithoutAGPUNamesTheCause(t *testing.T) {
	if os.Getenv("CUDA_VISIBLE_DEVICES") != "-1" {
		child := exec.Command(dt.Must(os.Executable())(t), "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "CUDA_VISIBLE_DEVICES=-1")
		if os.Getenv("PTXLA_DEVICE") == "gorgonia" {
			t.Skip("gorgonia.org/cu ends a process that sees no GPU")
		} else if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	_, err := device.Open(0)
	if dt.OnGPU() {
		wantIs(t, err, device.ErrNoDevice)
		dt.WantError(t, err, "CUDA_VISIBLE_DEVICES")
	} else if !errors.Is(err, device.ErrNoDriver) && !errors.Is(err, device.ErrNoDevice) {
		t.Errorf("got %v, want ErrNoDriver or ErrNoDevice", err)
	}
	_, listErr := device.List()
	dt.WantError(t, listErr, errors.Unwrap(err).Error())
}

func TestListAndOpenAgree(t *testing.T) {
	if !dt.OnGPU() {
		t.Skip("needs the driver")
	}
	infos := dt.Must(device.List())(t)
	for ordinal, info := range infos {
		d := dt.Must(device.Open(ordinal))(t)
		if d.Info() != info || info.Emulated || info.Name == "" || info.MaxSharedBytes < 48<<10 {
			t.Errorf("Open gives %+v, and List %+v", d.Info(), info)
		}
		dt.Check(t, d.Close())
	}
	for _, ordinal := range []int{-1, len(infos)} {
		_, err := device.Open(ordinal)
		wantIs(t, err, device.ErrNoDevice)
	}
}

func TestUnknownTarget(t *testing.T) {
	_, err := device.New[float32](device.Emulate(70).Stream(), 1)
	dt.WantError(t, err, "sm_70", "sm_75")
	_, err = device.OpenAs(0, 70)
	dt.WantError(t, err, "sm_70", "sm_75")
}

func TestClose(t *testing.T) {
	d := dt.Stream(t).Device()
	s, e := dt.Must(d.NewStream())(t), dt.Must(d.NewEvent())(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	dt.Check(t, errors.Join(add(s, 1, x), s.Close(), s.Close(), d.Stream().Close()))
	wantIs(t, add(s, 1, x), device.ErrClosed)
	wantContents(t, d.Stream(), x, 1)

	dt.Check(t, errors.Join(d.Close(), d.Close(), x.Free(), e.Close()))
	wantIs(t, d.Stream().Sync(), device.ErrClosed)
	_, err := d.NewStream()
	wantIs(t, err, device.ErrClosed)
}

func TestEventsOrderStreams(t *testing.T) {
	first := dt.Stream(t)
	d := first.Device()
	second, start, end := dt.Must(d.NewStream(device.HighPriority()))(t), dt.Must(d.NewEvent())(t), dt.Must(d.NewEvent())(t)
	dt.WantError(t, second.Wait(start), "not been recorded")

	x := dt.Must(device.Zeros[float32](first, 1<<12))(t)
	dt.Check(t, first.Record(start))
	for range 50 {
		dt.Check(t, errors.Join(add(first, 1, x), first.Record(end), second.Wait(end), add(second, 2, x), first.WaitFor(second)))
	}
	wantContents(t, first, x, slices.Repeat([]float32{150}, x.Len())...)
	if elapsed := dt.Must(end.Since(start))(t); elapsed <= 0 {
		t.Errorf("the work took %v", elapsed)
	}
	dt.Check(t, errors.Join(end.Sync(), end.Close(), end.Close()))
	wantIs(t, first.Record(end), device.ErrClosed)
}

// solvable is a system whose solution is x[i] = i+1, large enough to use the mailbox.
func solvable(s *device.Stream) (a, x device.Matrix[float32], err error) {
	const n = 70
	dense := make([]float32, n*n)
	for i := 1; i < n; i++ {
		dense[i*n+i-1] = -1
	}
	a, err = device.Upload(s, dense, n, n)
	x, xErr := device.Upload(s, slices.Repeat([]float32{1}, n))
	return a, x, errors.Join(err, xErr)
}

func solve(s *device.Stream, a, x device.Matrix[float32]) error {
	return blas.Trsv(s, blas.Lower, blas.NoTrans, blas.Unit, a, x)
}

func TestGoroutinesPassMatricesAround(t *testing.T) {
	t.Parallel()
	const goroutines = 64
	devices := []*device.Device{dt.Stream(t).Device(), dt.Stream(t).Device()}
	handed := make(chan [2]device.Matrix[float32], goroutines)
	work := func(g int) error {
		s, err := devices[g%2].NewStream()
		if err != nil {
			return err
		}
		a, x, err := solvable(s)
		handed <- [2]device.Matrix[float32]{a, x}
		if err = errors.Join(err, s.Close()); err != nil {
			return err
		}
		time.Sleep(rand.N(time.Millisecond)) // wakes on another thread

		others := <-handed
		a, x = others[0], others[1]
		if s = x.Device().Stream(); g%4 < 2 {
			if s, err = x.Device().NewStream(); err != nil {
				return err
			}
		}
		err = errors.Join(solve(s, a, x), a.Free())
		got, downloadErr := device.Download(s, x)
		if downloadErr == nil && got[69] != 70 {
			t.Errorf("goroutine %d: x[69] = %v, want 70", g, got[69])
		}
		return errors.Join(err, downloadErr, x.Free(), s.Close())
	}
	var group sync.WaitGroup
	for g := range goroutines {
		group.Go(func() {
			if err := work(g); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, d := range devices {
		if stats := d.Stats(); stats.Compiled != 1 || stats.Launches != goroutines/2 || stats.BytesInUse != 0 {
			t.Errorf("got %+v, want one compilation and no memory in use", stats)
		}
	}
}

func TestFreeRacesWithLaunch(t *testing.T) {
	s := dt.Stream(t)
	for range 50 {
		x := dt.Must(device.Zeros[float32](s, 64))(t)
		freed := make(chan error)
		go func() { freed <- x.Free() }()
		if err := add(s, 1, x); err != nil {
			wantIs(t, err, device.ErrFreed)
		}
		dt.Check(t, <-freed)
	}
	dt.Check(t, s.Sync())
}

func TestMemoryStaysFlat(t *testing.T) {
	t.Parallel()
	s, solves := dt.Stream(t), 200
	if dt.Large() {
		solves = 10_000
	}
	addresses := map[uintptr]bool{}
	for range solves {
		a, x, err := solvable(s)
		addresses[a.Address()] = true
		dt.Check(t, errors.Join(err, solve(s, a, x), a.Free(), x.Free()))
	}
	// The emulator never reuses an address, so that it can find use after free.
	if used := s.Device().Stats().BytesInUse; used != 0 || dt.Large() && len(addresses) > 100 {
		t.Errorf("%d bytes are in use, and the pool gave out %d addresses", used, len(addresses))
	}
}

func TestEmulatorLimitsFollowItsTarget(t *testing.T) {
	if info := device.Emulate(ptx.SM75).Info(); !info.Emulated || info.Target != ptx.SM75 || info.MaxSharedBytes != 64<<10 || info.FastFloat64 {
		t.Errorf("got %+v", info)
	}
}

func TestEmulateCard(t *testing.T) {
	for name, want := range map[string]device.Info{
		"T4":   {Target: ptx.SM75, Multiprocessors: 40, MaxSharedBytes: 64 << 10},
		"L4":   {Target: ptx.SM89, Multiprocessors: 58, MaxSharedBytes: 99 << 10},
		"A100": {Target: ptx.SM80, Multiprocessors: 108, MaxSharedBytes: 163 << 10, FastFloat64: true},
		"B300": {Target: ptx.SM100, Multiprocessors: 148, MaxSharedBytes: 227 << 10},
	} {
		want.Name, want.MemoryBytes, want.Emulated = name+" emulator", 4<<30, true
		if got := device.EmulateCard(name).Info(); got != want || got.Class() != (ptx.Class{Target: want.Target, FastFloat64: want.FastFloat64}) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	_, err := device.New[float32](device.EmulateCard("V100").Stream(), 1)
	dt.WantError(t, err, "A100 B300 H100 H20 L4 RTX4090 T4")
}
