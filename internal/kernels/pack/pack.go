// Package pack generates the copy between views that uploads and downloads use
// when a view is not packed. The bus is far slower than it, so it is plain.
package pack

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const threads = 256

// Copy copies one view to another of the same shape.
type Copy struct{ DType ptx.Type }

// Variants lists the family.
func Variants(ptx.Target) (all []kernels.Variant) {
	for _, t := range []ptx.Type{ptx.F32, ptx.F64, ptx.S32, ptx.S64, ptx.U32, ptx.U64} {
		all = append(all, Copy{t})
	}
	return all
}

// Name implements [kernels.Variant].
func (Copy) Name() string { return "pack" }

// Blocks returns the grid for count elements.
func (Copy) Blocks(count int) int { return kernels.CeilDiv(count, threads) }

// Write implements [kernels.Variant].
func (c Copy) Write(k *builder.Kernel, _ ptx.Target) {
	k.Doc("Copies src to dst, a thread an element.", "ceil(count / 256) x 1 x 1 blocks")
	k.RequireThreads(threads)
	count := k.Param("count", ptx.S64, "members x rows x cols")
	rows, cols := k.Param("rows", ptx.S64, "rows of a member"), k.Param("cols", ptx.S64, "columns of a member")
	dst := kernels.DeclareView(k, "dst", c.DType, "receives the elements")
	src := kernels.DeclareView(k, "src", c.DType, "has the same shape")

	i := k.GlobalID64()
	k.ReturnIf(i.Ge(count))
	line, col := i.Div(cols), i.Rem(cols)
	member, row := line.Div(rows), line.Rem(rows)
	dst.Member(member).At(row, col).Store(0, src.Member(member).At(row, col).Load(0))
}
