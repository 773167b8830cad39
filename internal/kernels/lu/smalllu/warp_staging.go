package smalllu

import (
	"math/bits"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// staging is a matrix's shared memory.
type staging struct {
	matrix      builder.Ptr // rows in their original order
	order       builder.Ptr // the row at each position
	swaps       builder.Ptr // LAPACK's pivots
	size, lanes int
}

func (s staging) pitch() int { return s.size + 1 }

// stride is an odd multiple of the lanes, which with an odd pitch gives each lane of the warp a bank.
func (s staging) stride() int { return (kernels.CeilDiv(s.size*s.pitch(), s.lanes) | 1) * s.lanes }

func (s staging) ofMatrix(i builder.Operand) staging {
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

// run is some neighbours in a row, which a lane moves between global and shared memory.
type run struct {
	staging staging
	i, j    builder.Value
	skipped int         // rows below i
	global  builder.Ptr // with a When for the matrix's bounds
}

// eachRun spreads the warp's matrices over its lanes in row-major order, length
// elements a lane. It moves the runs in groups, whose loads may all be under way at once.
func (w *warpKernel) eachRun(view tile.View, length int, move func(group []run)) {
	across, evenPart := kernels.CeilPow2(w.size/length), 1<<bits.TrailingZeros(uint(w.size))
	if across > builder.WarpSize {
		across = min(builder.WarpSize, max(evenPart, builder.WarpSize/evenPart))
	}
	down := min(builder.WarpSize/across, evenPart)
	digit := func(weight, base int) builder.Value { return kernels.Over(w.k.Lane(), weight).And(base - 1) }
	together := builder.WarpSize / (across * down) // matrices that one access covers
	firstMatrix, i := digit(across*down, together), digit(across, down)
	rowStep := w.k.Const(ptx.S64, down).Mul(view.RowStride)
	strip := func(left builder.Operand, isRagged bool) {
		j := digit(1, across).MulAdd(length, left)
		corner, shared := view.Member(firstMatrix).From(i, j), w.shared.ofMatrix(firstMatrix)
		visit := func() {
			var runs []run
			for t := 0; t < w.matrices(); t += together {
				rows := firstMatrix.Add(t).Lt(w.members).And(j.Lt(w.cols)).Select(w.rows.Sub(i), 0)
				for n, global := range walk(corner.Member(t).First, rowStep, w.size/down) {
					runs = append(runs, run{shared.ofMatrix(t), i, j, n * down, global.When(rows.Gt(n * down))})
				}
			}
			for group := range slices.Chunk(runs, 8) {
				move(group)
			}
		}
		if isRagged {
			w.k.If(j.Lt(w.size), visit)
		} else {
			visit()
		}
	}
	if w.size > 2*builder.WarpSize { // Its strips are whole. Unrolled, they would take long to compile.
		w.k.For(0, w.size, across*length, func(left builder.Value) { strip(left, false) })
		return
	}
	for left := 0; left < w.size; left += across * length {
		strip(left, left+across*length > w.size)
	}
}

// widest calls move with the longest run that a view's rows are made of. Beyond
// the smallest classes, the steps take so much longer that single elements will do.
func (w *warpKernel) widest(view tile.View, move func(length int)) {
	vector := kernels.VectorLength(w.t)
	if w.size > 16 {
		move(1)
		return
	}
	whole := w.cols.Convert(ptx.S64).Or(view.BatchStride).And(vector - 1).Eq(0)
	w.k.IfElse(whole.And(view.Aligned(w.k, vector)), func() { move(vector) }, func() { move(1) })
}

// load brings the warp's matrices into shared memory.
func (w *warpKernel) load() {
	w.k.Comment("Load the matrices, padded with zeros.")
	staged := func(r run) builder.Ptr { return r.staging.row(r.i).At(r.j).At(r.skipped * r.staging.pitch()) }
	w.widest(w.a, func(length int) {
		w.eachRun(w.a, length, func(group []run) {
			if length == 1 {
				for _, r := range group {
					w.Warp().CopyVector(staged(r), r.global, 1)
				}
				return
			}
			for n, values := range kernels.Unroll(len(group), func(n int) []builder.Value { return group[n].global.LoadVec(0, length) }) {
				for e, v := range values {
					staged(group[n]).Store(e, v)
				}
			}
		})
	})
	w.Warp().Commit()
	w.Warp().Wait(0)
}

func (w *warpKernel) stagedColumns() [][]builder.Var {
	rows := w.ownRows(w.shared.ofMatrix(w.index))
	return kernels.Unroll(w.size/w.groups, func(c int) []builder.Var {
		return w.variables(func(r int) builder.Value { return rows[r].At(w.group).Load(c * w.groups) })
	})
}

// stageRest writes the columns of a wide matrix that no step has.
func (w *warpKernel) stageRest(columns [][]builder.Var) {
	rows, first := w.ownRows(w.shared.ofMatrix(w.index)), w.steps
	if w.groups > 1 {
		first = w.steps.And(-w.groups).Add(w.group)
	}
	left := w.cols.Sub(first)
	for r, row := range rows {
		for c, column := range columns[:min(len(columns), w.size-1)] {
			wanted := left.Gt(c * w.groups)
			if c == 0 && w.groups > 1 {
				wanted = wanted.And(first.Ge(w.steps))
			}
			row.At(first).When(wanted).Store(c*w.groups, column[r])
		}
	}
}

// stageInverse writes each column where the row of its step's pivot says. Those that no step has stay in the padding.
// In a checked kernel it returns whether all that it wrote is finite.
func (w *warpKernel) stageInverse(columns [][]builder.Var, scales []builder.Value) (finite builder.Pred) {
	own := w.shared.ofMatrix(w.index)
	rows, size := w.ownRows(own), w.k.Const(ptx.S32, w.size)
	first := w.steps.And(-w.groups).Add(w.group) // the step of the column that is first by now
	atOnce := len(columns)
	if w.lacksRegisters() {
		atOnce = 8
	}
	if w.checks != nil {
		finite = ieee.AllFinite(scales)
	}
	for some := range slices.Chunk(columns, atOnce) {
		places := kernels.Unroll(len(some), func(c int) builder.Value { return own.order.Load(kernels.Wrap(first.Add(c*w.groups), size)) })
		for c, column := range some {
			for r, row := range rows {
				element := column[r].Get().Mul(scales[r])
				row.Store(places[c], element)
				if w.checks != nil {
					finite = finite.And(ieee.IsFinite(element))
				}
			}
		}
		first = first.Add(len(some) * w.groups)
	}
	return finite
}

func (w *warpKernel) store() {
	w.k.Comment("Store the rows in their new order.")
	w.widest(w.out, func(length int) {
		w.eachRun(w.out, length, func(group []run) {
			values := kernels.Unroll(len(group), func(n int) []builder.Value {
				r := group[n]
				first := r.staging.matrix.At(r.j).Offset(r.staging.order.At(r.i).Load(r.skipped), r.staging.pitch())
				return kernels.Unroll(length, func(e int) builder.Value { return first.Load(e) })
			})
			for n, r := range group {
				r.global.StoreVec(0, values[n]...)
			}
		})
	})
}

func (w *warpKernel) storePivots(piv tile.View) {
	for first := 0; first < w.matrices()*w.size; first += builder.WarpSize {
		element := w.k.Lane().Add(first)
		t, step := element.Div(w.size), element.Rem(w.size)
		inside := t.Lt(w.members.Min(w.matrices())).And(step.Lt(w.steps))
		piv.Member(t).At(step, 0).When(inside).Store(0, w.shared.ofMatrix(t).swaps.When(inside).Load(step))
	}
}
