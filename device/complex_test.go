package device_test

import (
	"fmt"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestComplexTransfers(t *testing.T) {
	dt.Both(t, testComplexTransfers[complex64], testComplexTransfers[complex128])
}

func testComplexTransfers[T device.Complex](t *testing.T) {
	const rows, cols = 50, 40
	s, a := dt.Stream(t), dt.Host[T]{Shape: dt.Shape{1, rows, cols}, Data: dt.Random[T](1, rows*cols)}
	m := dt.Must(device.Zeros[T](s, rows, cols))(t)
	dt.WantClose(t, dt.Must(device.Download(s, m))(t), make([]T, rows*cols), 0)

	pinned := dt.Must(device.NewPinned[T](s.Device(), rows*cols))(t)
	copy(pinned, a.T().Data)
	dt.Check(t, device.UploadAsync(s, pinned, m.T()))
	wrapped := dt.Must(device.Wrap[T](s, m.Address(), rows, cols))(t)
	dt.WantClose(t, dt.Must(device.Download(s, wrapped))(t), a.Data, 0)
	dt.WantClose(t, dt.Must(device.Download(s, m.Col(3)))(t), a.T().Data[3*rows:][:rows], 0)
	dt.Check(t, device.FreePinned(s.Device(), pinned))

	_, err := device.Wrap[T](s, m.Address()+uintptr(device.TypeOf[T]().Real().Size()), 1)
	dt.WantError(t, err, "not aligned for "+device.TypeOf[T]().String())
}

func TestComplexValuesPrint(t *testing.T) {
	s := dt.Stream(t)
	m := dt.Must(device.Upload(s, []complex128{1 + 2i, -1i / 3}, 1, 2))(t)
	if got, want := fmt.Sprintf("%v %.1f", m, device.Formatted(s, m)), "1×2 c128 [[(1.0+2.0i) (0.0-0.3i)]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestComplexArguments(t *testing.T) {
	dt.Both(t, testComplexArguments[complex64], testComplexArguments[complex128])
}

func testComplexArguments[T device.Complex](t *testing.T) {
	s, k, elem := dt.Stream(t), builder.New("set"), device.TypeOf[T]()
	alpha, i := k.Param("alpha", elem), k.Param("i", device.TypeOf[int32]())
	k.Ptr("x", elem).Store(i, alpha)
	x, grid := dt.Must(device.Zeros[T](s, 2))(t), device.Grid{X: 1, Threads: 1}
	dt.Check(t, s.Launch(k, grid, T(1.5-2i), 1, x))
	dt.WantClose(t, dt.Must(device.Download(s, x))(t), []T{0, 1.5 - 2i}, 0)

	dt.WantError(t, s.Launch(k, grid, 1.5, 1, x), "argument 1 (alpha): want "+elem.String()+", not float64")
	dt.WantError(t, s.Launch(k, grid, 1.5, -2.0, 1, x), "takes 3 arguments (alpha, i, x), not 4")
	dt.WantError(t, s.Launch(k, grid, T(1), 1, dt.Must(device.New[float64](s, 4))(t)), "argument 3 (x): want a Matrix of "+elem.String())
}
