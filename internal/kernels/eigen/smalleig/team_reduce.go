package smalleig

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/ptx/builder"
)

// perLine returns f of each of the lane's lines.
func perLine[T any](m member, f func(own int, line builder.Value) T) []T {
	return kernels.Unroll(len(m.lines), func(own int) T { return f(own, m.lines[own]) })
}

// from returns the elements of the lane's lines from head on, and zeros for those before it.
func (m member) from(head builder.Value, element func(own int) builder.Value) []builder.Value {
	return perLine(m, func(own int, line builder.Value) builder.Value { return line.Ge(head).Select(element(own), 0) })
}

// publish gives the team a vector of which each lane has the elements of its own lines.
func (m member) publish(which int, elements []builder.Value) {
	for own, x := range elements {
		m.vector(which).At(m.lines[0]).Store(own*m.lanes, x)
	}
	m.k.SyncWarp()
}

// reduce is LAPACK's hetd2. It leaves the reflectors below the diagonal, with their leading ones.
// v and w are 0 outside the trailing matrix, so no loop needs a guard: what it reaches outside stays as it is.
func (m member) reduce() {
	k := m.k
	k.For(1, m.n, 1, func(head builder.Value) {
		step := head.Sub(1)
		column := m.rowsFrom(step)
		x := m.from(head.Add(1), func(own int) builder.Value { return column.load(own, 0) })
		h := qr.NewReflector(m.at(head, step).Load(0), m.team.Sum(kernels.SumOfSquares(x, 1)))
		v := perLine(m, func(own int, i builder.Value) builder.Value { return i.Eq(head).Select(1, x[own].Mul(h.OverGap)) })
		m.publish(reflectorVector, v)
		for own, i := range m.lines {
			m.at(i, step).When(i.Ge(head)).Store(0, v[own])
		}
		m.offDiagonal(step).When(m.leads()).Store(0, h.Beta)
		m.vector(tauVector).When(m.leads()).Store(step, h.Tau)

		product := m.dots(head, m.rowsFrom, reflectorVector, func(x builder.Value) builder.Value { return x })
		shift := m.team.Sum(kernels.Dot(kernels.Conj(v), product).Real()).Mul(h.Tau.AbsSq().Mul(0.5))
		w := perLine(m, func(own int, _ builder.Value) builder.Value { return v[own].MulSub(shift, h.Tau.Mul(product[own])) })
		m.publish(updateVector, w)
		m.update(head, m.rowsFrom, []int{reflectorVector, updateVector}, func(own int, shared []builder.Value, old builder.Value) builder.Value {
			return w[own].MulSub(shared[0].Conj(), v[own].MulSub(shared[1].Conj(), old))
		})
	})
	for _, i := range m.lines {
		m.diagonal(i).Store(0, m.at(i, i).Load(0).Real())
	}
	k.SyncWarp()
}

// dots returns the products of the lane's lines with f of a vector, within the trailing matrix from head on.
func (m member) dots(head builder.Value, linesFrom func(builder.Value) lineSet, which int, f func(builder.Value) builder.Value) []builder.Value {
	sums := kernels.Filled(m.k, m.t, len(m.lines), 0)
	m.runs(head, func(start builder.Value) {
		lines := linesFrom(start)
		for p, x := range kernels.LoadRun(m.vector(which).At(start), run) {
			for own, sum := range sums {
				sum.Set(lines.load(own, p).MulAdd(f(x), sum))
			}
		}
	})
	return m.from(head, func(own int) builder.Value { return sums[own].Get() })
}

// update changes the lane's lines from position first on, and then syncs. It loads a whole run before it stores any.
// change returns an element's new value, given those that the vectors have at its position.
func (m member) update(first builder.Value, linesFrom func(builder.Value) lineSet, vectors []int, change func(own int, shared []builder.Value, old builder.Value) builder.Value) {
	m.runs(first, func(start builder.Value) {
		lines := linesFrom(start)
		runs := kernels.Unroll(len(vectors), func(i int) []builder.Value { return kernels.LoadRun(m.vector(vectors[i]).At(start), run) })
		changed := kernels.Unroll(run, func(p int) []builder.Value {
			shared := kernels.Unroll(len(runs), func(i int) builder.Value { return runs[i][p] })
			return perLine(m, func(own int, _ builder.Value) builder.Value { return change(own, shared, lines.load(own, p)) })
		})
		for p := range changed {
			for own, x := range changed[p] {
				lines.store(own, p, x)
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
		step := head.Sub(1)
		reflector := m.rowsFrom(step)
		m.setIdentityLine(head)
		m.publish(updateVector, m.from(head, func(own int) builder.Value { return reflector.load(own, 0) }))
		rates := kernels.Times(m.dots(head, m.columnsFrom, updateVector, builder.Value.Conj), m.vector(tauVector).Load(step))
		m.update(head, m.columnsFrom, []int{updateVector}, func(own int, shared []builder.Value, old builder.Value) builder.Value {
			return shared[0].MulSub(rates[own], old)
		})
	})
	m.setIdentityLine(k.Const(m.n.Type(), 0))
	k.SyncWarp()
}

// setIdentityLine makes the first row and column of the trailing matrix those of the identity.
func (m member) setIdentityLine(head builder.Value) {
	for _, line := range m.lines {
		m.at(line, head).When(line.Ge(head)).Store(0, line.Eq(head).Select(m.k.Const(m.t, 1), 0))
		m.at(head, line).When(line.Gt(head)).Store(0, 0)
	}
}
