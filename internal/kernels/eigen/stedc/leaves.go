package stedc

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Leaves scales and tears the matrices, and merges the pieces up to an order of at most 32. A warp
// takes a leaf, and a lane one slot and one vector. Lanes beyond the leaf's order hold padding, which sorts to the end.
type Leaves struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Leaves) Name() string { return "stedc-leaves" }

// Write implements [kernels.Variant].
func (v Leaves) Write(k *builder.Kernel, class ptx.Class) {
	const lanes = builder.WarpSize
	t := v.DType
	k.Doc("Solves the leaves of divide and conquer for symmetric tridiagonal matrices.", "batch * leaves x 1 x 1 blocks")
	k.RequireThreads(lanes)
	n, order, leaves := k.Param("n", ptx.S32, "order of a member"), k.Param("order", ptx.S32, "of a leaf, at most 32"), k.Param("leaves", ptx.S32, "of a member")
	d, e := tile.DeclareView(k, "d", t, "the diagonal"), tile.DeclareView(k, "e", t, "the off-diagonal")
	work, q := declareWorkspace(k, t), tile.DeclareView(k, "q", t, "receives each leaf's vectors; may be null")

	index, lane := k.BlockID(builder.X), k.Lane()
	member, leaf := kernels.DivMod(index, leaves)
	matrix := tridiagonal{k, t, d.Member(member), e.Member(member), n}
	scale, inverse := matrix.scales(tile.Lanes(k, class, lanes))
	inLeaf, i := lane.Lt(order), leaf.MulAdd(order, lane)
	before, after := matrix.offDiagonal(i.Sub(1)).Mul(scale), matrix.offDiagonal(i).Mul(scale)
	torn := matrix.diagonal(i).Mul(scale).Sub(before.Abs().Add(after.Abs()))

	fields := k.Shared("fields", t, Fields*lanes)
	local := workspace(func(f field) builder.Ptr { return fields.At(int(f) * lanes) })
	vectors := tile.DeclareShared(k, "vectors", t, tile.ColMajor(lanes, lanes).Padded(1))
	local(value).Store(lane, inLeaf.And(i.Lt(n)).Select(torn, paddingValue))
	local(coupling).Store(lane, inLeaf.Select(before, 0))
	for row := range lanes {
		vectors.At(row, lane).Store(0, lane.Eq(row).Select(k.Const(t, 1), 0))
	}
	k.SyncWarp()

	pieceOrder := k.Var(ptx.S32, 1)
	k.While(func() builder.Pred { return pieceOrder.Get().Lt(order) }, func() {
		size := pieceOrder.Get().Mul(2)
		own := lane.And(size.Sub(1))
		m := merge{k, t, tile.Lanes(k, class, 1), local.from(lane.Sub(own)), size, own, own.Ge(0)}
		m.inWarp(vectors, lane.Sub(own))
		pieceOrder.Set(size)
	})

	k.ReturnIf(inLeaf.Not())
	work = work.from(index.MulAdd(order, lane))
	work(value).Store(0, local(value).Load(lane))
	work(firstRow).Store(0, vectors.At(0, lane).Load(0))
	work(lastRow).Store(0, vectors.At(order.Sub(1), lane).Load(0))
	work(coupling).Store(0, before)
	work(unscale).Store(0, inverse)
	k.For(0, kernels.Given(q).Select(order, 0), 1, func(row builder.Value) {
		q.Member(index).At(row, lane).Store(0, vectors.At(row, lane).Load(0))
	})
}

// inWarp does all phases of a merge whose first slot is at corner of the leaf's vectors, and multiplies those by U.
func (m merge) inWarp(vectors tile.Shared, corner builder.Value) {
	k := m.k
	innerRow := corner.Add(m.half()).Sub(m.inFirstHalf(m.own).Select(1, 0))
	m.deflate(vectors.At(innerRow, k.Lane()).Load(0))
	k.SyncWarp()
	m.findRoot()
	k.SyncWarp()
	m.refit()
	k.SyncWarp()

	element, place := m.vector(), m.place()
	column := kernels.Filled(k, m.t, builder.WarpSize, 0)
	scale := m.sums(1, m.order, func(i builder.Value) []builder.Value {
		x := element(i)
		for row, sum := range column {
			sum.Set(vectors.At(row, corner.Add(i)).Load(0).MulAdd(x, sum))
		}
		return []builder.Value{x.Mul(x)}
	})[0].Sqrt().Recip()
	k.SyncWarp()
	m.work(value).Store(place, m.get(merged))
	for row, sum := range column {
		vectors.At(row, corner.Add(place)).Store(0, sum.Get().Mul(scale))
	}
	k.SyncWarp()
}

// tridiagonal is a member of the input. Elements that are outside it or not finite count as 0, so sorting is always well defined.
type tridiagonal struct {
	k    *builder.Kernel
	t    ptx.Type
	d, e tile.View
	n    builder.Value
}

func (a tridiagonal) diagonal(i builder.Value) builder.Value    { return finiteAt(a.d, i, a.n) }
func (a tridiagonal) offDiagonal(i builder.Value) builder.Value { return finiteAt(a.e, i, a.n.Sub(1)) }

func finiteAt(v tile.View, i, length builder.Value) builder.Value {
	x := v.At(i, 0).When(kernels.InRange(i, length)).Load(0)
	return ieee.IsFinite(x).Select(x, 0)
}

// scales returns the power of two that takes the largest element to between 1 and 2, and its inverse.
func (a tridiagonal) scales(warp tile.Group) (scale, inverse builder.Value) {
	largest := a.k.Var(a.t, 0)
	a.k.For(warp.Rank(), a.n, builder.WarpSize, func(i builder.Value) {
		largest.Set(a.diagonal(i).Abs().Max(a.offDiagonal(i).Abs()).Max(largest))
	})
	exponent := ieee.NormalLogb(warp.Max(largest.Get()))
	return ieee.Pow2(a.k, a.t, exponent.Neg()), ieee.Pow2(a.k, a.t, exponent)
}
