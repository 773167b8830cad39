package device

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// pinnedRange is Go memory that the driver has page-locked. Being Go's, it is
// still safe to touch once it has been freed.
type pinnedRange struct {
	device *Device
	pages  []byte
	pinner runtime.Pinner
	queues []*queue // that have copied to or from it; guarded by pinnedMu
}

// The ranges of all devices are in one list, which keeps those of a device that is
// never closed from the garbage collector: that panics at a Pinner in use.
var (
	pinnedMu     sync.Mutex
	pinnedRanges []*pinnedRange
)

// NewPinned returns n zeros in page-locked host memory, which [UploadAsync] and
// [DownloadAsync] copy at the bus's full speed while the host and other streams
// go on. It stays locked until [FreePinned] or [Device.Close].
func NewPinned[T Scalar](d *Device, n int) (data []T, err error) {
	size := TypeOf[T]().Size()
	err = d.do(func() error {
		if n < 0 || n > d.info.MemoryBytes/size {
			return bad.Shape("%d elements are negative or more than the device holds", n)
		}
		p, err := d.pin(max(1, n*size))
		if err == nil {
			data = unsafe.Slice((*T)(unsafe.Pointer(&p.pages[0])), n)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("device.NewPinned: %w", err)
	}
	return data, nil
}

// wholePages returns at least that many bytes, in pages that hold nothing else.
// The driver locks whole pages, and no page twice.
func wholePages(bytes int) []byte {
	page := os.Getpagesize()
	bytes = (bytes + page - 1) / page * page
	memory := make([]byte, bytes+page)
	return memory[-addressOf(memory)&uintptr(page-1):][:bytes]
}

func (d *Device) pin(bytes int) (*pinnedRange, error) {
	p := &pinnedRange{device: d, pages: wholePages(bytes)}
	if err := d.backend.Pin(p.pages); err != nil {
		return nil, err
	}
	p.pinner.Pin(&p.pages[0])
	pinnedMu.Lock()
	defer pinnedMu.Unlock()
	pinnedRanges = append(pinnedRanges, p)
	return p, nil
}

// FreePinned waits for the copies of memory from [NewPinned], and makes it an
// ordinary slice. It does nothing to one of those.
func FreePinned[T Scalar](d *Device, data []T) error {
	return d.release(func() error {
		return d.unpinIf(func(p *pinnedRange) bool { return p.holds(asBytes(data)) })
	})
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func (p *pinnedRange) holds(data []byte) bool {
	return addressOf(data)-addressOf(p.pages) < uintptr(len(p.pages))
}

// unpinIf unpins the chosen ranges of d, once their copies are done.
func (d *Device) unpinIf(chosen func(*pinnedRange) bool) (err error) {
	var taken []*pinnedRange
	pinnedMu.Lock()
	pinnedRanges = slices.DeleteFunc(pinnedRanges, func(p *pinnedRange) bool {
		take := p.device == d && chosen(p)
		if take {
			taken = append(taken, p)
		}
		return take
	})
	pinnedMu.Unlock()

	for _, p := range taken {
		for _, q := range p.queues {
			err = cmp.Or(err, d.backend.Sync(q.handle))
		}
		err = cmp.Or(err, d.backend.Unpin(p.pages))
		p.pinner.Unpin()
	}
	return err
}

func (d *Device) unpinAll() error { return d.unpinIf(func(*pinnedRange) bool { return true }) }

// usePinned returns the range of d that data lies in, or nil, and notes that q copies it.
func (d *Device) usePinned(data []byte, q *queue) *pinnedRange {
	pinnedMu.Lock()
	defer pinnedMu.Unlock()
	i := slices.IndexFunc(pinnedRanges, func(p *pinnedRange) bool { return p.device == d && p.holds(data) })
	if i < 0 {
		return nil
	}
	p := pinnedRanges[i]
	if !slices.Contains(p.queues, q) {
		p.queues = append(p.queues, q)
	}
	return p
}

// copyAsync queues a copy of pinned memory.
func (s *Stream) copyAsync(host []byte, work step) error {
	p := s.device.usePinned(host, s.queue)
	if p == nil {
		return bad.Argument("data is not from NewPinned on this device")
	}
	if c := s.capture.Load(); c != nil {
		c.mu.Lock()
		c.pinned = append(c.pinned, p)
		c.mu.Unlock()
	}
	return s.submit(work)
}

// UploadAsync is [UploadTo] from any part of a slice from [NewPinned]. It only
// queues the copy: data must stay as it is until s has got that far.
func UploadAsync[T Scalar](s *Stream, data []T, dst Matrix[T]) error {
	return named("device.UploadAsync", upload(s, data, dst, func(address driver.Address, host []byte) error {
		return s.copyAsync(host, func(on driver.Stream) error { return s.device.backend.CopyIn(on, address, host) })
	}))
}

// DownloadAsync is [DownloadTo] into any part of a slice from [NewPinned]. It
// only queues the copy: data is ready once s has got that far.
func DownloadAsync[T Scalar](s *Stream, src Matrix[T], data []T) error {
	return named("device.DownloadAsync", download(s, src, data, func(address driver.Address, host []byte) error {
		return s.copyAsync(host, func(on driver.Stream) error { return s.device.backend.CopyOut(on, host, address) })
	}))
}
