package device

import (
	"errors"
	"fmt"
	"sync"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// Graph is recorded work that one call queues, at far less cost to the host
// than the calls that it stands for.
type Graph struct {
	device *Device

	mu       sync.Mutex
	handle   driver.Graph
	borrowed []*buffer // the caller's matrices
	owned    []*buffer // freed during the capture, and kept for the replays
	pinned   []*pinnedRange
	closed   bool
}

// Capture calls work with a stream that records instead of running, and returns
// the record. Calls of blas, lapack and sparse, launches and asynchronous copies
// can be captured. Whatever waits, such as [Download] and most of linalg, is an error.
//
// A replay uses the same matrices, with their contents at that time, and the
// same scalars. A matrix that work allocates is allocated once, and if work
// also frees it, it lasts until [Graph.Close]. Other streams join the capture by
// waiting for one that is in it; none may be used once work has returned.
//
// Work on a stream that has not joined runs at once. If there was any, from whichever
// goroutine, and the graph uses no matrix, Capture fails: the wrong stream was used.
func (d *Device) Capture(work func(s *Stream) error) (*Graph, error) {
	if work == nil {
		return nil, bad.Argument("device.Capture: the function is nil")
	}
	g := &Graph{device: d}
	if err := g.record(work); err != nil {
		return nil, fmt.Errorf("device.Capture: %w", err)
	}
	return g, nil
}

// Capturing reports whether s records its work for a graph instead of running it.
func (s *Stream) Capturing() bool { return s.check() == nil && s.capture.Load() != nil }

// record fills g. If work fails or panics, it lets go of everything.
func (g *Graph) record(work func(s *Stream) error) (err error) {
	d := g.device
	s, err := d.NewStream()
	if err != nil {
		return err
	}
	c := &capture{device: d, queues: []*queue{s.queue}, held: map[*buffer]bool{}, mailboxes: map[*queue]*buffer{}}
	s.capture.Store(c)
	d.captures.Add(1)
	uncaptured := d.uncapturedUses.Load()
	defer func() {
		d.captures.Add(-1)
		c.end()
		err = errors.Join(err, s.Close(), d.release(func() error { return g.takeOver(c) }))
		if err != nil || g.handle == 0 {
			err = errors.Join(err, g.Close())
		}
	}()
	if err := work(s); err != nil {
		return err
	}
	if len(c.held) == 0 && d.uncapturedUses.Load() != uncaptured {
		return errNothingCaptured
	}
	return d.do(func() (err error) {
		g.handle, err = c.build(s)
		return err
	})
}

// takeOver lets go of what only the recording needed.
func (g *Graph) takeOver(c *capture) (err error) {
	g.pinned = c.pinned
	for _, e := range c.events {
		err = errors.Join(err, g.device.backend.DestroyEvent(e))
	}
	for b := range c.held {
		if b.freed.Load() {
			g.owned = append(g.owned, b)
		} else {
			g.borrowed = append(g.borrowed, b)
			err = errors.Join(err, b.release())
		}
	}
	return err
}

// Replay queues g's work on s. Replays of one graph never overlap. It fails
// with [ErrFreed] if a matrix that g uses has been freed since the capture.
func (s *Stream) Replay(g *Graph) error {
	return s.do(func() (err error) {
		if g == nil || g.device != s.device {
			return bad.Argument("device: Replay needs a graph of the stream's device")
		} else if s.capture.Load() != nil {
			return bad.Argument("device: a replay cannot be captured in another graph")
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.closed {
			return fmt.Errorf("the graph is %w", ErrClosed)
		}
		c := newCall(s, nil)
		defer func() { err = errors.Join(err, c.release()) }()
		if err := g.ready(c); err != nil {
			return fmt.Errorf("device: replaying a graph: %w", err)
		}
		return s.device.backend.Replay(s.handle, g.handle)
	})
}

// ready makes the graph's memory usable on the stream of c, as a launch would.
func (g *Graph) ready(c *call) error {
	g.device.noteUncapturedWork()
	for _, p := range g.pinned {
		if g.device.usePinned(p.pages, c.stream.queue) != p {
			return bad.Argument("pinned memory that it copies has been freed")
		}
	}
	for _, b := range g.borrowed {
		if err := b.acquire(c.stream); err != nil {
			return err
		}
		c.acquired = append(c.acquired, b)
	}
	for _, b := range g.owned {
		if err := b.share(c.stream); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the graph and its temporary matrices, after its replays. Closing twice, or nil, is harmless.
func (g *Graph) Close() error {
	if g == nil || g.device == nil {
		return nil
	}
	return g.device.release(func() (err error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if !g.closed && g.handle != 0 {
			err = g.device.backend.DestroyGraph(g.handle)
		}
		for _, b := range g.owned {
			err = errors.Join(err, b.release())
		}
		g.closed, g.owned = true, nil
		return err
	})
}
