package main

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

func TestTheCheckOfMTTKRPAcceptsOnlyItsOwnMode(t *testing.T) {
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	b := &bench{Scratch: launch.Scratch{Stream: d.Stream()}}
	tensor, factors, dst := randomMatrices[float64](b, 1, 3, 27)[0], randomMatrices[float64](b, 4, 3, 2), matrix[float64](b, 3, 2)
	for mode := range factors {
		b.Do(func() error { return blas.MTTKRP(b.Stream, tensor, factors, mode, dst) })
		right, err := mttkrpError(b, tensor, factors, mode, dst)
		wrong, _ := mttkrpError(b, tensor, factors, (mode+1)%4, dst)
		if err != nil || b.Err() != nil || right >= 30 || wrong < 30 {
			t.Errorf("mode %d: scaled errors %g, and %g as the next mode: %v, %v", mode, right, wrong, err, b.Err())
		}
	}
}
