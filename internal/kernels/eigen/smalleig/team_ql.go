package smalleig

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// sweepsPerValue is LAPACK's limit. Fewer than two are usual.
const sweepsPerValue = 30

// The named barriers between the producer and the teams.
const (
	reduced = 1 + iota // the tridiagonal matrices are ready
	swept              // a sweep's rotations are ready, and those of the sweep before have been applied
)

// The sizes of a [tridiagonal]: real numbers for each row, and words.
const (
	realsPerRow = 2*2 + 2
	words       = 2*3 + 1
)

// tridiagonal is what the producer and a member's team share. The block's members
// are interleaved in each of its arrays, so that the producer's lanes use different banks.
//
// Rotations are double-buffered: the producer records a sweep while the teams apply the one before.
type tridiagonal struct {
	k                   *builder.Kernel
	members             builder.Value
	size                int
	pairs, reals, words builder.Ptr // at the member's first
}

func newTridiagonal(k *builder.Kernel, memory builder.Ptr, members builder.Value, size int, member builder.Value) tridiagonal {
	row := members.Mul(size)
	return tridiagonal{k, members, size, memory.At(member.Mul(2)), memory.At(row.MulAdd(4, member)), memory.At(row.Mul(realsPerRow)).As(ptx.S32).At(member)}
}

func (t tridiagonal) diagonal(i builder.Value) builder.Ptr    { return t.reals.At(i.Mul(t.members)) }
func (t tridiagonal) offDiagonal(i builder.Value) builder.Ptr { return t.diagonal(i.Add(t.size)) }

// coupled is where the producer leaves a bit for each off-diagonal element that did not converge.
func (t tridiagonal) coupled() builder.Ptr { return t.words.At(t.members.Mul(words - 1)).As(ptx.U32) }

// record is one of the two buffers. Its sweep goes from row bottom up to row top, and is empty if they are equal.
type record struct {
	top, bottom builder.Ptr
	busy        builder.Ptr // 0 if the sweeps of all the block's members are empty
	rotation    func(row builder.Value) builder.Ptr
}

func (t tridiagonal) record(sweep builder.Value) record {
	first := t.words.At(sweep.And(1).Mul(t.members).Mul(3))
	pairs := t.pairs.At(sweep.And(1).Mul(t.size).Mul(t.members).Mul(2))
	return record{first, first.At(t.members), first.At(t.members.Mul(2)), func(row builder.Value) builder.Ptr { return pairs.At(row.Mul(t.members.Mul(2))) }}
}

// diagonalise is the producer's work. A lane that has a member sweeps it with Wilkinson's shift until no off-diagonal element is left.
func (t tridiagonal) diagonalise(n builder.Value, hasMember builder.Pred) {
	k, coupled, count := t.k, t.k.Var(ptx.U32, 0), t.k.Var(ptx.S32, 0)
	k.NamedBarrier(reduced, k.BlockSize())
	k.For(hasMember.Select(n.Sub(2), -1), -1, -1, func(i builder.Value) {
		coupled.Set(withCoupling(coupled.Get(), t.diagonal(i).Load(0), t.offDiagonal(i).Load(0), t.diagonal(i.Add(1)).Load(0)))
	})
	k.Loop(func() {
		r, mask := t.record(count.Get()), coupled.Get()
		busy := mask.Ne(0).And(count.Get().Lt(n.Mul(sweepsPerValue)))
		anyBusy, top := k.Any(busy), busy.Select(mask.TrailingZeros(), 0)
		length := busy.Select(mask.Shr(top).Not().TrailingZeros(), 0)
		k.If(hasMember, func() {
			r.top.Store(0, top)
			r.bottom.Store(0, top.Add(length))
			r.busy.Store(0, anyBusy.Select(1, 0))
			t.coupled().When(anyBusy.Not()).Store(0, mask)
		})
		k.If(busy, func() {
			coupled.Set(mask.Shr(top.Add(length)).Shl(top.Add(length)).Or(t.sweep(top, top.Add(length), r)))
		})
		k.SyncWarp()
		k.NamedBarrier(swept, k.BlockSize())
		k.BreakIf(anyBusy.Not())
		count.Set(count.Get().Add(1))
	})
}

// withCoupling shifts a bit into a mask: 0 if an off-diagonal element is negligible between its neighbours on the diagonal, else 1.
func withCoupling(mask, above, off, below builder.Value) builder.Value {
	t, shifted := off.Type(), mask.Shl(1)
	return off.Abs().Gt(above.Abs().Add(below.Abs()).MulAdd(t.Epsilon()/4, negligible(t))).Select(shifted.Or(1), shifted)
}

// wilkinsonShift returns the eigenvalue of the 2×2 block at row top that is nearer to its first element.
func (t tridiagonal) wilkinsonShift(top builder.Value) builder.Value {
	corner, off := t.diagonal(top).Load(0), t.offDiagonal(top).Load(0)
	halfGap := t.diagonal(top.Add(1)).Load(0).Sub(corner).Mul(0.5)
	radiusSquared := halfGap.MulAdd(halfGap, off.Mul(off))
	return off.Mul(off).MulSub(ieee.Recip(radiusSquared.Mul(ieee.Rsqrt(radiusSquared)).CopySign(halfGap).Add(halfGap)), corner)
}

