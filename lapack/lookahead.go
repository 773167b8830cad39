package lapack

import (
	"errors"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

// lookAhead is the Scratch of a blocked factorization that factors the next panel while the columns after it are
// still being updated. One of the two goes to a side stream, which is forked when it is first needed.
type lookAhead struct {
	launch.Scratch
	fork    *device.Stream
	pending bool // whether the fork has work that the caller's stream does not wait for yet
}

func newLookAhead(s *device.Stream) lookAhead { return lookAhead{Scratch: launch.Scratch{Stream: s}} }

// meet starts a step: each stream waits for what the other has queued. The side
// stream waits first, so that a chain of work on it does not pass through the caller's.
func (l *lookAhead) meet(options ...device.StreamOption) {
	l.Do(func() (err error) {
		if l.fork != nil {
			return l.fork.WaitFor(l.Stream)
		}
		l.fork, err = l.Stream.Fork(options...)
		return err
	})
	l.awaitSide()
}

// side returns the side stream, for work that is queued at once. A meet must have come before.
func (l *lookAhead) side() *device.Stream {
	l.pending = true
	return l.fork
}

// awaitSide makes the caller's stream wait for the side stream's work so far.
func (l *lookAhead) awaitSide() {
	if l.pending {
		l.Do(func() error { return l.Stream.WaitFor(l.fork) })
		l.pending = false
	}
}

// Close joins the side stream, also after an error, before it frees the temporaries that work there may use.
func (l *lookAhead) Close() error { return errors.Join(l.fork.Close(), l.Scratch.Close()) }
