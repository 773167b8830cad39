package smalleig

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/ptx/builder"
)

// perLine returns f of each of the lane's lines.
func perLine[T any](m member, f func(own int, line builder.Value) T) []T {
	return kernels.Unroll(linesPerLane, func(own int) T { return f(own, m.lines[own]) })
}

// trailing returns, for each of the lane's lines, whether it is in the matrix from head on.
func (m member) trailing(head builder.Value) []builder.Pred {
	return perLine(m, func(_ int, line builder.Value) builder.Pred { return line.Ge(head).And(line.Lt(m.n)) })
}

// publish gives the team a vector of which each lane has the elements of its own lines.
func (m member) publish(which int, elements []builder.Value) {
	for own, line := range m.lines {
		m.vector(which).When(line.Lt(m.padded)).Store(line, elements[own])
	}
	m.k.SyncWarp()
}

// reduce is LAPACK's hetd2. It leaves the reflectors below the diagonal, with their leading ones. v and w are
// 0 outside the trailing matrix, so a run of columns that starts before that changes nothing there.
func (m member) reduce() {
	k := m.k
	k.For(1, m.n, 1, func(head builder.Value) {
		step, inside := head.Sub(1), m.trailing(head)
		x := perLine(m, func(own int, i builder.Value) builder.Value {
			return m.at(i, step).When(inside[own].And(i.Ne(head))).Load(0)
		})
		h := qr.NewReflector(m.at(head, step).Load(0), m.team.Sum(kernels.SumOfSquares(x, 1)))
		v := perLine(m, func(own int, i builder.Value) builder.Value { return i.Eq(head).Select(1, x[own].Mul(h.OverGap)) })
		m.publish(reflectorVector, v)
		for own, i := range m.lines {
			m.at(i, step).When(inside[own]).Store(0, v[own])
		}
		m.offDiagonal().When(m.leads()).Store(step, h.Beta)
		m.vector(tauVector).When(m.leads()).Store(step, h.Tau)

		product := kernels.Filled(k, m.t, linesPerLane, 0)
		m.runs(head, func(cols []builder.Value) {
			for _, j := range cols {
				vj := m.vector(reflectorVector).Load(j)
				for own, i := range m.lines {
					product[own].Set(m.at(i, j).When(inside[own]).Load(0).MulAdd(vj, product[own]))
				}
			}
		})
		shift := m.team.Sum(kernels.Dot(kernels.Conj(v), kernels.Get(product)).Real()).Mul(h.Tau.AbsSq().Mul(0.5))
		w := perLine(m, func(own int, _ builder.Value) builder.Value { return v[own].MulSub(shift, h.Tau.Mul(product[own])) })
		m.publish(updateVector, w)

		m.update(head, func(own int, j builder.Value) builder.Ptr { return m.at(m.lines[own], j).When(inside[own]) },
			func(j builder.Value) func(int, builder.Value) builder.Value {
				vj, wj := m.vector(reflectorVector).Load(j).Conj(), m.vector(updateVector).Load(j).Conj()
				return func(own int, old builder.Value) builder.Value { return w[own].MulSub(vj, v[own].MulSub(wj, old)) }
			})
	})
	for _, i := range m.lines {
		exists := i.Lt(m.n)
		m.diagonal().When(exists).Store(i, m.at(i, i).When(exists).Load(0).Real())
	}
	k.SyncWarp()
}

// update changes the lane's lines from position first on, and then syncs. It loads a whole run before it stores any.
// changeAt loads what the lines share at a position, and returns the new value of each.
func (m member) update(first builder.Value, place func(own int, at builder.Value) builder.Ptr, changeAt func(at builder.Value) func(own int, old builder.Value) builder.Value) {
	m.runs(first, func(positions []builder.Value) {
		changed := kernels.Unroll(run, func(p int) []builder.Value {
			change := changeAt(positions[p])
			return perLine(m, func(own int, _ builder.Value) builder.Value { return change(own, place(own, positions[p]).Load(0)) })
		})
		for p, at := range positions {
			for own, x := range changed[p] {
				place(own, at).Store(0, x)
			}
		}
	})
	m.k.SyncWarp()
}

// formQ is LAPACK's ungtr. It applies the reflectors to the identity from the last to the first, and each line of the
// identity takes the place of a reflector that is no longer needed.
func (m member) formQ() {
	k := m.k
	k.For(m.n.Sub(1), 0, -1, func(head builder.Value) {
		step, inside := head.Sub(1), m.trailing(head)
		m.setIdentityLine(head, inside)
		m.publish(updateVector, perLine(m, func(own int, i builder.Value) builder.Value { return m.at(i, step).When(inside[own]).Load(0) }))

		place := func(own int, i builder.Value) builder.Ptr { return m.at(i, m.lines[own]).When(inside[own]) }
		dots := kernels.Filled(k, m.t, linesPerLane, 0)
		m.runs(head, func(rows []builder.Value) {
			for _, i := range rows {
				vi := m.vector(updateVector).Load(i).Conj()
				for own, dot := range dots {
					dot.Set(vi.MulAdd(place(own, i).Load(0), dot))
				}
			}
		})
		rates := kernels.Times(kernels.Get(dots), m.vector(tauVector).Load(step))
		m.update(head, place, func(i builder.Value) func(int, builder.Value) builder.Value {
			vi := m.vector(updateVector).Load(i)
			return func(own int, old builder.Value) builder.Value { return vi.MulSub(rates[own], old) }
		})
	})
	first := k.Const(m.n.Type(), 0)
	m.setIdentityLine(first, m.trailing(first))
	k.SyncWarp()
}

// setIdentityLine makes the first row and column of the trailing matrix those of the identity.
func (m member) setIdentityLine(head builder.Value, inside []builder.Pred) {
	for own, line := range m.lines {
		m.at(line, head).When(inside[own]).Store(0, line.Eq(head).Select(m.k.Const(m.t, 1), 0))
		m.at(head, line).When(inside[own].And(line.Ne(head))).Store(0, 0)
	}
}