// sweep chases a bulge from row bottom up to row top, records the rotations, and returns the couplings that are left between those rows.
//
// Its time is that of the chain from one reciprocal square root to the next. To keep that short, a step
// loads the next step's elements, and tests the results of the step before, while it waits for its root.
func (t tridiagonal) sweep(top, bottom builder.Value, r record) builder.Value {
	k, last := t.k, bottom.Sub(1)
	number := func(x builder.Operand) builder.Var { return k.Var(t.reals.Elem(), x) }
	d, e, rotation := k.PtrVar(t.diagonal(last)), k.PtrVar(t.offDiagonal(last)), k.PtrVar(r.rotation(last))

	// above and below are the diagonal in the rotation's two rows. Their off-diagonal element has been split by the rotation
	// before into bulge and rest, and the bulge is rotated into pivot. finished has the last step's diagonal and
	// off-diagonal element, and the diagonal element under those, for [withCoupling].
	above, below, bulge, rest := number(d.Get().Load(0)), number(t.diagonal(bottom).Load(0)), number(e.Get().Load(0)), number(e.Get().Load(0))
	pivot, finished := number(below.Get().Sub(t.wilkinsonShift(top))), []builder.Var{number(0), number(0), number(0)}
	coupled := k.Var(ptx.U32, 0)
	test := func() {
		coupled.Set(withCoupling(coupled.Get(), finished[0].Get(), finished[1].Get(), finished[2].Get()))
	}
	k.For(last, top.Sub(1), -1, func(i builder.Value) {
		up := t.members.Neg()
		nextAbove, nextOff := d.Get().When(i.Gt(top)).Load(up), e.Get().When(i.Gt(top)).Load(up)
		squared := pivot.Get().MulAdd(pivot, bulge.Get().Mul(bulge))
		// If both have underflowed they are far below a rounding error, and any rotation will do.
		vanishes := squared.Lt(ieee.LeastSafe(squared.Type()))
		x, y, over := vanishes.Select(1, pivot), vanishes.Select(0, bulge), vanishes.Select(1, ieee.Rsqrt(squared))
		test()
		cos, sin, spread := x.Mul(over), y.Mul(over), x.MulAdd(rest.Get().Add(rest), above.Get().Sub(below).Mul(y)).Mul(over)
		kernels.Set(finished, []builder.Value{sin.MulAdd(spread, below), squared.Mul(over), finished[0].Get()})
		rotation.Get().StoreVec(0, cos, sin)
		d.Get().Store(t.members, finished[0])
		e.Get().Store(t.members, finished[1]) // that of row bottom is not coupled, and never read again
		kernels.Set([]builder.Var{pivot, below, above, bulge, rest},
			[]builder.Value{cos.MulAdd(spread, rest.Get().Neg()), sin.MulSub(spread, above), nextAbove, nextOff.Mul(y).Mul(over), nextOff.Mul(cos)})
		d.Advance(up)
		e.Advance(up)
		rotation.Advance(up.Mul(2))
	})
	test()
	t.diagonal(top).Store(0, below)
	t.offDiagonal(top).Store(0, pivot)
	return withCoupling(coupled.Get(), below.Get(), pivot.Get(), finished[0].Get()).Shl(top).And(k.Const(ptx.U32, 1).Shl(bottom).Sub(1))
}

// rotateVectors applies each of the producer's sweeps to the lane's rows of Q, and reports whether the member has converged.
func (m member) rotateVectors(wanted builder.Pred) builder.Pred {
	k, count := m.k, m.k.Var(ptx.S32, 0)
	k.Loop(func() {
		k.SyncWarp()
		k.NamedBarrier(swept, k.BlockSize())
		r := m.record(count.Get())
		k.BreakIf(k.All(r.busy.Load(0).Eq(0)))
		k.If(wanted, func() { m.rotate(r) })
		count.Set(count.Get().Add(1))
	})
	return m.coupled().Load(0).Eq(0)
}

// rotate applies a sweep. The column that two rotations share stays in registers between them.
func (m member) rotate(r record) {
	k, top, bottom := m.k, r.top.Load(0), r.bottom.Load(0)
	rows, rotation := m.rowsFrom(bottom), k.PtrVar(r.rotation(bottom))
	carried := perLine(m, func(own int, _ builder.Value) builder.Var { return k.Var(m.t, rows.load(own, 0)) })
	column := k.PtrVar(rows.first)
	k.For(top, bottom, 1, func(builder.Value) {
		rotation.Advance(m.members.Mul(-2))
		rows := lineSet{column.Get(), rows.across, rows.along}
		pair := rotation.Get().LoadVec(0, 2)
		cos, sin := pair[0], pair[1]
		for own, left := range perLine(m, func(own int, _ builder.Value) builder.Value { return rows.load(own, -1) }) {
			rows.store(own, 0, left.MulAdd(sin, carried[own].Get().Mul(cos)))
			carried[own].Set(carried[own].Get().MulSub(sin, left.Mul(cos)))
		}
		column.Advance(-m.stride())
	})
	rows = m.rowsFrom(top)
	for own, x := range carried {
		rows.store(own, 0, x)
	}
}
