package elementwise

import (
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Inspect reports the members that have an element that is not finite, or a pivot that is zero. Its
// operands are the coordinates member, distance and pivot, and src, after the scalars and the status.
type Inspect struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Inspect) Name() string { return "elementwise-inspect" }

// Write implements [kernels.Variant].
func (v Inspect) Write(k *builder.Kernel, _ ptx.Class) {
	l := newLoop(k, "Reports infinities and NaN in src, and zeros where the offset called distance is 0.")
	k.FitBlocks(2) // left to itself, ptxas spills to fit more
	notFinite, zero := k.Param("not_finite", ptx.S32, "the cause to report for an infinity or NaN"), k.Param("zero", ptx.S32, "the cause to report for a zero, or 0 for none")
	status := failure.Declare(k)
	member, distance, pivot := l.coordinate("member"), l.coordinate("distance"), l.coordinate("pivot")
	src := l.matrix("src", v.DType, "read only where distance is not negative")
	l.run(func(e element) func() {
		beyond := e.number(distance)
		x := e.in(src).When(beyond.Ge(0)).LoadOr(0, 1)
		return func() {
			vanishes := x.Eq(0).And(beyond.Eq(0)).And(zero.Ne(0))
			k.If(vanishes.Or(ieee.IsFinite(x).Not()), func() {
				status.ReportAt(e.active, e.number(member), vanishes.Select(zero, notFinite), e.number(pivot).Convert(ptx.S32))
			})
		}
	})
}
