package main

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
)

var (
	mapRoutine     = routine{"fuse-map", factorWork, setUpMap[float32], setUpMap[float64], setUpMap[complex64], setUpMap[complex128]}
	programRoutine = routine{"fuse-program", factorWork, setUpProgram[float32], setUpProgram[float64], setUpProgram[complex64], setUpProgram[complex128]}
)

// setUpMap adds up the rows of exp(A).
func setUpMap[T blas.Number](b *bench, c shape) side {
	a, sums := input[T](b, c, c.m, c.n), operand[T](b, c, c.m, 1)
	m := fuse.NewMap("sum_of_exp", func(e *fuse.Element) { e.Sum("sums", e.In("a", device.TypeOf[T]()).Exp()) })
	return side{call: func() error { return m.Run(b.Stream, a, sums) }}
}

// setUpProgram solves A·X = A·Aᵀ.
func setUpProgram[T blas.Number](b *bench, c shape) side {
	a, x := input[T](b, c, c.m, c.m), operand[T](b, c, c.m, c.m)
	p := fuse.NewProgram[T]("solve", func(m *fuse.Member) {
		a := m.In("a", c.m, c.m)
		m.Out("x", a.Solve(a.Mul(a.T())))
	})
	return side{call: func() error { return p.Run(b.Stream, a, x) }}
}
