// Package filter is the job of the example kalman, apart so that ptxbench can time it too.
package filter

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/fuse"
)

// New returns a Kalman filter with n states and k measurements. Each member has its own dynamics F, and all share H, Q and R.
// It takes x and P at the start and the measurements z of all steps, and gives x and P after the last.
func New[T blas.Float](n, k int) *fuse.Program[T] {
	return fuse.NewProgram[T]("kalman", func(m *fuse.Member) {
		f, h, q, r := m.In("f", n, n), m.Common("h", k, n), m.Common("q", n, n), m.Common("r", k, k)
		x, p, z := m.In("x0", n, 1), m.In("p0", n, n), m.InSequence("z", k, 1)
		m.EachStep(fuse.State{&x, &p}, func(t fuse.Step) {
			x, p = f.Mul(x), f.Mul(p).Mul(f.T()).Add(q)
			hp := h.Mul(p)
			gain := hp.Mul(h.T()).Add(r).SolvePositive(hp).T()
			x, p = x.Add(gain.Mul(z.At(t).Sub(h.Mul(x)))), p.Sub(gain.Mul(hp))
		})
		m.Out("x", x)
		m.Out("p", p)
	})
}
