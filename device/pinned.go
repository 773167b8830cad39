package device

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
)

// pinnedRange is Go memory that the driver has page-locked. Being Go's, it is
// still safe to touch once it has been freed.
type pinnedRange struct {
	pages  []byte
	pinner runtime.Pinner
	queues []*queue // that have copied to or from it; guarded by the device's mutex
}

// NewPinned returns n zeros in page-locked host memory, which [UploadAsync] and
// [DownloadAsync] copy at the bus's full speed while the host and other streams
// go on. It stays locked until [FreePinned] or [Device.Close].
func NewPinned[T Elem](d *Device, n int) (data []T, err error) {
	size, page := TypeOf[T]().Size(), os.Getpagesize()
	err = d.do(func() error {
		if n < 0 || n > d.info.MemoryBytes/size {
			return fmt.Errorf("%d elements are negative or more than the device holds", n)
		}
		// The driver locks whole pages, and no page twice.
		bytes := (n*size/page + 1) * page
		memory := make([]byte, bytes+page)
		p := &pinnedRange{pages: memory[-addressOf(memory)&uintptr(page-1):][:bytes]}
		if err := d.backend.Pin(p.pages); err != nil {
			return err
		}
		p.pinner.Pin(&memory[0])
		data = unsafe.Slice((*T)(unsafe.Pointer(&p.pages[0])), n)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.pinned = append(d.pinned, p)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("device.NewPinned: %w", err)
	}
	return data, nil
}

// FreePinned waits for the copies of memory from [NewPinned], and makes it an
// ordinary slice. It does nothing to one of those.
func FreePinned[T Elem](d *Device, data []T) error {
	return d.release(func() error {
		d.mu.Lock()
		i := d.findPinned(asBytes(data))
		if i < 0 {
			d.mu.Unlock()
			return nil
		}
		p := d.pinned[i]
		d.pinned = slices.Delete(d.pinned, i, i+1)
		d.mu.Unlock()
		return d.unpin(p)
	})
}

func addressOf(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func (d *Device) findPinned(data []byte) int {
	return slices.IndexFunc(d.pinned, func(p *pinnedRange) bool { return addressOf(data)-addressOf(p.pages) < uintptr(len(p.pages)) })
}

func (d *Device) unpin(p *pinnedRange) (err error) {
	for _, q := range p.queues {
		err = cmp.Or(err, d.backend.Sync(q.handle))
	}
	defer p.pinner.Unpin()
	return cmp.Or(err, d.backend.Unpin(p.pages))
}

func (d *Device) unpinAll() (err error) {
	for _, p := range d.pinned {
		err = cmp.Or(err, d.unpin(p))
	}
	d.pinned = nil
	return err
}

// usePinned returns the pinned range that data lies in, or nil, and notes that q copies it.
func (d *Device) usePinned(data []byte, q *queue) *pinnedRange {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := d.findPinned(data)
	if i < 0 {
		return nil
	}
	p := d.pinned[i]
	if !slices.Contains(p.queues, q) {
		p.queues = append(p.queues, q)
	}
	return p
}

// copyAsync queues a copy of pinned memory.
func (s *Stream) copyAsync(host []byte, work func() error) error {
	p := s.device.usePinned(host, s.queue)
	if p == nil {
		return errors.New("data is not from NewPinned on this device")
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
func UploadAsync[T Elem](s *Stream, dst Matrix[T], data []T) error {
	return named("device.UploadAsync", upload(s, dst, data, func(address driver.Address, host []byte) error {
		return s.copyAsync(host, func() error { return s.device.backend.CopyIn(s.handle, address, host) })
	}))
}

// DownloadAsync is [DownloadTo] into any part of a slice from [NewPinned]. It
// only queues the copy: data is ready once s has got that far.
func DownloadAsync[T Elem](s *Stream, data []T, src Matrix[T]) error {
	return named("device.DownloadAsync", download(s, data, src, func(address driver.Address, host []byte) error {
		return s.copyAsync(host, func() error { return s.device.backend.CopyOut(s.handle, host, address) })
	}))
}
