package stress

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

// fork stands among the names of kernels for a stream that a routine has made.
const fork = "fork"

func TestEachAllocationCanFail(t *testing.T) {
	dt.NeedTime(t)
	t.Parallel()
	a, d := newAudited(t)
	failEachAllocation(t, a, d, allCalls)
}

// The emulator would take minutes over these, so it runs none of their kernels.
func TestEachAllocationOfALargeCallCanFail(t *testing.T) {
	dt.NeedTime(t)
	t.Parallel()
	a, d := newAudited(t)
	if dt.OnGPU() {
		dt.NeedLarge(t)
	} else {
		a.Backend = readableRoster{&roster{idle: idle{a.Backend}, unlaunched: map[string]bool{}}}
	}
	batch := a.Info().Multiprocessors
	failEachAllocation(t, a, d, []call{
		{"Getrf in parts", "lu_tiled", getrf(sizes{256, 256}, sizes{256, 256})},
		{"Inv by panels", "invertpanels", inv(sizes{batch, batch}, sizes{145, 145})},
		{"Inv with a border", "inverse_finish", inv(sizes{batch, batch}, sizes{257, 257})},
		{"Lstsq by the Gram matrix", "certify_gram", func(o *operands) func() error {
			tall := o.random(max(2048, 768*batch), 32)
			return func() error {
				x, err := linalg.Lstsq(o.s, tall, tall.Col(0))
				return errors.Join(err, x.Free()) // with no kernels, nothing has written it
			}
		}},
		{"Heevx by panels", "hetrd_panel", heevx(sizes{1600, 1600}, sizes{200, 200})},
		{"Gesvj that preconditions and recovers U", "svd_signs", gesvj(sizes{1536, 1536}, sizes{1536, 1536}, lapack.ThinVectors)},
	})
}

// readableRoster downloads what its memory holds, since a device that was opened as the emulator checks its mailbox that way.
type readableRoster struct{ *roster }

func (r readableRoster) CopyOut(s driver.Stream, dst []byte, src driver.Address) error {
	return r.idle.CopyOut(s, dst, src)
}

// wantReached checks what the call has launched, where its sizes are those that were chosen for that.
func (c call) wantReached(t *testing.T, a *auditor) {
	t.Helper()
	names := strings.Join(slices.Sorted(maps.Keys(a.launched)), " ")
	if !dt.OnGPU() && !dt.Posing() && !strings.Contains(names, c.reaches) {
		t.Errorf("the call reached no %s, only %s", c.reaches, names)
	}
}

func failEachAllocation(t *testing.T, a *auditor, d *device.Device, calls []call) {
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			clear(a.launched)
			want := attempt(t, a, d, c, func(run func() error) error { return run() })
			c.wantReached(t, a)
			var got outcome
			for k := 1; got == nil; k++ {
				got = attempt(t, a, d, c, func(run func() error) error {
					a.countdown = k
					defer func() { a.countdown = 0 }()
					return run()
				})
			}
			dt.Check(t, got.compare(want))
		})
	}
}

// Other processes may be using the card, so matrices use up a budget instead,
// all but some room that grows until the call fits.
func TestCallsRecoverFromExhaustedMemory(t *testing.T) {
	dt.NeedLarge(t)
	t.Parallel()
	const budget = 256 << 20
	a, d := newAudited(t)
	for _, c := range spreadCalls {
		t.Run(c.name, func(t *testing.T) {
			want := attempt(t, a, d, c, func(run func() error) error { return run() })
			var got outcome
			for room := 0; got == nil; room = max(16*room, 256) {
				if room > budget {
					t.Fatalf("the call does not fit in %d bytes", room/16)
				}
				got = attempt(t, a, d, c, func(run func() error) error {
					unlimited := a.budget
					a.budget = budget
					defer func() { a.budget = unlimited }()
					ballast := dt.Must(device.Zeros[int32](d.Stream(), (budget-room)/4))(t)
					return errors.Join(run(), ballast.Free())
				})
			}
			dt.Check(t, got.compare(want))
		})
	}
}

// attempt makes a call by way of hinder, and checks that it leaves nothing behind.
// It returns nil if an allocation was refused, which the call must have reported.
//
// All streams are new, so that every attempt allocates the same mailboxes.
func attempt(t *testing.T, a *auditor, d *device.Device, c call, hinder func(run func() error) error) (got outcome) {
	t.Helper()
	held, bytes, refusals := a.held(), d.Stats().BytesInUse, a.refusals
	o := &operands{t: t, s: d.Stream()}
	run := c.prepare(o)
	takeIdleStreams(t, a, d.NewStream)
	o.s = dt.Must(d.NewStream())(t)
	dt.Check(t, o.s.WaitFor(d.Stream()))
	old := maps.Clone(a.streams)

	err := hinder(run)
	forks := 0
	for s, own := range a.streams {
		if old[s] == nil {
			forks++
			a.launched[fork] = true
			if joined := a.streams[driver.Stream(o.s.Handle())][s]; joined != own[s] {
				t.Errorf("the caller's stream waits for %d of a forked stream's %d launches", joined, own[s])
			}
		}
	}
	if closed := takeIdleStreams(t, a, o.s.Fork); closed != forks {
		t.Errorf("%d of %d forked streams were closed", closed, forks)
	}

	if a.refusals == refusals {
		dt.Check(t, err)
		got = dt.Must(o.collect())(t)
	} else {
		if !errors.Is(err, device.ErrOutOfMemory) {
			t.Errorf("got %v, want ErrOutOfMemory", err)
		}
		dt.Check(t, errors.Join(o.s.Sync(), o.free()))
	}
	if moreHeld, moreBytes := a.held()-held, d.Stats().BytesInUse-bytes; moreHeld != 0 || moreBytes != 0 {
		t.Errorf("%d allocations and %d bytes leak, with the error %v", moreHeld, moreBytes, err)
	}
	return got
}

// takeIdleStreams counts the closed streams that open has for reuse, and takes them for good.
func takeIdleStreams(t *testing.T, a *auditor, open func(...device.StreamOption) (*device.Stream, error)) (count int) {
	t.Helper()
	a.outOfStreams = true
	defer func() { a.outOfStreams = false }()
	for _, options := range [][]device.StreamOption{nil, {device.HighPriority()}} {
		for _, err := open(options...); err == nil; _, err = open(options...) {
			count++
		}
	}
	return count
}
