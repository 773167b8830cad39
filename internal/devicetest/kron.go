package devicetest

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
)

// KronError returns the largest error of an element of got as (A₁⊗…⊗A_d)·X, in units of ε·(|A₁|⊗…⊗|A_d|)·|X|,
// for [WantSmall]. It forms rows of the Kronecker product: all of them, or a sample if they are many.
func KronError[T Number](got Host[T], factors []Host[T], x Host[T]) (worst float64) {
	const work = 1 << 22
	lines := got.Shape[0] * got.Shape[1]
	for line := lines - 1; line >= 0; line -= lines*x.Shape[1]*x.Shape[2]/work | 1 {
		member, i := line/got.Shape[1], line%got.Shape[1]
		row, rest := []complex128{1}, i
		for f := len(factors) - 1; f >= 0; f-- {
			a := factors[f]
			longer := make([]complex128, 0, a.Shape[2]*len(row))
			for j := range a.Shape[2] {
				element := As[complex128](a.At(member, rest%a.Shape[1], j))
				for _, v := range row {
					longer = append(longer, element*v)
				}
			}
			row, rest = longer, rest/a.Shape[1]
		}
		for col := range got.Shape[2] {
			var sum complex128
			var bound float64
			for j, v := range row {
				term := v * As[complex128](x.At(member, j, col))
				sum, bound = sum+term, bound+math.Abs(real(term))+math.Abs(imag(term))
			}
			if miss := Abs(sum - As[complex128](got.At(member, i, col))); miss != 0 {
				worst = max(worst, miss/bound/Epsilon[T]())
			}
		}
	}
	return worst
}

// RandomHost returns a batch of [Random] numbers.
func RandomHost[T Number](seed uint64, shape Shape) Host[T] {
	return Host[T]{shape, Random[T](seed, shape.Len())}
}

// PlaceAll is [Place] for each of several matrices.
func PlaceAll[T device.Scalar](t testing.TB, s *device.Stream, layout Layout, hosts ...Host[T]) (placed []device.Matrix[T]) {
	for _, h := range hosts {
		placed = append(placed, Place(t, s, layout, h.Data, h.Shape[0], h.Shape[1], h.Shape[2]).Matrix)
	}
	return placed
}
