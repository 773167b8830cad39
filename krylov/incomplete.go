package krylov

import (
	"errors"
	"fmt"
	"math/cmplx"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/sparse"
)

// ILU0 returns the preconditioner whose M is the product of a's incomplete LU factors: see [sparse.ILU0].
// A pivot that is zero or missing is an [ErrBreakdown] that names the row. An infinity or a NaN, in a or in the factors, is an [ErrNotFinite].
func ILU0[T blas.Number](s *device.Stream, a *sparse.CSR[T]) (*Preconditioner[T], error) {
	p, err := factorIncompletely(s, a, false, 0)
	return made("krylov.ILU0", p, err)
}

// IC0 returns the preconditioner whose M is L·Lᴴ, for the incomplete Cholesky factor of A + shift·diag(A): see [sparse.IC0]. It reads
// a's lower triangle. A pivot that is not positive is an [ErrBreakdown] that names the row. If A is positive definite, a larger shift helps.
// An infinity or a NaN in that triangle is an [ErrNotFinite].
func IC0[T blas.Number](s *device.Stream, a *sparse.CSR[T], shift float64) (*Preconditioner[T], error) {
	p, err := factorIncompletely(s, a, true, shift)
	return made("krylov.IC0", p, err)
}

func factorIncompletely[T blas.Number](s *device.Stream, a *sparse.CSR[T], cholesky bool, shift float64) (*Preconditioner[T], error) {
	n, err := orderOf[T](s, "a", a)
	if err != nil {
		return nil, err
	}
	lowerDiag, upperUplo, upperTrans, fault := sparse.Unit, sparse.Upper, sparse.NoTrans, "zero or missing"
	if cholesky {
		lowerDiag, upperUplo, upperTrans, fault = sparse.NonUnit, sparse.Lower, sparse.ConjTrans, "not positive; a shift may help"
	}
	p, w := &Preconditioner[T]{n: n}, launch.Scratch{Stream: s}
	info, failedRow := launch.Temporary[int32](&w, 1), [1]int32{}
	var factors *sparse.CSR[T]
	w.Do(func() error {
		factors, err = a.Clone(s)
		w.Defer(factors.Free)
		return err
	})
	w.Do(func() error {
		if p.lower, err = sparse.Analyze(s, sparse.Lower, sparse.NoTrans, lowerDiag, a); errors.As(err, new(*sparse.DiagonalError)) {
			return fmt.Errorf("%w: %w", ErrBreakdown, err)
		}
		return err
	})
	w.Do(func() error {
		if cholesky {
			return sparse.IC0(s, p.lower, shift, factors, info)
		}
		return sparse.ILU0(s, p.lower, factors, info)
	})
	st := status.New(&w, 1)
	status.Finite(st, factors.Values(), failure.NotFinite)
	suspect := st.Failed()
	w.Do(func() error { return device.DownloadTo(s, info, failedRow[:]) })
	if suspect || failedRow[0] != 0 {
		w.Do(func() error { return checkFinite(s, "a", a, cholesky) })
	}
	w.Do(func() error {
		if failedRow[0] != 0 {
			return fmt.Errorf("%w: the pivot of row %d is %s", ErrBreakdown, failedRow[0]-1, fault)
		} else if suspect {
			return checkFinite(s, "the factors, which have overflowed", factors, cholesky)
		}
		return nil
	})
	w.Do(func() error { return p.lower.Update(s, factors) })
	w.Do(func() error {
		p.upper, err = sparse.Analyze(s, upperUplo, upperTrans, sparse.NonUnit, factors)
		return err
	})
	return p, w.Close()
}

// checkFinite downloads a, and names its first entry that is infinite or NaN. Of a Hermitian matrix it reads what [sparse.IC0] does.
func checkFinite[T blas.Number](s *device.Stream, name string, a *sparse.CSR[T], hermitian bool) error {
	rowPtr, colIdx, values, err := sparse.DownloadCSR(s, a)
	if err != nil {
		return err
	}
	for row := range a.Rows() {
		for entry := rowPtr[row]; entry < rowPtr[row+1]; entry++ {
			col, v := int(colIdx[entry]), scalar.Wide(values[entry])
			if hermitian && col > row {
				break
			} else if hermitian && col == row {
				v = complex(real(v), 0)
			}
			if cmplx.IsInf(v) || cmplx.IsNaN(v) {
				return fmt.Errorf("%w in row %d and column %d of %s", ErrNotFinite, row, col, name)
			}
		}
	}
	return nil
}
