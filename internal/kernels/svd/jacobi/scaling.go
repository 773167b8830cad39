package jacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// exponents is the range of some elements' exponents. Both fields grow from 0 as
// elements are added, so that atomic maxima on zeroed memory can gather it.
type exponents struct {
	highest builder.Value // the largest biased exponent
	depth   builder.Value // how far the smallest nonzero element's is below that of infinity
}

func (e exponents) mergeInto(p builder.Ptr) {
	p.AtomicMax(0, e.highest)
	p.AtomicMax(1, e.depth)
}

func loadExponents(p builder.Ptr) exponents { return exponents{p.Load(0), p.Load(1)} }

// survey gathers the exponents of a thread's elements.
type survey struct{ highest, depth builder.Var }

func newSurvey(k *builder.Kernel) survey { return survey{k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)} }
func (s survey) result() exponents       { return exponents{s.highest.Get(), s.depth.Get()} }

func (s survey) add(elements ...builder.Value) {
	for _, x := range elements {
		e := ieee.Exponent(x)
		s.highest.Set(e.Max(s.highest))
		s.depth.Set(x.Ne(0).Select(e.Neg().Add(ieee.Special(x.Type())), 0).Max(s.depth))
	}
}

// top is the power of two that the Frobenius norm of a scaled member's real part stays under, and that of its imaginary part.
func top(t ptx.Type) int { return t.ExponentBias()/2 - 3 }

// bottom is the power of two of the faintest noise, which can shrink by 2¹³ and still be squared.
func bottom(t ptx.Type) int { return 13 - t.ExponentBias()/2 }

// scaling is a member's power of two. It puts the largest element as high as
// squares allow, which leaves the most room for small columns.
type scaling struct {
	finite, zero builder.Pred
	// floor is the squared norm of the longest dead column: the square of half an
	// ulp of the smallest nonzero element, or what noise needs. It is +Inf unless finite.
	floor builder.Value
	// loudestNoise is the highest level at which a refill of all elements stays under the floor.
	loudestNoise builder.Value

	up, down [2]builder.Value // one factor would not be in range
}

func newScaling(k *builder.Kernel, t ptx.Type, e exponents, rows builder.Value) scaling {
	t = t.Real()
	power := func(n builder.Value) builder.Value { return ieee.Pow2(k, t, n) }
	rowBits := kernels.IndexBits(rows)
	shift := e.highest.Add(rowBits).Neg().Add(top(t) - 1 + t.ExponentBias())
	lowest := e.depth.Neg().Add(ieee.Special(t)).Min(e.highest)
	floor := lowest.Add(shift).Sub(t.ExponentBias() + t.FractionBits() + 1).Max(rowBits.Add(bottom(t) + 1))

	s := scaling{finite: e.highest.Lt(ieee.Special(t)), zero: e.depth.Eq(0), loudestNoise: power(floor.Sub(rowBits).Sub(1))}
	s.floor = s.finite.Select(power(floor.Add(floor)), math.Inf(1))
	half := shift.Shr(1)
	for i, part := range []builder.Value{half, shift.Sub(half)} {
		s.up[i], s.down[i] = power(part), power(part.Neg())
	}
	return s
}

func (s scaling) apply(x builder.Value) builder.Value { return x.Mul(s.up[0]).Mul(s.up[1]) }

// value returns the singular value of a column with the given squared norm.
func (s scaling) value(squared builder.Value) builder.Value {
	return s.orNaN(squared.Gt(s.floor).Select(squared.Sqrt(), 0).Mul(s.down[0]).Mul(s.down[1]))
}

func (s scaling) orNaN(x builder.Value) builder.Value { return s.finite.Select(x, math.NaN()) }
