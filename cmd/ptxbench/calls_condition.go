package main

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

// conditionCalls are the norms, determinants and condition estimates of complex128 matrices.
func conditionCalls(shapes []shape) []userCall {
	const norm = lapack.MaxColumnSum
	return []userCall{
		{"complex-lange", ofComplexLU(func(s *device.Stream, f complexLU) error { return lapack.LangeOf(s, norm, f.a, f.result) }), nil, shapes},
		{"complex-gecon", ofComplexLU(func(s *device.Stream, f complexLU) error { return lapack.GeconOf(s, norm, f.factors, f.norm, f.result) }), nil, shapes},
		{"complex-slogdet-lu", ofComplexLU(func(s *device.Stream, f complexLU) error {
			return lapack.SlogDetOf(s, f.factors, f.piv, f.sign, f.result)
		}), nil, shapes},
		{"complex-rcond", ofComplexLU(func(s *device.Stream, f complexLU) error { return dropped(linalg.RcondOf[float64](s, f.lu)) }), nil, shapes},
		{"complex-slogdet", ofComplex(func(s *device.Stream, z complexes) error {
			_, _, err := linalg.SlogDetOf[float64](s, z)
			return err
		}), setUpGetrf[complex128], shapes},
	}
}

// complexLU is a batch that both lapack and linalg have factored, with room for a result for each member.
type complexLU struct {
	a, factors, sign complexes
	piv              device.Matrix[int32]
	norm, result     doubles
	lu               *linalg.LU[complex128]
}

func ofComplexLU(call func(*device.Stream, complexLU) error) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, _ drawOperand, c shape) func() error {
		f := complexLU{
			a: drawComplex(b, c), factors: drawComplex(b, c), sign: matrix[complex128](b, c.batch, 1, 1), piv: launch.Temporary[int32](&b.Scratch, c.batch, c.m, 1),
			norm: matrix[float64](b, c.batch, 1, 1), result: matrix[float64](b, c.batch, 1, 1),
		}
		b.Do(func() (err error) {
			f.lu, err = linalg.NewLU(b.Stream, f.a)
			b.Defer(f.lu.Free)
			return cmp.Or(err, lapack.LangeOf(b.Stream, lapack.MaxColumnSum, f.a, f.norm), lapack.Getrf(b.Stream, f.factors, f.piv, device.Matrix[int32]{}))
		})
		return func() error { return call(b.Stream, f) }
	}
}
