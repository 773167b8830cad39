package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// SmallSolve solves with each member of order at most Size in the registers of a [Grid], and may factor it first.
type SmallSolve struct {
	DType ptx.Type
	Size  int
}

// Name implements [kernels.Variant].
func (SmallSolve) Name() string { return "posv-small" }

// Write implements [kernels.Variant].
func (v SmallSolve) Write(k *builder.Kernel, class ptx.Class) {
	documentSmall(k, "Solves L L^H X = B for each member of a batch.", v.Size)
	if v.Size > MaxSmall { // Unless it is allowed more registers, ptxas spills a few to fit one more block.
		k.FitBlocks(16 / v.DType.Size())
	}
	batch, n := declareSizes(k)
	a := tile.DeclareView(k, "a", v.DType, "L in its lower triangle or, if l is given, L L^H")
	l := tile.DeclareView(k, "l", v.DType, "receives L; it may be a, or null")
	info := tile.DeclareView(k, "info", ptx.S32, "with l, receives 0, or 1 + the first pivot that failed; it may be null")
	cols := k.Param("cols", ptx.S32, "columns of B")
	b, x := tile.DeclareView(k, "b", v.DType, "B"), tile.DeclareView(k, "x", v.DType, "receives X; it may be b")
	conj := kernels.DeclareConjugation(k, v.DType, "L in the solve") // by conjugating B and X

	m := loadSmall(k, class, v.Size, batch, n, a)
	k.If(kernels.Given(l), func() {
		m.storeInfo(info, m.Factor())
		m.store(l)
	})
	k.For(0, cols, m.Side, func(left builder.Value) {
		strip := make([]builder.Var, len(m.Blocks))
		m.eachOfStrip(b, left, cols, func(i int, at builder.Ptr) { strip[i] = k.Var(v.DType, conj.Apply(at.Load(0))) })
		m.Forward(strip)
		m.Backward(strip)
		m.eachOfStrip(x, left, cols, func(i int, at builder.Ptr) { at.Store(0, conj.Apply(strip[i].Get())) })
	})
}

// eachOfStrip visits the lane's element of each block in the member's columns of v from left on. The pointer is guarded by the bounds.
func (m smallMember) eachOfStrip(v tile.View, left, cols builder.Value, visit func(i int, at builder.Ptr)) {
	top, col, down := m.Row.Sub(m.First), left.Add(m.Col), m.k.Const(ptx.S64, m.Side).Mul(v.RowStride)
	at, inside := v.Member(m.member).At(top, col), m.present.And(col.Lt(cols))
	for i := range m.Blocks {
		visit(i, at.When(inside.And(top.Ge(-i*m.Side))))
		at = at.At(down)
	}
}

// SmallInverse inverts each member of order at most Size in the registers of a [Grid], given its factor.
type SmallInverse struct {
	DType ptx.Type
	Size  int
}

// Name implements [kernels.Variant].
func (SmallInverse) Name() string { return "potri-small" }

// Write implements [kernels.Variant].
func (v SmallInverse) Write(k *builder.Kernel, class ptx.Class) {
	documentSmall(k, inverseSummary, v.Size)
	o := declareInverse(k, v.DType)
	m := loadSmall(k, class, v.Size, o.batch, o.n, o.l)
	m.Invert()
	for b, row := range m.Blocks {
		row[b].Set(realIf(m.Row.Eq(m.Col), row[b].Get()))
	}
	m.store(o.inv)
	k.If(o.mirror, func() {
		m.eachElement(o.inv.T(), m.Row, m.Col, m.Row.Gt(m.Col), func(i, j int, at builder.Ptr) { at.Store(0, m.Blocks[i][j].Get().Conj()) })
	})
}
