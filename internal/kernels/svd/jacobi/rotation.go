package jacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Tolerance returns the cosine up to which columns of that many rows count as orthogonal.
// A complex column has the rounding errors of a real one of twice the length.
func Tolerance(t ptx.Type, rows int) float64 {
	return max(2, math.Sqrt(float64(rows*t.Size()/t.Real().Size()))/2) * t.Epsilon()
}

// AddRealDot returns sum plus the real part of conj(x)·y.
func AddRealDot(x, y builder.Value, sum builder.Operand) builder.Value {
	total := x.Real().MulAdd(y.Real(), sum)
	if x.Type().IsComplex() {
		total = x.Imag().MulAdd(y.Imag(), total)
	}
	return total
}

// Gram holds the dot products xᴴ·x, yᴴ·y and xᴴ·y of two columns, of which the first two are real.
// They may span the whole range of normal floats, so no two of them are ever multiplied.
type Gram struct{ XX, YY, XY builder.Value }

// Oblique reports whether both squared norms are above floor and the cosine is above tolerance.
func (g Gram) Oblique(floor builder.Operand, tolerance builder.Value) builder.Pred {
	return g.XX.Gt(floor).And(g.YY.Gt(floor)).And(CosineExceeds(g.XY, g.XX.ApproxRsqrt(), g.YY.ApproxRsqrt(), tolerance))
}

// CosineExceeds reports whether a dot product, times the reciprocals of both norms, has a magnitude above tolerance.
func CosineExceeds(dot, overX, overY, tolerance builder.Value) builder.Pred {
	if dot.Type().IsComplex() {
		return dot.Mul(overX.Mul(overY)).AbsSq().Gt(tolerance.Mul(tolerance))
	}
	return dot.Abs().Mul(overX).Mul(overY).Gt(tolerance)
}

// Rotation takes (x, y) to (cos·x - conj(Sin)·y, Sin·x + cos·y), with a real cosine.
type Rotation struct {
	Sin     builder.Value
	HalfTan builder.Value // the tangent of half the angle, with the phase of Sin
}

// Rotation returns the rotation of at most 45° that makes an oblique x and y
// orthogonal. The longer one grows, and y does if they are equal.
func (g Gram) Rotation() Rotation {
	unit := g.XX.ApproxRsqrt().Min(g.YY.ApproxRsqrt())
	unit = unit.Mul(unit)
	// The doubled angle has this tangent. The phase of a complex XY passes to the sine, and is never computed.
	adjacent, opposite := g.YY.Sub(g.XX).Mul(unit), g.XY.Add(g.XY).Mul(unit)
	half := ieee.Rsqrt(adjacent.MulAdd(adjacent, opposite.AbsSq())).Mul(0.5).CopySign(adjacent)
	cosSquared := adjacent.MulAdd(half, 0.5)
	secant := ieee.Rsqrt(cosSquared)
	sin := opposite.Mul(half).Mul(secant)
	return Rotation{sin, sin.Mul(ieee.Recip(cosSquared.MulAdd(secant, 1)))}
}

// Apply rotates by three shears. That saves a real rotation an operation, and its departure from
// orthogonality shrinks with the angle, where a rounded cosine's would add up.
func (r Rotation) Apply(x, y builder.Value) (builder.Value, builder.Value) {
	shear := r.HalfTan.Conj().Neg()
	x = shear.MulAdd(y, x)
	y = r.Sin.MulAdd(x, y)
	return shear.MulAdd(y, x), y
}
