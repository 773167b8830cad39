package smalllu

import (
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// staging is a team's shared memory.
type staging struct {
	matrix      builder.Ptr // rows in their original order
	order       builder.Ptr // the row at each position
	swaps       builder.Ptr // LAPACK's pivots
	size, lanes int
}

func (s staging) pitch() int { return s.size + 1 }

// stride is an odd multiple of the lanes, which with an odd pitch gives each lane of the warp a bank.
func (s staging) stride() int { return (kernels.CeilDiv(s.size*s.pitch(), s.lanes) | 1) * s.lanes }

func (s staging) ofTeam(i builder.Operand) staging {
	s.matrix, s.order, s.swaps = s.matrix.Offset(i, s.stride()), s.order.Offset(i, s.pitch()), s.swaps.Offset(i, s.pitch())
	return s
}

func (s staging) row(i builder.Operand) builder.Ptr { return s.matrix.Offset(i, s.pitch()) }

// holds returns whether the lane's row r lies within the size class.
func (w *warpKernel) holds(r int) builder.Pred { return w.row(r).Lt(w.size) }

// ownRows returns the lane's rows in shared memory.
func (w *warpKernel) ownRows(own staging) []builder.Ptr {
	return kernels.Unroll(w.depth, func(r int) builder.Ptr {
		if (r+1)*w.lanes > w.size {
			return own.row(w.row(r)).When(w.holds(r))
		}
		return own.row(w.lane).At(r * w.lanes * own.pitch())
	})
}

// eachElement spreads the elements of the warp's matrices over its lanes in
// row-major order. It visits rows i+skipped of column j, whose element in
// global memory has a When for the matrix's bounds.
func (w *warpKernel) eachElement(view kernels.View, visit func(s staging, i builder.Value, skipped int, j builder.Value, global builder.Ptr)) {
	across := kernels.CeilPow2(w.size)
	if across > builder.WarpSize {
		across = min(builder.WarpSize, 1<<bits.TrailingZeros(uint(w.size)))
	}
	down := min(builder.WarpSize/across, w.size)
	digit := func(weight, base int) builder.Value { return kernels.Over(w.k.Lane(), weight).And(base - 1) }
	together := builder.WarpSize / (across * down) // matrices that one access covers
	firstTeam, i := digit(across*down, together), digit(across, down)
	rowStep := w.k.Const(ptx.S64, down).Mul(view.Row)
	for left := 0; left < w.size; left += across {
		j := digit(1, across).Add(left)
		corner, shared := view.Member(firstTeam).From(i, j), w.shared.ofTeam(firstTeam)
		walk := func() {
			for t := 0; t < w.teams(); t += together {
				rows := firstTeam.Add(t).Lt(w.members).And(j.Lt(w.cols)).Select(w.rows.Sub(i), 0)
				global := corner.Member(t).First
				for skipped := 0; skipped < w.size; skipped += down {
					visit(shared.ofTeam(t), i, skipped, j, global.When(rows.Gt(skipped)))
					global = global.At(rowStep)
				}
			}
		}
		if left+across > w.size {
			w.k.If(j.Lt(w.size), walk)
		} else {
			walk()
		}
	}
}

// load returns the team's columns.
func (w *warpKernel) load() [][]builder.Var {
	w.k.Comment("Load the matrices, padded with zeros.")
	w.eachElement(w.a, func(s staging, i builder.Value, skipped int, j builder.Value, global builder.Ptr) {
		w.pipeline().Copy(s.row(i).At(j).At(skipped*s.pitch()), global, 1)
	})
	w.pipeline().Drain()
	w.k.SyncWarp()
	rows := w.ownRows(w.shared.ofTeam(w.index))
	return kernels.Unroll(w.size, func(c int) []builder.Var {
		return w.variables(w.t, func(r int) builder.Operand { return rows[r].Load(c) })
	})
}

// stageRest writes the columns of a wide matrix that no step has.
func (w *warpKernel) stageRest(columns [][]builder.Var) {
	rows, left := w.ownRows(w.shared.ofTeam(w.index)), w.cols.Sub(w.steps)
	for r, row := range rows {
		for c, column := range columns[:w.size-1] {
			row.At(w.steps).When(left.Gt(c)).Store(c, column[r])
		}
	}
}

// stageInverse writes the last n columns, each where the row of its step's pivot says.
func (w *warpKernel) stageInverse(columns [][]builder.Var, scales []builder.Value) {
	own := w.shared.ofTeam(w.index)
	rows, unused := w.ownRows(own), w.cols.Neg().Add(w.size)
	order := own.order.At(unused.Neg())
	for c, column := range columns {
		// The unused ones go to the padding at the end of the row.
		j := order.When(unused.Le(c)).LoadOr(c, w.size)
		for r, row := range rows {
			row.Store(j, column[r].Get().Mul(scales[r]))
		}
	}
}

func (w *warpKernel) store() {
	w.k.Comment("Store the rows in their new order.")
	w.eachElement(w.out, func(s staging, i builder.Value, skipped int, j builder.Value, global builder.Ptr) {
		row := s.order.At(i).When(w.rows.Sub(i).Gt(skipped)).Load(skipped)
		global.Store(0, s.row(row).Load(j))
	})
}

func (w *warpKernel) storePivots(piv kernels.View) {
	for first := 0; first < w.teams()*w.size; first += builder.WarpSize {
		element := w.k.Lane().Add(first)
		t, step := element.Div(w.size), element.Rem(w.size)
		inside := t.Lt(w.members.Min(w.teams())).And(step.Lt(w.steps))
		piv.Member(t).At(step, 0).When(inside).Store(0, w.shared.ofTeam(t).swaps.When(inside).Load(step))
	}
}
