package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/eigen/stedc"
	"github.com/ptxla/ptxla/internal/launch"
)

// tridiagonalEigen solves the eigenproblem of symmetric tridiagonal matrices with diagonal d and off-diagonal e,
// as LAPACK's stedc does. w gets as many of the ascending values as it has rows, from index first on.
// z gets their vectors, unless it is left out. Elements that are not finite count as 0, and nothing can fail.
func tridiagonalEigen[R Float](s *device.Stream, d, e, w, z device.Matrix[R], first int) error {
	if w.Len() == 0 {
		return nil
	}
	c := conquest[R]{Scratch: launch.Scratch{Stream: s}, Tree: stedc.NewTree(device.TypeOf[R](), w.Batch(), d.Rows())}
	c.work = launch.Temporary[R](&c.Scratch, stedc.Fields, c.Batch*c.Slots)
	if launch.LeftOut(z) {
		c.Queue(c.PlanLeaves(), "d", d, "e", e, "work", c.work, "q", nil)
		for order := 2 * c.Leaf; order <= c.Slots; order *= 2 {
			c.merge(order, 0, device.Matrix[R]{})
		}
	} else {
		c.withVectors(d, e, z, first)
	}
	c.Queue(c.PlanValues(first, w.Rows()), "work", c.work, "w", w)
	return c.Close()
}

// conquest is a run of divide and conquer.
type conquest[R Float] struct {
	launch.Scratch
	stedc.Tree
	work device.Matrix[R]
}

// merge queues the phases of a level. u gets the merges' vectors from index first on, unless it is left out.
func (c *conquest[R]) merge(order, first int, u device.Matrix[R]) {
	for _, phase := range stedc.Phases {
		if launch.LeftOut(u) {
			c.Queue(c.PlanMerge(phase, order, 0, 0), "work", c.work, "u", nil)
		} else {
			c.Queue(c.PlanMerge(phase, order, first, u.Cols()), "work", c.work, "u", u)
		}
	}
}

// withVectors keeps the vectors of a level's pieces as one packed batch. Each half of a merged
// piece's rows is an old piece times the same half of U, so one batched product serves the level.
func (c *conquest[R]) withVectors(d, e, z device.Matrix[R], first int) {
	half, count := max(c.Leaf, c.Slots/2), z.Cols()
	buffer := func(cols int) device.Matrix[R] { return launch.Temporary[R](&c.Scratch, c.Batch, c.Slots, cols) }
	pieces := func(buffer device.Matrix[R], order, rows, cols int) device.Matrix[R] {
		return buffer.Strided(0, [3]int{c.Batch * c.Slots / order, rows, cols}, [3]int{rows * cols, cols, 1})
	}
	multiply := func(q, u, to device.Matrix[R]) {
		c.Do(func() error { return blas.Gemm(c.Stream, blas.NoTrans, blas.NoTrans, 1, q, u, 0, to) })
	}

	current := buffer(half)
	q := pieces(current, c.Leaf, c.Leaf, c.Leaf)
	c.Queue(c.PlanLeaves(), "d", d, "e", e, "work", c.work, "q", q)
	if c.Leaf == c.Slots {
		c.Do(func() error { return blas.Copy(c.Stream, q.Slice(0, c.N, first, first+count), z) })
		return
	}
	spare, columns := buffer(half), buffer(max(half, count))
	for order := c.Leaf; order < half; order *= 2 {
		u := pieces(columns, order, 2*order, order).T()
		c.merge(2*order, 0, u)
		multiply(q, u, pieces(spare, order, order, 2*order))
		current, spare = spare, current
		q = pieces(current, 2*order, 2*order, 2*order)
	}

	u := pieces(columns, half, count, half).T()
	c.merge(c.Slots, first, u)
	for i, rows := range [2]int{half, c.N - half} {
		multiply(everyOther(q, i, c.Batch).Slice(0, rows, 0, half), everyOther(u, i, c.Batch), z.Slice(i*half, i*half+rows, 0, count))
	}
}

// everyOther returns the members first, first+2, ... of m.
func everyOther[R Float](m device.Matrix[R], first, count int) device.Matrix[R] {
	batch, row, col := m.Strides()
	return m.Strided(first*batch, [3]int{count, m.Rows(), m.Cols()}, [3]int{2 * batch, row, col})
}
