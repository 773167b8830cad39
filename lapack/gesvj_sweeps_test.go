package lapack

import (
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
)

// sparselyCoupled returns members whose columns differ in length, and are oblique
// only to a few others in far panels. They converge in few sweeps, and only if all panels meet.
func sparselyCoupled[T Float](batch, m, n int) (data []T) {
	for member := range batch {
		data = append(data, tabulate[T](m, n, func(i, j int) float64 {
			switch {
			case i%n == j:
				return float64(1 + (j*37+member)%n)
			case j%16 == 0 && i == (j*5+35)%n:
				return 3
			}
			return 0
		})...)
	}
	return data
}

func TestGesvjSharesPanelsOutInEveryWay(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		target      ptx.Target
		batch, m, n int
	}{
		{ptx.SM90, 1, 130, 100}, // slices of two pairs
		{ptx.SM86, 3, 100, 70},  // a crew for each member
		{ptx.SM75, 9, 60, 40},   // on the emulator, more members than blocks
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			checkedSVD(t, dt.StreamFor(t, c.target), thinSVD(c.m, c.n).asLarge(), sparselyCoupled[float32](c.batch, c.m, c.n))
		})
	}
}

func TestGesvjOfManyPanels(t *testing.T) {
	dt.NeedLarge(t)
	dt.Both(t, testGesvjOfManyPanels[float32], testGesvjOfManyPanels[float64])
}

func testGesvjOfManyPanels[T Float](t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		const m, n = 330, 260
		c, smallest := thinSVD(m, n).asLarge(), byPrecision[T](1e-6, 1e-12)
		checkedSVD(t, s, c, withSpectrum[T](m, n, func(i int) float64 { return math.Pow(smallest, float64(i)/n) }))
		checkedSVD(t, s, c, withSpectrum[T](m, n, func(i int) float64 { return float64(i % 3) }))

		batch := s.Device().Info().Multiprocessors + 7
		r := runSVD(t, s, thinSVD(100, 90).asLarge(), dt.Random[T](1, batch*100*90))
		for _, member := range []int{0, batch / 2, batch - 1} {
			r.member(member).check(t)
		}
	})
}
