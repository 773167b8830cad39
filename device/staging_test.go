package device_test

import (
	"errors"
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// transferLengths, of int32, lie on both sides of each size at which a transfer changes its way.
var transferLengths = []int{1, 16 << 10, 16<<10 + 1, 1 << 18, 1<<18 + 1, 1<<20 + 3}

func numberFrom(first int, data []int32) []int32 {
	for i := range data {
		data[i] = int32(first + i)
	}
	return data
}

func wantNumbered(t testing.TB, first int, got []int32) {
	t.Helper()
	for i, value := range got {
		if value != int32(first+i) {
			t.Errorf("element %d of %d is %d, want %d", i, len(got), value, first+i)
			return
		}
	}
}

func TestTransfersOfMemoryThatAnotherLibraryPinned(t *testing.T) {
	const size = 6 << 20
	for name, pinned := range map[string][2]int{"all": {0, size}, "start": {0, 64 << 10}, "middle": {64 << 10, 128 << 10}, "none": {size - 64<<10, size}} {
		t.Run(name, func(t *testing.T) {
			eachRig(t, func(r *rig) {
				s, pages := r.device.Stream(), device.WholePages(size)
				r.pinElsewhere(pages[pinned[0]:pinned[1]])
				for _, n := range transferLengths {
					host := numberFrom(1, unsafe.Slice((*int32)(unsafe.Pointer(&pages[400])), n))
					var x device.Matrix[int32]
					upload := func() {
						x = dt.Must(device.Upload(s, host))(r)
						clear(host)
					}
					if n <= 1<<18 { // a larger one may wait for the stream
						r.whileBlocked(s, upload)
					} else {
						upload()
					}
					dt.Check(r, errors.Join(device.DownloadTo(s, x, host), x.Free()))
					wantNumbered(r, 1, host)
				}
			})
		})
	}
}

func TestUploadIsDoneWithMemoryFromNewPinned(t *testing.T) {
	eachRig(t, func(r *rig) {
		s := r.device.Stream()
		for _, n := range transferLengths {
			host := numberFrom(1, dt.Must(device.NewPinned[int32](r.device, n))(r))
			x := dt.Must(device.Upload(s, host))(r)
			clear(host)
			dt.Check(r, device.DownloadTo(s, x, host))
			wantNumbered(r, 1, host)
		}
	})
}

// roundTrips has many goroutines upload and download at once, two to a stream.
func roundTrips(r *rig, lengths []int) {
	var group sync.WaitGroup
	for g := range 6 {
		s := r.newStream()
		for half := range 2 {
			group.Go(func() {
				for _, n := range lengths {
					first := 2*g + half + n
					x, _ := device.Upload(s, numberFrom(first, make([]int32, n)))
					got, err := device.Download(s, x)
					if err = errors.Join(err, x.Free()); err != nil || len(got) != n {
						r.Errorf("%d of %d elements came back: %v", len(got), n, err)
					}
					wantNumbered(r, first, got)
				}
			})
		}
	}
	group.Wait()
}

func TestManyTransfersAtOnce(t *testing.T) {
	eachRig(t, func(r *rig) { roundTrips(r, dt.Sizes(transferLengths, 10_000_019)) })
}

func TestATransferReusesItsBuffers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	backend := newLagging()
	s := fakeRig(t, backend).device.Stream()
	x := dt.Must(device.Upload(s, numberFrom(1, make([]int32, 4_000_037))))(t)
	wantNumbered(t, 1, dt.Must(device.Download(s, x))(t))
	if pinned := backend.pinnedBytes(); pinned == 0 || pinned > 8<<20 {
		t.Errorf("%d bytes are pinned, want two buffers for each of two goroutines at most", pinned)
	}
}

func TestTransfersWhereNothingCanBePinned(t *testing.T) {
	backend := newLagging()
	backend.pinErr = device.ErrOutOfMemory
	roundTrips(fakeRig(t, backend), transferLengths)
}

func TestTransfersOfAHeldUpStreamDelayNoOthers(t *testing.T) {
	eachRig(t, func(r *rig) {
		slow, data := r.device.Stream(), numberFrom(0, make([]int32, 20_000))
		var uploaded []device.Matrix[int32]
		r.whileBlocked(slow, func() {
			for i := range device.MaxStages { // these take every pinned buffer
				uploaded = append(uploaded, dt.Must(device.Upload(slow, numberFrom(i, data)))(r))
			}
			roundTrips(r, transferLengths[:5])
		})
		for i, x := range uploaded {
			wantNumbered(r, i, dt.Must(device.Download(slow, x))(r))
		}
		if fake, ok := r.backend.(*lagging); ok && fake.pinnedBytes() != 64<<20 {
			r.Errorf("%d bytes are pinned, want 64 MiB", fake.pinnedBytes())
		}
	})
}
