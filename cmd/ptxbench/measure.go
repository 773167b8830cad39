package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

// bench is what every row works with. Its Scratch owns the row's matrices.
type bench struct {
	launch.Scratch
	start, stop *device.Event
	handles     map[*vendor]uintptr
}

func newBench(d *device.Device) (*bench, error) {
	start, startErr := d.NewEvent()
	stop, stopErr := d.NewEvent()
	return &bench{launch.Scratch{Stream: d.Stream()}, start, stop, map[*vendor]uintptr{}}, errors.Join(startErr, stopErr)
}

func (b *bench) reset() { b.Scratch = launch.Scratch{Stream: b.Stream} }

func matrix[T device.Elem](b *bench, shape ...int) device.Matrix[T] {
	return launch.Temporary[T](&b.Scratch, shape...)
}

// side is one library's way to do a row's job.
type side struct {
	prepare func() error // restores the inputs, if call changes them; not timed
	call    func() error
	// check returns the error of the last call's result, scaled as LAPACK's tests scale it.
	check func() (float64, error)
}

type reading struct {
	median      time.Duration
	scaledError float64
}

func (r reading) milliseconds() float64 { return r.median.Seconds() * 1000 }

type result struct{ peer, ours reading }

// verdict fails a row in which either side is wrong, since its time then means nothing.
func (r result) verdict() (err error) {
	const threshold = 30
	for who, scaled := range map[string]float64{"our": r.ours.scaledError, "the peer's": r.peer.scaledError} {
		if scaled >= threshold || math.IsNaN(scaled) {
			err = errors.Join(err, fmt.Errorf("%s scaled error is %.3g, not below %d", who, scaled, threshold))
		}
	}
	return err
}

func (b *bench) compare(peer, ours side) (r result, err error) {
	if err := b.Err(); err != nil {
		return r, err
	}
	if r.peer, err = b.measure(peer); err != nil {
		return r, fmt.Errorf("the peer: %w", err)
	}
	r.ours, err = b.measure(ours)
	return r, err
}

// measure warms a side up, and takes the median of as many calls as fit in a short while.
func (b *bench) measure(s side) (r reading, err error) {
	const fewest, most, budget = 3, 101, 100 * time.Millisecond
	const long = 200 * time.Millisecond // a call this long is timed once
	if _, err := b.time(s); err != nil {
		return r, err
	}
	var times []time.Duration
	for began := time.Now(); len(times) < fewest || len(times) < most && time.Since(began) < budget; {
		elapsed, err := b.time(s)
		if err != nil {
			return r, err
		}
		if times = append(times, elapsed); times[0] > long {
			break
		}
	}
	slices.Sort(times)
	r.median = times[len(times)/2]
	r.scaledError, err = s.check()
	return r, err
}

// time times one call on an idle device, so that its cost on the host counts too.
func (b *bench) time(s side) (time.Duration, error) {
	if s.prepare != nil {
		if err := s.prepare(); err != nil {
			return 0, err
		}
	}
	if err := cmp.Or(b.Stream.Sync(), b.Stream.Record(b.start), s.call(), b.Stream.Record(b.stop)); err != nil {
		return 0, err
	}
	return b.stop.Since(b.start)
}
