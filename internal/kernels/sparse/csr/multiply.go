package csr

import (
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	threads  = 256
	inFlight = 4  // entries that a lane loads before it uses any
	longRow  = 64 // entries for each of its lanes past which a row gets the whole block
)

// Multiply computes y = alpha·A·x + beta·y.
//
// A group of lanes owns a row, and is sized for the mean row. Rows that are far
// longer are left until the end, when the whole block takes them one at a time.
type Multiply struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Multiply) Name() string { return "sparse-multiply" }

// PlanMultiply sizes the groups for a matrix with that many entries and at least one row. The launcher adds the columns and members of y.
func PlanMultiply(t ptx.Type, rows, entries int) kernels.Plan {
	return kernels.NewPlan(Multiply{t}, "rows", rows, "group_bits", min(kernels.WarpBits, bits.Len(uint(entries/rows/(inFlight+1)))))
}

// product is one column of one member as a block sees it.
type product struct {
	Pattern
	k           *builder.Kernel
	values      builder.Ptr
	alpha, beta builder.Value
	group       tile.Group    // that shares a short row
	lanes       builder.Value // in a group
	x, y        tile.View     // at the block's member and column
}

// Write implements [kernels.Variant].
func (v Multiply) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Sets y = alpha A x + beta y for a sparse A. A zero alpha reads neither A nor x, and a zero beta does not read y.",
		"ceil(rows * 2^group_bits / 256) x columns x members blocks")
	k.RequireThreads(threads)
	rows, groupBits := k.Param("rows", ptx.S32, "of A"), k.Param("group_bits", ptx.S32, "2 to this power lanes share a row; 0 to 5")
	column := func(name, doc string) tile.View {
		return tile.DeclareView(k, name, v.DType, doc).Member(k.BlockID(builder.Z)).From(0, k.BlockID(builder.Y))
	}
	p := product{
		k: k, alpha: k.Param("alpha", v.DType, "scales the product"),
		Pattern: DeclarePattern(k), values: k.Ptr("values", v.DType, "of A").Cached(ptx.CacheReadOnly),
		x: column("x", "read"), beta: k.Param("beta", v.DType, "scales y"), y: column("y", "written"),
	}

	k.Comment("A group of lanes for each row.")
	p.lanes = k.Const(ptx.S32, 1).Shl(groupBits)
	p.group = tile.Lanes(k, class, p.lanes)
	blockRows := k.Const(ptx.S32, threads).Shr(groupBits)
	firstRow := k.BlockID(builder.X).Mul(blockRows)
	long := p.multiplyShort(k.ThreadID().Shr(groupBits).Add(firstRow), rows)
	k.ReturnIf(k.BarrierCount(long).Eq(0))

	k.Comment("The whole block for each long row.")
	p.multiplyLong(firstRow, firstRow.Add(blockRows).Min(rows))
}

func (p product) isLong(from, to builder.Value) builder.Pred {
	return to.Sub(from).Gt(p.lanes.Mul(longRow))
}

// multiplyShort finishes the group's row unless that is long, and returns whether it is.
func (p product) multiplyShort(row, rows builder.Value) builder.Pred {
	lane := p.group.Rank()
	from, to := p.Row(row, row.Lt(rows).And(p.alpha.Ne(0)))
	long := p.isLong(from, to)
	sum := p.group.Sum(p.dot(from.Add(lane), long.Select(0, to), p.lanes))
	p.store(row, sum, row.Lt(rows).And(lane.Eq(0)).And(long.Not()))
	return long
}

// multiplyLong finishes the long rows among [first, end). All threads skip the same ones, so all reach the barriers.
func (p product) multiplyLong(first, end builder.Value) {
	k := p.k
	k.For(first, end, 1, func(row builder.Value) {
		from, to := p.RowPtr.Load(row), p.RowPtr.At(row).Load(1)
		k.ContinueIf(p.isLong(from, to).Not())
		p.store(row, k.BlockSum(p.dot(from.Add(k.ThreadID()), to, k.Const(ptx.S32, threads))), k.ThreadID().Eq(0))
	})
}

// dot returns the product of x with entries from, from+step, ... before to.
func (p product) dot(from, to, step builder.Value) builder.Value {
	sum := p.k.Var(p.values.Elem(), 0)
	p.k.For(from, to, step.Mul(inFlight), func(first builder.Value) {
		var values, factors []builder.Value
		for i := range inFlight {
			entry := step.MulAdd(i, first)
			exists := entry.Lt(to)
			values = append(values, p.values.When(exists).Load(entry))
			factors = append(factors, p.x.At(p.ColIdx.When(exists).Load(entry), 0).Cached(ptx.CacheReadOnly).When(exists).Load(0))
		}
		for i, value := range values {
			sum.Set(value.MulAdd(factors[i], sum))
		}
	})
	return sum.Get()
}

func (p product) store(row, sum builder.Value, when builder.Pred) {
	y := p.y.At(row, 0).When(when)
	y.Store(0, p.alpha.MulAdd(sum, p.beta.Mul(y.When(p.beta.Ne(0)).Load(0))))
}
