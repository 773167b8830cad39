package stress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// hog is a product with more blocks than run at once.
var hog = call{name: "Gemm", prepare: func(o *operands) func() error {
	n := size(32, 2048)
	a, c := o.random(n, n), o.zeros(n, n)
	return func() error { return blas.Gemm(o.s, blas.NoTrans, blas.NoTrans, 1, a, a, 0, c) }
}}

// The emulator runs one kernel at a time, so there this tests only that streams share no state on the host.
func TestStreamsShareTheDevice(t *testing.T) {
	const streams = 8
	d := dt.Stream(t).Device()
	contended := slices.Concat(spreadCalls, onGPU(otherTypeCalls), onGPU(krylovCalls))
	c := crowd{t: t, alone: map[string]outcome{}}
	for range streams {
		c.streams = append(c.streams, dt.Must(d.NewStream())(t))
	}
	for _, each := range append([]call{hog}, contended...) {
		o := &operands{t: t, s: d.Stream()}
		dt.Check(t, repeated(each.prepare(o)))
		c.alone[each.name] = dt.Must(o.collect())(t)
	}
	defer c.startHog(d.Stream())()

	// Different calls side by side, and on a GPU each call beside itself too.
	for first := 0; first < len(contended); first += size(streams, streams/2) {
		c.run(slices.Concat(contended, contended)[first:][:streams])
	}
	if dt.Large() {
		for _, each := range contended {
			c.run(slices.Repeat([]call{each}, streams))
		}
	}
}

// repeated makes a call often enough to overlap with those of other goroutines.
func repeated(run func() error) (err error) {
	for range size(1, 4) {
		err = errors.Join(err, run())
	}
	return err
}

// crowd runs calls at once, and compares their outcomes with those that they have alone.
type crowd struct {
	t       *testing.T
	streams []*device.Stream
	alone   map[string]outcome
}

func (c crowd) startHog(s *device.Stream) (stop func()) {
	o := &operands{t: c.t, s: s}
	run := hog.prepare(o)
	ctx, cancel := context.WithCancel(c.t.Context())
	var group sync.WaitGroup
	group.Go(func() {
		err := run()
		for err == nil && ctx.Err() == nil {
			err = errors.Join(repeated(run), s.Sync())
		}
		if err = errors.Join(err, c.check(hog, o)); err != nil {
			c.t.Errorf("%s: %v", hog.name, err)
		}
	})
	return func() {
		cancel()
		group.Wait()
	}
}

// run makes a call on each stream. All operands are uploaded first, so that the calls start together.
func (c crowd) run(calls []call) {
	var names []string
	var jobs []func()
	for i, each := range calls {
		o := &operands{t: c.t, s: c.streams[i]}
		run := each.prepare(o)
		names, jobs = append(names, each.name), append(jobs, func() {
			if err := errors.Join(repeated(run), c.check(each, o)); err != nil {
				c.t.Errorf("%s, among %q: %v", each.name, names, err)
			}
		})
	}
	if dt.Large() { // A deadlock would hold the card for good. Ending the process frees it.
		defer time.AfterFunc(40*time.Second, func() { panic(fmt.Sprintf("deadlock among %q", names)) }).Stop()
	}
	var group sync.WaitGroup
	for _, job := range jobs {
		group.Go(job)
	}
	group.Wait()
}

func (c crowd) check(made call, o *operands) error {
	got, err := o.collect()
	if err != nil {
		return err
	}
	return got.compare(c.alone[made.name])
}
