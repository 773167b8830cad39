package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
)

// linalgSamples has each of package linalg's calls of several kernels at each shape.
func linalgSamples(shapes ...shape) (samples []sample) {
	f32, f64 := linalgCalls[float32, float32](), linalgCalls[float64, float64]()
	c64, c128 := linalgCalls[float32, complex64](), linalgCalls[float64, complex128]()
	for _, name := range slices.Sorted(maps.Keys(f64)) {
		for _, c := range shapes {
			samples = append(samples, sample{routine{"linalg-" + name, factorWork, f32[name], f64[name], c64[name], c128[name]}, c})
		}
	}
	return samples
}

// linalgCalls gives each call a matrix whose lower triangle is positive definite. Its first column is the right-hand side.
func linalgCalls[R blas.Float, T blas.Number]() map[string]setUp {
	type operand = device.Matrix[T]
	of := func(call func(s *device.Stream, a operand) error) setUp {
		return func(b *bench, c shape) side {
			a := matrix[T](b, c.batch, c.m, c.m)
			b.Do(func() error { return randomizeDefinite(b.Stream, a) })
			return side{call: func() error { return call(b.Stream, a) }}
		}
	}
	return map[string]setUp{
		"solve": of(func(s *device.Stream, a operand) error { return freed(linalg.Solve(s, a, a.Col(0))) }),
		"inv":   of(func(s *device.Stream, a operand) error { return freed(linalg.Inv(s, a)) }),
		"det":   of(func(s *device.Stream, a operand) error { return dropped(linalg.Det(s, a)) }),
		"lstsq": of(func(s *device.Stream, a operand) error { return freed(linalg.Lstsq(s, a, a.Col(0))) }),
		"pinv":  of(func(s *device.Stream, a operand) error { return freed(linalg.Pinv(s, a)) }),
		"cond":  of(func(s *device.Stream, a operand) error { return dropped(linalg.CondOf[R](s, a)) }),
		"cholesky": of(func(s *device.Stream, a operand) error {
			f, err := linalg.NewCholesky(s, a)
			return errors.Join(err, freed(f.Solve(s, a.Col(0))), f.Free())
		}),
		"qr": of(callQR[T]),
		"svd": of(func(s *device.Stream, a operand) error {
			u, sigma, vh, err := linalg.SVDOf[R](s, a)
			return errors.Join(err, u.Free(), sigma.Free(), vh.Free())
		}),
		"eigh": of(func(s *device.Stream, a operand) error {
			w, v, err := linalg.EighOf[R](s, a)
			return errors.Join(err, w.Free(), v.Free())
		}),
		"eigh-generalized": of(func(s *device.Stream, a operand) error {
			w, v, err := linalg.GeneralizedEighOf[R](s, a, a)
			return errors.Join(err, w.Free(), v.Free())
		}),
	}
}

// refinedRoutine is SolveRefined, which takes only double precision.
var refinedRoutine = routine{name: "linalg-solve-refined", work: systemWork, f64: setUpRefined[float64], c128: setUpRefined[complex128]}

func setUpRefined[T float64 | complex128](b *bench, c shape) side {
	a := input[T](b, c, c.m, c.m)
	return side{call: func() error { return freed(linalg.SolveRefined(b.Stream, a, a.Col(0))) }}
}
