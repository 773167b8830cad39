package linalg

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

// rehearse has the first call of a function of many kernels wait for the slowest compilation and not for their sum.
// call makes the call again, on stand-ins for the checked operands a and b. It takes the path on which no member fails.
func rehearse[T device.Scalar](s *device.Stream, name string, a, b device.Matrix[T], call func(s *device.Stream, a, b device.Matrix[T])) {
	if a.Len() == 0 || b.Len() == 0 {
		return
	}
	launch.RehearseAtAnySize(s, name, a, b, func(s *device.Stream) error {
		call(s, launch.StandIn(s, a), launch.StandIn(s, b))
		return nil
	})
}
