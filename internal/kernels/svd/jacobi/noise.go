package jacobi

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// faintestNoise is the level of a refill that leaves no trace in the other
// columns. Now and then it underflows, and must be tried again.
func faintestNoise(t ptx.Type) float64 { return math.Ldexp(1, bottom(t)) }

// MaxRefills is how often to try to complete U. At worst the first try leaves a
// dead column once in a hundred times, and each later one once in thousands.
const MaxRefills = 4

// noise returns a number in [-1, 1] that looks random as its arguments vary.
// A member of zeros gets the identity instead, which needs no sweeps.
func (s scaling) noise(attempt, row, col builder.Value) builder.Value {
	t := s.floor.Type()
	x := attempt.MulAdd(0x2c1b3c6d, col).MulAdd(0x297a2d39, row).Bitcast(ptx.U32)
	x = x.Xor(x.Shr(16)).Mul(0x7feb352d)
	x = x.Xor(x.Shr(15)).Mul(0x846ca68b)
	random := x.Xor(x.Shr(16)).Bitcast(ptx.S32)
	return s.zero.Select(row.Eq(col).Select(1<<30, 0), random).Convert(t).Mul(0x1p-31)
}
