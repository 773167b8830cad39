package main

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/cpals/als"
	"github.com/ptxla/ptxla/linalg"
)

// kronCalls include the jobs of the examples kronsolve and cpals. A shape's batch is the number of modes, m their side, and n the rank.
func kronCalls() []userCall {
	return []userCall{
		{"kronmul", ofKronFactors(linalg.KronMul[float64]), nil, []shape{{batch: 4, m: 64, n: 1}}},
		{"mttkrp", setUpCallMTTKRP, nil, []shape{{batch: 4, m: 64, n: 16}}},
		{"job-kronsolve", ofKronFactors(linalg.KronSolve[float64]), nil, []shape{{batch: 4, m: 64, n: 1}}},
		{"job-cpals", setUpCPALS, nil, []shape{{batch: 4, m: 64, n: 16}}},
	}
}

// tensorOf reads a job's shape. The awkward one, which is made for batches, gives three modes.
func tensorOf(c shape) tensorCase {
	if c.pad > 0 {
		return tensorCase{c.m, 3, max(1, c.n/3)}
	}
	return tensorCase{c.m, c.batch, c.n}
}

func ofKronFactors(call func(s *device.Stream, factors []doubles, x doubles) (doubles, error)) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, _ drawOperand, c shape) func() error {
		t := tensorOf(c)
		factors, rhs := randomMatrices[float64](b, t.modes, t.side, t.side), randomMatrices[float64](b, 1, t.len(), t.width)[0]
		return func() error { return freed(call(b.Stream, factors, rhs)) }
	}
}

func setUpCallMTTKRP(b *bench, _ drawOperand, c shape) func() error {
	t := tensorOf(c)
	tensor, factors := randomMatrices[float64](b, 1, t.len(), 1)[0], randomMatrices[float64](b, t.modes, t.side, t.width)
	return func() error { return freed(linalg.MTTKRP(b.Stream, tensor, factors, 1)) }
}

// setUpCPALS starts each run from the same factors, and its time includes their copies.
func setUpCPALS(b *bench, _ drawOperand, c shape) func() error {
	const sweeps = 20
	t := tensorOf(c)
	tensor, all := randomMatrices[float64](b, 1, t.side, t.len()/t.side)[0], randomMatrices[float64](b, 2*t.modes, t.side, t.width)
	factors, start := all[:t.modes], all[t.modes:]
	return func() error {
		for i := range factors {
			if err := blas.Copy(b.Stream, start[i], factors[i]); err != nil {
				return err
			}
		}
		return als.Sweeps(b.Stream, tensor, factors, sweeps)
	}
}
