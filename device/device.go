// Package device opens GPUs, keeps matrices on them and launches kernels.
//
// It loads NVIDIA's driver when a GPU is first opened, and needs neither cgo nor
// the CUDA toolkit. [Emulate] gives a device that runs the same kernels on the
// CPU and checks them. Any goroutine may call anything here.
package device

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/cuda"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Errors to test for with [errors.Is].
var (
	// ErrNoDriver means that NVIDIA's driver is absent, too old or a stub.
	ErrNoDriver = driver.ErrNoDriver
	// ErrNoDevice means that the driver has no such GPU, or that the GPU lacks something that ptxla needs.
	ErrNoDevice = driver.ErrNoDevice
	// ErrOutOfMemory means that an allocation failed. The device still works.
	ErrOutOfMemory = driver.ErrOutOfMemory
	// ErrShape means that sizes are impossible or do not go together, in any package of this module.
	ErrShape = bad.ErrShape
	// ErrArgument means any other bad input, such as a nil handle, an unknown flag or operands that overlap.
	ErrArgument = bad.ErrArgument
	// ErrFreed means that a matrix was used after [Matrix.Free].
	ErrFreed = errors.New("the matrix has been freed")
	// ErrClosed means that a device, stream or event was used after its Close.
	ErrClosed = errors.New("closed")
)

// Info describes a device.
type Info struct {
	Name            string
	Target          ptx.Target // that kernels are generated for
	Multiprocessors int
	MaxSharedBytes  int // for one block
	MemoryBytes     int
	FastFloat64     bool // float64 runs at a quarter of float32's rate or better
	Emulated        bool
}

// Class returns what the device's kernels are written for, which is one of [ptx.Classes].
func (i Info) Class() ptx.Class {
	return ptx.Class{Target: i.Target, FastFloat64: i.FastFloat64 && i.Target.Class().FastFloat64}
}

// Stats counts what a device has done since it was opened.
type Stats struct {
	Compiled   int // kernels
	Launches   int
	BytesInUse int // by matrices that have not been freed
	// BytesInPool is all the memory that the device has taken for matrices and
	// workspaces, in use or kept for reuse. See [Device.Trim].
	BytesInPool int
}

// Device is a GPU or an emulator of one.
type Device struct {
	backend driver.Backend
	info    Info
	stream  *Stream
	modules moduleCache

	// life is read-locked by every operation, so that Close waits for them.
	life     sync.RWMutex
	unusable error

	closed      freeList[*tenancy]     // whose queues new streams take, once their work is done
	graphQueues freeList[*queue]       // on which graphs are built, and nothing runs
	events      freeList[driver.Event] // that order queues
	reclaimer   reclaimer
	staging     staging

	// While there are captures, uses of matrices outside them are counted.
	captures, uncapturedUses atomic.Int64

	scopesMu sync.Mutex

	compiled, launches, bytesInUse atomic.Int64
}

// Open opens the GPU with the given ordinal, counted from 0. It fails with
// [ErrNoDriver] or [ErrNoDevice] where there is none, and never emulates.
func Open(ordinal int) (*Device, error) {
	backend, err := cuda.Open(ordinal)
	if err != nil {
		return nil, fmt.Errorf("device.Open: %w", err)
	}
	return FromBackend(backend)
}

// List describes the machine's GPUs in the order of their ordinals, without
// opening them. One that cannot be used has a Target of 0, and [Open] says why.
func List() ([]Info, error) {
	count, err := cuda.Count()
	if err != nil {
		return nil, fmt.Errorf("device.List: %w", err)
	}
	infos := make([]Info, count)
	for i := range infos {
		info, err := cuda.Describe(i)
		if err != nil && !errors.Is(err, ErrNoDevice) {
			return nil, fmt.Errorf("device.List: %w", err)
		}
		infos[i] = Info(info)
	}
	return infos, nil
}

// OpenAs is [Open] with kernels generated for an older target than the GPU's
// own, to test on one card what another would run. It refuses a target whose
// kernels may need more shared memory than the GPU has.
func OpenAs(ordinal int, target ptx.Target) (*Device, error) {
	if err := target.Check(); err != nil {
		return nil, bad.Argument("device.OpenAs: %w", err)
	}
	d, err := Open(ordinal)
	if err != nil {
		return nil, err
	}
	if d.info, err = d.info.as(target); err != nil {
		return nil, errors.Join(named("device.OpenAs", err), d.Close())
	}
	return d, nil
}

