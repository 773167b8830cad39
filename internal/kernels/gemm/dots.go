package gemm

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Dots takes each element of C as a dot product straight from global memory.
// It serves where tiles would reuse next to nothing: vectors and tiny matrices.
type Dots struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Dots) Name() string { return "gemm-dots" }

// Write implements [kernels.Variant].
func (v Dots) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(summary, "ceil(batch * m * n * 2^team_bits / 256) x ceil(k / part_k) x 1 blocks")
	op := declareOperands(k, v.DType)
	team := declareTeam(k, op.result)
	a, b := op.a.Member(team.member).From(team.row, 0), op.b.Member(team.member).From(0, team.col)
	team.update(op.depth, term{a.First, a.ColStride}, term{b.First, b.RowStride})
}

// Sum adds up the partial products of a split inner dimension.
type Sum struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Sum) Name() string { return "gemm-sum" }

// Write implements [kernels.Variant].
func (v Sum) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("C = alpha (the sum of the partial products) + beta C.\nC is not read if beta is 0.", "ceil(batch * m * n * 2^team_bits / 256) x 1 x 1 blocks")
	r := declareResult(k, v.DType)
	parts, partial := k.Param("parts", ptx.S32, "number of partial products"), k.Ptr("partial", v.DType, "parts x batch x m x n, packed")
	team := declareTeam(k, r)
	team.update(parts, term{partial.At(team.Number), r.count()})
}
