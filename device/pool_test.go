package device_test

import (
	"errors"
	"testing"
	"time"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// Package internal/pool tests the same rules without a GPU.

// eachPool runs test on the driver's pool, and as on a card that has none.
func eachPool(t *testing.T, test func(t *testing.T, s *device.Stream)) {
	for _, setting := range []string{"1", "0"} {
		t.Run("pools="+setting, func(t *testing.T) {
			t.Setenv("PTXLA_MEMORY_POOLS", setting)
			test(t, dt.Stream(t))
		})
	}
}

func TestTrim(t *testing.T) {
	eachPool(t, func(t *testing.T, s *device.Stream) {
		d := s.Device()
		large, small := dt.Must(device.Zeros[float32](s, 1<<22))(t), dt.Must(device.Zeros[float32](s, 1))(t)
		dt.Check(t, errors.Join(add(s, 1, small), d.Trim()))
		if stats := d.Stats(); stats.BytesInPool < stats.BytesInUse {
			t.Errorf("the pool is smaller than what is in use: %+v", stats)
		}
		wantContents(t, s, small, 1)
		dt.Check(t, errors.Join(large.Free(), small.Free(), d.Trim()))
		if stats := d.Stats(); stats.BytesInPool != 0 {
			t.Errorf("%d bytes are left in the pool", stats.BytesInPool)
		}
	})
}

func TestThePoolDoesNotKeepTheCard(t *testing.T) {
	dt.NeedLarge(t)
	eachPool(t, func(t *testing.T, s *device.Stream) {
		d := s.Device()
		capacity := d.Info().MemoryBytes
		_, err := device.New[float32](s, capacity>>12-1, 1<<10) // more than is free beside the context
		wantIs(t, err, device.ErrOutOfMemory)
		if held := d.Stats().BytesInPool; held != 0 {
			t.Errorf("%d bytes are held after a failure", held)
		}

		third := dt.Must(device.Zeros[float32](s, capacity/3>>12, 1<<10))(t)
		dt.Check(t, third.Free())
		for limit := time.Now().Add(10 * time.Second); d.Stats().BytesInPool > capacity/7; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("%d idle bytes are never given back", d.Stats().BytesInPool)
			}
		}
	})
}
