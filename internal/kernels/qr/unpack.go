package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Unpack writes reflectors out in full, for matrix products to use. A block has some rows of them, and waits for none.
type Unpack struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Unpack) Name() string { return "ormqr-unpack" }

// Write implements [kernels.Variant].
func (v Unpack) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Copies reflectors to v with their ones and zeros.\nOne whose tau is 0 becomes all zeros, and its reciprocal 1.",
		fmt.Sprintf("batch * ceil(m / (%d * down)) x 1 x 1 blocks\nwhere across * down is %d", shortRows, maxThreads))
	k.RequireThreads(maxThreads)
	t := declareTeam(k, class, Block)
	m, count := k.Param("m", ptx.S32, "rows of a and v"), k.Param("count", ptx.S32, "number of reflectors, at most m and 4 * across")
	q := declareStored(k, v.DType, 0)
	full := tile.DeclareView(k, "v", v.DType, "receives the reflectors, m x count")
	overTau := tile.DeclareView(k, "over_tau", v.DType, "receives the reciprocals of tau")

	member, top := t.place(m, t.down.Mul(shortRows))
	q.a.Rows, q.a.Cols, full.Rows, full.Cols, q.tau.Rows, overTau.Rows = m, count, m, count, count, count
	ownCols := func(vector tile.View) tile.View {
		return vector.Member(member).T().From(0, t.firstCol).Every(k, 1, t.across).AssumeAligned(1)
	}
	factors := t.thread.Load(ownCols(q.tau), dense(1, threadCols)).Map(q.conjTau.Apply)
	x := t.window(q.a.Member(member).From(top, 0), 0).load(shortRows).Map(q.conjV.Apply)
	t.window(full.Member(member).From(top, 0), 0).each(x, func(r, c int, element builder.Var, place builder.Ptr) {
		depth, isIdentity := t.row(r).Add(top).Sub(t.col(c)), rowOf(factors, 0)[c].Eq(0) // depth is below the diagonal
		place.Store(0, depth.Lt(0).Or(isIdentity).Select(0, depth.Eq(0).Select(1, element)))
	})
	k.If(top.Add(t.firstRow).Eq(0), func() { factors.Map(couplingDiagonal).Store(ownCols(overTau)) })
}
