package smalllu

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// isExtreme returns whether the magnitude with that top word, or its reciprocal, may be no normal number.
func isExtreme(t ptx.Type, word builder.Value) builder.Pred {
	least, most := ieee.TopWordOf(t, t.SmallestNormal()), ieee.TopWordOf(t, 1/t.SmallestNormal())
	return word.Bitcast(ptx.U32).Sub(least).Ge(most - least)
}

// signBit returns 0 or 1. As the last bit of an index, it goes through a search with its number.
func signBit(x builder.Value) builder.Value {
	return ieee.TopWord(x).Bitcast(ptx.U32).Shr(31).Bitcast(ptx.S32)
}

// quotients divides a column by a pivot of any magnitude, which has the sign of sign. It scales by a power
// of two first, since the reciprocal of a subnormal pivot could overflow. A pivot of zero, below which
// all is zero already, gives zeros. Unlike a division it has no branch, so it overlaps the end of a search.
func quotients(k *builder.Kernel, column []builder.Value, magnitude, sign builder.Value) []builder.Value {
	t := magnitude.Type()
	smallest := t.SmallestNormal()
	scale := magnitude.Lt(smallest).Select(1/t.Epsilon(), magnitude.Ge(1/smallest).Select(0.25, k.Const(t, 1)))
	reciprocal := magnitude.Eq(0).Or(magnitude.Eq(math.Inf(1))).Select(0, ieee.Recip(magnitude.Mul(scale))).CopySign(sign)
	return kernels.Unroll(len(column), func(r int) builder.Value { return column[r].Mul(scale).Mul(reciprocal) })
}

// rowScale returns what turns a row that Gauss-Jordan has finished into one of
// the inverse. Rows are not divided by their pivots before, which keeps the step LU's.
// A pivot that has overflowed gives NaN, since its reciprocal would pass for a row of zeros.
func rowScale(pivot builder.Value, singular builder.Pred) builder.Value {
	return singular.Or(pivot.Abs().Eq(math.Inf(1))).Select(math.NaN(), pivot.Recip())
}
