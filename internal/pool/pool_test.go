package pool

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ptxla/ptxla/internal/driver"
)

const (
	gib      = 1 << 30
	capacity = 80 * gib
)

// card is memory without pools. A stream is done with everything unless it is busy.
type card struct {
	mu          sync.Mutex
	sizes       map[driver.Address]int
	used        int
	handles     int
	allocations int
	busy        map[driver.Stream]bool
	events      map[driver.Event]driver.Stream
}

func (c *card) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

func (c *card) Allocate(bytes int) (driver.Address, error) {
	defer c.lock()()
	if c.used+bytes > capacity {
		return 0, driver.ErrOutOfMemory
	}
	c.allocations++
	c.sizes[driver.Address(c.allocations)], c.used = bytes, c.used+bytes
	return driver.Address(c.allocations), nil
}

func (c *card) Release(address driver.Address) error {
	defer c.lock()()
	c.used -= c.sizes[address]
	delete(c.sizes, address)
	return nil
}

func (c *card) setBusy(s driver.Stream, busy bool) {
	defer c.lock()()
	c.busy[s] = busy
}

func (c *card) Sync(s driver.Stream) error {
	c.setBusy(s, false)
	return nil
}

func (c *card) IsIdle(s driver.Stream) bool {
	defer c.lock()()
	return !c.busy[s]
}

func (c *card) NewEvent(bool) (driver.Event, error) {
	defer c.lock()()
	c.handles++
	return driver.Event(c.handles), nil
}

func (c *card) DestroyEvent(e driver.Event) error {
	defer c.lock()()
	delete(c.events, e)
	return nil
}

func (c *card) Record(s driver.Stream, e driver.Event) error {
	defer c.lock()()
	c.events[e] = s
	return nil
}

func (c *card) IsDone(e driver.Event) bool {
	defer c.lock()()
	return !c.busy[c.events[e]]
}

type fixture struct {
	*testing.T
	*Pool
	card *card
}

// run gives test a pool and a clock of its own, and checks that Close leaves nothing.
func run(t *testing.T, test func(fixture)) {
	synctest.Test(t, func(t *testing.T) {
		c := &card{sizes: map[driver.Address]int{}, busy: map[driver.Stream]bool{}, events: map[driver.Event]driver.Stream{}}
		f := fixture{t, New(NewBlocks(c, c), c, capacity), c}
		test(f)
		if f.check(f.Close(0)); c.used != 0 || len(c.events) != 0 {
			t.Errorf("Close leaves %d bytes and %d events", c.used, len(c.events))
		}
	})
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) alloc(s driver.Stream, bytes int) driver.Address {
	f.Helper()
	address, err := f.Alloc(s, bytes)
	f.check(err)
	return address
}

func (f fixture) cycle(s driver.Stream, bytes int) driver.Address {
	f.Helper()
	address := f.alloc(s, bytes)
	f.check(f.Free(s, address))
	return address
}

func (f fixture) wantReserved(want int) {
	f.Helper()
	if got := f.Reserved(); got != want {
		f.Errorf("the pool holds %d bytes, want %d", got, want)
	}
}

func TestABusyStreamsMemoryServesOnlyThatStream(t *testing.T) {
	for _, bytes := range []int{8, gib} {
		run(t, func(f fixture) {
			f.card.setBusy(1, true)
			first := f.cycle(1, bytes)
			if f.alloc(2, bytes) == first || f.cycle(1, bytes) != first || f.card.IsIdle(1) {
				f.Errorf("%d bytes went to the wrong stream, or the stream was waited for", bytes)
			}
			f.card.setBusy(1, false)
			if bytes == gib && f.alloc(2, bytes) != first {
				f.Error("the block of an idle stream is not reused")
			}
		})
	}
}

func TestFewSmallBlocksAreKeptFromOtherStreams(t *testing.T) {
	run(t, func(f fixture) {
		for s := range driver.Stream(200) {
			for i := range 2 * recentBlocks {
				f.cycle(s, recentBlockBytes-i)
			}
		}
		if got := f.Reserved(); got > recentTotalBytes+2*recentBlockBytes {
			f.Errorf("the pool holds %d bytes", got)
		}
		f.check(f.Trim())
		f.wantReserved(0)
	})
}

func TestMuchIdleMemoryGoesBackByItself(t *testing.T) {
	run(t, func(f fixture) {
		f.alloc(1, gib)
		f.cycle(1, 4*gib)
		time.Sleep(time.Minute)
		f.wantReserved(5 * gib) // a little is kept for good

		f.card.setBusy(1, true)
		f.cycle(1, 59*gib)
		time.Sleep(time.Minute)
		f.card.setBusy(1, false)
		time.Sleep(2*period + 1)
		if idle := f.Reserved() - gib; idle > capacity/idleShare {
			f.Errorf("%d bytes stay idle", idle)
		}
		time.Sleep(time.Minute)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.timer != nil {
			f.Error("the timer still runs")
		}
	})
}

func TestALoopKeepsItsLargeBlock(t *testing.T) {
	run(t, func(f fixture) {
		first := f.cycle(1, 59*gib)
		for range 100 {
			time.Sleep(period / 3)
			if f.cycle(1, 59*gib) != first {
				f.Fatal("the block was given back")
			}
		}
	})
}

func TestRunningOutOfMemory(t *testing.T) {
	run(t, func(f fixture) {
		f.card.setBusy(1, true)
		f.cycle(1, 50*gib)
		held := f.alloc(2, 40*gib) // has to wait for the other stream
		f.cycle(2, gib)
		f.cycle(2, 8)
		if _, err := f.Alloc(2, 41*gib); !errors.Is(err, driver.ErrOutOfMemory) {
			f.Errorf("got %v, want ErrOutOfMemory", err)
		}
		f.wantReserved(40 * gib)

		other, err := f.card.Allocate(30 * gib) // as another process would
		f.check(errors.Join(err, f.Free(2, held)))
		if _, err := f.Alloc(2, 60*gib); !errors.Is(err, driver.ErrOutOfMemory) {
			f.Errorf("got %v, want ErrOutOfMemory", err)
		}
		f.wantReserved(0)
		f.check(f.card.Release(other))
	})
}
