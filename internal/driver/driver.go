// Package driver is the interface between package device and what runs its kernels.
package driver

import (
	"errors"
	"time"

	"github.com/ptxla/ptxla/ptx"
)

// Errors that callers can act on. Package device exports and documents them.
var (
	ErrNoDriver    = errors.New("no usable NVIDIA driver")
	ErrNoDevice    = errors.New("no usable CUDA device")
	ErrOutOfMemory = errors.New("out of device memory")
)

// Stream is a handle that only the back end that made it understands, as are the types below.
type Stream uintptr

// Event is a handle of a place in a stream.
type Event uintptr

// Function is a handle of a compiled kernel.
type Function uintptr

// Graph is a handle of recorded work.
type Graph uintptr

// Address is a pointer into the device's memory.
type Address uint64

// Info describes a device. Package device documents the fields.
type Info struct {
	Name            string
	Target          ptx.Target
	Multiprocessors int
	MaxSharedBytes  int
	MemoryBytes     int
	FastFloat64     bool
	Emulated        bool
}

// Geometry is the shape of a launch.
type Geometry struct {
	Blocks       [3]int
	Threads      int
	DynamicBytes int // of shared memory
	Cooperative  bool
}

// Mailbox is given to a launch in place of a pointer argument, and stands for at
// least that many bytes that belong to the stream. They are all ones when the
// kernel starts, and it must leave them so. That spares kernels whose blocks
// pass values to each other an allocation and a fill before each launch.
type Mailbox int

// Backend runs kernels. Its methods may be called from any goroutine, with
// arguments that the caller has checked. Those with a Stream queue work on it.
type Backend interface {
	Info() Info
	// Close waits for all work and releases every resource.
	Close() error

	// NewStream returns a stream that lives until Close.
	NewStream(highPriority bool) (Stream, error)
	Sync(Stream) error
	// IsIdle reports, without waiting, whether all the stream's work is known to be done.
	IsIdle(Stream) bool

	NewEvent(timed bool) (Event, error)
	DestroyEvent(Event) error
	Record(Stream, Event) error
	Wait(Stream, Event) error
	SyncEvent(Event) error
	// IsDone is IsIdle for the work that an event stands for.
	IsDone(Event) bool
	Elapsed(start, end Event) (time.Duration, error)

	Alloc(s Stream, bytes int) (Address, error)
	Free(Stream, Address) error
	// PoolBytes returns what Alloc has taken from the system, in use or not.
	PoolBytes() int
	// Trim gives back all that has been freed, and waits for that if it must.
	Trim() error
	// Fill sets each 32-bit word of the range to word.
	Fill(s Stream, dst Address, bytes int, word uint32) error
	// Holds checks that a range lies within one allocation, whoever made it.
	Holds(address Address, bytes int) error

	// CopyIn and CopyOut are done with the host's memory when they return, unless it is pinned.
	CopyIn(s Stream, dst Address, src []byte) error
	CopyOut(s Stream, dst []byte, src Address) error
	// Pin page-locks whole pages, which the caller keeps from moving until Unpin.
	Pin(pages []byte) error
	Unpin(pages []byte) error

	// Load compiles a kernel, given both as IR and printed.
	Load(k *ptx.Kernel, text string) (Function, error)
	// ResidentBlocks returns how many blocks of f the device runs at once.
	ResidentBlocks(f Function, threads, dynamicBytes int) (int, error)
	// Launch takes each argument's bits in the low end of a word. It does not keep args.
	Launch(s Stream, f Function, g Geometry, args []uint64) error

	// NewGraph returns the work that queue puts on s, and on streams that it
	// forks from s and joins again, without running it. It may keep queue.
	NewGraph(s Stream, queue func() error) (Graph, error)
	Replay(Stream, Graph) error
	DestroyGraph(Graph) error
}
