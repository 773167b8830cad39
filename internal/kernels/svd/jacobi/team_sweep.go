package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A column is cut into bands of rows, in which each lane of a group has a vector of 16 bytes. A lane
// holds its vectors of the first few bands in registers. For two lanes and float64:
//
//	row    0 1 2 3   4 5 6 7   …
//	lane   0 0 1 1   0 0 1 1   …
func (v Team) vector() int { return kernels.VectorLength(v.DType) }
func (v Team) band() int   { return v.Lanes * v.vector() }

// bands returns how many of W's bands the variant is meant for, and how many of W's and V's are held.
func (v Team) bands() (usual, held int) {
	if v.Deep {
		usual = deepRows / v.vector()
		return usual, 2 * usual
	}
	return laneRows / v.vector(), laneRows / v.vector()
}

// firstRow returns where the lane's vector of a band starts.
func (m team) firstRow(band int) builder.Value { return m.lane.MulAdd(m.vector(), band*m.band()) }

// eachVector visits the first rows of the lane's vectors, from a band on and before the row end.
func (m team) eachVector(band int, end builder.Value, visit func(row builder.Value)) {
	m.k.For(m.firstRow(band), end, m.band(), visit)
}

// heldColumn is one column of a group's pair.
type heldColumn struct {
	index   builder.Var
	vectors [][]builder.Var // those that the lane holds
}

func (m team) hold(index builder.Value) heldColumn {
	_, held := m.bands()
	return heldColumn{m.k.Var(ptx.S32, index), kernels.Unroll(held, func(int) []builder.Var { return kernels.Filled(m.k, m.DType, m.vector(), 0) })}
}

// columnPair is a group's pair of columns. Shared memory bounds the sweeps, so the
// column that stays with the group for the next step stays in its registers. Two pairs
// to a group would halve that traffic again, but need shuffles and moves that cost about as much.
type columnPair struct {
	team
	resident, incoming heldColumn // in their second step with the group, and in their first
	end                builder.Value
	floor, tolerance   builder.Value
	sorts              builder.Pred

	// If whole, W fills the usual bands, and V fills the other held ones or is left alone. V is then fetched only
	// to be rotated. Since a column is stored only if it has changed, that spares the last sweeps most of their traffic.
	whole bool
}

// sweep rotates until no team of the block has done so for a whole sweep, and
// marks the members that still do when the sweeps run out.
//
// Step s takes the pairs whose indices add up to s + 1, modulo cols: the modulus ordering. They are
// disjoint, so a barrier after each step is enough, and any cols steps in a row take every pair.
// For six columns, with the resident one first:
//
//	step      0     1     2     3
//	group 0   1,0   0,2   2,1   1,3
//	group 1   2,5   5,3   3,0   0,4
//	group 2   3,4   4,4   4,5   5,5
//
// It converges like the serial ordering by rows, which gains from moving the longer column of each pair to
// the left. Only the first sweeps do that, or touch V: those after a refill merely complete U.
func (m team) sweep(sweeps, floor, tolerance builder.Value, first builder.Pred) {
	p := columnPair{team: m, end: first.Select(m.height, m.wHeight), floor: floor, tolerance: tolerance, sorts: first}
	whole := p // which needs no guards: those take a fifth of the instructions in a Deep variant's step
	switch whole.whole = true; {
	case !m.Deep:
		p.takeSteps(sweeps)
	case m.isAlwaysWhole():
		whole.takeSteps(sweeps)
	default:
		isWhole := m.wHeight.Eq(m.wholeRows()).And(p.end.Eq(m.wHeight).Or(p.end.Eq(2 * m.wholeRows())))
		m.k.IfElse(isWhole, func() { whole.takeSteps(sweeps) }, func() { p.takeSteps(sweeps) })
	}
	m.block.Sync()
}

// takeSteps takes two steps in a turn of its loop, so that the columns can exchange their roles and stay in their registers.
func (p columnPair) takeSteps(sweeps builder.Value) {
	k, m, limit := p.k, p.team, sweeps.MulAdd(p.cols, 1).And(-2)
	wrap := func(i builder.Value) builder.Value { return kernels.Wrap(i, m.cols) }
	p.resident, p.incoming = m.hold(wrap(m.pair.Add(1))), m.hold(wrap(m.cols.Sub(m.pair)))
	end := k.Var(ptx.S32, 0) // the step that is a sweep past the group's last rotation

	p.fetchForGram(p.resident, m.active)
	k.For(0, limit, 2, func(even builder.Value) {
		takeStep := func(parity int) {
			sweepOn := even.Add(m.cols).Add(parity)
			rotated := p.step(m.active.And(m.pair.MulAdd(2, parity+1).Lt(m.cols)), end.Get().Eq(sweepOn))
			end.Set(rotated.Select(sweepOn.Add(1), end))
			p.resident.index.Set(wrap(p.resident.index.Get().Add(1)))
			p.resident, p.incoming = p.incoming, p.resident
		}
		takeStep(0)
		k.Barrier()
		takeStep(1)
		// The vote changes nothing, but shows the assembler that warps stay together.
		k.BreakIf(k.All(k.BarrierCount(even.Add(2).Lt(m.cols.Max(end))).Eq(0)))
	})
	p.writeBack(p.resident, end.Get().Eq(limit.Add(m.cols)))
	k.If(limit.Lt(end), func() { m.failed.AtomicOr(0, 1) })
}

// reaches returns whether the lane's vector of a held band is wanted and lies before the end.
func (p columnPair) reaches(band int, wanted builder.Pred) builder.Pred {
	switch usual, _ := p.bands(); {
	case !p.whole:
		return wanted.And(p.firstRow(band).Lt(p.end))
	case band < usual:
		return wanted
	}
	return wanted.And(p.rotatesV())
}

