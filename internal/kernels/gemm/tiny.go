package gemm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	tinyTile     = 4 // a thread sums so many rows and columns
	maxTinyWarps = 8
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
	k.Doc(summary, tinyGrid(v.DType))
	writeTiny(declareResult(k, v.DType), class)
}

// TriangleTiny is [Tiny] for one triangle of C, or for a triangular B, with which C may be A. A block must take all rows of a triangle of C.
type TriangleTiny struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (TriangleTiny) Name() string { return "gemm-triangle-tiny" }

// Write implements [kernels.Variant].
func (v TriangleTiny) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(triangleSummary, tinyGrid(v.DType))
	o := declareResult(k, v.DType)
	o.declareTriangleOfC()
	o.declareTriangularFactor("the transpose of B")
	writeTiny(o, class)
}

func tinyGrid(t ptx.Type) string {
	return fmt.Sprintf(`ceil(batch / block_batch) * m_blocks x 1 x 1 blocks
of 32 * warps threads
with %d * (a_members * a_len + b_members * b_len + block_batch * c_len) bytes of dynamic shared memory
where warps is from 1 to %d
where a_members is 1 if a_batch is 0 and else block_batch, and b_members is alike
where a_len = block_m * (k / 2 * 2 + 1) / 2 * 2 + 1
where b_len = n * (k / 2 * 2 + 1) / 2 * 2 + 1
where c_len = block_m * (n / 2 * 2 + 1) / 2 * 2 + 1`, t.Size(), maxTinyWarps)
}

func writeTiny(o operands, class ptx.Class) {
	k := o.k
	o.declareDepth()
	o.declareFactors()
	members, rows := k.Param("block_batch", ptx.S32, "members that a block takes"), k.Param("block_m", ptx.S32, "rows of each that it takes")
	group, part := kernels.DeclareDivisor(k, "m_blocks", "ceil(m / block_m)").Divide(k.BlockID(builder.X).Bitcast(ptx.U32))
	first := group.Bitcast(ptx.S32).Mul(members)
	o.narrow(first, part.Bitcast(ptx.S32).Mul(rows), k.Const(ptx.S32, 0), rows, o.n)
	members = o.batch.Sub(first).Min(members)

	block := tile.Block(k, class, 0)
	a := stage(k, o.a, k.DynamicShared("operands", o.alpha.Type()), members, o.m, o.depth)
	b := stage(k, o.b.T(), a.end(), members, o.n, o.depth)
	c := stage(k, o.c, b.end(), members, o.m, o.n)
	b.triangle, c.triangle = o.ofFactor, o.ofC
	a.load(class)
	b.load(class)
	if b.triangle.declared {
		k.If(b.triangle.sign.Ne(0), b.fillUnread)
	}
	k.If(o.beta.Ne(0), func() { c.load(class) })
	block.Commit()
	block.Wait(0)
	o.multiplyStaged(a, b, c)
	block.Sync()
	c.store()
}

// multiplyStaged updates c with a·bᵀ. Each member is shared out among down×across threads, whose
// elements interleave: thread (i, j) has the rows i, i + down, ... and the columns j, j + across, ...
func (o *operands) multiplyStaged(a, b, c staged) {
	k, down, across := o.k, ceilDiv(o.m, tinyTile), ceilDiv(o.n, tinyTile)
	k.Comment("Multiply.")
	k.For(k.ThreadID(), c.members.Mul(down).Mul(across), k.BlockSize(), func(thread builder.Value) {
		line, j := kernels.SmallDivMod(thread, across)
		member, i := kernels.SmallDivMod(line, down)
		rows := kernels.Unroll(tinyTile, func(e int) builder.Value { return down.MulAdd(e, i) })
		cols := kernels.Unroll(tinyTile, func(e int) builder.Value { return across.MulAdd(e, j) })
		sums := o.dotProducts(a.lines(member, rows), b.lines(member, cols))
		update := func(old func(builder.Ptr) builder.Value) {
			for i, line := range c.lines(member, rows) {
				k.If(rows[i].Lt(o.m), func() {
					for j, col := range cols {
						at := line.At(col).When(col.Lt(o.n))
						at.Store(0, o.updatedAt(rows[i], col, old(at), sums[i*tinyTile+j].Get()))
					}
				})
			}
		}
		k.IfElse(o.beta.Eq(0),
			func() { update(func(builder.Ptr) builder.Value { return k.Const(o.beta.Type(), 0) }) },
			func() { update(func(at builder.Ptr) builder.Value { return at.Load(0) }) })
	})
}

// dotProducts returns the dot product of each line on the left with each on the right, row by row.
func (o *operands) dotProducts(left, right []builder.Ptr) []builder.Var {
	k, sums := o.k, kernels.Filled(o.k, o.alpha.Type(), len(left)*len(right), 0)
	add := func(at builder.Value, terms int) {
		for term := range terms {
			x := kernels.Unroll(len(left), func(i int) builder.Value { return left[i].At(at).Load(term) })
			y := kernels.Unroll(len(right), func(j int) builder.Value { return o.conjRight.Apply(right[j].At(at).Load(term)) })
			for e, sum := range sums {
				sum.Set(x[e/len(y)].MulAdd(y[e%len(y)], sum))
			}
		}
	}
	unrolled := 1 // wider elements leave time for the loop's own cost, and need the registers
	if o.alpha.Type().Size() == 4 {
		unrolled = 4
	}
	whole := o.depth.And(-unrolled)
	k.For(0, whole, unrolled, func(at builder.Value) { add(at, unrolled) })
	if unrolled > 1 {
		k.For(whole, o.depth, 1, func(at builder.Value) { add(at, 1) })
	}
	return sums
}
