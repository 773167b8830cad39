package krylov

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/sparse"
)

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
