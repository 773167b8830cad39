package krylov

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/sparse"
)

// Preconditioner is an [Operator] that applies M⁻¹, for an M that was made from a matrix. It keeps its own values, so it does
// not see later changes to that matrix. A function that fails to make one returns one that carries the error to its first use.
type Preconditioner[T blas.Number] struct {
	n            int
	inverses     device.Matrix[T] // of the diagonal blocks
	lower, upper *sparse.Plan[T]  // or else the factors
	err          error
}

// made returns p, or after an error frees it and returns one that carries the error.
func made[T blas.Number](name string, p *Preconditioner[T], err error) (*Preconditioner[T], error) {
	if err != nil {
		err = check.Named(name, errors.Join(err, p.Free()))
		return &Preconditioner[T]{err: err}, err
	}
	return p, nil
}

// Jacobi returns the preconditioner whose M is the diagonal of a, a sparse.CSR or a [Dense]. The solvers apply
// it within their own kernels, so it costs next to nothing. A zero on the diagonal is an [ErrBreakdown] that names the row.
func Jacobi[T blas.Number](s *device.Stream, a Operator[T]) (*Preconditioner[T], error) {
	p, err := invertBlocks(s, a, 1)
	return made("krylov.Jacobi", p, err)
}

// BlockJacobi is [Jacobi] for the size×size blocks on the diagonal. The last is smaller if size does not divide the order.
func BlockJacobi[T blas.Number](s *device.Stream, a Operator[T], size int) (*Preconditioner[T], error) {
	p, err := invertBlocks(s, a, size)
	return made("krylov.BlockJacobi", p, err)
}

func invertBlocks[T blas.Number](s *device.Stream, a Operator[T], size int) (*Preconditioner[T], error) {
	n, err := orderOf(s, "a", a)
	if err == nil && size < 1 {
		err = bad.Argument("the blocks' size is %d", size)
	}
	if err != nil {
		return nil, err
	}
	size = min(size, max(n, 1))
	p, w := &Preconditioner[T]{n: n}, launch.Scratch{Stream: s}
	blocks := launch.Temporary[T](&w, kernels.CeilDiv(max(n, 0), size), size, size)
	w.Do(func() error { return diagonalBlocks(s, a, blocks) })
	w.Do(func() error {
		p.inverses, err = linalg.Inv(s, blocks)
		return blockError(err, size, n)
	})
	return p, w.Close()
}

func diagonalBlocks[T blas.Number](s *device.Stream, op Operator[T], blocks device.Matrix[T]) error {
	switch op := op.(type) {
	case *sparse.CSR[T]:
		return op.DiagonalBlocks(s, blocks)
	case dense[T]:
		n, size := op.a.Rows(), blocks.Rows()
		whole, rest := n/size, n%size
		_, row, col := op.a.Strides()
		err := blas.Copy(s, op.a.Strided(0, [3]int{whole, size, size}, [3]int{size * (row + col), row, col}), blocks.Members(0, whole))
		if err != nil || rest == 0 {
			return err
		}
		last := blocks.Member(whole)
		return cmp.Or(blas.Identity(s, last), blas.Copy(s, op.a.Slice(n-rest, n, n-rest, n), last.Slice(0, rest, 0, rest)))
	}
	return bad.Argument("a is a %T, whose diagonal cannot be read: it must be a sparse.CSR or a Dense", op)
}

// blockError puts an error of linalg.Inv in terms of the matrix's rows.
func blockError(err error, size, n int) error {
	var failed *linalg.MemberError
	if !errors.As(err, &failed) {
		return err
	}
	first := failed.Member * size
	where, zero := fmt.Sprintf("the block of rows %d to %d", first, min(first+size, n)-1), "singular"
	if size == 1 {
		where, zero = fmt.Sprintf("the diagonal element of row %d", first), "zero or missing"
	}
	if errors.Is(failed, linalg.ErrSingular) {
		return fmt.Errorf("%w: %s is %s", ErrBreakdown, where, zero)
	}
	return fmt.Errorf("%w in %s, or in its inverse", ErrNotFinite, where)
}

