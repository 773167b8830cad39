package device_test

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/cuda"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// rig is a device whose streams a test can hold up for as long as it likes.
type rig struct {
	*testing.T
	backend driver.Backend
	device  *device.Device
	syncing chan struct{} // has a value once a goroutine has entered the back end's Sync
	hold    func(*device.Stream) (release func())
}

// eachRig runs test on a fake back end, and on the GPU too if there is one.
func eachRig(t *testing.T, test func(*rig)) {
	t.Run("fake", func(t *testing.T) { test(fakeRig(t, newLagging())) })
	if dt.Large() {
		t.Run("gpu", func(t *testing.T) { test(gpuRig(t)) })
	}
}

func newRig(t *testing.T, backend driver.Backend) *rig {
	syncing := make(chan struct{}, 1)
	d := dt.Must(device.FromBackend(syncSignal{backend, syncing}))(t)
	t.Cleanup(func() { dt.Check(t, d.Close()) })
	return &rig{T: t, backend: backend, device: d, syncing: syncing}
}

type syncSignal struct {
	driver.Backend
	entered chan<- struct{}
}

func (b syncSignal) Sync(s driver.Stream) error {
	select {
	case b.entered <- struct{}{}:
	default:
	}
	return b.Backend.Sync(s)
}

func fakeRig(t *testing.T, backend *lagging) *rig {
	r := newRig(t, backend)
	r.hold = func(s *device.Stream) func() { return backend.block(driver.Stream(s.Handle())) }
	return r
}

// hostVisible lets Wrap view pinned memory, which a GPU reaches at the host's own addresses.
type hostVisible struct{ driver.Backend }

func (hostVisible) Holds(driver.Address, int) error { return nil }

// gpuRig holds a stream up with a kernel that waits for a flag of the host's.
func gpuRig(t *testing.T) *rig {
	r := newRig(t, hostVisible{dt.Must(cuda.Open(0))(t)})
	k := builder.New("await_flag")
	flag := k.Ptr("flag", ptx.S32).Ordered(ptx.Relaxed, ptx.System)
	k.While(func() builder.Pred { return flag.Load(0).Eq(0) }, func() { k.Sleep(10000) })
	dt.Check(t, r.device.Compile(k))
	flags := dt.Must(device.NewPinned[int32](r.device, 16))(t)
	r.hold = func(s *device.Stream) func() {
		flag := &flags[0]
		flags = flags[1:]
		dt.Check(t, s.Launch(k, device.Grid{X: 1, Threads: 1}, dt.Must(device.Wrap[int32](s, uintptr(unsafe.Pointer(flag)), 1))(t)))
		return func() { atomic.StoreInt32(flag, 1) }
	}
	return r
}

func (r *rig) newStream() *device.Stream { return dt.Must(r.device.NewStream())(r) }

// whileBlocked fails the test unless work can finish while s is held up.
// No time is measured: the limit only ends a test that would hang.
func (r *rig) whileBlocked(s *device.Stream, work func()) {
	r.Helper()
	release := sync.OnceFunc(r.hold(s))
	defer release()
	limit := time.AfterFunc(10*time.Second, release)
	if work(); !limit.Stop() {
		r.Error("it waited for the stream that was held up")
	}
}

// pinElsewhere pins pages as another library would, unknown to the device.
func (r *rig) pinElsewhere(pages []byte) {
	var pinner runtime.Pinner
	pinner.Pin(&pages[0])
	dt.Check(r, r.backend.Pin(pages))
	r.Cleanup(func() {
		dt.Check(r, errors.Join(r.device.Stream().Sync(), r.backend.Unpin(pages)))
		pinner.Unpin()
	})
}
