// Package emu is the back end that runs kernels on the CPU and checks them.
//
// It interprets the IR that the printer prints. The lanes of a warp execute
// together until they diverge; divergent lanes, warps and several resident
// blocks then advance in a seeded, shuffled order, and at times one warp falls far
// behind. It reports accesses that are out of bounds or misaligned, races on shared
// memory, divergent barriers and deadlock. Fresh memory holds NaN.
//
// All work is done before the call that queues it returns, so streams are
// trivially in order. Global memory is sequentially consistent.
package emu

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Backend is an emulated device.
type Backend struct {
	name string
	card tuning.Card // each of whose multiprocessors runs one block at a time

	mu       sync.Mutex
	random   *rand.Rand
	memory   memory
	programs []*program
	events   map[driver.Event]time.Time
	graphs   map[driver.Graph]func() error
	handles  uintptr
}

// SmallCard returns the profile of a card with so few multiprocessors that small matrices fill it.
func SmallCard(class ptx.Class) tuning.Card {
	return tuning.Card{Class: class, Multiprocessors: 8, SharedBytes: class.MaxSharedBytes()}
}

// New returns a [SmallCard] of the given target whose schedule follows from seed.
func New(target ptx.Target, seed uint64) *Backend {
	return Pose(target.String(), SmallCard(target.Class()), seed)
}

// Pose is [New] for any card.
func Pose(name string, card tuning.Card, seed uint64) *Backend {
	return &Backend{
		name: name, card: card,
		random: rand.New(rand.NewPCG(seed, 0)),
		memory: memory{allocations: map[uint64][]uint32{}},
		events: map[driver.Event]time.Time{},
		graphs: map[driver.Graph]func() error{},
	}
}

// Info describes the device.
func (b *Backend) Info() driver.Info {
	return driver.Info{
		Name:            b.name + " emulator",
		Target:          b.card.Target,
		Multiprocessors: b.card.Multiprocessors,
		MaxSharedBytes:  b.card.SharedBytes,
		MemoryBytes:     memoryBytes,
		FastFloat64:     b.card.FastFloat64,
		Emulated:        true,
	}
}

func (b *Backend) lock() (unlock func()) {
	b.mu.Lock()
	return b.mu.Unlock
}

// Close lets go of all memory.
func (b *Backend) Close() error {
	defer b.lock()()
	b.memory, b.programs = memory{}, nil
	return nil
}

// NewStream returns a new handle.
func (b *Backend) NewStream(bool) (driver.Stream, error) {
	defer b.lock()()
	b.handles++
	return driver.Stream(b.handles), nil
}

// Sync has nothing to wait for.
func (b *Backend) Sync(driver.Stream) error { return nil }

// IsIdle is always true.
func (b *Backend) IsIdle(driver.Stream) bool { return true }

// IsDone is always true.
func (b *Backend) IsDone(driver.Event) bool { return true }

// NewEvent returns a new handle.
func (b *Backend) NewEvent(bool) (driver.Event, error) {
	defer b.lock()()
	b.handles++
	return driver.Event(b.handles), nil
}

// DestroyEvent forgets e.
func (b *Backend) DestroyEvent(e driver.Event) error {
	defer b.lock()()
	delete(b.events, e)
	return nil
}

// Record notes the time.
func (b *Backend) Record(_ driver.Stream, e driver.Event) error {
	defer b.lock()()
	b.events[e] = time.Now()
	return nil
}

// Wait has nothing to wait for.
func (b *Backend) Wait(driver.Stream, driver.Event) error { return nil }

// SyncEvent has nothing to wait for.
func (b *Backend) SyncEvent(driver.Event) error { return nil }

// Elapsed returns the host's time between two events.
func (b *Backend) Elapsed(start, end driver.Event) (time.Duration, error) {
	defer b.lock()()
	return b.events[end].Sub(b.events[start]), nil
}

// Load prepares k to be run.
func (b *Backend) Load(k *ptx.Kernel, _ string) (driver.Function, error) {
	p, err := compile(k)
	if err != nil {
		return 0, err
	}
	defer b.lock()()
	b.programs = append(b.programs, p)
	return driver.Function(len(b.programs) - 1), nil
}

// ResidentBlocks returns how many blocks run at once, whatever the kernel.
func (b *Backend) ResidentBlocks(driver.Function, int, int) (int, error) {
	return b.card.Multiprocessors, nil
}

// Launch runs a kernel, and returns the first fault that it finds.
func (b *Backend) Launch(_ driver.Stream, f driver.Function, g driver.Geometry, args []uint64) error {
	defer b.lock()()
	l := launch{program: b.programs[f], Geometry: g, resident: b.card.Multiprocessors, args: args, memory: &b.memory, random: b.random}
	return l.run()
}

// NewGraph keeps queue, to call it at each replay.
func (b *Backend) NewGraph(_ driver.Stream, queue func() error) (driver.Graph, error) {
	defer b.lock()()
	b.handles++
	b.graphs[driver.Graph(b.handles)] = queue
	return driver.Graph(b.handles), nil
}

// Replay does a graph's work.
func (b *Backend) Replay(_ driver.Stream, g driver.Graph) error {
	unlock := b.lock()
	queue := b.graphs[g]
	unlock()
	return queue()
}

// DestroyGraph forgets g.
func (b *Backend) DestroyGraph(g driver.Graph) error {
	defer b.lock()()
	delete(b.graphs, g)
	return nil
}
