package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const summary = "C = alpha A B + beta C for each member of a batch.\nC is not read if beta is 0."

// operands are the arguments of a product, or the part of it that falls to a block.
type operands struct {
	k                  *builder.Kernel
	batch, m, n, depth builder.Value
	alpha, beta        builder.Value
	a, b, c            tile.View

	// These two serve for conjugating either factor or both, since conj(A)·B is conj(A·conj(B)).
	conjRight, conjSum kernels.Conjugation

	triangles // which only the kernels for triangles declare
}

// declareResult declares the arguments that describe C.
func declareResult(k *builder.Kernel, t ptx.Type) operands {
	return operands{
		k:     k,
		batch: k.Param("batch", ptx.S32, "number of products, at least 1"),
		m:     k.Param("m", ptx.S32, "rows of C, at least 1"),
		n:     k.Param("n", ptx.S32, "columns of C, at least 1"),
		alpha: k.Param("alpha", t, "scales the product"),
		beta:  k.Param("beta", t, "scales C"),
		c:     tile.DeclareView(k, "c", t, "C"),
	}
}

func (o *operands) declareDepth() { o.depth = o.k.Param("k", ptx.S32, "columns of A and rows of B") }

func (o *operands) declareFactors() {
	k, t := o.k, o.alpha.Type()
	o.a, o.b = tile.DeclareView(k, "a", t, "A"), tile.DeclareView(k, "b", t, "B")
	if t.IsComplex() {
		a, b := k.Param("conj_a", ptx.U32, "1 to conjugate A, else 0"), k.Param("conj_b", ptx.U32, "1 to conjugate B, else 0")
		o.conjRight, o.conjSum = kernels.ConjugationIf(k, a.Xor(b)), kernels.ConjugationIf(k, a)
	}
}

// declareSplitK declares a product's arguments, and returns the part that falls to the block's row of the grid.
func declareSplitK(k *builder.Kernel, t ptx.Type) operands {
	o := declareResult(k, t)
	o.declareDepth()
	partDepth := k.Param("part_k", ptx.S32, "how many of those each row of the grid takes; k for a grid of one row")
	o.declareFactors()

	part := k.BlockID(builder.Y)
	first := part.Mul(partDepth)
	o.c.First = o.c.First.Offset(part, o.count()) // partial products are packed
	o.a, o.b, o.depth = o.a.From(0, first), o.b.From(first, 0), o.depth.Sub(first).Min(partDepth)
	return o
}

// count returns the number of elements in the whole batch, an S64.
func (o *operands) count() builder.Value { return o.m.MulAddWide(o.n, 0).Mul(o.batch.Convert(ptx.S64)) }

// narrow moves the operands to a tile of C, and gives them its shape, which an edge of C may cut short.
func (o *operands) narrow(member, row, col builder.Value, rows, cols builder.Operand) {
	o.a, o.b, o.c = o.a.Member(member).From(row, 0), o.b.Member(member).From(0, col), o.c.Member(member).From(row, col)
	o.m, o.n = o.m.Sub(row).Min(rows), o.n.Sub(col).Min(cols)
	o.a.Rows, o.a.Cols = o.m, o.depth
	o.b.Rows, o.b.Cols = o.depth, o.n
	o.c.Rows, o.c.Cols = o.m, o.n
}

// old returns the pointer through which C's element at p is read: as zero if beta is.
func (o *operands) old(p builder.Ptr) builder.Ptr { return p.When(o.beta.Ne(0)) }

// updated returns what becomes of an element of C.
func (o *operands) updated(old, sum builder.Value) builder.Value {
	return o.conjSum.Apply(sum.Convert(old.Type())).MulAdd(o.alpha, old.Mul(o.beta))
}

// prefetch asks for the tile of C, if now holds, so that it is in the cache for the epilogue.
// The tile has at most width columns.
func (o *operands) prefetch(threads builder.Operand, now builder.Pred, width int) {
	k, line := o.k, 128/o.alpha.Type().Size()
	k.If(now.And(o.beta.Ne(0)), func() {
		across := kernels.CeilPow2(kernels.CeilDiv(width, line))
		first, col := kernels.Coordinates(k.ThreadID(), across)
		col = col.Mul(line)
		k.For(first, o.m, kernels.Over(k.Const(ptx.S32, threads), across), func(row builder.Value) {
			o.c.At(row, col).When(col.Lt(o.n)).Prefetch(0)
		})
	})
}
