package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const leastSmall, smallThreads = 4, 128

// mostSmall returns the largest order of [Small]. For larger complex members the strips are faster, copies and all.
func mostSmall(t ptx.Type) int { return builder.WarpSize / t.Parts() }

// Small reads members of at most Order rows and columns, and writes both of their factors out in full.
// A member has Order lanes, each with a column in registers: first of A, and then of Q.
type Small struct {
	DType ptx.Type
	Order int
}

// SmallFor plans the launch for m×n members, if they are small enough.
func SmallFor(t ptx.Type, batch, m, n int, wantQ bool) (plan kernels.Plan, ok bool) {
	order := max(leastSmall, kernels.CeilPow2(max(m, n)))
	if order > mostSmall(t) {
		return plan, false
	}
	return kernels.NewPlan(Small{t, order}, "batch", batch, "want_q", wantQ), true
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "qr-small" }

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Factors each member of a batch as Q R by Householder reflections, and only reads A.\n"+
		"It reports the members that are not finite, and those whose R overflows.",
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", smallThreads/v.Order))
	k.RequireThreads(smallThreads)
	batch, wantQ := k.Param("batch", ptx.S64, "number of members"), k.Param("want_q", ptx.S32, "0 to leave q alone").Ne(0)
	group, member := tile.Lanes(k, class, v.Order), kernels.Over(k.GlobalID64(), v.Order)
	declare := func(name, doc string) tile.View {
		matrix := tile.DeclareMatrix(k, name, v.DType, doc).Member(member)
		matrix.Rows = member.Lt(batch).Select(matrix.Rows, 0) // groups past the batch stay for the shuffles
		return matrix
	}
	a := tile.DeclareMatrix(k, "a", v.DType, fmt.Sprintf("A, m x n, with both at most %d", v.Order)).Member(member.Min(batch.Sub(1)))
	q, r, status := declare("q", "receives Q, m x min(m, n) or m x m"), declare("r", "receives R, with a row for each column of Q"), failure.Declare(k)

	k.Comment("Factor, and store R.")
	steps := k.Const(ptx.S32, a.Rows).Sub(idleRows(v.DType)).Min(a.Cols)
	f := FactorInRegisters(k, group, v.Order, v.Order, [][]builder.Value{kernels.LoadColumn(group, a, v.Order, v.Order)}, steps)
	upper, largest := f.R()[0], f.columns[0].largest
	kernels.StoreColumn(group, r, upper, v.Order)
	k.If(ieee.IsFinite(ieee.RoughMaxAbs(k, append(upper, largest))).Not().And(member.Lt(batch)), func() {
		finite := ieee.IsFinite(largest)
		status.Report(finite, member, failure.OutOfRange)
		status.Report(finite.Not(), member, failure.NotFinite)
	})
	k.ReturnIf(wantQ.Not())

	k.Comment("Form Q, and store it.")
	kernels.StoreColumn(group, q, f.Q(v.Order)[0], v.Order)
}
