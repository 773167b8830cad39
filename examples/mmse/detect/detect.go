// Package detect is the job of the example mmse, apart so that ptxbench can time it too.
package detect

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/fuse"
)

// MMSE returns the program that estimates the symbols that were sent, with the least mean squared error. It takes
// each channel H, what was received through it, and the power of the noise. It gives x = (HᴴH + noise·I)⁻¹·Hᴴ·y.
func MMSE[T blas.Number](receivers, transmitters int) *fuse.Program[T] {
	return fuse.NewProgram[T]("mmse", func(m *fuse.Member) {
		h, y, noise := m.In("h", receivers, transmitters), m.In("y", receivers, 1), m.Common("noise", 1, 1)
		gram := h.H().Mul(h).Add(m.Identity(transmitters).Times(noise))
		m.Out("x", gram.SolvePositive(h.H().Mul(y)))
	})
}
