package main

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/examples/kalman/filter"
	"github.com/ptxla/ptxla/fuse"
)

// programCalls run small-matrix programs. The shape of job-kalman is its filters, steps and states, with half as many measurements.
func programCalls() []userCall {
	return []userCall{
		{"job-kalman", setUpKalman, nil, []shape{{batch: 100000, m: 100, n: 6}, {batch: 100001, m: 101, n: 5, pad: 2}, {batch: 10000, m: 100, n: 16}, {batch: 10000, m: 100, n: 32}}},
		{"fuse-ridge", setUpRidge, nil, []shape{millionOf4, {batch: 100000, m: 16, n: 16}, manyOf32, {batch: 100001, m: 19, n: 13, pad: 2}}},
	}
}

// stable makes random dynamics decay.
func stable(b *bench, a doubles) doubles {
	b.Do(func() error { return blas.Scal(b.Stream, 0.1/float64(a.Rows()), a) })
	b.Do(func() error { return blas.Fill(b.Stream, 0.8, a.Diag(0)) })
	return a
}

func setUpKalman(b *bench, draw drawOperand, c shape) func() error {
	n, k := c.n, (c.n+1)/2
	covariance := func(n int) doubles {
		a := matrix[float64](b, n, n)
		b.Do(func() error { return blas.Identity(b.Stream, a) })
		return a
	}
	f, h, q, r := stable(b, draw(n, n)), draw(k, n).Member(0), covariance(n), covariance(k)
	x0, z, x, p := draw(n, 1), draw(c.m, k), draw(n, 1), draw(n, n)
	kalman := filter.New[float64](n, k)
	return func() error { return kalman.Run(b.Stream, f, h, q, r, x0, q, z, x, p) }
}

// setUpRidge times (AᵀA + 0.1·I)⁻¹·Aᵀ·y.
func setUpRidge(b *bench, draw drawOperand, c shape) func() error {
	a, y, x := draw(c.m, c.n), draw(c.m, 1), draw(c.n, 1)
	ridge := fuse.NewProgram[float64]("ridge", func(m *fuse.Member) {
		a, y := m.In("a", c.m, c.n), m.In("y", c.m, 1)
		m.Out("x", m.Identity(c.n).Scale(0.1).Add(a.T().Mul(a)).SolvePositive(a.T().Mul(y)))
	})
	return func() error { return ridge.Run(b.Stream, a, y, x) }
}
