package sparse

import (
	"sync"

	"github.com/ptxla/ptxla/device"
)

// derived is something on the device that follows from a pattern alone.
type derived interface{ Free() error }

// kept is built when a call first needs it, and serves all later calls on any stream.
type kept[V derived] struct {
	mu    sync.Mutex
	value V
	built bool
}

// get returns the value, which lasts as long as owner. Its first use on another stream waits for the one that built it.
//
// In a capture it is built at once, on a separate stream, so that replays need not. But a pattern that was
// itself captured does not exist until a replay: then the value is a temporary of j, and part of the graph.
func (k *kept[V]) get(j *job, owner indices, captured bool, build func(*job) V) (value V) {
	j.Do(func() (err error) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if value = k.value; k.built {
			return nil
		}
		s := j.Stream
		if s.Capturing() && !captured {
			if s, err = s.Device().NewStream(); err != nil {
				return err
			}
			j.Defer(s.Close)
		}
		building := newJob(s)
		value = build(building)
		if err := building.finish(); err != nil {
			return err
		}
		if s.Capturing() { // even the separate stream joins the capture, if the one that made the pattern has done so
			j.Defer(value.Free)
			return j.Stream.WaitFor(s)
		}
		if err = device.Attach(owner, value); err == nil {
			k.value, k.built = value, true
		}
		return err
	})
	return value
}
