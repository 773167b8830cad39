// Package pool decides what freed device memory is kept for reuse, and for how long.
//
// A [Pool] stands on a [Source] of stream-ordered memory: the driver's own pool,
// or [Blocks] where there is none. Neither makes one stream wait for another.
package pool

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ptxla/ptxla/internal/driver"
)

// Source allocates and frees in order with a stream's work, and keeps what is freed until Trim.
type Source interface {
	Alloc(s driver.Stream, bytes int) (driver.Address, error)
	Free(driver.Stream, driver.Address) error
	// Reserved returns the bytes taken from the system, in use or not.
	Reserved() int
	// Trim gives back memory whose work is known to be done, until keep bytes are left.
	Trim(keep int) error
}

// Streams tells of the work that freed memory may still be waiting for.
type Streams interface {
	Sync(driver.Stream) error
	IsIdle(driver.Stream) bool
}

const (
	// Each stream keeps its latest small blocks, since a call of the source costs as much as half a launch.
	recentBlocks     = 32
	recentBlockBytes = 1 << 20
	recentTotalBytes = 64 << 20

	// Idle memory beyond this share of the device goes back to the system when a whole
	// period passes without need of it. A loop that reuses it at once therefore keeps it.
	idleShare = 8
	period    = 50 * time.Millisecond
)

// Pool allocates a device's memory. Any goroutine may call it.
type Pool struct {
	source   Source
	streams  Streams
	capacity int

	mu          sync.Mutex
	live        map[driver.Address]int // sizes
	shelves     map[driver.Stream]*shelf
	liveBytes   int
	recentBytes int
	peakBytes   int // the most that was live in this period
	freedBytes  int // since the idle memory was last looked at
	timer       *time.Timer

	releasing sync.Mutex // keeps Close from meeting the timer's work
	closed    bool
}

// shelf is what has been freed on one stream.
type shelf struct {
	recent  []block // oldest first
	pending bool    // the source has been given memory that the stream may not be done with
}

type block struct {
	address driver.Address
	bytes   int
}

// New returns a pool for a device with capacity bytes.
func New(source Source, streams Streams, capacity int) *Pool {
	return &Pool{source: source, streams: streams, capacity: capacity, live: map[driver.Address]int{}, shelves: map[driver.Stream]*shelf{}}
}

