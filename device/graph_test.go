package device_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestPinnedCopies(t *testing.T) {
	s := dt.Stream(t)
	d := s.Device()
	const chunks, size = 4, 1000
	host, x := dt.Must(device.NewPinned[float32](d, chunks*size))(t), dt.Must(device.New[float32](s, chunks, size))(t)
	want := dt.Random[float32](1, len(host))
	copy(host, want)
	for i := range chunks {
		own, part := dt.Must(d.NewStream())(t), host[i*size:][:size]
		dt.Check(t, errors.Join(device.UploadAsync(own, part, x.Row(i)), add(own, 2, x.Row(i)), device.DownloadAsync(own, x.Row(i).ReverseCols(), part)))
		slices.Reverse(want[i*size:][:size])
	}
	for i := range want {
		want[i] += 2
	}
	dt.Check(t, errors.Join(device.FreePinned(d, host), device.FreePinned(d, host))) // waits for the copies
	dt.WantClose(t, host, want, 0)
	dt.WantError(t, device.UploadAsync(s, host, x), "not from NewPinned")
	_, err := device.NewPinned[float32](d, -1)
	dt.WantError(t, err, "negative")
}

func TestUploadIsDoneWithPinnedData(t *testing.T) {
	s := dt.Stream(t)
	host := dt.Must(device.NewPinned[int32](s.Device(), 1<<18))(t)
	x := dt.Must(device.Upload(s, host))(t)
	host[len(host)-1] = 1
	wantContents(t, s, x.Row(len(host)-1), 0)
}

func TestGraphReplaysWithNewContents(t *testing.T) {
	s := dt.Stream(t)
	d := s.Device()
	a, x, err := solvable(s)
	dt.Check(t, err)
	in, out := dt.Must(device.NewPinned[float32](d, x.Len()))(t), dt.Must(device.NewPinned[float32](d, 2))(t)
	before := d.Stats().BytesInUse

	g := dt.Must(d.Capture(func(s *device.Stream) error {
		side, forked := dt.Must(d.NewStream())(t), dt.Must(d.NewEvent())(t)
		dt.Check(t, errors.Join(s.Record(forked), side.Wait(forked), forked.Close()))
		temporary := dt.Must(device.Zeros[float32](side, 1))(t)
		return errors.Join(
			add(side, 5, temporary), device.DownloadAsync(side, temporary, out[1:]), temporary.Free(), side.Close(),
			device.UploadAsync(s, in, x), solve(s, a, x), device.DownloadAsync(s, x.Row(69), out[:1]))
	}))(t)
	wantContents(t, s, x.Row(69), 1) // nothing has run

	for _, b := range []float32{1, 2, 3} {
		copy(in, slices.Repeat([]float32{b}, len(in)))
		dt.Check(t, errors.Join(s.Replay(g), s.Sync()))
		dt.WantClose(t, out, []float32{70 * b, 5}, 0)
	}

	dt.Check(t, device.FreePinned(d, out))
	dt.WantError(t, s.Replay(g), "pinned memory", "freed")
	dt.Check(t, errors.Join(g.Close(), g.Close()))
	wantIs(t, s.Replay(g), device.ErrClosed)
	if used := d.Stats().BytesInUse; used != before {
		t.Errorf("%d bytes are in use, want %d", used, before)
	}
}

func TestGraphOfAFreedMatrix(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 3))(t)
	g := dt.Must(s.Device().Capture(func(s *device.Stream) error { return add(s, 1, x) }))(t)
	dt.Check(t, errors.Join(s.Replay(g), x.Free()))
	wantIs(t, s.Replay(g), device.ErrFreed)
}

func TestWhatCannotBeCaptured(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	empty := dt.Must(s.Device().Capture(func(*device.Stream) error { return nil }))(t)
	for want, work := range map[string]func(*device.Stream) error{
		"Sync waits":        (*device.Stream).Sync,
		"use DownloadAsync": func(c *device.Stream) error { return device.DownloadTo(c, x, []float32{0}) },
		"use UploadAsync":   func(c *device.Stream) error { return device.UploadTo(c, []float32{9}, x) },
		"the same capture":  func(c *device.Stream) error { return c.WaitFor(s) },
		"another graph":     func(c *device.Stream) error { return c.Replay(empty) },
	} {
		_, err := s.Device().Capture(func(c *device.Stream) error { return errors.Join(add(c, 1, x), work(c)) })
		dt.WantError(t, err, want)
	}
	dt.Check(t, errors.Join(s.Replay(empty), add(s, 2, x)))
	wantContents(t, s, x, 2)
}

func TestWorkThatEscapesACapture(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	for _, escape := range []func(*device.Stream) error{
		func(*device.Stream) error { return add(s, 1, x) },
		func(c *device.Stream) error { c.Handle(); return nil },
	} {
		_, err := s.Device().Capture(escape)
		dt.WantError(t, err, "graph would be empty", "the stream that Capture gives")
	}
	// Preparing an input on the outer stream is no mistake.
	g := dt.Must(s.Device().Capture(func(c *device.Stream) error { return errors.Join(add(s, 1, x), add(c, 10, x)) }))(t)
	dt.Check(t, s.Replay(g))
	wantContents(t, s, x, 12)
}

func TestForksInACapture(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 1000))(t)
	work := func(s *device.Stream) error {
		return s.Scope(func(s *device.Stream) (err error) {
			for range 3 {
				fork := dt.Must(s.Fork())(t)
				temporary, _ := device.Zeros[float32](fork, 1)
				err = errors.Join(err, add(fork, 1, temporary), add(fork, 1, x), fork.Close(), add(s, 1, x))
			}
			return err
		})
	}
	g := dt.Must(s.Device().Capture(work))(t)
	dt.Check(t, errors.Join(work(s), s.Replay(g), work(s), g.Close()))
	wantContents(t, s, x.Row(999), 18)
	wantInUse(t, s, 4000)
}
