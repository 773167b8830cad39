package device_test

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/ptx"
)

// spy counts the waits that the emulator has no need of and a GPU does, and can refuse to compile.
type spy struct {
	*emu.Backend
	waits   int
	loadErr error
}

func newSpy(t *testing.T) (*spy, *device.Stream) {
	b := &spy{Backend: emu.New(ptx.SM75, 1)}
	d := dt.Must(device.FromBackend(b))(t)
	t.Cleanup(func() { dt.Check(t, d.Close()) })
	return b, d.Stream()
}

func (b *spy) Wait(driver.Stream, driver.Event) error {
	b.waits++
	return nil
}

func (b *spy) Load(k *ptx.Kernel, text string) (driver.Function, error) {
	if b.loadErr != nil {
		return 0, b.loadErr
	}
	return b.Backend.Load(k, text)
}

func TestEachNewStreamWaitsOnceForAMatrix(t *testing.T) {
	backend, s := newSpy(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	for streams := 1; streams <= 3; streams++ {
		side := dt.Must(s.Device().NewStream())(t)
		dt.Check(t, errors.Join(add(s, 1, x), add(side, 1, x), add(side, 1, x), side.Close()))
		if backend.waits != streams {
			t.Fatalf("%d streams made %d waits", streams, backend.waits)
		}
	}
}

func TestAsynchronousCopiesRefuseMemoryThatAnotherDevicePinned(t *testing.T) {
	_, s := newSpy(t)
	_, other := newSpy(t)
	host := dt.Must(device.NewPinned[float32](other.Device(), 4))(t)
	x := dt.Must(device.Upload(s, host))(t)
	dt.WantError(t, device.UploadAsync(s, host, x), "not from NewPinned on this device")
}

func TestOpenAsRefusesATargetThatDoesNotFit(t *testing.T) {
	rtx4090 := device.Emulate(ptx.SM89).Info()
	_, err := rtx4090.As(ptx.SM80)
	wantIs(t, err, device.ErrArgument)
	dt.WantError(t, err, "sm_80 has 166912 bytes of shared memory", "only 101376")
	if info := dt.Must(rtx4090.As(ptx.SM75))(t); info.Target != ptx.SM75 || info.MaxSharedBytes != 64<<10 {
		t.Errorf("got %+v", info)
	}
}

func TestCompilingIsTriedAgainAfterRunningOutOfMemory(t *testing.T) {
	backend, s := newSpy(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	backend.loadErr = driver.ErrOutOfMemory
	wantIs(t, add(s, 1, x), device.ErrOutOfMemory)
	backend.loadErr = nil
	dt.Check(t, add(s, 2, x))
	wantContents(t, s, x, 2)
}

func TestAFaultInAReplayNamesItsKernel(t *testing.T) {
	_, s := newSpy(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	g := dt.Must(s.Device().Capture(func(c *device.Stream) error { return add(c, 1, x.Broadcast(2)) }))(t)
	dt.WantError(t, s.Replay(g), `kernel "add"`, "out of bounds")
}
