package device_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestParts(t *testing.T) {
	dt.Both(t, testParts[float32, complex64], testParts[float64, complex128])
}

func testParts[R dt.Float, T device.Complex](t *testing.T) {
	s, shape := dt.Stream(t), dt.Shape{2, 3, 5}
	re, im := dt.Random[R](1, shape.Len()), dt.Random[R](2, shape.Len())
	want := make([]T, shape.Len())
	for i := range want {
		want[i] = T(complex(float64(re[i]), float64(im[i])))
	}
	for _, layout := range dt.Layouts {
		z := dt.Place(t, s, layout, want, shape[0], shape[1], shape[2])
		dt.WantClose(t, dt.Must(device.Download(s, device.Real[R](z.Matrix)))(t), re, 0)
		dt.WantClose(t, dt.Must(device.Download(s, device.Imag[R](z.Matrix)))(t), im, 0)

		z = dt.Place(t, s, layout, make([]T, shape.Len()), shape[0], shape[1], shape[2])
		dt.Check(t, device.UploadTo(s, re, device.Real[R](z.Matrix)))
		dt.Check(t, device.UploadTo(s, im, device.Imag[R](z.Matrix)))
		dt.WantClose(t, z.Result(t), want, 0)
	}
}

func TestPartsOfTheWrongType(t *testing.T) {
	s := dt.Stream(t)
	x, z := dt.Must(device.New[float32](s, 2))(t), dt.Must(device.New[complex64](s, 2))(t)
	if device.Real[float32](x) != x {
		t.Error("a real matrix is not its own real part")
	}
	dt.WantError(t, device.Imag[float32](x).Err(), "2×1 f32", "no imaginary parts")
	dt.WantError(t, device.Real[float64](z).Err(), "2×1 c64", "its parts are f32, not f64")
	dt.WantError(t, device.Imag[int32](z).Err(), "its parts are f32, not s32")
	dt.WantError(t, device.Real[float32](z.Row(2)).Err(), "out of range")
	dt.WantError(t, device.Imag[float32](device.Matrix[complex64]{}).Err(), "zero value")
}
