package device_test

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func wantInUse(t *testing.T, s *device.Stream, want int) {
	t.Helper()
	if used := s.Device().Stats().BytesInUse; used != want {
		t.Errorf("%d bytes are in use, want %d", used, want)
	}
}

func TestScopeFreesHoweverItEnds(t *testing.T) {
	s := dt.Stream(t)
	outside := dt.Must(device.Zeros[float32](s, 1))(t)
	failure := errors.New("failure")
	for _, end := range []func() error{func() error { return nil }, func() error { return failure }, func() error { panic(failure) }} {
		var lost, kept device.Matrix[float32]
		var escaped *device.Stream
		func() {
			defer func() { _ = recover() }()
			err := s.Scope(func(s *device.Stream) error {
				escaped, lost = s, dt.Must(device.Zeros[float32](s, 100))(t)
				kept = device.Keep(s, dt.Must(device.Upload(s, []float32{1, 2}))(t).T())
				device.Keep(s, outside)
				dt.Check(t, s.Close())
				return end()
			})
			wantIs(t, err, end())
		}()
		wantIs(t, lost.Err(), device.ErrFreed)
		wantIs(t, escaped.Sync(), device.ErrClosed)
		wantContents(t, s, kept, 1, 2)
		dt.Check(t, kept.Free())
		wantInUse(t, s, 4)
	}
}

func TestKeptMatricesPassToTheOuterScope(t *testing.T) {
	s := dt.Stream(t)
	var once, twice device.Matrix[float32]
	dt.Check(t, s.Scope(func(outer *device.Stream) error {
		dt.Check(t, outer.Scope(func(inner *device.Stream) error {
			once = device.Keep(inner, device.Keep(inner, dt.Must(device.Zeros[float32](inner, 1))(t)))
			twice = device.Keep(outer, dt.Must(device.Zeros[float32](inner, 2))(t))
			_, err := device.Zeros[float32](inner, 4)
			return err
		}))
		wantInUse(t, s, 12)
		return once.Err()
	}))
	wantIs(t, once.Err(), device.ErrFreed)
	wantContents(t, s, twice, 0, 0)
}

// model holds matrices in each way that a user's type might.
type model struct {
	self   *model
	stream *device.Stream
	layers []device.Matrix[float32]
	byName map[string]any
	bias   [1]*device.Matrix[float32]
}

func (*model) Free() error { return nil }

func TestKeepFindsTheMatricesOfAnyType(t *testing.T) {
	s := dt.Stream(t)
	dt.Check(t, s.Scope(func(s *device.Stream) error {
		zeros := func(n int) device.Matrix[float32] { return dt.Must(device.Zeros[float32](s, n))(t) }
		bias, _ := zeros(1), zeros(100)
		m := &model{stream: s, layers: []device.Matrix[float32]{zeros(2), {}}, byName: map[string]any{"w": zeros(4), "none": nil}, bias: [1]*device.Matrix[float32]{&bias}}
		m.self = m
		device.Keep(s, m)
		device.Keep(s, (*model)(nil))
		return nil
	}))
	wantInUse(t, s, 4*(1+2+4))
}

func TestScopeForgetsWhatIsFreedEarly(t *testing.T) {
	s := dt.Stream(t)
	dt.Check(t, s.Scope(func(s *device.Stream) error {
		previous := dt.Must(device.New[float32](s, 1))(t)
		for range 100 {
			next := dt.Must(device.New[float32](s, 1))(t)
			dt.Check(t, previous.Free())
			previous = next
		}
		if owned := s.OwnedByScope(); owned != 1 {
			t.Errorf("the scope remembers %d matrices, want 1", owned)
		}
		return nil
	}))
	wantInUse(t, s, 0)
}

func TestScopeAndCaptureInsideEachOther(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Zeros[float32](s, 1))(t)
	var g *device.Graph
	dt.Check(t, s.Scope(func(s *device.Stream) (err error) {
		g, err = s.Device().Capture(func(s *device.Stream) error {
			return s.Scope(func(s *device.Stream) error {
				temporary, _ := device.Zeros[float32](s, 2)
				return errors.Join(add(s, 1, temporary), add(s, 1, x))
			})
		})
		return err
	}))
	dt.Check(t, errors.Join(s.Replay(g), s.Replay(g)))
	wantContents(t, s, x, 2)
	wantInUse(t, s, 12)
	dt.Check(t, g.Close())
	wantInUse(t, s, 4)
}
