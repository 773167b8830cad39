package trsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	batchedWarps = 2
	side         = builder.WarpSize // of the squares that a warp walks over
	paddedSide   = side + 1         // so that neither a row nor a column has a bank conflict
)

// Batched solves many lower triangular systems of any order, with any strides.
// A system has a warp, and none waits for another.
type Batched struct {
	DType ptx.Type
	Diag  kernels.Diag
}

// Name implements [kernels.Variant].
func (Batched) Name() string { return "trsv-batched" }

// walk is a warp on its way over a triangle, square by square and row by row.
// It loads a square along memory, whichever way that runs, and turns it in
// shared memory so that a lane has a row.
type walk struct {
	system
	k         *builder.Kernel
	lane      builder.Value
	alongRows builder.Pred
	square    builder.Ptr // row-major

	b      tile.View         // which is x, unless there are checks
	checks *failure.Triangle // of [CheckedBatched]
	member builder.Value
}

// Write implements [kernels.Variant].
func (v Batched) Write(k *builder.Kernel, _ ptx.Class) {
	sys := declareStrided(k, v.DType, v.Diag)
	v.write(k, summary("A", kernels.Lower, v.Diag), sys, sys.x, nil)
}

func (v Batched) write(k *builder.Kernel, doc string, sys system, b tile.View, checks *failure.Triangle) {
	k.Doc(doc, fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", batchedWarps))
	k.RequireThreads(batchedWarps * builder.WarpSize)
	member := kernels.Over(k.GlobalID64(), builder.WarpSize)
	k.ReturnIf(member.Ge(sys.batch.Convert(ptx.S64)))
	sys.a, sys.x = sys.a.Member(member), sys.x.Member(member)
	squares := k.Shared("squares", v.DType, batchedWarps*side*paddedSide)
	w := walk{sys, k, k.Lane(), sys.a.AlongRows(k), squares.At(k.Warp().Mul(side * paddedSide)), b.Member(member), checks, member}
	w.run()
}

func (w walk) run() {
	k, t := w.k, w.square.Elem()
	k.Comment("Each turn loads a square, and meanwhile uses the one before.")
	row, col, rest := k.Var(ptx.S32, -side), k.Var(ptx.S32, -side), k.Var(t, 0)
	part := k.Var(t, 0) // of x, that goes with the square
	k.Loop(func() {
		onDiagonal := col.Get().Eq(row)
		nextRow, nextCol := onDiagonal.Select(row.Get().Add(side), row), onDiagonal.Select(0, col.Get().Add(side))
		lines := w.load(nextRow, nextCol)
		b := w.element(w.b, nextRow.Add(w.lane), onDiagonal).Load(0)
		k.If(row.Get().Ge(0), func() {
			k.IfElse(onDiagonal, func() { w.solve(row.Get(), rest) }, func() { w.subtract(part.Get(), rest) })
		})
		k.BreakIf(nextRow.Ge(w.n))
		part.Set(w.element(w.x, nextCol.Add(w.lane), nextCol.Lt(nextRow)).Load(0)) // the lane stored it itself
		w.stage(lines)
		if w.checks != nil {
			w.checks.ReportElements(w.member, lines)
		}
		rest.Set(onDiagonal.Select(b, rest))
		row.Set(nextRow)
		col.Set(nextCol)
	})
}

// element points at v[i], if it exists and is wanted.
func (w walk) element(v tile.View, i builder.Value, wanted builder.Pred) builder.Ptr {
	return v.At(i, 0).When(wanted.And(i.Lt(w.n)))
}

// load returns the lane's element of each line of the square at (row, col), and zero outside the triangle.
func (w walk) load(row, col builder.Value) []builder.Value {
	k, rows := w.k, w.n.Sub(row).Max(0)
	depth := row.Sub(col) // the last column to read in the square's first row
	if w.unit {
		depth = depth.Sub(1)
	}
	first := w.alongRows.Select(w.lane.Sub(depth).Max(0), 0)
	end := w.alongRows.Select(rows, w.lane.Lt(rows).Select(w.lane.Add(depth).Add(1), 0))
	ones := k.Const(ptx.S32, -1)
	inside := ones.Shl(first).And(ones.Shl(end).Not()) // a bit for each line

	apart := w.alongRows.Select(w.a.RowStride, w.a.ColStride)
	next := w.a.At(row, col).Offset(w.lane, w.alongRows.Select(w.a.ColStride, w.a.RowStride))
	return kernels.Unroll(side, func(line int) builder.Value {
		element := next.When(inside.And(int32(1) << line).Ne(0)).Load(0)
		next = next.At(apart)
		return element
	})
}

// stage puts what load returned into w.square.
func (w walk) stage(lines []builder.Value) {
	w.k.SyncWarp()
	next, apart := w.square.At(w.lane.Mul(w.alongRows.Select(1, paddedSide))), w.alongRows.Select(paddedSide, 1)
	for _, element := range lines {
		next.Store(0, w.conj.Apply(element))
		next = next.At(apart)
	}
	w.k.SyncWarp()
}

// subtract takes the square's product with x, which lanes hold an element each, from rest.
func (w walk) subtract(x builder.Value, rest builder.Var) {
	own := w.square.At(w.lane.Mul(paddedSide))
	for j := range side {
		rest.Set(own.Load(j).MulSub(x.Shuffle(j, side), rest))
	}
}

// solve substitutes in the diagonal square at row, and stores that part of x.
// It multiplies by the diagonal's reciprocals, unless one is not a normal number.
func (w walk) solve(row builder.Value, rest builder.Var) {
	k, rows := w.k, w.n.Sub(row).Min(side)
	x := w.element(w.x, row.Add(w.lane), w.lane.Lt(rows))
	substitute := func(step int, divide func(builder.Value) builder.Value) {
		k.For(0, rows, step, func(first builder.Value) {
			own, below := w.square.At(w.lane.MulAdd(paddedSide, first)), w.lane.Sub(first)
			for j, element := range kernels.Unroll(step, func(j int) builder.Value { return own.Load(j) }) {
				solved := divide(rest.Get()).Shuffle(first.Add(j), side)
				rest.Set(below.Gt(j).Select(element.MulSub(solved, rest), rest))
			}
		})
		x.Store(0, divide(rest.Get()))
	}
	const unrolled = 8
	if w.unit {
		substitute(unrolled, func(v builder.Value) builder.Value { return v })
		return
	}
	pivot := w.square.When(w.lane.Lt(rows)).LoadOr(w.lane.Mul(paddedSide+1), 1)
	if w.checks != nil {
		w.checks.ReportPivot(w.member, row.Add(w.lane), w.n, pivot)
	}
	reciprocal := pivot.Recip()
	k.IfElse(k.All(ieee.IsNormal(reciprocal)),
		func() { substitute(unrolled, func(v builder.Value) builder.Value { return v.Mul(reciprocal) }) },
		func() { substitute(1, func(v builder.Value) builder.Value { return v.Div(pivot) }) })
}
