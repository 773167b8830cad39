package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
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
	progress    io.Writer
}

func newBench(d *device.Device, progress io.Writer) (*bench, error) {
	start, startErr := d.NewEvent()
	stop, stopErr := d.NewEvent()
	return &bench{launch.Scratch{Stream: d.Stream()}, start, stop, map[*vendor]uintptr{}, progress}, errors.Join(startErr, stopErr)
}

// free frees the matrices so far, and returns and forgets the first error.
func (b *bench) free() error {
	err := b.Close()
	b.Scratch = launch.Scratch{Stream: b.Stream}
	return err
}

func matrix[T device.Scalar](b *bench, shape ...int) device.Matrix[T] {
	return launch.Temporary[T](&b.Scratch, shape...)
}

// side is one library's way to do a row's job.
type side struct {
	prepare func() error // restores the inputs, if call changes them; not timed
	call    func() error
	// check returns the error of the last call's result, scaled as LAPACK's tests scale it.
	check func() (float64, error)
}

// measure times a side by the device's clock.
func (b *bench) measure(s side, budget time.Duration) (time.Duration, error) {
	if err := b.Err(); err != nil {
		return 0, err
	}
	return medianWithin(budget, func() (time.Duration, error) { return b.time(s) })
}

// medianWithin warms up with one reading, and takes the median of as many more as fit in the budget.
func medianWithin(budget time.Duration, read func() (time.Duration, error)) (time.Duration, error) {
	const fewest, most = 3, 101
	long := min(4*budget, 200*time.Millisecond) // a call this long is timed once
	if _, err := read(); err != nil {
		return 0, err
	}
	var times []time.Duration
	for began := time.Now(); len(times) < fewest || len(times) < most && time.Since(began) < budget; {
		elapsed, err := read()
		if err != nil {
			return 0, err
		}
		if times = append(times, elapsed); times[0] > long {
			break
		}
	}
	return median(times), nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.4f", d.Seconds()*1e3) }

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
