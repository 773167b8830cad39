package jacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// top is the power of two that a scaled member's Frobenius norm stays under.
func top(t ptx.Type) int { return ieee.Bias(t)/2 - 3 }

// bottom is the power of two of the faintest noise, which can shrink by 2¹³ and still be squared.
func bottom(t ptx.Type) int { return 13 - ieee.Bias(t)/2 }

// extent spans the exponents of some elements. Both fields grow from 0 as
// elements are added, so that atomic maxima on zeroed memory can gather it.
type extent struct {
	height builder.Value // the largest biased exponent
	depth  builder.Value // how far the smallest nonzero element's is below that of infinity
}

func extentOf(x builder.Value) extent {
	e := ieee.Exponent(x)
	return extent{e, x.Ne(0).Select(e.Neg().Add(ieee.Special(x.Type())), 0)}
}

func (e extent) join(other extent) extent {
	return extent{e.height.Max(other.height), e.depth.Max(other.depth)}
}

// survey returns the extent of all that walk visits, inside device loops or not.
func survey(k *builder.Kernel, walk func(visit func(x builder.Value))) extent {
	height, depth := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	walk(func(x builder.Value) {
		e := extent{height.Get(), depth.Get()}.join(extentOf(x))
		height.Set(e.height)
		depth.Set(e.depth)
	})
	return extent{height.Get(), depth.Get()}
}

func (e extent) mergeInto(p builder.Ptr) {
	p.AtomicMax(0, e.height)
	p.AtomicMax(1, e.depth)
}

func loadExtent(p builder.Ptr) extent { return extent{p.Load(0), p.Load(1)} }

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

func newScaling(k *builder.Kernel, t ptx.Type, e extent, rows builder.Value) scaling {
	power := func(n builder.Value) builder.Value { return ieee.Pow2(k, t, n) }
	rowBits := kernels.IndexBits(rows)
	shift := e.height.Add(rowBits).Neg().Add(top(t) - 1 + ieee.Bias(t))
	lowest := e.depth.Neg().Add(ieee.Special(t)).Min(e.height)
	floor := lowest.Add(shift).Sub(ieee.Bias(t) + ieee.FractionBits(t) + 1).Max(rowBits.Add(bottom(t) + 1))

	s := scaling{finite: e.height.Lt(ieee.Special(t)), zero: e.depth.Eq(0), loudestNoise: power(floor.Sub(rowBits).Sub(1))}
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

// faintestNoise is the level of a refill that leaves no trace in the other
// columns. Now and then it underflows, and must be tried again.
func faintestNoise(t ptx.Type) float64 { return math.Ldexp(1, bottom(t)) }

// MaxRefills is how often to try to complete U. At worst the first try leaves a
// dead column once in a hundred times, and each later one once in thousands.
const MaxRefills = 4

// noise returns a number in [-1, 1] that looks random as its arguments vary.
// A member of zeros gets the identity instead, which needs no sweeps.
func (s scaling) noise(round, row, col builder.Value) builder.Value {
	t := s.floor.Type()
	x := round.MulAdd(0x2c1b3c6d, col).MulAdd(0x297a2d39, row).Bitcast(ptx.U32)
	x = x.Xor(x.Shr(16)).Mul(0x7feb352d)
	x = x.Xor(x.Shr(15)).Mul(0x846ca68b)
	random := x.Xor(x.Shr(16)).Bitcast(ptx.S32)
	return s.zero.Select(row.Eq(col).Select(1<<30, 0), random).Convert(t).Mul(0x1p-31)
}
