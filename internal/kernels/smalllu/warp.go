package smalllu

import (
	"fmt"
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Warp gives each matrix of at most Size rows and columns to some lanes of a
// warp. With [Factor] it also solves for any right-hand sides.
type Warp struct {
	DType ptx.Type
	Job   Job
	Size  int
}

// WarpFor returns the variant for matrices whose longer side is n.
func WarpFor(t ptx.Type, job Job, n int) Warp { return Warp{t, job, job.sizeClass(t, n)} }

// Name implements [kernels.Variant].
func (Warp) Name() string { return "lu-warp" }

// lanes returns how many share a matrix. The fewer they are, the more rows a
// shuffle serves, and the more registers each needs.
func (v Warp) lanes() int {
	switch f32 := v.DType == ptx.F32; {
	case v.Size == 4:
		return 1
	case v.Size == 8 && f32:
		return 2
	case v.Size <= 12, v.Size == 16 && f32:
		return 4
	case v.Size <= 24:
		return 8
	case v.Size == 32 && v.Job == Invert:
		return 16
	}
	return builder.WarpSize
}

func (v Warp) threads() int {
	if v.Size > 16 {
		return builder.WarpSize
	}
	return 2 * builder.WarpSize
}

// Blocks returns the grid for a batch.
func (v Warp) Blocks(batch int) int { return kernels.CeilDiv(batch, v.threads()/v.lanes()) }

// warpKernel is a [Warp] being written. A team holds a whole matrix. Warps share
// nothing, and each moves its teams' matrices through shared memory, so that
// neighbouring lanes touch neighbouring elements of global memory.
type warpKernel struct {
	team
	operands
	size    int
	members builder.Value // of the batch, from the warp's first on
	index   builder.Value // of the team in its warp
	shared  staging       // of the warp's first team
}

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

// Write implements [kernels.Variant].
func (v Warp) Write(k *builder.Kernel, target ptx.Target) {
	lanes := v.lanes()
	teams := v.threads() / lanes
	k.Doc(v.Job.summary()+fmt.Sprintf("\nA has at most %d rows and columns.", v.Size), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", teams))
	k.RequireThreads(v.threads())
	batch := k.Param("batch", ptx.S32, "number of matrices, at least 1")
	w := warpKernel{operands: declareOperands(k, v.DType, v.Job), size: v.Size}
	w.team = team{k, target, v.DType, v.Job, lanes, kernels.CeilDiv(v.Size, lanes), k.Lane().And(lanes - 1)}

	firstTeam := k.Warp().Mul(w.teams())
	first := k.BlockID(builder.X).MulAdd(teams, firstTeam)
	w.members, w.index = batch.Sub(first), kernels.Over(k.Lane(), lanes)
	w.a, w.out = w.a.Member(first), w.out.Member(first)
	s := staging{size: v.Size, lanes: lanes}
	s.matrix, s.order, s.swaps = k.Shared("matrices", v.DType, teams*s.stride()), k.Shared("order", ptx.S32, teams*s.pitch()), k.Shared("swaps", ptx.S32, teams*s.pitch())
	w.shared = s.ofTeam(firstTeam)

	info := w.eliminate(w.load())
	w.store()
	member, present := first.Add(w.index), w.index.Lt(w.members)
	w.info.Member(member).First.When(present.And(w.lane.Eq(0))).Store(0, info)
	if v.Job == Factor {
		w.storePivots(w.piv.Member(first))
		count := k.Param("nrhs", ptx.S32, "columns of B; 0 only factors, and otherwise m = n")
		w.solve(kernels.DeclareView(k, "b", v.DType, "B on entry, and the solution of A X = B on return").Member(member), count, present)
	}
}

func (w *warpKernel) teams() int { return builder.WarpSize / w.lanes }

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

// eliminate leaves the result and the order of its rows in shared memory, and returns LAPACK's info.
func (w *warpKernel) eliminate(columns [][]builder.Var) builder.Value {
	k, own := w.k, w.shared.ofTeam(w.index)
	rows, info := w.ownRows(own), k.Var(ptx.S32, 0)
	positions := w.variables(ptx.S32, func(r int) builder.Operand { return startingPosition(w.row(r), w.rows) })
	pivots := w.variables(w.t, func(int) builder.Operand { return 1 })

	k.Comment("Eliminate. Each step moves the columns one register to the left.")
	end := func(narrower int) builder.Value { return w.steps.Min(w.cols.Sub(narrower)) }
	w.inStages(0, w.size, max(4, w.size/6), end, func(step builder.Value, width, _ int) {
		column := kernels.Get(columns[0])
		p := w.search(column, kernels.Get(positions), step)
		kernels.Set(positions, w.swap(p, kernels.Get(positions), step))
		info.Set(p.magnitude.Eq(0).And(info.Get().Eq(0)).Select(step.Add(1), info))
		multipliers, factored := w.divide(p, column)
		w.update(columns[:width], p.row(), multipliers)
		if w.job == Invert {
			kernels.Set(columns[width-1], w.column(func(r int) builder.Value { return p.chosen[r].Select(1, multipliers[r].Neg()) }))
			kernels.Set(pivots, w.column(func(r int) builder.Value { return p.chosen[r].Select(w.signed(p, p.magnitude), pivots[r]) }))
			return
		}
		own.swaps.When(w.lane.Eq(0)).Store(step, p.position())
		for r, v := range factored {
			rows[r].Store(step, v)
		}
	})

	for r, position := range kernels.Get(positions) {
		own.order.When(position.Ne(absent)).Store(position, w.row(r))
	}
	k.SyncWarp()
	if w.job == Invert {
		w.stageInverse(columns, w.column(func(r int) builder.Value { return rowScale(pivots[r].Get(), info.Get().Ne(0)) }))
	} else {
		k.If(w.cols.Gt(w.steps), func() { w.stageRest(columns) })
	}
	k.SyncWarp()
	return info.Get()
}

// update applies a step to all columns but the first, and moves them to the left.
func (w *warpKernel) update(columns [][]builder.Var, pivotRow builder.Value, multipliers []builder.Value) {
	among := func(from, to int) {
		for c, column := range columns[1:] {
			next := kernels.Get(column)
			kernels.Set(columns[c], w.subtract(next, w.broadcast(next[from:to], pivotRow), multipliers))
		}
	}
	// A branch saves two selections a column, but needs the whole warp to want the same row.
	if w.lanes == builder.WarpSize && w.depth > 2 {
		w.branchToRow(pivotRow, func(r int) { among(r, r+1) })
	} else {
		among(0, w.depth)
	}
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

// solve substitutes with the factors in shared memory, one column of b after
// another. Here a lane's rows are positions.
func (w *warpKernel) solve(b kernels.View, count builder.Value, present builder.Pred) {
	k, own, n := w.k, w.shared.ofTeam(w.index), w.rows
	k.Comment("Solve for each right-hand side.")
	k.For(0, count, 1, func(col builder.Value) {
		inside := kernels.Unroll(w.depth, func(r int) builder.Pred { return present.And(w.row(r).Lt(n)) })
		origins := w.column(func(r int) builder.Value { return own.order.When(inside[r]).Load(w.row(r)) })
		x := w.variables(w.t, func(r int) builder.Operand { return b.At(origins[r], col).When(inside[r]).Load(0) })
		without := func(j, solved builder.Value) []builder.Value {
			return w.subtract(kernels.Get(x), solved, w.column(func(r int) builder.Value { return own.row(origins[r]).Load(j) }))
		}
		k.For(0, n.Sub(1), 1, func(j builder.Value) {
			rest := without(j, w.broadcast(kernels.Get(x), j))
			kernels.Set(x, w.column(func(r int) builder.Value { return w.row(r).Gt(j).Select(rest[r], x[r]) }))
		})
		k.For(n.Sub(1), -1, -1, func(j builder.Value) {
			solved := w.broadcast(kernels.Get(x), j).Div(own.row(own.order.Load(j)).Load(j))
			rest := without(j, solved)
			kernels.Set(x, w.column(func(r int) builder.Value { return w.row(r).Lt(j).Select(rest[r], w.row(r).Eq(j).Select(solved, x[r])) }))
		})
		k.SyncWarp() // others have read what this lane overwrites
		for r, v := range x {
			b.At(w.row(r), col).When(inside[r]).Store(0, v)
		}
	})
}
