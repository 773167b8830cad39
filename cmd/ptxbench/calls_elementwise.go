package main

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/gp/rbf"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
)

type complexes = device.Matrix[complex128]

// elementwiseCalls are further calls that memory bounds, and the job of the example gp.
func elementwiseCalls() []userCall {
	both, large := []shape{millionOf4, oneLarge}, []shape{oneLarge}
	return []userCall{
		{"sub", ofTwo(func(s *device.Stream, a, b doubles) error { return freed(linalg.Sub(s, a, b)) }), nil, both},
		{"full", ofOne(func(s *device.Stream, a doubles) error {
			return freed(linalg.Full(s, 1.0, a.Batch(), a.Rows(), a.Cols()))
		}), nil, both},
		{"dot", ofTwo(func(s *device.Stream, a, b doubles) error { return freed(linalg.Dot(s, a, b, linalg.PerMember)) }), nil, both},
		{"nrm2", reducing(linalg.Nrm2[float64], linalg.PerMember), nil, both},
		{"sumabs", reducing(linalg.SumAbs[float64], linalg.PerMember), nil, both},
		{"maxabs", reducing(linalg.MaxAbs[float64], linalg.PerMember), nil, both},
		{"amax", reducing(linalg.Amax[float64], linalg.PerMember), nil, both},
		{"amin", reducing(linalg.Amin[float64], linalg.PerMember), nil, both},
		{"argmin", reducing(linalg.ArgMin[float64], linalg.PerMember), nil, both},
		{"to-complex", mapping(linalg.Convert[complex128, float64]), nil, large},
		{"exp", mapping(fuse.Exp[float64]), nil, large},
		{"log", mapping(fuse.Log[float64]), nil, large},
		{"sqrt", mapping(fuse.Sqrt[float64]), nil, large},
		{"sin", mapping(fuse.Sin[float64]), nil, large},
		{"cos", mapping(fuse.Cos[float64]), nil, large},
		{"tanh", mapping(fuse.Tanh[float64]), nil, large},
		{"abs", mapping(fuse.Abs[float64]), nil, large},
		{"floor", mapping(fuse.Floor[float64]), nil, large},
		{"round", mapping(fuse.Round[float64]), nil, large},
		{"pow", mapping(func(s *device.Stream, a doubles) (doubles, error) { return fuse.Pow(s, a, 3) }), nil, large},
		{"complex-scal", ofComplex(func(s *device.Stream, z complexes) error { return blas.Scal(s, 1i, z) }), nil, large},
		{"complex-conj", ofComplex(func(s *device.Stream, z complexes) error { return freed(linalg.Conj(s, z.T())) }), nil, large},
		{"complex-dotc", ofComplex(func(s *device.Stream, z complexes) error { return freed(linalg.Dotc(s, z, z, linalg.PerMember)) }), nil, large},
		{"complex-nrm2", magnitudes(linalg.Nrm2Of[float64, complex128]), nil, large},
		{"complex-sumabs", magnitudes(linalg.SumAbsOf[float64, complex128]), nil, large},
		{"complex-maxabs", magnitudes(linalg.MaxAbsOf[float64, complex128]), nil, large},
		{"complex-iamax", ofComplex(callIamax), nil, large},
		{"complex-abs", ofComplex(func(s *device.Stream, z complexes) error { return freed(fuse.AbsOf[float64](s, z)) }), nil, large},
		{"complex-angle", ofComplex(func(s *device.Stream, z complexes) error { return freed(fuse.AngleOf[float64](s, z)) }), nil, large},
		{"complex-exp", ofComplex(func(s *device.Stream, z complexes) error { return freed(fuse.Exp(s, z)) }), nil, large},
		{"complex-randn", ofComplex(func(s *device.Stream, z complexes) error { return blas.FillNormal(s, 1, z) }), nil, large},
		{"complex-kron", ofComplex(func(s *device.Stream, z complexes) error { return freed(linalg.Kron(s, z, z.Slice(0, 2, 0, 2))) }), nil, large},
		{"job-gp", setUpGP, nil, []shape{{batch: 1, m: 8000, n: 8}}},
	}
}

func mapping[Result device.Scalar](f func(*device.Stream, doubles) (device.Matrix[Result], error)) func(*bench, drawOperand, shape) func() error {
	return ofOne(func(s *device.Stream, a doubles) error { return freed(f(s, a)) })
}

// ofComplex gives a call a complex128 matrix that lies as a drawn one would.
func ofComplex(call func(s *device.Stream, z complexes) error) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, _ drawOperand, c shape) func() error {
		z := drawComplex(b, c)
		return func() error { return call(b.Stream, z) }
	}
}

func drawComplex(b *bench, c shape) complexes { return drawn[complex128](b, c, c.m, c.n, 1) }

func magnitudes(reduce func(*device.Stream, complexes, linalg.Per) (doubles, error)) func(*bench, drawOperand, shape) func() error {
	return ofComplex(func(s *device.Stream, z complexes) error { return freed(reduce(s, z, linalg.PerMember)) })
}

func callIamax(s *device.Stream, z complexes) error {
	found, _ := device.New[int32](s, z.Batch(), 1, 1)
	return freed(found, blas.Iamax(s, z, found))
}

// setUpGP has m normal points in n dimensions.
func setUpGP(b *bench, draw drawOperand, c shape) func() error {
	const length, noise = 1.5, 0.01
	x, y := draw(c.m, c.n), draw(c.m, 1)
	b.Do(func() error { return cmp.Or(blas.FillNormal(b.Stream, 1, x), blas.FillNormal(b.Stream, 2, y)) })
	return func() error { return dropped(rbf.LogLikelihood(b.Stream, x, y, length, noise)) }
}
