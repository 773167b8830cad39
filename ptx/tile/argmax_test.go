package tile_test

import (
	"cmp"
	"math"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// candidates are two for each thread. Their indices fall as the threads rise, and some take no part.
type candidates[T dt.Number] struct {
	values, indices []builder.Value
	host            dt.Host[T]
}

func indexOf(row, thread int) int32 {
	if thread%7 == 3 || thread/8 == 2 {
		return -1
	}
	return int32(2*(groupThreads-thread) - row)
}

func newCandidates[T dt.Number](r *rig[T], h dt.Host[T]) candidates[T] {
	c, values := candidates[T]{host: h}, r.input(h, dt.Packed)
	indices, _ := declare(r, matrixOf(2, groupThreads, indexOf), dt.Packed)
	for row := range 2 {
		c.values, c.indices = append(c.values, values.At(row, r.ThreadID()).Load(0)), append(c.indices, indices.At(row, r.ThreadID()).Load(0))
	}
	return c
}

// best searches on the host, and returns the index -1 if there is no candidate.
func (c candidates[T]) best(members []int, size func(T) float64) (best float64, index int32) {
	index = -1
	for _, thread := range members {
		for row := range 2 {
			v, i := size(c.host.At(0, row, thread)), indexOf(row, thread)
			order := cmp.Compare(-best, -v) // which puts a NaN first
			if i >= 0 && (index < 0 || order > 0 || order == 0 && i < index) {
				best, index = v, i
			}
		}
	}
	return best, index
}

// expect checks a search. Its value is a float64, and 0 where there is no candidate.
func (c candidates[T]) expect(r *rig[T], g grouping, what string, size func(T) float64, value, index builder.Value) {
	expectEach(r, g, what+" index", index.Max(-1), func(_ int, members []int) int32 {
		_, index := c.best(members, size)
		return index
	})
	expectEach(r, g, what+" value", index.Lt(0).Select(0, value.Convert(ptx.F64)), func(_ int, members []int) float64 {
		best, _ := c.best(members, size)
		return best
	})
}

func abs1[T dt.Number](v T) float64 {
	z := dt.As[complex128](v)
	return math.Abs(real(z)) + math.Abs(imag(z))
}

// awkward returns values with many ties, a warp that differs only in its last bits, and zeros, infinities and NaNs of both signs.
func awkward[T dt.Number](special bool) dt.Host[T] {
	h := integers[T](14, 2, groupThreads)
	for thread := 64; thread < 96; thread++ {
		h.Data[thread], h.Data[groupThreads+thread] = dt.As[T](-64*(1+float64(thread*5%32)*dt.Epsilon[T]())), -100
		if thread < 80 {
			h.Data[groupThreads+thread] = 0
		}
	}
	if special {
		zero := math.Copysign(0, -1)
		for thread, v := range map[int]float64{79: zero, 100: math.Inf(-1), 110: math.Inf(1), 130: math.NaN(), 131: math.Inf(1), 132: math.Copysign(math.NaN(), -1)} {
			h.Data[groupThreads+thread] = dt.As[T](v)
		}
	}
	return h
}

func TestArgMax(t *testing.T) {
	dt.Four(t, testArgMax[float32], testArgMax[float64], testArgMax[complex64], testArgMax[complex128])
}

func testArgMax[T dt.Number](t *testing.T) {
	onEachClass(t, groupThreads, func(r *rig[T]) {
		plain, special := newCandidates(r, awkward[T](false)), newCandidates(r, awkward[T](true))
		for _, g := range groupings(r.Kernel, r.class) {
			magnitude, index := g.ArgMaxAbs(plain.values, plain.indices)
			plain.expect(r, g, "magnitude", abs1, magnitude, index)
			if r.elem.IsComplex() {
				continue
			}
			magnitude, index = g.ArgMaxAbs(special.values, special.indices)
			special.expect(r, g, "special magnitude", abs1, magnitude, index)
			greatest, index := g.ArgMax(special.values, special.indices)
			special.expect(r, g, "signed", func(v T) float64 { return real(dt.As[complex128](v)) }, greatest, index)
		}
	})
}

func TestArgMaxOfIntegers(t *testing.T) {
	onEachClass(t, groupThreads, func(r *rig[float32]) {
		g, lanes := groupings(r.Kernel, r.class)[2], []builder.Value{r.Lane()}
		for elem, want := range map[ptx.Type][2]int32{ptx.S32: {31, 21}, ptx.S64: {31, 21}, ptx.U32: {9, -1}, ptx.U64: {9, -1}} {
			greatest, index := g.ArgMax([]builder.Value{r.Lane().Sub(10).Convert(elem)}, lanes)
			expectEach(r, g, elem.String()+" index", index, func(int, []int) int32 { return want[0] })
			expectEach(r, g, elem.String()+" value", greatest.Convert(ptx.S32), func(int, []int) int32 { return want[1] })
		}
	})
}

func TestGuessArgMaxAbs(t *testing.T) {
	dt.Four(t, testGuess[float32], testGuess[float64], testGuess[complex64], testGuess[complex128])
}

func testGuess[T dt.Number](t *testing.T) {
	onEachClass(t, groupThreads, func(r *rig[T]) {
		c := newCandidates(r, awkward[T](false))
		for _, g := range groupings(r.Kernel, r.class) {
			// Here magnitudes are integers, or so close to one that they must be in doubt.
			tied := func(members []int) (count int32) {
				best, _ := c.best(members, abs1)
				for _, thread := range members {
					for row := range 2 {
						if indexOf(row, thread) >= 0 && math.Abs(abs1(c.host.At(0, row, thread))-best) < 0.5 {
							count++
						}
					}
				}
				return count
			}
			roughly, index, doubt := g.GuessArgMaxAbs(c.values, c.indices, 512)
			doubted, none := g.Max(doubt.Select(1, 0)).Ne(0), r.Const(roughly.Type(), 1).CopySign(roughly).Lt(0)
			expectEach(r, g, "index", none.Select(-1, doubted.Select(-2, index)), func(_ int, members []int) int32 {
				if _, index := c.best(members, abs1); tied(members) < 2 {
					return index
				}
				return -2
			})
			expectEach(r, g, "magnitude", none.Select(0, roughly.Convert(ptx.S32)), func(_ int, members []int) int32 {
				best, _ := c.best(members, abs1)
				return int32(best)
			})
		}
	})
}
