package elementwise

import (
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Unscale is the last step of a routine that worked on scaled input: it copies a result, or its upper part, to the
// input's scale, and reports what does not fit. Its operands are the coordinates
// member and distance, root, src and dst, after the scalar scaled and the status.
type Unscale struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Unscale) Name() string { return "elementwise-unscale" }

// Write implements [kernels.Variant].
func (v Unscale) Write(k *builder.Kernel, _ ptx.Class) {
	l := newLoop(k, "Sets dst = src * root * root, or 0 where the offset called distance is negative.\nIt reports the members where that is not finite.")
	scaled := k.Param("scaled", ptx.S32, "0 takes root for 1, and reports as undecided what is not finite or is near underflow; else 1").Ne(0)
	status := failure.Declare(k)
	member, distance := l.coordinate("member"), l.coordinate("distance")
	root := l.matrix("root", v.DType, "the square root of the scale, which is in range even where the scale is not")
	src, dst := l.matrix("src", v.DType, "read only where distance is not negative"), l.matrix("dst", v.DType, "may be the same view as src")
	l.run(func(e element) func() {
		x, factor := e.in(src).When(e.number(distance).Ge(0)).Load(0), e.in(root).When(scaled).LoadOr(0, 1)
		return func() {
			result := x.Mul(factor.Real()).Mul(factor.Real())
			e.in(dst).Store(0, result)
			faint := scaled.Not().And(x.Ne(0)).And(x.Abs1().Lt(ieee.LeastSafe(v.DType.Real())))
			k.If(faint.Or(ieee.IsFinite(result).Not()), func() {
				status.ReportAt(e.active, e.number(member), scaled.Select(int32(failure.OutOfRange), int32(failure.Undecided)), k.Const(ptx.S32, 0))
			})
		}
	})
}
