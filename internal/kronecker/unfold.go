package kronecker

import (
	"cmp"
	"math"
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/kronmul"
	"github.com/ptxla/ptxla/internal/launch"
)

// axis is an index, with its strides in what a pass reads and in what it writes.
type axis struct{ extent, src, dst int }

// unfolding sees src and dst as matrices with a row for each index of a group's factors.
type unfolding[T device.Scalar] struct {
	src, dst device.Matrix[T]
	row      axis                 // whose extent is unused
	sets     axis                 // the members, unless they share the factors and count as columns
	digits   [kronmul.Digits]axis // of a column's number, from the nearest in memory on
}

// unfold takes the numbers of values of the indices before the group's, and after them.
func (op Operator[T]) unfold(g group, before, after int, src, dst device.Matrix[T]) unfolding[T] {
	srcMember, srcRow, srcCol := src.Strides()
	dstMember, dstRow, dstCol := dst.Strides()
	m := unfolding[T]{src: src, dst: dst, row: axis{0, after * srcRow, after * dstRow}, sets: axis{dst.Batch(), srcMember, dstMember}}
	axes := []axis{{dst.Cols(), srcCol, dstCol}, {after, srcRow, dstRow}, {before, g.cols * m.row.src, g.rows * m.row.dst}, {extent: 1}}
	if op.isShared(g) && m.sets.extent <= math.MaxInt32/(before*after*dst.Cols()) {
		axes[3], m.sets = m.sets, axis{extent: 1}
	}
	slices.SortStableFunc(axes, func(a, b axis) int { return cmp.Compare(abs(a.dst), abs(b.dst)) })
	digits := m.digits[:0]
	for _, a := range axes {
		last := len(digits) - 1
		switch {
		case a.extent == 1:
		case last >= 0 && a.src == digits[last].extent*digits[last].src && a.dst == digits[last].extent*digits[last].dst:
			digits[last].extent *= a.extent
		default:
			digits = append(digits, a)
		}
	}
	for i := len(digits); i < len(m.digits); i++ {
		m.digits[i].extent = 1
	}
	return m
}

// isShared reports whether all members have the same factors in g.
func (op Operator[T]) isShared(g group) bool {
	for i := g.first; i < g.end; i++ {
		if op.Factors[i].Batch() > 1 || op.Pivots != nil && op.Pivots[i].Batch() > 1 {
			return false
		}
	}
	return true
}

func (op Operator[T]) queuePass(w *launch.Scratch, g group, shapes []kronmul.Shape, m unfolding[T]) {
	d, pass := &m.digits, kronmul.Pass{DType: device.TypeOf[T](), Solves: op.Pivots != nil, Factors: shapes, Run: 1}
	if abs(d[0].dst) < abs(m.row.dst) || g.rows == 1 {
		pass.Run = d[0].extent
	}
	plan, pitch := pass.Plan(launch.Card(w.Stream), m.sets.extent, d[0].extent*d[1].extent*d[2].extent*d[3].extent)
	var a [kronmul.MaxFactors]device.Matrix[T]
	var piv [kronmul.MaxFactors]device.Matrix[int32]
	for i := range a {
		used := min(g.first+i, g.end-1)
		if a[i] = op.Factors[used]; pass.Solves {
			piv[i] = op.Pivots[used]
		}
	}
	strides := kernels.Tail{Count: 2*(2+kronmul.Digits) + kronmul.MaxFactors, Values: [20]int{
		m.sets.src, m.row.src, d[0].src, d[1].src, d[2].src, d[3].src,
		m.sets.dst, m.row.dst, d[0].dst, d[1].dst, d[2].dst, d[3].dst,
		pitch[0], pitch[1], pitch[2], pitch[3],
	}}
	w.Queue(plan, "extent0", d[0].extent, "extent1", d[1].extent, "extent2", d[2].extent, "src", m.src, "dst", m.dst, "strides", &strides,
		"a0", a[0], "a1", a[1], "a2", a[2], "a3", a[3], "piv0", piv[0], "piv1", piv[1], "piv2", piv[2], "piv3", piv[3])
}

// applyLarge gives the longest digit to Large as columns, and the next, or the sets, as a batch. It loops over the rest.
func (op Operator[T]) applyLarge(g group, m unfolding[T]) error {
	d := m.digits[:]
	slices.SortStableFunc(d, func(a, b axis) int { return cmp.Compare(b.extent, a.extent) })
	cols, batch, rest := d[0], m.sets, d[1:]
	if batch.extent == 1 {
		batch, rest = d[1], d[2:]
	}
	var piv device.Matrix[int32]
	if op.Pivots != nil {
		piv = op.Pivots[g.first]
	}
	calls := 1
	for _, a := range rest {
		calls *= a.extent
	}
	for call := range calls {
		from, to := 0, 0
		for _, a := range rest {
			from, to, call = from+call%a.extent*a.src, to+call%a.extent*a.dst, call/a.extent
		}
		src := m.src.Strided(from, [3]int{batch.extent, g.cols, cols.extent}, [3]int{batch.src, m.row.src, cols.src})
		dst := m.dst.Strided(to, [3]int{batch.extent, g.rows, cols.extent}, [3]int{batch.dst, m.row.dst, cols.dst})
		if err := op.Large(op.Factors[g.first], piv, src, dst); err != nil {
			return err
		}
	}
	return nil
}
