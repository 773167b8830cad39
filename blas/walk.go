package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/launch"
)

// term is an argument of an elementwise kernel: a scalar, a coordinate, or a matrix, which is both.
type term struct {
	name  device.Arg // a string, boxed by the caller, where that takes no allocation
	arg   device.Arg
	walk  elementwise.Walk
	walks bool
}

func scalarTerm(name, value device.Arg) term { return term{name: name, arg: value} }

// coordinateTerm is the number start + i·row + j·col at element (i, j).
func coordinateTerm(start, row, col int) term {
	return term{nil, nil, elementwise.Walk{Start: start, Strides: [3]int{0, row, col}}, true}
}

// matrixTerm is small enough to be inlined, which keeps m off the heap.
func matrixTerm[T device.Scalar](name device.Arg, m device.Matrix[T]) term {
	return term{name, m, walkOf(m), true}
}

// walkOf repeats m along each axis of size 1.
func walkOf[T device.Scalar](m device.Matrix[T]) elementwise.Walk {
	batch, row, col := m.Strides()
	if m.Rows() == 1 {
		row = 0
	}
	if m.Cols() == 1 {
		col = 0
	}
	return elementwise.Walk{Strides: [3]int{batch, row, col}}
}

func mapOf[T device.Scalar](op elementwise.Op) kernels.Plan {
	return kernels.NewPlan(elementwise.Map{Op: op, DType: device.TypeOf[T]()})
}

// forEach queues a kernel for each element of dst, which is its last operand. The others come in the kernel's order.
func forEach[T device.Scalar](s *device.Stream, plan kernels.Plan, dst device.Matrix[T], before ...term) error {
	return forEachOf(s, plan, "dst", dst, before...)
}

// forEachOf is [forEach] for a last operand of another name.
func forEachOf[T device.Scalar](s *device.Stream, plan kernels.Plan, name device.Arg, m device.Matrix[T], before ...term) error {
	space := elementwise.Space{Shape: [3]int{m.Batch(), m.Rows(), m.Cols()}}
	var named [14]any // filled by index, since append would move the matrices to the heap
	count := 0
	add := func(t term) {
		if t.name != nil {
			named[count], named[count+1] = t.name, t.arg
			count += 2
		}
		if t.walks {
			space = space.With(t.walk)
		}
	}
	for _, t := range before {
		add(t)
	}
	add(matrixTerm(name, m))
	return space.Run(launch.Card(s), plan, func(piece elementwise.Launch) error {
		named := named // so that the walks, too, stay on the stack
		named[count], named[count+1] = "walks", &piece.Walks
		return launch.Queue(s, piece.Plan, named[:count+2]...)
	})
}
