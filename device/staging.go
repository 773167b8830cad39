package device

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/driver"
)

// Upload and Download never show the driver the caller's memory, unless it is from NewPinned.
// Another library may have pinned all or part of that, and the driver would then read it after
// Upload has returned, or refuse the range. It goes by way of buffers of our own instead.
const (
	stageBytes  = 2 << 20
	maxStages   = 32
	maxCopiers  = 12       // goroutines of one transfer; one alone copies at a tenth to a fifth of the bus's speed
	minShare    = 1 << 20  // of a transfer, that is worth waking a goroutine for
	inlineBytes = 64 << 10 // up to here, the driver puts an upload of ordinary memory into the stream itself
)

// stage is a buffer that pieces of a transfer pass through.
type stage struct {
	bytes []byte
	// The rest is for a pinned one, which the device reads and writes in its own time.
	pinned   bool
	event    driver.Event // after the latest copy
	occupant *queue       // whose copy may not be done, or nil
}

// staging is a device's pinned stages. They are made as needed, and last until it is closed.
type staging struct {
	free  freeList[*stage]
	count atomic.Int64
}

// pageableStages serve where no pinned one is wanted or to be had. The driver is done with such
// memory when its call returns. Each has its pages to itself, so that nobody can have pinned them.
var pageableStages = sync.Pool{New: func() any { return &stage{bytes: wholePages(stageBytes)} }}

// takeStage returns a stage, a pinned one if that needs no wait for another queue than q.
func (d *Device) takeStage(q *queue) *stage {
	st, found := d.staging.free.take(func(st *stage) bool {
		if st.occupant != nil && d.backend.IsDone(st.event) {
			st.occupant = nil
		}
		return st.occupant == nil
	})
	if !found {
		st, found = d.newStage()
	}
	if !found {
		st, found = d.staging.free.take(func(st *stage) bool { return st.occupant == q })
	}
	if !found {
		return pageableStages.Get().(*stage)
	}
	return st
}

// newStage fails at the limit, or if the system locks no more memory. That only makes
// transfers slower. A failure counts towards the limit, so that the attempts end.
func (d *Device) newStage() (_ *stage, ok bool) {
	if d.staging.count.Add(1) > maxStages {
		d.staging.count.Add(-1)
		return nil, false
	}
	e, err := d.backend.NewEvent(false)
	if err != nil {
		return nil, false
	}
	p, err := d.pin(stageBytes)
	if err != nil {
		return nil, false
	}
	return &stage{bytes: p.pages, pinned: true, event: e}, true
}

func (d *Device) putStage(st *stage) {
	if st.pinned {
		d.staging.free.put(st)
	} else {
		pageableStages.Put(st)
	}
}

// occupy notes that q has a copy of st queued.
func (st *stage) occupy(d *Device, q *queue) error {
	if !st.pinned {
		return nil
	}
	st.occupant = q
	return d.backend.Record(q.handle, st.event)
}

// await waits until the device is done with st.
func (st *stage) await(d *Device) error {
	if st.occupant == nil {
		return nil
	}
	st.occupant = nil
	return d.backend.SyncEvent(st.event)
}

// awaitStages waits for the copies that outlast their Upload, before their memory is unpinned.
func (d *Device) awaitStages() (err error) {
	for _, st := range d.staging.free.items {
		err = cmp.Or(err, st.await(d))
	}
	return err
}

// copyIn queues a copy to the device, and is done with host when it returns.
func (s *Stream) copyIn(dst driver.Address, host []byte) error {
	d := s.device
	switch {
	case d.info.Emulated:
		return d.backend.CopyIn(s.handle, dst, host)
	case len(host) <= inlineBytes:
		st := pageableStages.Get().(*stage)
		defer pageableStages.Put(st)
		return d.backend.CopyIn(s.handle, dst, st.bytes[:copy(st.bytes, host)])
	case d.usePinned(host, s.queue) != nil:
		return errors.Join(d.backend.CopyIn(s.handle, dst, host), d.backend.Sync(s.handle))
	}
	return s.pipeline(len(host), func(st *stage, from, to int) error {
		if err := st.await(d); err != nil {
			return err
		}
		piece := st.bytes[:copy(st.bytes, host[from:to])]
		return errors.Join(d.backend.CopyIn(s.handle, dst+driver.Address(from), piece), st.occupy(d, s.queue))
	}, func(*stage, int, int) error { return nil })
}

// copyOut waits for the work on s, and copies to the host.
func (s *Stream) copyOut(host []byte, src driver.Address) error {
	d := s.device
	if d.info.Emulated || len(host) > minShare && d.usePinned(host, s.queue) != nil {
		return errors.Join(d.backend.CopyOut(s.handle, host, src), d.backend.Sync(s.handle))
	} else if len(host) <= minShare {
		st := d.takeStage(s.queue)
		defer d.putStage(st)
		if err := cmp.Or(d.backend.CopyOut(s.handle, st.bytes[:len(host)], src), d.backend.Sync(s.handle)); err != nil {
			return err
		}
		copy(host, st.bytes)
		return nil
	}
	// Waiting first keeps a long kernel from tying up many stages and threads.
	if err := d.backend.Sync(s.handle); err != nil {
		return err
	}
	return s.pipeline(len(host), func(st *stage, from, to int) error {
		return errors.Join(d.backend.CopyOut(s.handle, st.bytes[:to-from], src+driver.Address(from)), st.occupy(d, s.queue))
	}, func(st *stage, from, to int) error {
		err := st.await(d)
		if err == nil {
			copy(host[from:to], st.bytes)
		}
		return err
	})
}

// pieceStep is part of moving bytes [from, to) of a transfer through a stage.
type pieceStep func(st *stage, from, to int) error

// pipeline has several goroutines move the pieces of a transfer. Each has a double buffer of
// stages, and starts a piece before it finishes the one before, so it copies while the bus does.
func (s *Stream) pipeline(bytes int, start, finish pieceStep) error {
	const cacheLine = 64
	copiers := min(maxCopiers, runtime.GOMAXPROCS(0), (bytes+minShare-1)/minShare)
	piece := min(stageBytes, max(minShare/2, (bytes/copiers/2+cacheLine)/cacheLine*cacheLine))
	var taken atomic.Int64
	work := func() error {
		var stages [2]*stage
		previous := 0
		for turn := 0; ; turn++ {
			from := int(taken.Add(int64(piece))) - piece
			var err error
			if from < bytes {
				if turn < len(stages) {
					stages[turn] = s.device.takeStage(s.queue)
					defer s.device.putStage(stages[turn])
				}
				err = start(stages[turn%2], from, min(from+piece, bytes))
			}
			if err == nil && turn > 0 {
				err = finish(stages[(turn-1)%2], previous, min(previous+piece, bytes))
			}
			if previous = from; err != nil || from >= bytes {
				return err
			}
		}
	}
	errs := make([]error, copiers)
	var group sync.WaitGroup
	for copier := 1; copier < copiers; copier++ {
		group.Go(func() { errs[copier] = work() })
	}
	errs[0] = work()
	group.Wait()
	return cmp.Or(errs...)
}