// Alloc returns memory for work on s. Before it reports that there is none, it
// waits for what has been freed on any stream. After that it holds nothing idle.
func (p *Pool) Alloc(s driver.Stream, bytes int) (driver.Address, error) {
	address, found, fits := p.takeRecent(s, bytes)
	if found {
		return address, nil
	} else if !fits {
		return 0, errors.Join(driver.ErrOutOfMemory, p.trim(false))
	}
	address, err := p.source.Alloc(s, bytes)
	for _, wait := range [...]bool{false, true} {
		if errors.Is(err, driver.ErrOutOfMemory) {
			if err = p.trim(wait); err == nil {
				address, err = p.source.Alloc(s, bytes)
			}
		}
	}
	if err != nil {
		return 0, errors.Join(err, p.trim(false)) // the attempt may have taken all that was left
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lend(block{address, bytes})
	return address, nil
}

// takeRecent lends a recent block of that very size, and tells whether the device could hold another.
func (p *Pool) takeRecent(s driver.Stream, bytes int) (_ driver.Address, found, fits bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sh := p.shelves[s]; sh != nil {
		for i, b := range slices.Backward(sh.recent) {
			if b.bytes == bytes {
				sh.recent, p.recentBytes = slices.Delete(sh.recent, i, i+1), p.recentBytes-bytes
				p.lend(b)
				return b.address, true, true
			}
		}
	}
	return 0, false, bytes <= p.capacity-p.liveBytes
}

func (p *Pool) lend(b block) {
	p.live[b.address] = b.bytes
	p.liveBytes += b.bytes
	p.peakBytes = max(p.peakBytes, p.liveBytes)
}

// Free takes memory back, for use after the work queued on s.
func (p *Pool) Free(s driver.Stream, address driver.Address) error {
	if surplus := p.shelve(s, address); surplus.bytes > 0 {
		return p.giveBack(s, surplus)
	}
	return nil
}

// shelve ends a loan, and returns the block, if any, that there is no room to keep.
func (p *Pool) shelve(s driver.Stream, address driver.Address) (surplus block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := block{address, p.live[address]}
	delete(p.live, address)
	p.liveBytes -= b.bytes
	sh := p.shelves[s]
	if sh == nil {
		sh = new(shelf)
		p.shelves[s] = sh
	}
	if b.bytes > recentBlockBytes {
		return b
	}
	sh.recent, p.recentBytes = append(sh.recent, b), p.recentBytes+b.bytes
	if len(sh.recent) > recentBlocks || p.recentBytes > recentTotalBytes {
		surplus = sh.recent[0]
		sh.recent, p.recentBytes = slices.Delete(sh.recent, 0, 1), p.recentBytes-surplus.bytes
	}
	return surplus
}

// giveBack hands a block to the source, and starts the timer once much may be idle there.
func (p *Pool) giveBack(s driver.Stream, b block) error {
	err := p.source.Free(s, b.address)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shelves[s].pending = true
	if p.freedBytes += b.bytes; p.timer == nil && p.freedBytes > p.capacity/idleShare/4 {
		p.peakBytes, p.timer = p.liveBytes, time.AfterFunc(period, p.releaseIdle)
	}
	return err
}

// releaseIdle ends a period. It starts another while the idle memory is too much and may yet be released.
func (p *Pool) releaseIdle() {
	p.releasing.Lock()
	defer p.releasing.Unlock()
	if p.closed {
		return
	}
	spare := p.capacity / idleShare
	p.mu.Lock()
	needed := p.peakBytes
	p.peakBytes, p.freedBytes = p.liveBytes, 0
	p.mu.Unlock()

	var err error
	settled := false
	if p.source.Reserved() > needed+spare {
		settled, err = p.observe(false)
		err = cmp.Or(err, p.source.Trim(needed+spare))
	}
	reserved := p.source.Reserved()

	p.mu.Lock()
	defer p.mu.Unlock()
	// An error means a broken context, which the program's next call reports.
	if err == nil && (p.freedBytes > 0 || reserved > p.liveBytes+spare && (!settled || needed > p.liveBytes)) {
		p.timer.Reset(period)
	} else {
		p.timer = nil
	}
}

// observe synchronises with each idle stream, and if told to wait, with each that has pending
// memory. Only so does the driver learn that memory is free. It reports whether none is left pending.
func (p *Pool) observe(wait bool) (settled bool, err error) {
	var streams []driver.Stream
	settled = true
	p.mu.Lock()
	for s, sh := range p.shelves {
		idle := p.streams.IsIdle(s)
		if sh.pending = sh.pending && !idle; idle || sh.pending && wait {
			streams = append(streams, s)
		} else if sh.pending {
			settled = false
		}
	}
	p.mu.Unlock()
	for _, s := range streams {
		err = cmp.Or(err, p.streams.Sync(s))
	}
	return settled, err
}

// Reserved returns the bytes that the pool has taken from the system, in use or not.
func (p *Pool) Reserved() int { return p.source.Reserved() }

// Trim waits for the streams on which memory was freed, and gives all that is not in use back to the system.
func (p *Pool) Trim() error { return p.trim(true) }

func (p *Pool) trim(wait bool) error {
	err := p.emptyShelves()
	_, waitErr := p.observe(wait)
	return cmp.Or(err, waitErr, p.source.Trim(0))
}

func (p *Pool) emptyShelves() (err error) {
	taken := map[driver.Stream][]block{}
	p.mu.Lock()
	for s, sh := range p.shelves {
		taken[s], sh.recent = sh.recent, nil
	}
	p.recentBytes = 0
	p.mu.Unlock()
	for s, blocks := range taken {
		for _, b := range blocks {
			err = cmp.Or(err, p.giveBack(s, b))
		}
	}
	return err
}

// Close frees everything by way of s, in use or not. All work must be done, and no other call may follow.
func (p *Pool) Close(s driver.Stream) (err error) {
	p.releasing.Lock()
	defer p.releasing.Unlock()
	p.closed = true
	for address := range p.live {
		err = cmp.Or(err, p.Free(s, address))
	}
	return cmp.Or(err, p.Trim())
}