// as describes the device with another target's kernels.
func (i Info) as(target ptx.Target) (Info, error) {
	switch {
	case target > i.Target:
		return i, bad.Argument("%s runs %v at most, not %v", i.Name, i.Target, target)
	case target.MaxSharedBytes() > i.MaxSharedBytes:
		return i, bad.Argument("%v has %d bytes of shared memory for a block, and %s only %d", target, target.MaxSharedBytes(), i.Name, i.MaxSharedBytes)
	}
	i.Target, i.MaxSharedBytes = target, target.MaxSharedBytes()
	return i, nil
}

// Emulate returns a device that runs target's kernels on the CPU. It is slow,
// and has 4 GiB of memory. A launch fails, with the Go line at fault, on an
// access that is out of bounds or misaligned, a race on shared memory, a
// divergent barrier or a deadlock. If target is unknown, every call fails.
func Emulate(target ptx.Target) *Device { return EmulateSeeded(target, 1) }

// EmulateSeeded is [Emulate] with another seed for the order in which threads run.
func EmulateSeeded(target ptx.Target, seed uint64) *Device {
	d, _ := FromBackend(emu.New(target, seed)) // the emulator's streams cannot fail
	if err := target.Check(); err != nil {
		d.unusable = bad.Argument("%w", err)
	}
	return d
}

// EmulateCard is [Emulate] posing as a card, with its target, multiprocessors, shared memory and
// float64 rate, so that routines take the paths that they take there. The cards are "T4", "A100",
// "L4", "RTX4090", "H100", and with slow float64 "H20" and "B300". For any other, every call fails.
func EmulateCard(name string) *Device {
	card, known := tuning.Cards[name]
	d, _ := FromBackend(emu.Pose(name, card, 1))
	if !known {
		d.unusable = bad.Argument("unknown card %q; the cards are %v", name, slices.Sorted(maps.Keys(tuning.Cards)))
	}
	return d
}

// FromBackend makes a device of one of this module's back ends, for package gorgoniacu.
func FromBackend(backend driver.Backend) (*Device, error) {
	if backend == nil {
		return nil, bad.Argument("device.FromBackend: the back end is nil")
	}
	d := &Device{backend: backend, info: Info(backend.Info())}
	var err error
	if d.stream, err = d.NewStream(); err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	return d, nil
}

// Info describes the device. A nil Device has the zero Info.
func (d *Device) Info() Info {
	if d == nil {
		return Info{}
	}
	return d.info
}

// Stats returns the device's counters. A nil Device has zeros.
func (d *Device) Stats() Stats {
	if d == nil {
		return Stats{}
	}
	stats := Stats{Compiled: int(d.compiled.Load()), Launches: int(d.launches.Load()), BytesInUse: int(d.bytesInUse.Load())}
	_ = d.do(func() error { // a closed device has no pool
		stats.BytesInPool = d.backend.PoolBytes()
		return nil
	})
	return stats
}

// Trim gives all the memory that is kept for reuse back to the system. It waits
// for the streams that may still be using freed matrices.
//
// Without it, the pool keeps idle memory of up to about an eighth of the device, and gives
// back the rest once that has gone unused for a tenth of a second, or an allocation fails.
func (d *Device) Trim() error {
	return named("device.Trim", d.do(func() error { return d.backend.Trim() }))
}

// Stream returns the device's own stream, which is all that most programs need.
func (d *Device) Stream() *Stream {
	if d == nil {
		return nil // which every call refuses
	}
	return d.stream
}

// Close waits for queued work and releases the device with all its matrices,
// streams and events. Closing twice, or a nil Device, is harmless.
func (d *Device) Close() error {
	if d == nil || d.backend == nil {
		return nil
	}
	d.life.Lock()
	defer d.life.Unlock()
	if d.unusable != nil {
		return nil
	}
	d.unusable = fmt.Errorf("the device is %w", ErrClosed)
	d.bytesInUse.Store(0)
	return cmp.Or(d.awaitStages(), d.unpinAll(), d.backend.Close())
}

// do runs op unless the device is closed, and keeps it open meanwhile. Calls must not nest.
func (d *Device) do(op func() error) error {
	if d == nil || d.backend == nil {
		return bad.Argument("the device is nil, or was not made by Open or Emulate")
	}
	d.life.RLock()
	defer d.life.RUnlock()
	if d.unusable != nil {
		return d.unusable
	}
	return op()
}

// release is do for letting go of something, which closing the device has done already.
func (d *Device) release(op func() error) error {
	if err := d.do(op); err != nil && !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}
