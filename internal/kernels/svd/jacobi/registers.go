package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// BaseSweeps is how many sweeps to allow besides one for each column, which steeply graded rows can take.
const BaseSweeps = 60

// Decomposition is the thin SVD A = U·diag(Sigma)·VH in the registers of one thread. Matrices go by rows.
type Decomposition struct {
	U, VH [][]builder.Value
	Sigma []builder.Value // real, and descending
	Info  builder.Value   // 0, NotFinite or NoConvergence
}

// Decompose is the algorithm of [Tiny] for a kernel that has a matrix of any shape, but not an empty one, in the
// registers of one thread. It has no warp operations. Its code grows with the cube of the order.
func Decompose(k *builder.Kernel, a [][]builder.Value) Decomposition {
	rows, cols := len(a), len(a[0])
	if rows < cols {
		d := Decompose(k, transpose(a))
		d.U, d.VH = transpose(d.VH), transpose(d.U)
		return d
	}
	m := holdMember(k, transpose(a))
	converged := m.solve(k.Const(ptx.S32, BaseSweeps+cols), m.scaling.finite)
	lines := kernels.Unroll(rows+cols+1, func(int) []builder.Value { return make([]builder.Value, cols) })
	m.finish(func(j int, place builder.Value, i int, x builder.Value) {
		for at, earlier := range lines[i] {
			if lines[i][at] = x; j > 0 {
				lines[i][at] = place.Eq(at).Select(x, earlier)
			}
		}
	})
	return Decomposition{lines[:rows], transpose(lines[rows : rows+cols]), lines[rows+cols], status(m.scaling.finite, converged)}
}

func transpose(a [][]builder.Value) [][]builder.Value {
	return kernels.Unroll(len(a[0]), func(j int) []builder.Value {
		return kernels.Unroll(len(a), func(i int) builder.Value { return a[i][j] })
	})
}

// heldMember is a member in the registers of one thread.
type heldMember struct {
	k       *builder.Kernel
	t       ptx.Type
	rows    int
	columns [][]builder.Var // each is W's, followed by V's
	scaling scaling
}

// holdMember scales the columns of A, and puts them above the identity.
func holdMember(k *builder.Kernel, columns [][]builder.Value) heldMember {
	m, own := heldMember{k: k, t: columns[0][0].Type(), rows: len(columns[0])}, newSurvey(k)
	for _, column := range columns {
		own.add(column...)
	}
	m.scaling = newScaling(k, m.t, own.result(), k.Const(ptx.S32, m.rows))
	for j, column := range columns {
		w := kernels.Unroll(m.rows, func(i int) builder.Value { return m.scaling.apply(column[i]) })
		v := kernels.Filled(k, m.t, len(columns), 0)
		v[j].Set(1)
		m.columns = append(m.columns, append(kernels.Vars(k, w), v...))
	}
	return m
}

func (m heldMember) w(j int) []builder.Value { return kernels.Get(m.columns[j][:m.rows]) }

func (m heldMember) squaredNorm(j int) builder.Value { return kernels.SumOfSquares(m.w(j), 1) }

// solve reports whether the columns of W became orthogonal and, if complete, are all alive.
func (m heldMember) solve(sweeps builder.Value, complete builder.Pred) builder.Pred {
	k := m.k
	floor, attempt, changed := k.Var(m.t.Real(), m.scaling.floor), k.Var(ptx.S32, 0), k.Var(ptx.S32, 1)
	k.Loop(func() {
		k.For(0, sweeps, 1, func(builder.Value) {
			changed.Set(0)
			for p := range m.columns {
				for q := p + 1; q < len(m.columns); q++ {
					m.rotate(p, q, floor.Get(), attempt.Get().Eq(0), changed)
				}
			}
			k.BreakIf(changed.Get().Eq(0))
		})
		k.BreakIf(changed.Get().Ne(0).Or(complete.And(m.scaling.finite).Not()))

		attempt.Set(attempt.Get().Add(1))
		for j, column := range m.columns {
			k.If(m.squaredNorm(j).Le(floor), func() {
				changed.Set(1)
				for i, x := range column[:m.rows] {
					x.Set(m.scaling.noise(attempt.Get(), k.Const(ptx.S32, i), k.Const(ptx.S32, j)).Mul(faintestNoise(m.t)))
				}
			})
		}
		k.BreakIf(changed.Get().Eq(0).Or(attempt.Get().Gt(MaxRefills)))
		floor.Set(m.t.SmallestNormal())
	})
	return changed.Get().Eq(0)
}

// rotate makes columns p and q orthogonal, and sets changed unless they already are.
func (m heldMember) rotate(p, q int, floor builder.Value, withV builder.Pred, changed builder.Var) {
	gram := Gram{m.squaredNorm(p), m.squaredNorm(q), kernels.Dot(kernels.Conj(m.w(p)), m.w(q))}
	m.k.If(gram.Oblique(floor, m.k.Const(m.t.Real(), Tolerance(m.t, m.rows))), func() {
		changed.Set(1)
		rotation := gram.Rotation()
		for i, x := range m.columns[p] {
			if i == m.rows {
				rotation = Rotation{withV.Select(rotation.Sin, 0), withV.Select(rotation.HalfTan, 0)}
			}
			y := m.columns[q][i]
			newX, newY := rotation.Apply(x.Get(), y.Get())
			x.Set(newX)
			y.Set(newY)
		}
	})
}

// finish gives the results of each column j, with its place in the sorted order. They are
// numbered by i: first a column of U, then a row of Vᴴ, and last their value.
func (m heldMember) finish(use func(j int, place builder.Value, i int, x builder.Value)) {
	k := m.k
	norms := kernels.Unroll(len(m.columns), func(j int) builder.Value { return m.scaling.finite.Select(m.squaredNorm(j), 0) })
	for j, column := range m.columns {
		place := k.Const(ptx.S32, 0)
		for i, norm := range norms {
			if i < j {
				place = norm.Ge(norms[j]).Select(place.Add(1), place)
			} else if i > j {
				place = norm.Gt(norms[j]).Select(place.Add(1), place)
			}
		}
		search := noLeader(k, m.t)
		for _, x := range column[m.rows:] {
			search = search.with(x.Get())
		}
		ofV := search.phase(k, m.scaling)
		ofU := ofV.over(norms[j])
		for i, x := range column {
			if i < m.rows {
				use(j, place, i, ofU.apply(x.Get()))
			} else {
				use(j, place, i, ofV.apply(x.Get()).Conj())
			}
		}
		use(j, place, len(column), m.scaling.value(norms[j]))
	}
}
