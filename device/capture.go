package device

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/internal/driver"
)

// capture records work for a graph. The back end sees none of it until the
// recording is complete, so meanwhile allocation and compilation work as ever,
// and a mistake leaves no stream in a broken state.
type capture struct {
	device *Device

	mu        sync.Mutex
	steps     []func() error
	queues    []*queue // the one that began, and those that came to wait for it
	events    []driver.Event
	held      map[*buffer]bool
	pinned    []*pinnedRange
	mailboxes map[*queue]*buffer // the graph's own, since a stream's may be replaced
	ended     bool
}

var errOutsideCapture = errors.New("a stream that is being captured can wait only for work of the same capture")

func (c *capture) record(step func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps = append(c.steps, step)
}

// hold notes that the graph uses b, and reports whether that is news.
func (c *capture) hold(b *buffer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.held[b]
	c.held[b] = true
	return !known
}

// recordWithMailbox records a launch. Its mailbox is allocated once the largest is known.
func (c *capture) recordWithMailbox(q *queue, bytes int, launch func(driver.Address) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mailboxes[q] == nil {
		c.mailboxes[q] = &buffer{}
	}
	box := c.mailboxes[q]
	box.bytes = max(box.bytes, (bytes+3)/4*4)
	c.steps = append(c.steps, func() error { return launch(box.address) })
}

// mark is a place in the recorded work of a queue.
type mark struct {
	capture *capture
	event   driver.Event
}

func (c *capture) mark(q *queue) (*mark, error) {
	backend := c.device.backend
	e, err := backend.NewEvent(false)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, e)
	c.steps = append(c.steps, func() error { return backend.Record(q.handle, e) })
	return &mark{c, e}, nil
}

// await makes q wait for the mark, which draws it into the capture.
func (m *mark) await(q *queue) error {
	c := m.capture
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.queues, q) || c.ended {
		if c.ended || !q.capture.CompareAndSwap(nil, c) {
			return errOutsideCapture
		}
		c.queues = append(c.queues, q)
	}
	c.steps = append(c.steps, func() error { return c.device.backend.Wait(q.handle, m.event) })
	return nil
}

func (c *capture) order(first, then *queue) error {
	m, err := c.mark(first)
	if err != nil {
		return err
	}
	return m.await(then)
}

// build hands the recording to the back end.
func (c *capture) build(origin *Stream) (driver.Graph, error) {
	backend := c.device.backend
	for _, q := range c.queues[1:] {
		if err := c.order(q, origin.queue); err != nil {
			return 0, err
		}
	}
	for _, box := range c.mailboxes {
		b, err := origin.allocate(box.bytes)
		if err != nil {
			return 0, err
		}
		b.users, box.address, c.held[b] = 1, b.address, true
		if err := errors.Join(b.free(), backend.Fill(origin.handle, b.address, b.bytes, math.MaxUint32)); err != nil {
			return 0, err
		}
	}
	steps := c.steps
	return backend.NewGraph(origin.handle, func() error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	})
}

// end returns the queues to ordinary use.
func (c *capture) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	for _, q := range c.queues {
		q.capture.Store(nil)
	}
}
