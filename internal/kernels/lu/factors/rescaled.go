package factors

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Rescaled is [Review] for the factors of a matrix that package scaling has balanced. It gives A's own determinant.
//
// Balancing changes the pivots, and so may leave rounding error where A's own factors had an exact zero.
// That zero stands, unless A's scale can explain it and the new pivots are clearly above rounding error.
type Rescaled struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Rescaled) Name() string { return "lu-review-rescaled" }

// Write implements [kernels.Variant].
func (v Rescaled) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Gives the determinant of A from the LU factors of A balanced. It reports the members\n"+
		"that are singular, whose factors are out of range even so, or that need more balancing.", grid)
	g := declareGroup(k, class)
	diagonal, pivots := g.declareFactors(v.DType)
	rows, cols := g.vector("rows", ptx.S32, "row i was divided by 2^rows[i]"), g.vector("cols", ptx.S32, "column j was divided by 2^cols[j]")
	unfinished := g.result("unfinished", ptx.S32, "1 if the search for those exponents was cut short, else 0").Load(0).Ne(0)
	hadZero := g.result("had_zero", ptx.S32, "1 if the factors of A itself had a zero pivot, else 0").Load(0).Ne(0)
	status, dets := failure.Declare(k), declareDeterminants(k, v.DType)

	least := g.Min(g.leastPivot(v.DType.Real(), diagonal, func(_, size builder.Value) {
		status.Report(ieee.IsFinite(size).Not(), g.member, failure.Overflow)
	}))
	const roundingErrors = 4 // for each row, in units of ε, since the elements are at most about 1
	noise := g.n.Convert(v.DType.Real()).Mul(roundingErrors * v.DType.Epsilon())
	singular := hadZero.And(g.isMild(v.DType, rows, cols).Or(least.Le(noise)))
	status.Report(singular, g.member, failure.Singular)
	status.Report(unfinished.And(least.Lt(1.0/(1<<rowSpreadBits))), g.member, failure.Undecided) // better scaling may gain as many bits
	status.Report(unfinished.And(least.Lt(ieee.LeastSafe(v.DType))), g.member, failure.NoConvergence)

	k.If(kernels.Given(dets.det), func() {
		det := g.determinant(v.DType, diagonal, pivots)
		shift := g.reduce(ptx.S64, 0, tile.Add, func(i builder.Value) builder.Value {
			return rows(i).Load(0).Add(cols(i).Load(0)).Convert(ptx.S64)
		})
		dets.store(g, scaled{singular.Select(0, det.mantissa), det.exponent.Add(shift)})
	})
}

// isMild returns whether the exponents show rows that are alike, and no element near the ends of the range.
func (g Group) isMild(elem ptx.Type, rows, cols Vector) builder.Pred {
	lowRow, highRow := g.extremes(ptx.S32, math.MaxInt32, math.MinInt32, rows)
	lowCol, highCol := g.extremes(ptx.S32, math.MaxInt32, math.MinInt32, cols)
	reach := elem.ExponentBias() / 2
	return highRow.Sub(lowRow).Le(rowSpreadBits).And(lowRow.Add(lowCol).Ge(-reach)).And(highRow.Add(highCol).Le(reach))
}
