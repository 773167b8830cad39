package linalg_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestScaleOfAColumnTooLongForOneBlock(t *testing.T) {
	dt.Four(t, testScaleOfALongColumn[float32], testScaleOfALongColumn[float64], testScaleOfALongColumn[complex64], testScaleOfALongColumn[complex128])
}

// The column's norm overflows, and in a complex type the modulus of each element does. Q is still its direction.
func testScaleOfALongColumn[T dt.Number](t *testing.T) {
	const side = 129
	s, direction := dt.Stream(t), dt.As[T](1.5+1.5i)
	top := dt.As[T](math.Ldexp(1, device.TypeOf[T]().ExponentBias()))
	q, _, err := linalg.QR(s, dt.Must(linalg.Full(s, direction*top, side*side))(t))
	if !errors.Is(err, linalg.ErrOverflow) {
		t.Fatalf("got %v, want ErrOverflow", err)
	}
	want := slices.Repeat([]T{-direction / dt.As[T](side*dt.Abs(direction))}, side*side)
	dt.WantClose(t, dt.Must(device.Download(s, q))(t)[1:], want[1:], dt.Threshold*dt.Epsilon[T]())
}
