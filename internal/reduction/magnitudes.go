package reduction

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
)

// Magnitudes is [Queue] for an op whose results are real, and a dst of any type that has their precision.
// It leaves the imaginary parts of a complex dst alone.
func Magnitudes[R, T device.Scalar](s *device.Stream, op reduce.Op, x device.Matrix[T], per Extent, dst device.Matrix[R]) error {
	if device.TypeOf[T]().IsDouble() {
		return Queue(s, Of[float64](op, x, x), per, Results[float64]{Values: device.Real[float64](dst)})
	}
	return Queue(s, Of[float32](op, x, x), per, Results[float32]{Values: device.Real[float32](dst)})
}
