package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	mmaDepth      = 4    // the inner dimension of the smallest instruction, which lanes 0 to 3 share
	mmaRun        = 2    // the neighbours in a row of the sums that an instruction gives a lane
	mmaInnerLanes = 0b11 // the bits of a lane's number that tell those apart
)

func (r Registers) takesMMA() bool {
	return r.fragment.forMMA && r.group.class.HasFloat64MMA() && r.Type().IsDouble()
}

func (r Registers) isTransposedMMA() bool {
	return r.takesMMA() && r.fragment.rows.lanes() == mmaInnerLanes
}

// mmaRightCols returns the columns of a right factor, given those of the sums. A pair of
// columns whose sums lane q holds is supplied by lanes 8q to 8q+3, and 8q+4 to 8q+7.
func mmaRightCols(sums axis) axis {
	return axis{sums.size, sums.period, sums.run / 2, 2, weights{2: 1, 3: sums.weights[0], 4: sums.weights[1]}}
}

// mmaStep returns how much of the inner dimension to take at once. sm_90 has an instruction for
// twice the least, but large sums leave too few registers to read factors for it.
func (r Registers) mmaStep(inner axis, bothHeld bool) int {
	const roomy = 32 * 32
	rows, cols := r.Shape()
	if r.group.class.Target >= ptx.SM90 && inner.size%(2*mmaDepth) == 0 && (bothHeld || rows*cols*r.Type().Parts() <= roomy) {
		return max(inner.period, 2*mmaDepth)
	}
	return inner.period
}

// addByMMA adds the product of a step. left has the lane's rows, and right its columns. A complex
// product is four real ones. They go one after another, so that no instruction waits for the one before.
func (r Registers) addByMMA(left, right [][]builder.Value) {
	sums := tabulate(len(r.vars), len(r.vars[0]), func(i, j int) []builder.Value { return r.vars[i][j].Get().Parts() })
	for p := range left[0][0].Parts() {
		for q := range right[0][0].Parts() {
			a := partOf(left, p)
			if p == 1 && q == 1 {
				a = negated(a)
			}
			r.addRealByMMA(a, partOf(right, q), func(i, j int) *builder.Value { return &sums[i][j][p^q] })
		}
	}
	for i, line := range r.vars {
		for j, sum := range line {
			sum.Set(builder.FromParts(sums[i][j]...))
		}
	}
}

func partOf(factor [][]builder.Value, part int) [][]builder.Value {
	return tabulate(len(factor), len(factor[0]), func(i, j int) builder.Value { return factor[i][j].Parts()[part] })
}

// addRealByMMA takes the largest instructions that fit. Those of sm_90 cover two of a lane's rows, and one or two of its terms.
func (r Registers) addRealByMMA(left, right [][]builder.Value, sum func(i, j int) *builder.Value) {
	for i, rows := 0, 0; i < len(left); i += rows {
		terms := 1
		if rows = 1; r.group.class.Target >= ptx.SM90 && i+1 < len(left) {
			rows, terms = 2, lowestBit(len(left[i])|2)
		}
		for d := 0; d < len(left[i]); d += terms {
			a := unroll(rows*terms, func(e int) builder.Value { return left[i+e%rows][d+e/rows] })
			for j, b := range right {
				own := unroll(2*rows, func(e int) *builder.Value { return sum(i+e/2, 2*j+e%2) })
				for e, v := range r.group.kernel().MMA(a, b[d:d+terms], unroll(len(own), func(e int) builder.Value { return *own[e] })) {
					*own[e] = v
				}
			}
		}
	}
}
