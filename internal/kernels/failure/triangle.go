package failure

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Triangle reports on the triangles that a solve reads.
type Triangle struct {
	status   Status
	reversed builder.Pred
}

// DeclareTriangle declares the arguments status and reversed.
func DeclareTriangle(k *builder.Kernel) Triangle {
	return Triangle{Declare(k), k.Param("reversed", ptx.S32, "1 if A is an upper triangle read backwards, whose pivots count from the last row, else 0").Ne(0)}
}

// ReportElements reports a member if one of some elements of it is not finite.
func (t Triangle) ReportElements(member builder.Value, elements []builder.Value) {
	t.status.Report(ieee.AllFinite(elements).Not(), member, NotFinite)
}

// ReportPivot reports a member of order n if pivot, which is its diagonal element i, is zero.
func (t Triangle) ReportPivot(member, i, n, pivot builder.Value) {
	t.status.ReportPivot(pivot.Eq(0), member, Singular, t.reversed.Select(n.Sub(i).Sub(1), i))
}
