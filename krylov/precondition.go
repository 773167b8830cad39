package krylov

import (
	"cmp"
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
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
