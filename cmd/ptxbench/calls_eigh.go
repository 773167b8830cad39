package main

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/examples/spectral/affinity"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

func setUpHeev[R blas.Float, T blas.Number](b *bench, c shape) side {
	a, w, v, info := input[T](b, c, c.m, c.m), operand[R](b, c, c.m, 1), operand[T](b, c, c.m, c.m), matrix[int32](b, c.batch)
	return side{call: func() error { return lapack.Heev(b.Stream, blas.Lower, a, w, v, info) }}
}

func setUpGeneralizedEigh(b *bench, draw drawOperand, c shape) func() error {
	a, definite := draw(c.m, c.m), draw(c.m, c.m)
	b.Do(func() error { return randomizeDefinite(b.Stream, definite) })
	return func() error { return freedPairs(linalg.GeneralizedEigh(b.Stream, a, definite)) }
}

// setUpSpectral is the job of the example spectral, for m points in n dimensions.
func setUpSpectral(b *bench, draw drawOperand, c shape) func() error {
	const length = 0.25
	points := draw(c.m, c.n)
	return func() error { return freedPairs(affinity.Eigenpairs(b.Stream, points, length)) }
}

func freedPairs(w, v doubles, err error) error { return errors.Join(err, w.Free(), v.Free()) }
