package lapack

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestAShortPanelAgreesWithStrips(t *testing.T) {
	dt.Four(t, testShortPanel[float32], testShortPanel[float64], testShortPanel[complex64], testShortPanel[complex128])
}

// A block with four rows to a thread is chosen only where shared memory has no room for strips.
func testShortPanel[T dt.Number](t *testing.T) {
	const batch, m, n = 2, 200, 7
	s, data := dt.Stream(t), dt.Random[T](1, batch*m*n)
	factor := func(run func(reflectors[T]) error) []T {
		f := reflectors[T]{a: dt.Must(device.Upload(s, data, batch, m, n))(t), tau: dt.Must(device.New[T](s, batch, n, 1))(t)}
		dt.Check(t, run(f))
		return append(dt.Must(device.Download(s, f.a))(t), dt.Must(device.Download(s, f.tau))(t)...)
	}
	want := factor(func(f reflectors[T]) error { return Geqrf(s, f.a, f.tau) })
	got := factor(func(f reflectors[T]) error {
		w := newQRWork[T](s)
		variant, team := w.problem(f.a).Panel()
		w.factorPanel(variant, team, f, nil)
		return w.Close()
	})
	for i := range got {
		dt.WantSmall(t, "the difference", dt.Abs(got[i]-want[i])/(math.Sqrt(m)*dt.Epsilon[T]()))
	}
}
