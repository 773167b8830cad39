package spectrum

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Moderate scales, in place, the members whose elements are so large or small that QR could overflow or
// underflow. A warp has a piece of a member, and does not read it unless it must be scaled.
type Moderate struct{ DType ptx.Type }

const (
	piece = 4096 // elements
	// A member is left alone if its largest element is at least 2^-lowest, which keeps normal every singular
	// value that the SVD resolves, and 2^headroom below overflow, which is more than any norm or sum gains.
	lowest, headroom = 16, 48
)

// Name implements [kernels.Variant].
func (Moderate) Name() string { return "svd-moderate" }

// Write implements [kernels.Variant].
func (v Moderate) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Divides each member whose largest element is far from 1 by a power of two that brings it near.",
		fmt.Sprintf("ceil(batch * ceil(elements / %d) / %d) x 1 x 1 blocks", piece, threads/builder.WarpSize))
	k.RequireThreads(threads)
	batch, elements := k.Param("batch", ptx.S64, "number of members"), k.Param("elements", ptx.S64, "elements in a member, at least 1")
	member, part := kernels.DivMod(kernels.Over(k.GlobalID64(), builder.WarpSize), kernels.Over(elements.Add(piece-1), piece))
	sizes := tile.DeclareMatrix(k, "sizes", v.DType.Real(), "a row of magnitudes, the greatest of which is the member's").Member(member)
	a, scales := k.Ptr("a", v.DType, "the members, packed").Offset(member, elements), k.Ptr("scale", v.DType.Real(), "receives what each was divided by")
	k.ReturnIf(member.Ge(batch))

	own, bias := k.Var(ptx.S32, 1), v.DType.ExponentBias()
	k.For(k.Lane(), sizes.Cols, builder.WarpSize, func(j builder.Value) { own.Set(ieee.Exponent(sizes.At(0, j).Load(0)).Max(own)) })
	exponent := tile.Lanes(k, class, builder.WarpSize).Max(own.Get()).Min(2*bias - 1).Sub(bias)
	moderate, start := exponent.Ge(-lowest).And(exponent.Le(bias-headroom)), part.MulAdd(piece, k.Lane().Convert(ptx.S64))
	scales.When(start.Eq(0)).Store(member, ieee.Pow2(k, v.DType.Real(), moderate.Select(0, exponent)))
	k.ReturnIf(moderate)
	factor := ieee.Pow2(k, v.DType.Real(), exponent.Neg())
	k.For(start, part.Add(1).Mul(piece).Min(elements), builder.WarpSize, func(i builder.Value) { a.Store(i, a.Load(i).Mul(factor)) })
}

// Status reports what went wrong in an SVD, with a thread for each singular value.
type Status struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Status) Name() string { return "svd-status" }

// Write implements [kernels.Variant].
func (v Status) Write(k *builder.Kernel, _ ptx.Class) {
	e := start(k, "Reports the members whose info is not 0, and those with a singular value that has overflowed.")
	sigma, infos := k.Ptr("sigma", v.DType, "the singular values, packed and descending"), k.Ptr("info", ptx.S32, "the SVD's, for each member")
	trial := k.Param("trial", ptx.S32, "1 to report as undecided the members with values near the ends of the range; else 0").Ne(0)
	noise := k.Param("noise", v.DType, "in a trial, values below this fraction of the largest leave a member undecided too").Real()
	scales := k.Ptr("scale", v.DType, "receives 1 for each member in a trial")
	status := failure.Declare(k)

	leads := e.position.Eq(0)
	value, largest, info := sigma.Load(e.index).Real(), sigma.Load(e.index.Sub(e.position)).Real(), infos.When(leads).Load(e.member)
	scales.When(leads.And(trial)).Store(e.member, 1)
	status.Report(info.Eq(jacobi.NotFinite), e.member, failure.NotFinite)
	status.Report(info.Eq(jacobi.NoConvergence), e.member, failure.NoConvergence)
	status.Report(value.Eq(math.Inf(1)).And(trial.Not()), e.member, failure.OutOfRange)

	// Beside a largest value of at least faint, any that the SVD resolves would not have underflowed to 0.
	const faint = 0x1p-60
	least := ieee.LeastSafe(v.DType)
	small := value.Gt(0).And(value.Lt(least)).Or(value.Eq(0).And(largest.Gt(0)).And(largest.Lt(faint)))
	status.Report(small.Or(value.Gt(1/least)).Or(value.Lt(noise.Mul(largest))).And(trial), e.member, failure.Undecided)
}
