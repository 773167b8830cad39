package gemm

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// TriangleFitted is [Fitted] for one triangle of C, for a triangular A, or for both. A warp skips the steps
// in which its rows have only zeros of A. The inner dimension of a triangular A is never split.
//
// A block has read its factors before it writes, so C may be B if a block takes all rows.
type TriangleFitted Fitted

// Name implements [kernels.Variant].
func (TriangleFitted) Name() string { return "gemm-triangle-fitted" }

// Write implements [kernels.Variant].
func (v TriangleFitted) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(triangleSummary, Fitted(v).grid())
	o := declareSplitK(k, v.DType)
	o.declareTriangleOfC()
	o.declareTriangularFactor("A")
	b := Fitted(v).newBlock(o, class)
	zero, left := k.Const(ptx.S32, 0), k.Lane().Mul(mmaCols)
	k.ReturnIf(b.reachesTriangle(zero, zero, b.m, b.n).Not())
	b.narrowToTriangle()
	b.wanted = k.Ballot(b.top.Lt(b.m).And(left.Lt(b.n)).And(b.reachesTriangle(b.top, left, fittedWarpRows, mmaCols)))
	b.mainLoop()
	b.epilogue()
}

// narrowToTriangle leaves out the tile's rows that have no element of C's triangle, so that they are not copied.
func (b *fittedBlock) narrowToTriangle() {
	diagonalRow := b.col.Sub(b.row) // in the tile's first column
	skipped := b.ofC.sign.Lt(0).Select(diagonalRow.Max(0), 0)
	b.m = b.ofC.sign.Gt(0).Select(b.m.Min(diagonalRow.Add(b.n)), b.m)
	b.row = b.row.Add(skipped)
	zero := b.k.Const(ptx.S32, 0)
	b.narrow(zero, skipped, zero, b.m, b.n)
}

// reachesTriangle returns whether a rectangle of the tile has an element of C's triangle.
func (b *fittedBlock) reachesTriangle(top, left builder.Value, rows, cols builder.Operand) builder.Pred {
	return b.ofC.reaches(b.col.Add(left).Sub(b.row).Sub(top), rows, cols)
}

// triangleCopier returns what starts the copies of the slice of a triangular A from column first on. They put zeros beyond the triangle.
func (b *fittedBlock) triangleCopier(first builder.Value) func([]place) {
	return func(places []place) {
		for _, p := range places {
			diagonal := p.diagonal().Add(first).Sub(b.row)
			isOne := diagonal.Eq(0).And(b.ofFactor.first.Ne(0))
			b.group.CopyVector(p.shared.When(p.inside.And(isOne.Not())), p.global.When(b.ofFactor.has(diagonal)), 1)
			p.shared.When(p.inside.And(isOne)).Store(0, 1)
		}
	}
}

// columnsInTriangle returns where the warp's rows reach A's triangle, within the slice of so many columns from first on.
func (b *fittedBlock) columnsInTriangle(first, count builder.Value) (from, to builder.Value) {
	onDiagonal := b.row.Add(b.top).Uniform().Sub(first) // the column in which the warp's first row is
	return b.ofFactor.sign.Gt(0).Select(onDiagonal.Max(0), 0), b.ofFactor.sign.Lt(0).Select(onDiagonal.Add(fittedWarpRows).Max(0).Min(count), count)
}

// updatedInTriangle returns what becomes of an element of C, and leaves its place outside if that is beyond the triangle.
func (b *fittedBlock) updatedInTriangle(p *place) builder.Value {
	diagonal := p.diagonal().Add(b.col).Sub(b.row)
	p.inside = p.inside.And(b.ofC.has(diagonal))
	old, sum := b.oldAndSum(*p)
	return b.updatedAt(diagonal, b.k.Const(ptx.S32, 0), old, sum)
}
