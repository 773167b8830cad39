package csr

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Blocks copies the square blocks on the diagonal into a dense batch. A thread looks up one element.
type Blocks struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Blocks) Name() string { return "sparse-diagonal-blocks" }

// Write implements [kernels.Variant].
func (v Blocks) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Copies the diagonal blocks of a sparse matrix's leading n x n part, and continues the last as the identity.", "ceil(count / 256) x 1 x 1 blocks")
	k.RequireThreads(Threads)
	count, n, size := k.Param("count", ptx.S64, "elements of blocks"), k.Param("n", ptx.S32, "order of that part"), k.Param("size", ptx.S32, "order of a block")
	a, values := DeclarePattern(k), k.Ptr("values", v.DType, "of the matrix")
	blocks := tile.DeclareView(k, "blocks", v.DType, "written")

	id := k.GlobalID64()
	k.ReturnIf(id.Ge(count))
	row := id.Div(size.Convert(ptx.S64)).Convert(ptx.S32)
	member, i, j := row.Div(size), row.Rem(size), id.Convert(ptx.S32).Sub(row.Mul(size))
	col := member.MulAdd(size, j)
	from, to := a.Row(row, row.Max(col).Lt(n))
	entry, stored := a.Find(k, from, to, col)
	blocks.Member(member).At(i, j).Store(0, values.When(stored).LoadOr(entry, row.Ge(n).And(i.Eq(j)).Select(k.Const(v.DType, 1), 0)))
}
