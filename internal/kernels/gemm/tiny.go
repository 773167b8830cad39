package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	view "github.com/ptxla/ptxla/ptx/tile"
)

const (
	tinyThreads = 256
	tinyTile    = 4 // a thread sums so many rows and columns
)

// Tiny serves products that memory bounds: long batches of small members, and tall
// matrices times small ones. A block takes several whole members, or some rows of one.
// It moves every operand through shared memory in the order of global memory,
// so neither transposes nor alignment matter to it.
type Tiny struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Tiny) Name() string { return "gemm-tiny" }

// Write implements [kernels.Variant].
func (v Tiny) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary+"\nDynamic shared memory holds a copy of each operand: of A, block_batch * (block_m * (k|1) | 1) elements;\n"+
		"of B, block_batch * (n * (k|1) | 1); and of C, block_batch * (block_m * (n|1) | 1).\nA factor whose batch stride is 0 takes the room of one member.",
		"ceil(batch / block_batch) * ceil(m / block_m) x 1 x 1 blocks")
	k.RequireThreads(tinyThreads)
	k.FitBlocks(16 / max(4, v.DType.Size()/2))
	r, depth := declareResult(k, v.DType), k.Param("k", ptx.S32, "columns of A and rows of B, at least 1")
	op := operands{r, depth, view.DeclareView(k, "a", v.DType, "A"), view.DeclareView(k, "b", v.DType, "B")}
	members, rows := k.Param("block_batch", ptx.S32, "members that a block takes"), k.Param("block_m", ptx.S32, "rows of each that it takes")

	group, part := divMod(k.BlockID(builder.X), ceilDiv(op.m, rows))
	first := group.Mul(members)
	op.narrow(first, part.Mul(rows), k.Const(ptx.S32, 0))
	members, rows = op.batch.Sub(first).Min(members), op.m.Min(rows)

	a := stage(k, op.a, k.DynamicShared("operands", v.DType), members, rows, depth)
	b := stage(k, op.b.T(), a.end(), members, op.n, depth)
	c := stage(k, op.c, b.end(), members, rows, op.n)
	pipeline := tile.Pipeline{K: k, Class: class}
	a.load(pipeline)
	b.load(pipeline)
	k.If(op.beta.Ne(0), func() { c.load(pipeline) })
	pipeline.Commit()
	pipeline.Await(0)
	op.multiplyStaged(k, a, b, c)
	k.Barrier()
	c.store()
}

// multiplyStaged updates c with a·bᵀ. Each member is shared out among down×across threads, whose
// elements interleave: thread (i, j) has the rows i, i + down, ... and the columns j, j + across, ...
func (r result) multiplyStaged(k *builder.Kernel, a, b, c staged) {
	k.Comment("Multiply.")
	down, across := ceilDiv(c.rows, tinyTile), ceilDiv(c.cols, tinyTile)
	k.For(k.ThreadID(), c.members.Mul(down).Mul(across), tinyThreads, func(thread builder.Value) {
		line, j := divMod(thread, across)
		member, i := divMod(line, down)
		rows := kernels.Unroll(tinyTile, func(e int) builder.Value { return down.MulAdd(e, i) })
		cols := kernels.Unroll(tinyTile, func(e int) builder.Value { return across.MulAdd(e, j) })
		left, right := a.lines(member, rows), b.lines(member, cols)
		sums := kernels.Filled(k, r.alpha.Type(), tinyTile*tinyTile, 0)
		k.For(0, a.cols, 1, func(at builder.Value) {
			x := kernels.Unroll(tinyTile, func(e int) builder.Value { return left[e].Load(at) })
			y := kernels.Unroll(tinyTile, func(e int) builder.Value { return right[e].Load(at) })
			for e, sum := range sums {
				sum.Set(x[e/tinyTile].MulAdd(y[e%tinyTile], sum))
			}
		})
		for e, sum := range sums {
			row, col := rows[e/tinyTile], cols[e%tinyTile]
			at := c.shared.Member(member).At(row, col).When(row.Lt(c.rows).And(col.Lt(c.cols)))
			at.Store(0, r.updated(r.old(at).Load(0), sum.Get()))
		}
	})
}

// divMod divides S32s that are not negative.
func divMod(a, b builder.Value) (quotient, remainder builder.Value) {
	quotient, remainder = kernels.DivMod(a.Bitcast(ptx.U32), b.Bitcast(ptx.U32))
	return quotient.Bitcast(ptx.S32), remainder.Bitcast(ptx.S32)
}

// ceilDiv returns how many pieces of the given size cover a positive S32.
func ceilDiv(n builder.Value, size builder.Operand) builder.Value {
	if v, ok := size.(builder.Value); ok {
		size = v.Bitcast(ptx.U32)
	}
	return n.Sub(1).Bitcast(ptx.U32).Div(size).Add(1).Bitcast(ptx.S32)
}