func (p columnPair) rotatesV() builder.Pred { return p.end.Ne(p.wHeight) }

func (p columnPair) column(of heldColumn) builder.Ptr { return p.columns.At(p.stride.Mul(of.index)) }

// fetch loads a column's held vectors, of the bands from first to before end.
func (p columnPair) fetch(to heldColumn, first, end int, wanted builder.Pred) {
	from := p.column(to).At(p.firstRow(0))
	for c := first; c < end; c++ {
		p.k.If(p.reaches(c, wanted), func() { kernels.Set(to.vectors[c], from.LoadVec(c*p.band(), p.vector())) })
	}
}

// fetchForGram loads the held vectors that may be W's.
func (p columnPair) fetchForGram(to heldColumn, wanted builder.Pred) {
	usual, held := p.bands()
	if p.whole {
		held = usual
	}
	p.fetch(to, 0, held, wanted)
}

// writeBack stores the held vectors of either column in the resident one's place.
func (p columnPair) writeBack(from heldColumn, wanted builder.Pred) {
	to := p.column(p.resident).At(p.firstRow(0))
	for c, vector := range from.vectors {
		to.When(p.reaches(c, wanted)).StoreVec(c*p.band(), kernels.Get(vector)...)
	}
}

// step makes the columns orthogonal, and reports whether they were not. It leaves the next step's resident
// column in the incoming one's place, and the other in shared memory. Unless paired, both are the same column.
// changed says that the step before rotated the resident one, which then holds its vectors of V too.
func (p columnPair) step(paired, changed builder.Pred) builder.Pred {
	k := p.k
	p.fetchForGram(p.incoming, p.active)
	gram := p.gram(paired)
	oblique := paired.And(gram.Oblique(p.floor, p.tolerance))
	swap := oblique.And(p.sorts).And(gram.YY.Ge(gram.XX).Xor(p.incoming.index.Get().Lt(p.resident.index)))
	k.If(oblique, func() {
		if usual, held := p.bands(); p.whole {
			p.fetch(p.incoming, usual, held, oblique)
			p.fetch(p.resident, usual, held, changed.Not())
		}
		p.rotate(gram.Rotation(), swap)
	})

	p.writeBack(p.resident, changed.Or(oblique).And(swap.Not()))
	k.If(swap, func() { // In most steps, the whole warp skips this.
		p.writeBack(p.incoming, swap)
		for c, vector := range p.incoming.vectors {
			kernels.Set(vector, kernels.Get(p.resident.vectors[c]))
		}
	})
	k.If(changed.And(paired.Not()), func() { p.fetchForGram(p.incoming, p.active) })
	return oblique
}

// gram returns the dot products of the two columns of W.
func (p columnPair) gram(paired builder.Pred) Gram {
	k := p.k
	xx, yy, xy := k.Var(p.DType.Real(), 0), k.Var(p.DType.Real(), 0), k.Var(p.DType, 0)
	add := func(xs, ys []builder.Value) {
		for i, x := range xs {
			xx.Set(AddRealDot(x, x, xx))
			yy.Set(AddRealDot(ys[i], ys[i], yy))
			xy.Set(x.Conj().MulAdd(ys[i], xy))
		}
	}
	addHeld := func(from, to int) {
		for c := from; c < to; c++ {
			addBand := func() { add(kernels.Get(p.resident.vectors[c]), kernels.Get(p.incoming.vectors[c])) }
			if p.whole {
				addBand()
			} else {
				k.If(p.firstRow(c).Lt(p.wHeight), addBand)
			}
		}
	}
	usual, held := p.bands() // one branch skips all past the usual
	if addHeld(0, usual); !p.whole {
		k.If(paired.And(p.firstRow(usual).Lt(p.wHeight)), func() {
			addHeld(usual, held)
			p.eachVector(held, p.wHeight, func(row builder.Value) {
				add(p.column(p.resident).LoadVec(row, p.vector()), p.column(p.incoming).LoadVec(row, p.vector()))
			})
		})
	}
	return Gram{p.Sum(xx.Get()), p.Sum(yy.Get()), p.Sum(xy.Get())}
}

// rotate rotates the held vectors in their registers, and the rest in shared memory, where it may swap them too.
func (p columnPair) rotate(r Rotation, swap builder.Pred) {
	rotated := func(xs, ys []builder.Value) (_, _ []builder.Value) {
		for i := range xs {
			xs[i], ys[i] = r.Apply(xs[i], ys[i])
		}
		return xs, ys
	}
	rotateHeld := func(from, to int) {
		for c := from; c < to; c++ {
			xs, ys := rotated(kernels.Get(p.resident.vectors[c]), kernels.Get(p.incoming.vectors[c]))
			kernels.Set(p.resident.vectors[c], xs)
			kernels.Set(p.incoming.vectors[c], ys)
		}
	}
	usual, held := p.bands()
	if p.whole {
		rotateHeld(0, usual)
		p.k.If(p.rotatesV(), func() { rotateHeld(usual, held) }) // Without the branch, complex64 spills.
		return
	}
	rotateHeld(0, held)
	p.k.If(p.firstRow(held).Lt(p.end), func() {
		i, j := p.stride.Mul(p.resident.index), p.stride.Mul(p.incoming.index)
		toX, toY := p.columns.At(swap.Select(j, i)), p.columns.At(swap.Select(i, j))
		p.eachVector(held, p.end, func(row builder.Value) {
			xs, ys := rotated(p.columns.At(i).LoadVec(row, p.vector()), p.columns.At(j).LoadVec(row, p.vector()))
			toX.StoreVec(row, xs...)
			toY.StoreVec(row, ys...)
		})
	})
}
