package stedc

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Phase is a step of a merge. Each reads what the one before wrote for all slots of the merge.
type Phase string

// The phases.
const (
	Deflate Phase = "deflate" // set up the poles and weights
	Roots   Phase = "roots"   // solve the secular equation
	Refit   Phase = "refit"   // find the weights for which those roots are exact
	Vectors Phase = "vectors" // sort the values, and write U
)

// Phases lists them in order.
var Phases = [...]Phase{Deflate, Roots, Refit, Vectors}

// Merge does one phase of all the merges of a level.
type Merge struct {
	DType ptx.Type
	Phase Phase
}

// Name implements [kernels.Variant].
func (Merge) Name() string { return "stedc-merge" }

// Write implements [kernels.Variant].
func (v Merge) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Does a phase of the merges of a level of divide and conquer.", "ceil(slots * 2^team_bits / 128) x 1 x 1 blocks")
	k.RequireThreads(threads)
	slots, order := k.Param("slots", ptx.S32, "of the whole batch"), k.Param("order", ptx.S32, "of the merged pieces")
	teamBits := k.Param("team_bits", ptx.S32, "log2 of the lanes that share a slot, at most 5")
	work := declareWorkspace(k, v.DType)

	// Teams past the end stay for the shuffles, and store nothing.
	slot := k.GlobalID64().Shr(teamBits).Convert(ptx.S32)
	index, own := kernels.DivMod(slot.Min(slots.Sub(1)), order)
	team, present := tile.Lanes(k, class, k.Const(ptx.S32, 1).Shl(teamBits)), slot.Lt(slots)
	m := merge{k, v.DType, team, work.from(index.Mul(order)), order, own, present.And(team.Rank().Eq(0))}

	switch v.Phase {
	case Deflate:
		first, last := m.get(firstRow), m.get(lastRow)
		m.deflate(m.inFirstHalf(own).Select(last, first))
		m.set(outerRow, m.inFirstHalf(own).Select(first, last))
	case Roots:
		m.findRoot()
	case Refit:
		m.refit()
	case Vectors:
		m.writeVector(index, present)
	}
}

// merge is a merge of two pieces, as the team of lanes that owns one of its slots sees it.
// The slots are in no order, and whatever the team must know of the others it finds by a pass over all of them.
type merge struct {
	k          *builder.Kernel
	t          ptx.Type
	team       tile.Group
	work       workspace // from the merge's first slot
	order, own builder.Value
	stores     builder.Pred // the lane writes the team's results
}

func (m merge) at(f field, slot builder.Value) builder.Value { return m.work(f).Load(slot) }
func (m merge) get(f field) builder.Value                    { return m.at(f, m.own) }
func (m merge) set(f field, v builder.Operand)               { m.work(f).When(m.stores).Store(m.own, v) }
func (m merge) half() builder.Value                          { return m.order.Shr(1) }
func (m merge) inFirstHalf(slot builder.Value) builder.Pred  { return slot.Lt(m.half()) }

// each visits the lane's share of the slots.
func (m merge) each(visit func(slot builder.Value)) {
	m.k.For(m.team.Rank(), m.order, m.team.Size(), visit)
}

// sums gives every lane of the team the sums of some terms over the slots below end.
func (m merge) sums(count int, end builder.Value, terms func(slot builder.Value) []builder.Value) []builder.Value {
	add := func(a, b []builder.Value) []builder.Value {
		return kernels.Unroll(count, func(i int) builder.Value { return a[i].Add(b[i]) })
	}
	partial := kernels.Filled(m.k, m.t, count, 0)
	m.k.For(m.team.Rank(), end, m.team.Size(), func(slot builder.Value) { kernels.Set(partial, add(kernels.Get(partial), terms(slot))) })
	return m.team.ReduceMany(kernels.Get(partial), add)
}

