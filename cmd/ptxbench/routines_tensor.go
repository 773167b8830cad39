package main

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
)

// The shape of these routines has k modes of side m, and n columns in X or in each factor.

func kronWork(m, n, k float64) float64   { return k * m * mttkrpWork(m, n, k) }
func mttkrpWork(m, n, k float64) float64 { return math.Pow(m, k) * n }

func (c shape) tensorLen() int { return tensorCase{side: c.m, modes: c.k}.len() }

func setUpKronMul[T blas.Number](b *bench, c shape) side {
	factors, x, y := slices.Repeat([]device.Matrix[T]{input[T](b, c, c.m, c.m)}, c.k), input[T](b, c, c.tensorLen(), c.n), operand[T](b, c, c.tensorLen(), c.n)
	return side{call: func() error { return blas.KronMul(b.Stream, factors, x, y) }}
}

func setUpKronGetrs[T blas.Number](b *bench, c shape) side {
	lu, piv := input[T](b, c, c.m, c.m), matrix[int32](b, c.batch, c.m, 1)
	b.Do(func() error { return lapack.Getrf(b.Stream, lu, piv, device.Matrix[int32]{}) })
	factors, pivots := slices.Repeat([]device.Matrix[T]{lu}, c.k), slices.Repeat([]device.Matrix[int32]{piv}, c.k)
	rhs, x := input[T](b, c, c.tensorLen(), c.n), operand[T](b, c, c.tensorLen(), c.n)
	return side{call: func() error { return lapack.KronGetrs(b.Stream, factors, pivots, rhs, x) }}
}

// setUpMTTKRP takes a middle mode.
func setUpMTTKRP[T blas.Number](b *bench, c shape) side {
	tensor, factors := input[T](b, c, c.tensorLen(), 1), slices.Repeat([]device.Matrix[T]{input[T](b, c, c.m, c.n)}, c.k)
	dst := operand[T](b, c, c.m, c.n)
	return side{call: func() error { return blas.MTTKRP(b.Stream, tensor, factors, c.k/2, dst) }}
}
