package smalllu

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Warp gives each matrix of at most Size rows and columns to some lanes of a
// warp. With [Factor] it also solves for any right-hand sides.
type Warp struct {
	DType ptx.Type
	Job   Job
	Size  int
}

// Name implements [kernels.Variant].
func (Warp) Name() string { return "lu-warp" }

// lanes returns how many of a block's go to each matrix. The fewer they are, the
// more rows a shuffle serves, and the more registers each needs.
func (v Warp) lanes() int {
	switch f32 := v.DType == ptx.F32; {
	case v.Size == 4:
		return 1
	case v.DType == ptx.C128 && v.Size > 8:
		return min(builder.WarpSize, kernels.CeilPow2(v.Size))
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

// groups returns into how many groups a matrix's lanes divide, each with every groups-th column.
// One shuffle then serves a column of each, for the price of passing the pivot's column
// between them. That pays only in Invert, whose rows do not grow shorter. But in complex128
// no lane has the registers for two whole rows, so above 32 rows only small groups can hold the matrix at all.
func (v Warp) groups() int {
	if v.DType == ptx.C128 && v.Size > builder.WarpSize {
		return 4
	}
	if v.Job == Invert && (v.Size == 40 || v.Size == 48 || v.Size == 32 && v.DType != ptx.F32 || v.Size == 24 && v.DType == ptx.C128) {
		return 2
	}
	return 1
}

func (v Warp) threads() int {
	if v.Size > 16 {
		return builder.WarpSize
	}
	return 2 * builder.WarpSize
}

// warpKernel is a [Warp] being written. Warps share nothing, and each moves its matrices
// through shared memory, so that neighbouring lanes touch neighbouring elements of global memory.
type warpKernel struct {
	laneGroup
	operands
	size, groups int
	group        builder.Value // which of its matrix's groups the lane is in
	members      builder.Value // of the batch, from the warp's first on
	index        builder.Value // of the matrix in its warp
	shared       staging       // of the warp's first matrix
}

// Write implements [kernels.Variant].
func (v Warp) Write(k *builder.Kernel, class ptx.Class) {
	v.write(k, class, v.Job.summary(), declareOperands)
}

func (v Warp) write(k *builder.Kernel, class ptx.Class, summary string, declare declarer) {
	perBlock := v.threads() / v.lanes()
	k.Doc(summary+fmt.Sprintf("\nA has at most %d rows and columns.", v.Size), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", perBlock))
	k.RequireThreads(v.threads())
	batch := k.Param("batch", ptx.S32, "number of matrices, at least 1")
	w := v.newKernel(k, class, declare(k, v.DType, v.Job))
	switch {
	case v.DType == ptx.C128 && (v.Size == 8 || v.Size == 16 && v.Job == Invert && w.checks != nil): // These would spill with 128 registers.
		k.FitBlocks(6)
	case v.Size > 4 && v.Size <= 16: // Unless it is allowed 128 registers, ptxas saves a few by waiting for each shuffle in turn.
		k.FitBlocks(8)
	}
	if w.groups == 1 || perBlock == 1 {
		w.run(batch, k.BlockID(builder.X).MulAdd(perBlock, k.Warp().Mul(w.matrices())))
		return
	}
	// A matrix's several groups take the whole warp, and so the block's matrices in turn.
	first := k.BlockID(builder.X).Mul(perBlock)
	k.For(first, first.Add(batch.Sub(first).Min(perBlock)), 1, func(member builder.Value) {
		w.run(batch, member)
		k.SyncWarp()
	})
}

func (v Warp) newKernel(k *builder.Kernel, class ptx.Class, op operands) warpKernel {
	w, lanes := warpKernel{operands: op, size: v.Size, groups: v.groups()}, v.lanes()
	if w.groups > 1 {
		lanes = builder.WarpSize / w.groups
	}
	w.laneGroup = newLaneGroup(k, class, v.DType, v.Job, lanes, v.Size)
	w.index, w.group = kernels.Coordinates(kernels.Over(k.Lane(), lanes), w.groups)
	s, count := staging{size: v.Size, lanes: lanes}, v.threads()/(lanes*w.groups)
	s.matrix, s.order, s.swaps = k.Shared("matrices", v.DType, count*s.stride()), k.Shared("order", ptx.S32, count*s.pitch()), k.Shared("swaps", ptx.S32, count*s.pitch())
	w.shared = s.ofMatrix(k.Warp().Mul(w.matrices()))
	return w
}

// matrices returns how many a warp has at a time.
func (w *warpKernel) matrices() int { return builder.WarpSize / (w.lanes * w.groups) }

// undivided returns w with a matrix's groups joined, for work on the factors in shared memory.
func (w warpKernel) undivided() *warpKernel {
	if w.groups > 1 {
		w.laneGroup, w.groups = newLaneGroup(w.k, w.class, w.t, w.job, w.lanes*w.groups, w.size), 1
	}
	return &w
}

// lacksRegisters reports whether the matrix leaves no registers to work out addresses early, which is quicker.
func (w *warpKernel) lacksRegisters() bool { return w.size > builder.WarpSize }

// run does the job on the warp's matrices, which are the members from first on.
func (w warpKernel) run(batch, first builder.Value) {
	w.members, w.a = batch.Sub(first), w.a.Member(first)
	if w.checks != nil {
		w.runChecked(first)
		return
	}
	if !w.lacksRegisters() {
		w.out = w.out.Member(first)
	}
	w.load()
	info, _ := w.eliminate()
	if w.lacksRegisters() {
		w.out = w.out.Member(first)
	}
	w.store()
	member, present := first.Add(w.index), w.index.Lt(w.members)
	w.info.Member(member).First.When(present.And(w.lane.Or(w.group).Eq(0))).Store(0, info)
	if w.job == Factor {
		w.storePivots(w.piv.Member(first))
		count := w.k.Param("nrhs", ptx.S32, "columns of B; 0 only factors, and otherwise m = n")
		b := tile.DeclareView(w.k, "b", w.t, "B on entry, and the solution of A X = B on return").Member(member)
		w.undivided().solve(b, b, count, present)
	}
}