// ILU0 returns the preconditioner whose M is the product of a's incomplete LU factors: see [sparse.ILU0].
// A pivot that is zero or missing is an [ErrBreakdown] that names the row.
func ILU0[T blas.Number](s *device.Stream, a *sparse.CSR[T]) (*Preconditioner[T], error) {
	p, err := factorIncompletely(s, a, false, 0)
	return made("krylov.ILU0", p, err)
}

// IC0 returns the preconditioner whose M is L·Lᴴ, for the incomplete Cholesky factor of A + shift·diag(A): see [sparse.IC0]. It reads
// a's lower triangle. A pivot that is not positive is an [ErrBreakdown] that names the row. If A is positive definite, a larger shift helps.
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
	w.Do(func() error { return device.DownloadTo(s, info, failedRow[:]) })
	w.Do(func() error {
		if failedRow[0] != 0 {
			return fmt.Errorf("%w: the pivot of row %d is %s", ErrBreakdown, failedRow[0]-1, fault)
		}
		return p.lower.Update(s, factors)
	})
	w.Do(func() error {
		p.upper, err = sparse.Analyze(s, upperUplo, upperTrans, sparse.NonUnit, factors)
		return err
	})
	return p, w.Close()
}

func (p *Preconditioner[T]) usable(s *device.Stream) error {
	switch {
	case p == nil:
		return bad.Argument("the preconditioner is nil")
	case p.err != nil || p.lower != nil:
		return p.err
	}
	_, err := check.Operands(s, check.In("the preconditioner", p.inverses))
	return err
}

// Apply sets Y = M⁻¹·X for each member, where x and y are n×k. It does not wait.
func (p *Preconditioner[T]) Apply(s *device.Stream, x, y device.Matrix[T]) error {
	return check.Named("krylov.Preconditioner.Apply", p.apply(s, x, y))
}

func (p *Preconditioner[T]) apply(s *device.Stream, x, y device.Matrix[T]) error {
	in, out := check.In("x", x), check.Out("y", y)
	_, err := check.Operands(s, in, out)
	if err = cmp.Or(p.usable(s), err); err != nil {
		return err
	}
	if err := cmp.Or(check.Shape(in, p.n, x.Cols()), check.Shape(out, p.n, x.Cols(), in)); err != nil || y.Len() == 0 {
		return err
	}
	w := launch.Scratch{Stream: s}
	if p.lower != nil {
		w.Do(func() error { return blas.Copy(s, x, y) })
		w.Do(func() error { return p.lower.Solve(s, y) })
		w.Do(func() error { return p.upper.Solve(s, y) })
		return w.Close()
	}
	size := p.inverses.Rows()
	multiply := func(inverses, x, y device.Matrix[T], first int) {
		blocks := func(m device.Matrix[T]) device.Matrix[T] {
			_, row, col := m.Strides()
			return m.Strided(first*row, [3]int{inverses.Batch(), inverses.Rows(), m.Cols()}, [3]int{size * row, row, col})
		}
		w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, inverses, blocks(x), 0, blocks(y)) })
	}
	whole, rest := p.n/size, p.n%size
	for member := range y.Batch() {
		x, y := x.Member(member%x.Batch()), y.Member(member)
		multiply(p.inverses.Members(0, whole), x, y, 0)
		if rest > 0 {
			multiply(p.inverses.Member(whole).Slice(0, rest, 0, rest), x, y, p.n-rest)
		}
	}
	return w.Close()
}

// Free releases the preconditioner once the work queued on it is done. Freeing twice, or nil, is harmless.
func (p *Preconditioner[T]) Free() error {
	if p == nil {
		return nil
	}
	return errors.Join(p.inverses.Free(), p.lower.Free(), p.upper.Free())
}
