package device_test

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/ptx"
)

// lagging is a back end whose streams are queues, as a GPU's are. Work is done as late
// as can be, when someone asks about it, and the driver's rules for pinned memory hold.
// Its kernels do nothing.
type lagging struct {
	*emu.Backend
	pinErr error

	mu      sync.Mutex
	changed *sync.Cond
	queues  map[driver.Stream][]func() (done bool)
	events  map[driver.Event]*bool
	pinned  [][]byte
}

func newLagging() *lagging {
	b := &lagging{Backend: emu.New(ptx.SM90, 1), queues: map[driver.Stream][]func() bool{}, events: map[driver.Event]*bool{}}
	b.changed = sync.NewCond(&b.mu)
	return b
}

func (b *lagging) lock() (unlock func()) {
	b.mu.Lock()
	return b.mu.Unlock
}

func (b *lagging) Info() driver.Info {
	info := b.Backend.Info()
	info.Emulated = false
	return info
}

// block holds s up until release is called.
func (b *lagging) block(s driver.Stream) (release func()) {
	defer b.lock()()
	released := false
	b.queues[s] = append(b.queues[s], func() bool { return released })
	return func() {
		defer b.lock()()
		released = true
		b.changed.Broadcast()
	}
}

// holds does all the work that can be done, and then tests a condition. b is locked.
func (b *lagging) holds(condition func() bool) bool {
	for progress := true; progress; {
		progress = false
		for s := range b.queues {
			for len(b.queues[s]) > 0 && b.queues[s][0]() {
				b.queues[s], progress = b.queues[s][1:], true
			}
		}
	}
	return condition()
}

func (b *lagging) await(condition func() bool) error {
	for !b.holds(condition) {
		b.changed.Wait()
	}
	return nil
}

func (b *lagging) enqueue(s driver.Stream, work func() error) error {
	defer b.lock()()
	b.queues[s] = append(b.queues[s], func() bool {
		if err := work(); err != nil {
			panic(err) // a use of memory that was freed too soon
		}
		return true
	})
	return nil
}

func (b *lagging) Sync(s driver.Stream) error {
	defer b.lock()()
	return b.await(func() bool { return len(b.queues[s]) == 0 })
}

func (b *lagging) IsIdle(s driver.Stream) bool {
	defer b.lock()()
	return b.holds(func() bool { return len(b.queues[s]) == 0 })
}

func (b *lagging) Record(s driver.Stream, e driver.Event) error {
	defer b.lock()()
	happened := new(bool)
	b.events[e], b.queues[s] = happened, append(b.queues[s], func() bool { *happened = true; return true })
	return nil
}

func (b *lagging) Wait(s driver.Stream, e driver.Event) error {
	defer b.lock()()
	happened := b.events[e]
	b.queues[s] = append(b.queues[s], func() bool { return *happened })
	return nil
}

func (b *lagging) SyncEvent(e driver.Event) error {
	defer b.lock()()
	return b.await(func() bool { return *b.events[e] })
}

func (b *lagging) IsDone(e driver.Event) bool {
	defer b.lock()()
	return b.holds(func() bool { return *b.events[e] })
}

func (b *lagging) Free(s driver.Stream, address driver.Address) error {
	return b.enqueue(s, func() error { return b.Backend.Free(s, address) })
}

func (b *lagging) Fill(s driver.Stream, dst driver.Address, bytes int, word uint32) error {
	return b.enqueue(s, func() error { return b.Backend.Fill(s, dst, bytes, word) })
}

func (b *lagging) Pin(pages []byte) error {
	defer b.lock()()
	if b.pinErr == nil {
		b.pinned = append(b.pinned, pages)
	}
	return b.pinErr
}

func (b *lagging) pinnedBytes() (total int) {
	defer b.lock()()
	for _, pages := range b.pinned {
		total += len(pages)
	}
	return total
}

func (b *lagging) isPinned(host []byte) (bool, error) {
	defer b.lock()()
	from := uintptr(unsafe.Pointer(&host[0]))
	to := from + uintptr(len(host))
	for _, pages := range b.pinned {
		low := uintptr(unsafe.Pointer(&pages[0]))
		if high := low + uintptr(len(pages)); low <= from && to <= high {
			return true, nil
		} else if low < to && from < high {
			return false, errors.New("the range is partly pinned")
		}
	}
	return false, nil
}

func (b *lagging) CopyIn(s driver.Stream, dst driver.Address, src []byte) error {
	pinned, err := b.isPinned(src)
	if !pinned {
		src = slices.Clone(src)
	}
	return errors.Join(err, b.enqueue(s, func() error { return b.Backend.CopyIn(s, dst, src) }))
}

func (b *lagging) CopyOut(s driver.Stream, dst []byte, src driver.Address) error {
	pinned, err := b.isPinned(dst)
	err = errors.Join(err, b.enqueue(s, func() error { return b.Backend.CopyOut(s, dst, src) }))
	if !pinned {
		err = errors.Join(err, b.Sync(s))
	}
	return err
}

func (*lagging) Load(*ptx.Kernel, string) (driver.Function, error) { return 0, nil }

func (*lagging) Launch(driver.Stream, driver.Function, driver.Geometry, []uint64) error { return nil }
