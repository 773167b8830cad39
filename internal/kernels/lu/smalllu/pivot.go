package smalllu

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// signBit returns 0 or 1. As the last bit of an index, it goes through a search with its number.
func signBit(x builder.Value) builder.Value {
	return ieee.TopWord(x.Real()).Bitcast(ptx.U32).Shr(31).Bitcast(ptx.S32)
}

// quotients divides a column by a pivot of any magnitude. A pivot of zero, below which all is zero already, gives zeros.
// Of a real pivot only the sign is read, so its division overlaps the end of a search.
func quotients(k *builder.Kernel, column []builder.Value, magnitude, pivot builder.Value) []builder.Value {
	by := ieee.DivisorOf(k, magnitude, pivot)
	return kernels.Unroll(len(column), func(r int) builder.Value { return by.Divide(column[r]) })
}

// signedPivot returns what [quotients] reads of a column's pivot, given the result of a search whose last bit is
// its [signBit]. A complex pivot has to be fetched from its row.
func (g laneGroup) signedPivot(column []builder.Value, found builder.Value, row func() builder.Value) builder.Value {
	if g.t.IsComplex() {
		return g.broadcast(column, row())
	}
	return ieee.FromTopWord(g.k, g.t, found.Shl(31))
}

// rowScale returns what turns a row that Gauss-Jordan has finished into one of
// the inverse. Rows are not divided by their pivots before, which keeps the step LU's.
// A pivot that has overflowed gives NaN, since its reciprocal would pass for a row of zeros.
func rowScale(pivot builder.Value, singular builder.Pred) builder.Value {
	return singular.Or(ieee.LargerPart(pivot).Eq(math.Inf(1))).Select(math.NaN(), pivot.Recip())
}