// deflate sets up the slot's term of the secular equation, from its element of the row of vectors next to the tear.
// A negligible term is dropped, which leaves the slot's value and vector as they are. Other poles are rounded to a
// grid far finer than the solver's error, so two of them are either equal or far enough apart for no quotient to overflow.
func (m merge) deflate(inner builder.Value) {
	tolerance, grid := m.t.Epsilon()/8, m.t.Epsilon()/256
	e := m.at(coupling, m.half())
	negligible := e.Mul(inner).Abs().Le(tolerance)
	size := e.Abs().Sqrt()
	m.set(weight, negligible.Select(0, inner.Mul(m.inFirstHalf(m.own).Select(size, size.CopySign(e)))))
	m.set(pole, negligible.Select(absentPole, m.get(value).Mul(1/grid).Round().Mul(grid)))
}

// refit applies Löwner's formula, as Gu and Eisenstat do. Vectors made from its weights are orthogonal however close the roots are.
// Roots and poles interlace, so no partial product leaves the range.
func (m merge) refit() {
	own, product := m.get(pole), m.k.Var(m.t, 1)
	m.each(func(j builder.Value) {
		beyond, apart := m.at(offset, j), m.at(pole, j).Sub(own)
		ratio := m.at(origin, j).Sub(own).Add(beyond).Mul(apart.Eq(0).Select(1, ieee.Recip(apart)))
		product.Set(product.Get().Mul(beyond.Eq(0).Select(1, ratio)))
	})
	total := m.team.Reduce(product.Get(), func(a, b builder.Value) builder.Value { return a.Mul(b) })
	m.set(refitted, total.Abs().Sqrt().Mul(m.get(share)))
}

// vector returns the function that gives the elements of the slot's column of U, not yet normalised. For a root they
// are weight/(pole - root), scaled so that none overflows. Otherwise the column is one of the reflection that gathers the
// weights of equal poles, which for a deflated slot is the identity.
func (m merge) vector() func(i builder.Value) builder.Value {
	ownPole, ownReflector, from, beyond := m.get(pole), m.get(reflector), m.get(origin), m.get(offset)
	one := m.k.Const(m.t, 1)
	return func(i builder.Value) builder.Value {
		p := m.at(pole, i)
		ofRoot := m.at(refitted, i).Mul(beyond.Mul(ieee.Recip(p.Sub(from).Sub(beyond))))
		reflected := p.Eq(ownPole).Select(m.at(reflector, i), 0).MulSub(ownReflector, i.Eq(m.own).Select(one, 0))
		return beyond.Eq(0).Select(reflected, ofRoot)
	}
}

// place returns the index of the slot's merged value in ascending order.
func (m merge) place() builder.Value {
	own, before := m.get(merged), m.k.Var(ptx.S32, 0)
	m.each(func(j builder.Value) {
		before.Set(before.Get().Add(kernels.Outranks(m.at(merged, j).Neg(), j, own.Neg(), m.own).Select(1, 0)))
	})
	return m.team.Sum(before.Get())
}

// writeVector leaves the slot's value and the ends of its vector for the next level, and its column of U for the product.
func (m merge) writeVector(index builder.Value, present builder.Pred) {
	k := m.k
	first, count := k.Param("first", ptx.S32, "index of the first vector wanted"), k.Param("count", ptx.S32, "number of vectors wanted, or 0")
	u := tile.DeclareView(k, "u", m.t, "receives the wanted columns of U, as a member for each half of their rows")

	element, place := m.vector(), m.place()
	sums := m.sums(3, m.order, func(i builder.Value) []builder.Value {
		x := element(i)
		term, inFirst := x.Mul(m.at(outerRow, i)), m.inFirstHalf(i)
		return []builder.Value{x.Mul(x), inFirst.Select(term, 0), inFirst.Select(0, term)}
	})
	scale, sorted := sums[0].Sqrt().Recip(), m
	sorted.own = place
	sorted.set(value, m.get(merged))
	sorted.set(firstRow, sums[1].Mul(scale))
	sorted.set(lastRow, sums[2].Mul(scale))

	col := place.Sub(first)
	k.ReturnIf(present.And(kernels.InRange(col, count)).Not())
	for h := range 2 {
		to, top := u.Member(index.MulAdd(2, h)), m.half().Mul(h)
		k.For(m.team.Rank(), m.half(), m.team.Size(), func(i builder.Value) { to.At(i, col).Store(0, element(top.Add(i)).Mul(scale)) })
	}
}
