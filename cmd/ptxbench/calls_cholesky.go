package main

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

type factored = linalg.CholeskyFactor[float64]

// dominate makes either triangle of a random a that of a positive definite matrix.
func dominate(b *bench, a doubles) doubles {
	b.Do(func() error { return blas.Fill(b.Stream, float64(a.Rows()), a.Diag(0)) })
	return a
}

func ofDefinite(call func(s *device.Stream, a doubles) error) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, draw drawOperand, c shape) func() error {
		a := dominate(b, draw(c.m, c.m))
		return func() error { return call(b.Stream, a) }
	}
}

func newFactor(b *bench, a doubles) (f *factored) {
	b.Do(func() (err error) {
		f, err = linalg.NewCholesky(b.Stream, a)
		b.Defer(f.Free)
		return err
	})
	return f
}

func ofFactor(call func(s *device.Stream, f *factored, rhs doubles) error) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, draw drawOperand, c shape) func() error {
		f, rhs := newFactor(b, dominate(b, draw(c.m, c.m))), draw(c.m, 1)
		return func() error { return call(b.Stream, f, rhs) }
	}
}

func setUpLanhe(b *bench, draw drawOperand, c shape) func() error {
	a, norm := draw(c.m, c.m), draw(1, 1)
	return func() error { return lapack.Lanhe(b.Stream, lapack.MaxColumnSum, blas.Lower, a, norm) }
}

func setUpPocon(b *bench, draw drawOperand, c shape) func() error {
	a, norm, rcond := dominate(b, draw(c.m, c.m)), draw(1, 1), draw(1, 1)
	b.Do(func() error {
		return cmp.Or(lapack.Lanhe(b.Stream, lapack.MaxColumnSum, blas.Lower, a, norm), lapack.Potrf(b.Stream, blas.Lower, a, device.Matrix[int32]{}))
	})
	return func() error { return lapack.Pocon(b.Stream, blas.Lower, a, norm, rcond) }
}

func setUpPotrf(b *bench, c shape) side {
	a, l, info := dominate(b, input[float64](b, c, c.m, c.m)), operand[float64](b, c, c.m, c.m), matrix[int32](b, c.batch)
	return side{prepare: func() error { return blas.Copy(b.Stream, a, l) }, call: func() error { return lapack.Potrf(b.Stream, blas.Lower, l, info) }}
}
