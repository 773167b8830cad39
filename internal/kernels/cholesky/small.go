package cholesky

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The size classes of the kernels that keep a member in registers are the powers of two between these.
const (
	minSmall = 2
	MaxSmall = 32
)

const smallThreads = 128

// lastSmall is one more size class for solves, which would otherwise take a long step up from [MaxSmall].
const lastSmall = 40

// maxSmallSolve returns the greatest order of [SmallSolve]. Registers set it.
func maxSmallSolve(t ptx.Type) int {
	if t == ptx.C128 {
		return MaxSmall
	}
	return lastSmall
}

// maxSmallInverse returns the greatest order of [SmallInverse]. Beyond it, [MediumInverse] is the faster.
func maxSmallInverse(t ptx.Type) int {
	if t == ptx.F32 {
		return MaxSmall
	}
	return MaxSmall / 2
}

func smallSize(n int) int { return min(lastSmall, max(minSmall, kernels.CeilPow2(n))) }

// gridSide returns the side of a size class's grid. Fewer lanes need fewer shuffles, but move shorter runs of memory.
func gridSide(size int) int {
	switch {
	case size <= 2:
		return 1
	case size <= 8:
		return 2
	}
	return 4
}

// Small factors each member of order at most Size in the registers of a [Grid].
type Small struct {
	DType ptx.Type
	Size  int
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "potrf-small" }

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, class ptx.Class) {
	documentSmall(k, summary, v.Size)
	o := declareOperands(k, v.DType)
	m := loadSmall(k, class, v.Size, o.batch, o.n, o.a)
	positive := m.Factor()
	m.store(o.l)
	k.If(o.zeros, func() { m.clearAbove(o.l) })
	m.storeInfo(o.info, positive)
	o.status.ReportPivot(m.leads().And(positive.Lt(o.n)).And(o.status.Given()), m.member, failure.NotPositive, positive)
}

func documentSmall(k *builder.Kernel, summary string, size int) {
	side := gridSide(size)
	k.Doc(fmt.Sprintf("%s\nThe order is at most %d.", summary, size), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", smallThreads/(side*side)))
	k.RequireThreads(smallThreads)
}

// smallMember is the member that a grid holds. Grids past the end of the batch stay for the shuffles, and touch no memory.
type smallMember struct {
	Triangle
	member, n builder.Value
	present   builder.Pred
}

func loadSmall(k *builder.Kernel, class ptx.Class, size int, batch, n builder.Value, a tile.View) smallMember {
	grid := NewGrid(k, class, gridSide(size))
	member := k.BlockID(builder.X).MulAdd(smallThreads/(grid.Side*grid.Side), grid.Index())
	m := smallMember{Triangle{grid, make([][]builder.Var, size/grid.Side), n.Neg().Add(size)}, member, n, member.Lt(batch)}
	k.Comment("Load the lower triangle.")
	m.eachElement(a, m.Row, m.Col, m.Row.Ge(m.Col), func(i, _ int, at builder.Ptr) {
		m.Blocks[i] = append(m.Blocks[i], k.Var(at.Elem(), at.Load(0)))
	})
	return m
}

// eachElement visits element (row, col) of each block of the member's lower triangle in v. The pointer is
// guarded by the matrix's bounds and, in the blocks on the diagonal, by onDiagonal.
func (m smallMember) eachElement(v tile.View, row, col builder.Value, onDiagonal builder.Pred, visit func(i, j int, at builder.Ptr)) {
	row, col = row.Sub(m.First), col.Sub(m.First)
	down, across := m.k.Const(ptx.S64, m.Side).Mul(v.RowStride), m.k.Const(ptx.S64, m.Side).Mul(v.ColStride)
	top := v.Member(m.member).At(row, col)
	for j := range m.Blocks {
		at, inside := top, m.present.And(col.Ge(-j*m.Side))
		visit(j, j, at.When(inside.And(onDiagonal)))
		for i := j + 1; i < len(m.Blocks); i++ {
			at = at.At(down)
			visit(i, j, at.When(inside))
		}
		top = top.At(down.Add(across))
	}
}

func (m smallMember) store(l tile.View) {
	m.k.Comment("Store the lower triangle.")
	m.eachElement(l, m.Row, m.Col, m.Row.Ge(m.Col), func(i, j int, at builder.Ptr) { at.Store(0, m.Blocks[i][j]) })
}

// clearAbove writes zeros to the transpose's elements below the diagonal. The lanes are transposed
// too, so that their neighbours in a row of l are as in the other stores.
func (m smallMember) clearAbove(l tile.View) {
	m.eachElement(l.T(), m.Col, m.Row, m.Col.Gt(m.Row), func(_, _ int, at builder.Ptr) { at.Store(0, 0) })
}

// leads holds in one lane for each member.
func (m smallMember) leads() builder.Pred { return m.present.And(m.Rank().Eq(0)) }

func (m smallMember) storeInfo(info tile.View, positive builder.Value) {
	info.Member(m.member).First.When(m.leads().And(kernels.Given(info))).Store(0, kernels.Info(positive, m.n))
}
