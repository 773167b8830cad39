package kronmul

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// [Merge] takes factors of up to TinyOrder rows and columns, and its result has up to MergedOrder.
const (
	TinyOrder   = 2
	MergedOrder = 1 << MaxFactors
)

// Merge forms the Kronecker product of up to [MaxFactors] tiny factors. A thread computes an element.
type Merge struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Merge) Name() string { return "kron-merge" }

// Write implements [kernels.Variant].
func (v Merge) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("dst = a0 x a1 x ... for each member of a batch, where x is the Kronecker product.", "batch x 1 x 1 blocks")
	k.RequireThreads(MergedOrder * MergedOrder)
	count, dst := k.Param("count", ptx.S32, "number of factors"), tile.DeclareMatrix(k, "dst", v.DType, "the product")
	factors := kernels.Unroll(MaxFactors, func(i int) tile.View {
		return tile.DeclareMatrix(k, fmt.Sprint("a", i), v.DType, "a factor of 1 or 2 rows and columns")
	})
	member := k.BlockID(builder.X)
	row, col := kernels.Coordinates(k.ThreadID(), MergedOrder)
	k.ReturnIf(row.Ge(dst.Rows).Or(col.Ge(dst.Cols)))
	product, rowRest, colRest := k.Var(v.DType, 1), k.Var(ptx.S32, row), k.Var(ptx.S32, col)
	takeIndex := func(rest builder.Var, extent builder.Operand) builder.Value {
		bits := k.Const(ptx.S32, extent).Sub(1)
		index := rest.Get().And(bits)
		rest.Set(rest.Get().Shr(bits))
		return index
	}
	for i := MaxFactors - 1; i >= 0; i-- {
		k.If(count.Gt(i), func() {
			a := factors[i].Member(member)
			product.Set(a.At(takeIndex(rowRest, a.Rows), takeIndex(colRest, a.Cols)).Load(0).Mul(product))
		})
	}
	dst.Member(member).At(row, col).Store(0, product)
}
