package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/launch"
)

// term is an argument of an elementwise kernel: a scalar, a coordinate, or a matrix, which is both.
type term struct {
	arg   device.Arg
	walk  elementwise.Walk
	walks bool
}

func scalarTerm(value device.Arg) term { return term{arg: value} }

// coordinateTerm is the number start + i·row + j·col at element (i, j).
func coordinateTerm(start, row, col int) term {
	return term{nil, elementwise.Walk{Start: start, Strides: [3]int{0, row, col}}, true}
}

// matrixTerm repeats m along each axis of size 1.
func matrixTerm[T device.Scalar](m device.Matrix[T]) term {
	batch, row, col := m.Strides()
	if m.Rows() == 1 {
		row = 0
	}
	if m.Cols() == 1 {
		col = 0
	}
	return term{m, elementwise.Walk{Strides: [3]int{batch, row, col}}, true}
}

func mapOf[T device.Scalar](op elementwise.Op) elementwise.Map {
	return elementwise.Map{Op: op, DType: device.TypeOf[T]()}
}

// forEach queues v for each element of m, which is its last argument.
func forEach[T device.Scalar](s *device.Stream, v kernels.Variant, m device.Matrix[T], before ...term) error {
	space := elementwise.Space{Shape: [3]int{m.Batch(), m.Rows(), m.Cols()}}
	var args [8]device.Arg // filled by index, since append would move the matrices to the heap
	count := 0
	add := func(t term) {
		if t.arg != nil {
			args[count] = t.arg
			count++
		}
		if t.walks {
			space = space.With(t.walk)
		}
	}
	for _, t := range before {
		add(t)
	}
	add(matrixTerm(m))
	return space.Run(v, func(piece elementwise.Launch) error {
		args[count] = launch.Ints(piece.Geometry)
		return launch.Run(s, piece.Variant, device.Grid{X: piece.Blocks}, args[:count+1]...)
	})
}
