package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Invert replaces L by the lower triangle of (L·Lᴴ)⁻¹, with rounding errors in the imaginary parts of its diagonal.
//
// It solves Y·L = I and multiplies Yᴴ·Y, which leaves a residual of about ε·‖A‖·‖A⁻¹‖. That of L·Y = I, or of
// a solve for the identity whose one triangle is mirrored, can be larger by the square root of the condition number.
func (t Triangle) Invert() {
	t.invertFactor()
	t.multiplyOut()
}

// takeRow gives each lane its columns of the step's row of block row b, and leaves zeros in that row.
func (t Triangle) takeRow(b int, step builder.Value) []builder.Value {
	return kernels.Unroll(b+1, func(j int) builder.Value {
		element := t.from(t.Blocks[b][j].Get(), step, t.Col)
		t.Blocks[b][j].Set(t.Row.Eq(step).Select(0, t.Blocks[b][j]))
		return element
	})
}

// invertFactor replaces L by Y. A step replaces a row of L by the identity's, and finishes that column of Y.
func (t Triangle) invertFactor() {
	a := t.Blocks
	t.k.Comment("Invert the factor, from the last column on.")
	for b := len(a) - 1; b >= 0; b-- {
		t.k.For(t.Side-1, t.start(b).Sub(1), -1, func(step builder.Value) {
			overDiagonal := ieee.Recip(t.from(a[b][b].Get().Real(), step, step))
			row, owns := t.takeRow(b, step), t.Col.Eq(step)
			a[b][b].Set(owns.And(t.Row.Eq(step)).Select(1, a[b][b]))
			scale, isLeft, isBelow := owns.Select(overDiagonal, 1), t.Col.Lt(step), t.Row.Ge(step)
			for i := b; i < len(a); i++ {
				a[i][b].Set(scale.Mul(a[i][b]))
				column := t.from(a[i][b].Get(), t.Row, step)
				for j := range b {
					subtract(a[i][j], column, row[j], i == b, isBelow)
				}
				pending := isLeft
				if i == b {
					pending = isLeft.And(isBelow)
				}
				subtract(a[i][b], column, row[b], true, pending)
			}
		})
	}
}

// multiplyOut replaces Y by Yᴴ·Y. A step adds the outer product of a row of Y to the rows up to that one.
func (t Triangle) multiplyOut() {
	a := t.Blocks
	t.k.Comment("Multiply, a row a step.")
	for b := range a {
		t.k.For(t.start(b), t.Side, 1, func(step builder.Value) {
			row := t.takeRow(b, step)
			for i := range b + 1 {
				column := t.from(row[i], t.Row, t.Row).Conj().Neg()
				for j := range i + 1 {
					subtract(a[i][j], column, row[j], i == b, t.Row.Le(step))
				}
			}
		})
	}
}
