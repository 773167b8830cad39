package lapack

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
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

// Only a large matrix gets here through Geqrf. The shorter update comes after the next panel's columns, and the longer before.
func TestAnUpdateOnTheSideStreamIsAProductWithTheInverseOfQ(t *testing.T) {
	t.Parallel()
	const m, count, next = 32, 2, 64
	s := dt.SmallStream(t)
	card, c128 := launch.Card(s), device.TypeOf[complex128]()
	f := reflectors[complex128]{a: dt.Must(device.Upload(s, dt.Random[complex128](1, m*count), m, count))(t), tau: dt.Must(device.New[complex128](s, count))(t)}
	dt.Check(t, Geqrf(s, f.a, f.tau))
	for _, elements := range []int{tuning.QR.For(card).SideElements.Of(c128), tuning.QR.For(card).WaitElements.Of(c128)} {
		// Every column is the matrix's first, which Qᴴ takes to that of R.
		n, w := next+elements*card.Multiprocessors/m, newQRWork[complex128](s)
		c, first := dt.Must(device.New[complex128](s, m, n))(t), dt.Must(device.Upload(s, dt.Random[complex128](1, m*count), m, count))(t).Col(0)
		dt.Check(t, blas.Copy(s, first.Broadcast(1, m, n), c))
		w.update(w.unpack(f), c, 1)
		if w.fork == nil {
			t.Errorf("%d columns took no side stream", n)
		}
		dt.Check(t, w.Close())
		got, beta, worst := dt.Must(device.Download(s, c))(t), dt.Must(device.Download(s, f.a))(t)[0], 0.0
		for i, element := range got {
			if i < n {
				element -= beta
			}
			worst = max(worst, dt.Abs(element/beta))
		}
		dt.WantSmall(t, "the difference", worst/dt.Epsilon[complex128]())
	}
}
