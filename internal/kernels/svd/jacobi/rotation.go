package jacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Tolerance returns the cosine up to which columns of that many rows count as orthogonal.
func Tolerance(t ptx.Type, rows int) float64 {
	return max(2, math.Sqrt(float64(rows))/2) * t.Epsilon()
}

// Gram holds the dot products of two columns x and y. They may span the whole
// range of normal floats, so no two of them are ever multiplied.
type Gram struct{ XX, YY, XY builder.Value }

// Oblique reports whether both squared norms are above floor and the cosine is above tolerance.
func (g Gram) Oblique(floor, tolerance builder.Operand) builder.Pred {
	cosine := g.XY.Abs().Mul(g.XX.ApproxRsqrt()).Mul(g.YY.ApproxRsqrt())
	return g.XX.Gt(floor).And(g.YY.Gt(floor)).And(cosine.Gt(tolerance))
}

// Rotation takes (x, y) to (Cos·x - Sin·y, Sin·x + Cos·y).
type Rotation struct {
	Cos, Sin builder.Value
	HalfTan  builder.Value // the tangent of half the angle
}

// Rotation returns the rotation of at most 45° that makes an oblique x and y
// orthogonal. The longer one grows, and y does if they are equal.
func (g Gram) Rotation() Rotation {
	unit := g.XX.ApproxRsqrt().Min(g.YY.ApproxRsqrt())
	unit = unit.Mul(unit)
	// The doubled angle has this tangent.
	adjacent, opposite := g.YY.Sub(g.XX).Mul(unit), g.XY.Add(g.XY).Mul(unit)
	half := ieee.Rsqrt(adjacent.MulAdd(adjacent, opposite.Mul(opposite))).Mul(0.5).CopySign(adjacent)
	cosSquared := adjacent.MulAdd(half, 0.5)
	secant := ieee.Rsqrt(cosSquared)
	sin := opposite.Mul(half).Mul(secant)
	return Rotation{cosSquared.Mul(secant), sin, sin.Mul(ieee.Recip(cosSquared.MulAdd(secant, 1)))}
}

// Apply rotates by three shears. That saves an operation, and its departure from
// orthogonality shrinks with the angle, where a rounded cosine's would add up.
func (r Rotation) Apply(x, y builder.Value) (builder.Value, builder.Value) {
	x = r.HalfTan.Neg().MulAdd(y, x)
	y = r.Sin.MulAdd(x, y)
	return r.HalfTan.Neg().MulAdd(y, x), y
}
