package tridiag

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// ScaleRows is the number of rows that a block of [Measure] or [Scale] has.
	ScaleRows    = 32
	scaleThreads = 256
)

// triangleRows is a block's rows of a member's lower triangle.
type triangleRows struct {
	k                *builder.Kernel
	n, member        builder.Value
	index, perMember builder.Value // of the block
	a, largest       tile.View
}

func declareTriangleRows(k *builder.Kernel, t ptx.Type, summary string) triangleRows {
	k.Doc(summary, fmt.Sprintf("batch * ceil(n / %d) x 1 x 1 blocks", ScaleRows))
	k.RequireThreads(scaleThreads)
	r := triangleRows{k: k, n: k.Param("n", ptx.S32, "order of each member, at least 1")}
	a := tile.DeclareView(k, "a", t, "the lower triangle; imaginary parts of the diagonal are ignored")
	largest := tile.DeclareView(k, "largest", t.Real(), "for each block, the largest part of an element, or +Inf if one is not finite")
	r.perMember = kernels.Over(r.n.Add(ScaleRows-1), ScaleRows)
	r.member, r.index = kernels.DivMod(k.BlockID(builder.X), r.perMember)
	r.a, r.largest = a.Member(r.member), largest.Member(r.member)
	return r
}

// each visits the thread's elements, and zeros that are not inside the triangle. The longest rows go
// to the first blocks. A warp has 8 rows of 4 columns at a time, which suits either layout.
func (r triangleRows) each(visit func(i, j builder.Value, inside builder.Pred, element builder.Value)) {
	const inFlight, across = 8, scaleThreads / ScaleRows
	k := r.k
	along, row := kernels.Coordinates(k.Lane(), groupRows)
	part, group := kernels.Coordinates(k.Warp(), ScaleRows/groupRows)
	i := r.perMember.Sub(r.index).Sub(1).MulAdd(ScaleRows, group.MulAdd(groupRows, row))
	k.For(part.MulAdd(rowLanes, along), i.Lt(r.n).Select(i.Add(1), 0), across*inFlight, func(first builder.Value) {
		cols := kernels.Unroll(inFlight, func(turn int) builder.Value { return first.Add(turn * across) })
		elements := kernels.Unroll(inFlight, func(turn int) builder.Value { return r.a.At(i, cols[turn]).When(cols[turn].Le(i)).Load(0) })
		for turn, j := range cols {
			visit(i, j, j.Le(i), j.Eq(i).Select(elements[turn].Real(), elements[turn]))
		}
	})
}

// Measure finds the largest elements of a Hermitian matrix.
type Measure struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Measure) Name() string { return "heev-measure" }

// Write implements [kernels.Variant].
func (v Measure) Write(k *builder.Kernel, _ ptx.Class) {
	r := declareTriangleRows(k, v.DType, "Finds the largest element in each run of rows of a lower triangle.")
	largest := k.Var(v.DType.Real(), 0)
	r.each(func(_, _ builder.Value, _ builder.Pred, element builder.Value) {
		for _, part := range element.Parts() {
			largest.Set(part.IsNaN().Select(math.Inf(1), part.Abs()).Max(largest))
		}
	})
	r.largest.At(r.index, 0).When(k.ThreadID().Eq(0)).Store(0, k.BlockReduce(largest.Get(), tile.Max))
}

// Scale copies a Hermitian matrix times the power of two that brings its largest part between 1 and 2. A member that
// is not finite becomes zeros, so that no later kernel meets an infinity or a NaN.
type Scale struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Scale) Name() string { return "heev-scale" }

// Write implements [kernels.Variant].
func (v Scale) Write(k *builder.Kernel, _ ptx.Class) {
	t := v.DType
	r := declareTriangleRows(k, t, "Copies each member's lower triangle, scaled by a power of two.")
	conj := kernels.DeclareConjugation(k, t, "a")
	scaled := tile.DeclareView(k, "scaled", t, "receives the lower triangle").Member(r.member)
	exponents := tile.DeclareView(k, "exponents", ptx.S32, "receives the exponent that undoes the scaling").Member(r.member)
	info := tile.DeclareView(k, "info", ptx.S32, fmt.Sprintf("receives 0, or %d if the member is not finite", jacobi.NotFinite)).Member(r.member)

	own := k.Var(t.Real(), 0)
	k.For(k.ThreadID(), r.perMember, scaleThreads, func(block builder.Value) { own.Set(r.largest.At(block, 0).Load(0).Max(own)) })
	largest := k.BlockReduce(own.Get(), tile.Max)
	finite, exponent := ieee.IsFinite(largest), ieee.Logb(largest)
	k.If(r.index.Eq(0).And(k.ThreadID().Eq(0)), func() {
		exponents.First.Store(0, exponent)
		info.First.Store(0, finite.Select(0, jacobi.NotFinite))
	})
	r.each(func(i, j builder.Value, inside builder.Pred, element builder.Value) {
		scaled.At(i, j).When(inside).Store(0, finite.Select(ieee.Ldexp(k, conj.Apply(element), exponent.Neg()), 0))
	})
}
