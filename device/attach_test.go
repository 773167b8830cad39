package device_test

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestAnAttachedMatrixIsFreedWithItsOwner(t *testing.T) {
	s := dt.Stream(t)
	vector := func(s *device.Stream) device.Matrix[float32] { return dt.Must(device.New[float32](s, 4))(t) }
	var owner, part device.Matrix[float32]
	dt.Check(t, s.Scope(func(s *device.Stream) error {
		owner = vector(s)
		dt.Check(t, s.Scope(func(s *device.Stream) error {
			part = vector(s)
			return errors.Join(device.Attach(owner, part), device.Attach(owner, owner), device.Attach(owner, device.Matrix[int32]{}))
		}))
		return part.Err()
	}))
	late := vector(s)
	for _, err := range []error{part.Err(), device.Attach(owner, late), late.Err()} {
		if !errors.Is(err, device.ErrFreed) {
			t.Errorf("got %v, want ErrFreed", err)
		}
	}
	if held := s.Device().Stats().BytesInUse; held != 0 {
		t.Errorf("%d bytes are still in use", held)
	}
	dt.WantError(t, device.Attach(vector(s), vector(dt.Stream(t))), "device.Attach", "another device")
}

func TestCapturing(t *testing.T) {
	s := dt.Stream(t)
	var inside, outside bool
	graph := dt.Must(s.Device().Capture(func(captured *device.Stream) error {
		inside, outside = captured.Capturing(), s.Capturing()
		return nil
	}))(t)
	dt.Check(t, graph.Close())
	if !inside || outside || (*device.Stream)(nil).Capturing() || new(device.Stream).Capturing() {
		t.Errorf("inside the capture %v, outside %v, or a stream that is none captures", inside, outside)
	}
}
