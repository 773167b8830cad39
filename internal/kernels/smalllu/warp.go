package smalllu

import (
	"fmt"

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

// Blocks returns the grid.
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
