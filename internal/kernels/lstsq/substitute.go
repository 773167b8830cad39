package lstsq

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// rowOfU returns the elements of row i that lie right of the diagonal.
func (m small) rowOfU(i int) []builder.Value {
	aligned := i + 1 - (i+1)%kernels.VectorLength(m.DType)
	return kernels.LoadRun(m.u.At(i, 0).At(aligned), m.Cols-aligned)[i+1-aligned:]
}

// backSubstitute overwrites z with U⁻¹·z.
func (m small) backSubstitute(z []builder.Value) []builder.Value {
	for i := m.Cols - 2; i >= 0; i-- {
		z[i] = z[i].Sub(kernels.Dot(m.rowOfU(i), z[i+1:]))
	}
	return z
}

// forwardSubstitute overwrites z with U⁻ᵀ·z.
func (m small) forwardSubstitute(z []builder.Value) []builder.Value {
	for i := range m.Cols - 1 {
		copy(z[i+1:], plus(z[i+1:], m.rowOfU(i), z[i].Neg()))
	}
	return z
}

// direction is the step from one unknown to the next.
type direction int

const (
	forward  direction = 1  // for U⁻ᵀ
	backward direction = -1 // for U⁻¹
)

// substituteInLoops visits each element of U⁻ᵀ·z or U⁻¹·z with its index.
//
// Registers have no run-time index, so each step shifts the unknowns by one. That reads past the edge of U, but within the
// member's shared memory, and only for elements that no later step reaches. The second half has a shorter loop of its own.
func (m small) substituteInLoops(z []builder.Value, d direction, visit func(j, solved builder.Value)) {
	first, stride, half := 0, 1, m.Cols/2
	if d == backward {
		first, stride = m.Cols-1, -m.Cols
		slices.Reverse(z)
	}
	rest := kernels.Vars(m.k, z)
	steps := func(from, count int) {
		m.k.For(first+from*int(d), first+(from+count)*int(d), int(d), func(j builder.Value) {
			solved, diagonal := rest[0].Get(), m.u.At(j, j)
			visit(j, solved)
			factors := kernels.Unroll(m.Cols-1-from, func(i int) builder.Value { return diagonal.Load((1 + i) * stride) })
			kernels.Set(rest, plus(kernels.Get(rest[1:m.Cols-from]), factors, solved.Neg()))
		})
	}
	steps(0, half)
	steps(half, half-1)
	visit(m.k.Const(ptx.S32, m.Cols-1-first), rest[0].Get())
}
