package lapack

import (
	"iter"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
)

// reflectors is a unitary matrix Q in the storage of [Geqrf]. Its products take NoTrans or ConjTrans.
type reflectors[T blas.Number] struct {
	a, tau device.Matrix[T]
	conj   bool // whether Q is the conjugate of what is stored
}

func (f reflectors[T]) count() int { return f.tau.Rows() }

func (f reflectors[T]) check(matrix, factors check.Operand) error {
	if most := min(f.a.Rows(), f.a.Cols()); f.tau.Cols() != 1 || f.count() > most {
		return bad.Shape("%v must be a vector of at most %d elements to go with %v", factors, most, matrix)
	}
	return nil
}

// between returns reflectors [from, to), which act on the rows from there on.
func (f reflectors[T]) between(from, to int) reflectors[T] {
	return reflectors[T]{f.a.Slice(from, f.a.Rows(), from, f.a.Cols()), f.tau.Slice(from, to, 0, 1), f.conj}
}

// runs yields the reflectors in runs, each with the index of its first, in the order in which op(Q) applies them.
func (f reflectors[T]) runs(runLength int, trans blas.Transpose) iter.Seq2[int, reflectors[T]] {
	return func(yield func(int, reflectors[T]) bool) {
		runs := kernels.CeilDiv(f.count(), runLength)
		for i := range runs {
			if trans == blas.NoTrans {
				i = runs - 1 - i
			}
			if j := i * runLength; !yield(j, f.between(j, min(j+runLength, f.count()))) {
				return
			}
		}
	}
}
