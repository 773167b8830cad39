package stress

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
)

// solving returns a program of order n that factors in a loop over steps.
func solving[T blas.Number](n int) *fuse.Program[T] {
	return fuse.NewProgram[T]("solving", func(m *fuse.Member) {
		a, x, z := m.In("a", n, n), m.In("x", n, 1), m.InSequence("z", n, 1)
		m.EachStep(fuse.State{&x}, func(t fuse.Step) { x = a.Solve(a.H().Mul(a).SolvePositive(x.Add(z.At(t)))) })
		m.Out("x", x)
	})
}

func programCall(n int, run func(o *operands, p *fuse.Program[float64], info device.Matrix[int32], operands ...matrix) error) preparer {
	p := solving[float64](n)
	return func(o *operands) func() error {
		batch := size(5, 20_000)
		a, x, z, info := o.nearIdentity(n), o.random(batch, n).Reshape(batch, n, 1), o.random(3*batch, n).Reshape(batch, 3, n), o.ints(batch)
		return func() error { return run(o, p, info, a, x, z, x) }
	}
}

var programCalls = []call{
	{"Program.Run", "solving", programCall(3, func(o *operands, p *fuse.Program[float64], _ device.Matrix[int32], operands ...matrix) error {
		return p.Run(o.s, operands...)
	})},
	{"Program.Queue", "solving", programCall(13, func(o *operands, p *fuse.Program[float64], info device.Matrix[int32], operands ...matrix) error {
		return p.Queue(o.s, info, operands...)
	})},
}

var programRoutines = []any{
	func(s *device.Stream, a, x, z, y matrix) error { return solving[float64](2).Run(s, a, x, z, y) },
	func(s *device.Stream, info device.Matrix[int32], a, x, z, y matrix) error {
		return solving[float64](2).Queue(s, info, a, x, z, y)
	},
}

// The cards with the least shared memory must take a solve of every order up to 32, with lanes that suit them.
func TestProgramsKeepToEachCardsLimits(t *testing.T) {
	t.Parallel()
	for i, name := range []string{"T4", "L4"} {
		_, s := openLimited(t, name)
		for _, n := range [][]int{{6, 17, 32}, {4, 9, 24}}[i] {
			planProgram[float32](t, s, n-1)
			planProgram[complex128](t, s, n)
		}
	}
}

func planProgram[T blas.Number](t *testing.T, s *device.Stream, n int) {
	c := sweptShape[T]{t: t, s: s, batch: 1_000_000}
	x := c.matrix(n, 1)
	c.want("Program.Run", solving[T](n).Run(s, c.matrix(n, n), x, c.matrix(100, n), x))
}
