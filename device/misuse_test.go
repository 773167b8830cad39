package device_test

import (
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
)

// A deferred Close meets these after a failed Open, NewStream, NewEvent or Capture.
func TestNilAndZeroHandles(t *testing.T) {
	for _, handle := range []interface{ Close() error }{
		(*device.Device)(nil), (*device.Stream)(nil), (*device.Event)(nil), (*device.Graph)(nil),
		&device.Device{}, &device.Stream{}, &device.Event{}, &device.Graph{},
	} {
		dt.Check(t, handle.Close())
	}
	for _, e := range []*device.Event{nil, {}} {
		_, err := e.Since(e)
		dt.WantError(t, err, "not made by NewEvent")
		dt.WantError(t, e.Sync(), "not made by NewEvent")
	}
	dt.WantError(t, (*device.Device)(nil).Stream().Sync(), "the stream is nil")
}

func TestNilArguments(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	nothing := func(*device.Stream) error { return nil }
	refused := []error{s.Scope(nil), errorOf(s.Device().Capture(nil)), s.WaitFor(nil), s.Wait(nil), s.Record(nil), s.Replay(nil), errorOf(device.FromBackend(nil))}
	for _, d := range []*device.Device{nil, {}} {
		if d.Info() != (device.Info{}) || d.Stats() != (device.Stats{}) {
			t.Errorf("no device has %+v and %+v", d.Info(), d.Stats())
		}
		refused = append(refused, d.Trim(), d.Compile(sharedAddKernel), errorOf(d.NewStream()), errorOf(d.NewEvent()), errorOf(d.Capture(nothing)),
			errorOf(d.ResidentBlocks(sharedAddKernel, device.Grid{})), errorOf(device.NewPinned[float32](d, 1)), device.FreePinned(d, []float32{0}))
	}
	for _, none := range []*device.Stream{nil, {}} {
		if none.Device() != nil || none.Handle() != 0 || device.Keep(none, x) != x {
			t.Error("no stream has a device, a handle or a scope")
		}
		refused = append(refused, none.Sync(), none.Scope(nothing), none.WaitFor(s), s.WaitFor(none), errorOf(none.Fork()), add(none, 1, x),
			errorOf(device.Zeros[float32](none, 1)), errorOf(device.Upload(none, []float32{})), errorOf(device.Wrap[float32](none, 0, 0)),
			errorOf(device.Download(none, x)), device.UploadTo(none, nil, x.Slice(0, 0, 0, 0)), device.DownloadAsync(none, x, []float32{0}))
	}
	for i, err := range refused {
		if !errors.Is(err, device.ErrArgument) {
			t.Errorf("call %d gives %v, want ErrArgument", i, err)
		}
	}
	dt.Check(t, errors.Join(dt.Must(s.Device().NewStream(nil))(t).Close(), dt.Must(s.Fork(nil))(t).Close()))
}

func errorOf[V any](_ V, err error) error { return err }

func TestWaitingForAClosedStream(t *testing.T) {
	s := dt.Stream(t)
	closed := dt.Must(s.Device().NewStream())(t)
	dt.Check(t, closed.Close())
	// The capture takes over the closed stream's queue, and must not draw s in.
	dt.Must(s.Device().Capture(func(*device.Stream) error {
		wantIs(t, s.WaitFor(closed), device.ErrClosed)
		return s.Sync()
	}))(t)
}

func TestSinceInBothDirectionsAtOnce(t *testing.T) {
	s := dt.Stream(t)
	a, b := dt.Must(s.Device().NewEvent())(t), dt.Must(s.Device().NewEvent())(t)
	dt.Check(t, errors.Join(s.Record(a), s.Record(b)))
	var all sync.WaitGroup
	for _, call := range []func() error{
		func() error { _, err := a.Since(b); return err },
		func() error { _, err := b.Since(a); return err },
		func() error { return s.Record(a) },
		func() error { return s.Record(b) },
	} {
		all.Add(1)
		go func() {
			defer all.Done()
			for range 20000 {
				if err := call(); err != nil {
					t.Error(err)
					return
				}
			}
		}()
	}
	all.Wait()
}

func TestPanicInACaptureLeaksNothing(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 3))(t)
	func() {
		defer func() { _ = recover() }()
		_, _ = s.Device().Capture(func(c *device.Stream) error { panic(add(c, 1, x)) })
	}()
	dt.Check(t, x.Free())
	if used := s.Device().Stats().BytesInUse; used != 0 {
		t.Errorf("%d bytes are in use, want 0", used)
	}
}

// The runtime ends the process if it collects a Pinner that still holds memory.
func TestPinnedMemoryOfAForgottenDevice(t *testing.T) {
	dt.Must(device.NewPinned[float32](device.Emulate(ptx.SM75), 1))(t)
	for range 3 {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}
