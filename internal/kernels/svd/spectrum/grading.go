package spectrum

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Spread finds how far the scales of a member's rows, or of its columns, lie apart.
type Spread struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Spread) Name() string { return "svd-spread" }

// Write implements [kernels.Variant].
func (v Spread) Write(k *builder.Kernel, _ ptx.Class) {
	e := start(k, "Finds by how many powers of two each member's smallest size, other than 0, lies below its scale.")
	size := k.Ptr("sizes", v.DType, "magnitudes, packed").Load(e.index).Real()
	scale := k.Ptr("scale", v.DType, "a normal number for each member").Load(e.member).Real()
	spread := k.Ptr("spread", ptx.S32, "a zero for each member, which is raised to that number").At(e.member).Ordered(ptx.Relaxed, ptx.GPU)

	bits := v.DType.FractionBits()
	exponent := ieee.IsNormal(size).Select(ieee.Exponent(size), ieee.Exponent(size.Mul(math.Ldexp(1, bits))).Sub(bits))
	below := ieee.Exponent(scale).Sub(exponent)
	k.If(size.Gt(0).And(below.Gt(spread.Load(0))), func() { spread.AtomicMax(0, below) }) // looking first spares a long member most of its atomics
}

// Exchange transposes the square members whose rows are spread more than their columns, or does so to their U and Vᴴ.
// It conjugates nothing: the transpose of U·Σ·Vᴴ is (Vᴴ)ᵀ·Σ·Uᵀ.
type Exchange struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Exchange) Name() string { return "svd-exchange" }

// Write implements [kernels.Variant].
func (v Exchange) Write(k *builder.Kernel, _ ptx.Class) {
	const slack = 4 // which leaves alone the members whose rows differ only by chance
	e := start(k, fmt.Sprintf("Exchanges p with the transpose of q, in the members whose row_spread is over %d above their col_spread.", slack))
	order := k.Param("order", ptx.S64, "the root of length")
	rows, cols := declareSpreads(k, e.member)
	p, q := k.Ptr("p", v.DType, "square members, packed").At(e.index), k.Ptr("q", v.DType, "likewise; may be p").Offset(e.member, e.length)
	i, j := kernels.DivMod(e.position, order)
	inPlace := p.Address().Eq(q.At(e.position).Address())
	k.ReturnIf(rows.Le(cols.Add(slack)).Or(inPlace.And(i.Ge(j))))
	q = q.At(j.MulAdd(order, i))
	x, y := p.Load(0), q.Load(0)
	p.Store(0, y)
	q.Store(0, x)
}

func declareSpreads(k *builder.Kernel, member builder.Value) (rows, cols builder.Value) {
	declare := func(name, of string) builder.Value {
		return tile.DeclareView(k, name, ptx.S32, "what svd-spread found for each member's "+of).Member(member).First.Load(0)
	}
	return declare("row_spread", "rows"), declare("col_spread", "columns")
}

// Resolution reports the members in which the SVD may have lost a value for want of range.
type Resolution struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Resolution) Name() string { return "svd-resolution" }

// Write implements [kernels.Variant].
func (v Resolution) Write(k *builder.Kernel, _ ptx.Class) {
	// The SVD resolves values down to 1e-25 of the largest in float32, and 1e-290 in float64.
	reach := 83
	if v.DType.IsDouble() {
		reach = 963
	}
	k.Doc(fmt.Sprintf("Reports the members whose smallest singular value is 0, if their rows or\ncolumns, and their cut-off too, reach below 2^-%d of the largest.", reach),
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", threads))
	k.RequireThreads(threads)
	member := k.GlobalID64()
	k.ReturnIf(member.Ge(k.Param("batch", ptx.S64, "number of members")))
	atol, rtol := k.Param("atol", v.DType, "absolute tolerance").Real(), k.Param("rtol", v.DType, "relative tolerance").Real()
	scale := tile.DeclareView(k, "scale", v.DType, "what each member was divided by").Member(member).First.Load(0).Real()
	sigma := tile.DeclareMatrix(k, "sigma", v.DType, "the singular values, descending").Member(member)
	rows, cols := declareSpreads(k, member)

	largest, smallest := sigma.First.Load(0).Real(), sigma.At(k.Const(ptx.S32, sigma.Rows).Sub(1), 0).Load(0).Real()
	wouldCount := atol.Div(scale).Max(rtol.Mul(largest)).Lt(largest.Mul(math.Ldexp(1, -reach)))
	failure.Declare(k).Report(smallest.Eq(0).And(rows.Max(cols).Gt(reach)).And(wouldCount), member, failure.Unresolved)
}
