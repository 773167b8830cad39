package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Registers are the LU factors of a square matrix that a group of lanes holds. They come from the steps
// of [Warp], unrolled for one order, and touch no memory. All lanes of a warp must make each call.
type Registers struct {
	// Rows[r][j] is the element of L or U in column j and in what was row lane + r·lanes of A.
	Rows [][]builder.Value
	// Positions[r] is the row of P·A that this is, an S32. It is negative for a row past the last.
	Positions []builder.Value
	// Info is 0, or 1 + the first step whose pivot is zero. All lanes of the group have it.
	Info builder.Value

	group     laneGroup
	pivotRows []builder.Value // of each step
	odd       builder.Value   // 1 after an odd number of interchanges, else 0
}

// FactorRegisters factors a, which so many lanes hold as they do [Registers.Rows]. lanes is a power of two.
// Rows past the last may hold anything.
func FactorRegisters(k *builder.Kernel, class ptx.Class, lanes int, a [][]builder.Value) Registers {
	n, columns := len(a[0]), transposed(a)
	g := newLaneGroup(k, class, a[0][0].Type(), Factor, lanes, n)
	f, search := Registers{group: g, odd: k.Const(ptx.S32, 0)}, g.startPivoting(k.Const(ptx.S32, n), 1)
	for step, column := range columns {
		pivot, divided, cleared := search.choose(k.Const(ptx.S32, step), column)
		row, multipliers := g.tagRow(pivot), g.column(func(r int) builder.Value { return cleared[r].Select(divided[r], 0) })
		for j := step + 1; j < n; j++ {
			columns[j] = g.subtract(columns[j], g.broadcast(columns[j], row), multipliers)
		}
		columns[step] = g.column(func(r int) builder.Value { return cleared[r].Select(divided[r], column[r]) })
		f.pivotRows, f.odd = append(f.pivotRows, row), f.odd.Xor(pivot.Ge(g.tagUnit).Select(1, 0))
	}
	f.Rows, f.Info = transposed(columns), search.info.Get()
	f.Positions = g.column(func(r int) builder.Value { return g.tagPosition(search.tags[r].Get(), n) })
	return f
}

func transposed(m [][]builder.Value) [][]builder.Value {
	return kernels.Unroll(len(m[0]), func(j int) []builder.Value {
		return kernels.Unroll(len(m), func(i int) builder.Value { return m[i][j] })
	})
}

// Det gives every lane of the group the determinant. No partial product overflows or underflows.
func (f Registers) Det() builder.Value {
	columns := transposed(f.Rows)
	pivots := kernels.Unroll(len(columns), func(step int) builder.Value { return f.group.broadcast(columns[step], f.pivotRows[step]) })
	pivots[0] = f.odd.Ne(0).Select(pivots[0].Neg(), pivots[0])
	return factors.Product(pivots)
}
