package stress

import (
	"maps"
	"math"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

// auditor is a back end that refuses allocations on demand, and keeps account
// of memory, of kernels, and of which stream has waited for which.
type auditor struct {
	driver.Backend

	outOfStreams bool

	mu        sync.Mutex
	countdown int // the allocation that brings it to 0 fails
	budget    int // bytes that are left
	refusals  int
	live      map[driver.Address]allocation
	names     map[driver.Function]string
	launched  map[string]bool
	streams   map[driver.Stream]clock
	events    map[driver.Event]clock
}

type allocation struct {
	stream  driver.Stream
	bytes   int
	mailbox bool
}

// clock says how many launches of each stream come before some point.
type clock map[driver.Stream]int

// newAudited opens the test device behind an auditor.
func newAudited(t *testing.T) (*auditor, *device.Device) {
	t.Helper()
	a := &auditor{
		Backend: dt.Backend(t), budget: math.MaxInt / 2,
		live: map[driver.Address]allocation{}, names: map[driver.Function]string{}, launched: map[string]bool{},
		streams: map[driver.Stream]clock{}, events: map[driver.Event]clock{},
	}
	d := dt.Must(device.FromBackend(a))(t)
	t.Cleanup(func() { dt.Check(t, d.Close()) })
	return a, d
}

func (a *auditor) lock() (unlock func()) {
	a.mu.Lock()
	return a.mu.Unlock
}

func (a *auditor) Alloc(s driver.Stream, bytes int) (driver.Address, error) {
	defer a.lock()()
	if a.countdown--; a.countdown == 0 || bytes > a.budget {
		a.refusals++
		return 0, driver.ErrOutOfMemory
	}
	address, err := a.Backend.Alloc(s, bytes)
	if err == nil {
		a.live[address], a.budget = allocation{stream: s, bytes: bytes}, a.budget-bytes
	}
	return address, err
}

func (a *auditor) Free(s driver.Stream, address driver.Address) error {
	defer a.lock()()
	a.budget += a.live[address].bytes
	delete(a.live, address)
	return a.Backend.Free(s, address)
}

// Fill knows a mailbox by its word: package device fills nothing else with ones.
func (a *auditor) Fill(s driver.Stream, dst driver.Address, bytes int, word uint32) error {
	defer a.lock()()
	if word == math.MaxUint32 {
		a.live[dst] = allocation{s, bytes, true}
	}
	return a.Backend.Fill(s, dst, bytes, word)
}

func (a *auditor) Load(k *ptx.Kernel, text string) (driver.Function, error) {
	f, err := a.Backend.Load(k, text)
	defer a.lock()()
	a.names[f] = k.Name
	return f, err
}

func (a *auditor) NewStream(highPriority bool) (driver.Stream, error) {
	if a.outOfStreams {
		return 0, driver.ErrOutOfMemory
	}
	s, err := a.Backend.NewStream(highPriority)
	defer a.lock()()
	a.streams[s] = clock{}
	return s, err
}

func (a *auditor) Launch(s driver.Stream, f driver.Function, g driver.Geometry, args []uint64) error {
	unlock := a.lock()
	a.streams[s][s]++
	a.launched[a.names[f]] = true
	unlock()
	return a.Backend.Launch(s, f, g, args)
}

func (a *auditor) Record(s driver.Stream, e driver.Event) error {
	defer a.lock()()
	a.events[e] = maps.Clone(a.streams[s])
	return a.Backend.Record(s, e)
}

func (a *auditor) Wait(s driver.Stream, e driver.Event) error {
	defer a.lock()()
	for other, launches := range a.events[e] {
		a.streams[s][other] = max(a.streams[s][other], launches)
	}
	return a.Backend.Wait(s, e)
}

// held counts the live allocations, less one mailbox for each stream.
func (a *auditor) held() int {
	defer a.lock()()
	hasMailbox := map[driver.Stream]bool{}
	for _, allocation := range a.live {
		if allocation.mailbox {
			hasMailbox[allocation.stream] = true
		}
	}
	return len(a.live) - len(hasMailbox)
}
