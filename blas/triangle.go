package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
)

// system is a·x = b for a triangular a, with x in place of b.
type system[T Number] struct {
	a, x        device.Matrix[T]
	lower, conj bool // conj is whether a stands for its conjugate
	diag        kernels.Diag
}

// newSystem checks the flags, and applies the transpose to the view.
func newSystem[T Number](uplo Uplo, trans Transpose, diag Diag, a, x device.Matrix[T]) (system[T], error) {
	fill, uploErr := launch.Uplo(uplo)
	op, transErr := launch.Trans(trans)
	diagonal, diagErr := launch.Diag(diag)
	sys := system[T]{a, x, fill == kernels.Lower, trans == ConjTrans && device.TypeOf[T]().IsComplex(), diagonal}
	if op == kernels.Transposed {
		sys.a, sys.lower = a.T(), !sys.lower
	}
	return sys, cmp.Or(uploErr, transErr, diagErr)
}

// reversed returns the same system with its equations and unknowns in the opposite order.
func (sys system[T]) reversed() system[T] {
	return system[T]{sys.a.ReverseRows().ReverseCols(), sys.x.ReverseRows(), !sys.lower, sys.conj, sys.diag}
}

// asLower returns the same system with a lower triangle.
func (sys system[T]) asLower() system[T] {
	if sys.lower {
		return sys
	}
	return sys.reversed()
}
