package device

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// capture records work for a graph. The back end sees none of it until the
// recording is complete, so meanwhile allocation and compilation work as ever,
// and a mistake leaves no stream in a broken state. It is then given the work on
// queues of the graph's own, so that other goroutines can go on using all the rest.
type capture struct {
	device *Device

	mu        sync.Mutex
	steps     []recordedStep
	queues    []*queue // the one that began, and those that came to wait for it
	events    []driver.Event
	held      map[*buffer]bool
	pinned    []*pinnedRange
	mailboxes map[*queue]*buffer // the graph's own, since a stream's may be replaced
	ended     bool
}

// recordedStep is work, and the queue that it was given to.
type recordedStep struct {
	queue *queue
	step  step
}

var errNothingCaptured = bad.Argument("the graph would be empty, while work ran outside it: queue the work on the stream that Capture gives to the function")

// noteUncapturedWork lets an empty capture tell that its work may have gone elsewhere.
func (d *Device) noteUncapturedWork() {
	if d.captures.Load() > 0 {
		d.uncapturedUses.Add(1)
	}
}

var errOutsideCapture = bad.Argument("a stream that is being captured can wait only for work of the same capture")

func (c *capture) record(q *queue, work step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps = append(c.steps, recordedStep{q, work})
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
func (c *capture) recordWithMailbox(q *queue, bytes int, launch func(driver.Stream, driver.Address) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mailboxes[q] == nil {
		c.mailboxes[q] = &buffer{}
	}
	box := c.mailboxes[q]
	box.bytes = max(box.bytes, (bytes+3)/4*4)
	c.steps = append(c.steps, recordedStep{q, func(on driver.Stream) error { return launch(on, box.address) }})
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
	c.steps = append(c.steps, recordedStep{q, func(on driver.Stream) error { return backend.Record(on, e) }})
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
	c.steps = append(c.steps, recordedStep{q, func(on driver.Stream) error { return c.device.backend.Wait(on, m.event) }})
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
		b.holds.Add(1)
		box.address, c.held[b] = b.address, true
		if err := errors.Join(b.free(), backend.Fill(origin.handle, b.address, b.bytes, math.MaxUint32)); err != nil {
			return 0, err
		}
	}
	d, steps, standIns := c.device, c.steps, map[*queue]driver.Stream{}
	for _, q := range c.queues {
		standIn, err := d.graphQueue(q.highPriority)
		if err != nil {
			return 0, err
		}
		defer d.graphQueues.put(standIn)
		standIns[q] = standIn.handle
	}
	return backend.NewGraph(standIns[origin.queue], func() error {
		for _, recorded := range steps {
			if err := recorded.step(standIns[recorded.queue]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *Device) graphQueue(highPriority bool) (*queue, error) {
	if q, found := d.graphQueues.take(func(q *queue) bool { return q.highPriority == highPriority }); found {
		return q, nil
	}
	return d.newQueue(highPriority)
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
