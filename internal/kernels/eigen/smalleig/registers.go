package smalleig

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// mostSweeps is several times what cyclic Jacobi takes at any order that fits in registers.
const mostSweeps = 40

// Decomposition is A = V·diag(Values)·Vᴴ in the registers of one thread.
type Decomposition struct {
	Values  []builder.Value   // real, and ascending
	Vectors [][]builder.Value // V, by rows
	Info    builder.Value     // 0, or package jacobi's NotFinite or NoConvergence, and then the rest is NaN
}

// Decompose is the algorithm of [Tiny] for a kernel that has a matrix in the registers of one thread, by rows. It reads
// the lower triangle, and of the diagonal the real parts. It has no warp operations. Its code grows with the cube of the order.
func Decompose(k *builder.Kernel, a [][]builder.Value) Decomposition {
	m := hold(k, a)
	changed := k.Var(ptx.S32, 0)
	k.For(0, mostSweeps, 1, func(builder.Value) {
		changed.Set(0)
		for q := range a {
			for p := range q {
				k.If(m.lower[q][p].Get().AbsSq().Gt(negligible(m.t)*negligible(m.t)), func() {
					changed.Set(1)
					m.rotate(p, q)
				})
			}
		}
		k.BreakIf(changed.Get().Eq(0))
	})
	return m.sorted(outcome{m.scaling, changed.Get().Eq(0)})
}

// held is a scaled member, and the product of the rotations so far.
type held struct {
	k        *builder.Kernel
	t        ptx.Type
	scaling  scaling
	diagonal []builder.Var
	lower    [][]builder.Var // the rows, left of the diagonal
	vectors  [][]builder.Var // the columns
}

func hold(k *builder.Kernel, a [][]builder.Value) held {
	m := held{k: k, t: a[0][0].Type()}
	largest := k.Const(m.t.Real(), 0)
	for i, row := range a {
		largest = larger(largest, row[i].Real())
		for _, x := range row[:i] {
			largest = larger(largest, x)
		}
	}
	m.scaling = newScaling(k, largest)
	for i, row := range a {
		m.diagonal = append(m.diagonal, k.Var(m.t.Real(), m.scaling.apply(row[i].Real())))
		m.lower = append(m.lower, kernels.Unroll(i, func(j int) builder.Var { return k.Var(m.t, m.scaling.apply(row[j])) }))
		m.vectors = append(m.vectors, kernels.Filled(k, m.t, len(a), 0))
		m.vectors[i][i].Set(1)
	}
	return m
}

func (m held) at(i, j int) builder.Value {
	if i < j {
		return m.lower[j][i].Get().Conj()
	}
	return m.lower[i][j].Get()
}

func (m held) set(i, j int, x builder.Value) {
	if i < j {
		i, j, x = j, i, x.Conj()
	}
	m.lower[i][j].Set(x)
}

// rotate zeroes element (q, p) by the smaller of the two rotations that do.
func (m held) rotate(p, q int) {
	off, halfGap := m.at(q, p), m.diagonal[q].Get().Sub(m.diagonal[p]).Mul(0.5)
	square := off.AbsSq()
	radiusSquared := halfGap.MulAdd(halfGap, square)
	over := ieee.Recip(radiusSquared.Mul(ieee.Rsqrt(radiusSquared)).CopySign(halfGap).Add(halfGap))
	tan, shift := off.Mul(over), square.Mul(over)
	cos := ieee.Rsqrt(shift.MulAdd(over, 1))
	sin := tan.Mul(cos)
	turn := func(x, y builder.Value) (builder.Value, builder.Value) {
		return sin.MulSub(y, x.Mul(cos)), sin.Conj().MulAdd(x, y.Mul(cos))
	}

	m.diagonal[p].Set(m.diagonal[p].Get().Sub(shift))
	m.diagonal[q].Set(m.diagonal[q].Get().Add(shift))
	m.lower[q][p].Set(0)
	for i := range m.diagonal {
		if i != p && i != q {
			x, y := turn(m.at(i, p), m.at(i, q))
			m.set(i, p, x)
			m.set(i, q, y)
		}
		x, y := turn(m.vectors[p][i].Get(), m.vectors[q][i].Get())
		m.vectors[p][i].Set(x)
		m.vectors[q][i].Set(y)
	}
}

// sorted exchanges neighbours, which keeps the order of equal values.
func (m held) sorted(o outcome) Decomposition {
	n := len(m.diagonal)
	pairs := kernels.Unroll(n, func(j int) []builder.Value { return append(kernels.Get(m.vectors[j]), m.diagonal[j].Get()) })
	for round := range n {
		for j := round % 2; j+1 < n; j += 2 {
			left, right := pairs[j], pairs[j+1]
			exchange := right[n].Lt(left[n])
			for i := range left {
				left[i], right[i] = exchange.Select(right[i], left[i]), exchange.Select(left[i], right[i])
			}
		}
	}
	d := Decomposition{Vectors: make([][]builder.Value, n), Info: o.info()}
	for _, pair := range pairs {
		lead := leader{pair[0], m.k.Const(ptx.S32, 0)}
		for i := 1; i < n; i++ {
			lead = lead.with(pair[i], m.k.Const(ptx.S32, i))
		}
		turn := lead.phase(m.k, o)
		for i := range n {
			d.Vectors[i] = append(d.Vectors[i], turn(pair[i], i))
		}
		d.Values = append(d.Values, o.value(pair[n]))
	}
	return d
}
