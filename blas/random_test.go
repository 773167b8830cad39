package blas_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

type randomFill[T blas.Number] func(*device.Stream, uint64, device.Matrix[T]) error

func (fill randomFill[T]) draw(t *testing.T, s *device.Stream, seed uint64, layout dt.Layout, shape dt.Shape) (parts []float64) {
	dst := placeStale[T](t, s, layout, shape)
	dt.Check(t, fill(s, seed, dst.Matrix))
	for _, z := range dt.Convert[complex128](dst.Result(t)) {
		parts = append(parts, []float64{real(z), imag(z)}[:device.TypeOf[T]().Parts()]...)
	}
	return parts
}

// Philox4x32-10's published output for a counter and key of zeros begins 6627e8d5 e169c58d.
func TestUniformIsPhilox(t *testing.T) {
	s := dt.Stream(t)
	dt.WantClose(t, randomFill[float32](blas.FillUniform[float32]).draw(t, s, 0, dt.Layouts[0], dt.Shape{1, 1, 1}), []float64{0x6627e8 * 0x1p-24}, 0)
	dt.WantClose(t, randomFill[float64](blas.FillUniform[float64]).draw(t, s, 0, dt.Layouts[0], dt.Shape{1, 1, 1}), []float64{(0x6627e8d5e169c58d >> 11) * 0x1p-53}, 0)
}

func TestRandomFills(t *testing.T) {
	dt.Four(t, testRandomFills[float32], testRandomFills[float64], testRandomFills[complex64], testRandomFills[complex128])
}

// The parts of complex elements make one series, so they too must be independent.
func testRandomFills[T blas.Number](t *testing.T) {
	s, n, parts := dt.Stream(t), slices.Max(dt.Sizes([]int{8000}, 4_000_000)), device.TypeOf[T]().Parts()
	normal := distuv.Normal{Sigma: math.Sqrt(1 / float64(parts))}
	var series [][]float64
	for _, c := range []struct {
		fill randomFill[T]
		cdf  func(float64) float64
	}{{blas.FillUniform[T], distuv.UnitUniform.CDF}, {blas.FillNormal[T], normal.CDF}} {
		for _, seed := range []uint64{1, 2, 1<<32 + 1} {
			series = append(series, c.fill.draw(t, s, seed, dt.Layouts[0], dt.Shape{1, n / parts, 1}))
		}
		drawn := series[len(series)-1]
		for _, layout := range dt.Layouts {
			dt.WantClose(t, c.fill.draw(t, s, 1<<32+1, layout, dt.Shape{3, 5, 7}), drawn[:3*5*7*parts], 0)
		}
		// Kolmogorov's statistic is above 2 for one sample in 1500.
		for i, x := range slices.Sorted(slices.Values(drawn)) {
			if gap := math.Abs(c.cdf(x)-float64(i)/float64(n)) * math.Sqrt(float64(n)); gap > 2 || math.IsNaN(gap) {
				t.Fatalf("the distribution is off by %.3g/√n at %g", gap, x)
			}
		}
	}
	if uniform := series[0]; slices.Min(uniform) < 0 || slices.Max(uniform) >= 1 {
		t.Errorf("uniform numbers from %g to %g", slices.Min(uniform), slices.Max(uniform))
	}
	for i, x := range series {
		for j, y := range append(series[:i:i], x[1:]) { // the earlier series, and its own next numbers
			if r := stat.Correlation(x[:n-1], y[:n-1], nil); math.Abs(r)*math.Sqrt(float64(n)) > 4 {
				t.Errorf("series %d and %d have a correlation of %.3g", i, j, r)
			}
		}
	}
}
