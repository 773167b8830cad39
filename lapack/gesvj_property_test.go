package lapack

import (
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
)

func TestSVDProperties(t *testing.T) {
	dt.Both(t, dt.Properties{"Gesvj": anyGesvj[float32]}.Check, dt.Properties{"Gesvj": anyGesvj[float64]}.Check)
}

func anyGesvj[T Float](c *dt.Case) {
	batch, m, n := c.Shape("a", 1200)
	drawJob := func(name string, length int) Vectors {
		if length > 100 { // the host would take long over a whole orthogonal matrix
			return dt.OneOf(c, name, ThinVectors, ThinVectors, NoVectors)
		}
		return dt.OneOf(c, name, ThinVectors, ThinVectors, NoVectors, FullVectors)
	}
	call := svdCall{m: m, n: n, jobU: drawJob("jobU", m), jobVT: drawJob("jobVT", n)}
	a := dt.Degenerate[T](c, "a", dt.Shape{batch, m, n}).Scaled(dt.DrawScale[T](c, "scale", 1))
	sigma, info := dt.Output[T](c, "sigma", dt.Shape{batch, min(m, n), 1}), dt.PerMember[int32](c, "info", batch)
	u := dt.Output[T](c, "u", dt.Shape{batch, m, dt.Must(call.jobU.count("jobU", m, n))(c)})
	vt := dt.Output[T](c, "vt", dt.Shape{batch, dt.Must(call.jobVT.count("jobVT", n, m))(c), n})
	dt.Check(c, Gesvj(c.Stream, call.jobU, call.jobVT, dt.Input(c, "a", a), sigma.Matrix, u.Matrix, vt.Matrix, info.Matrix))

	r := svdResult[T]{call, a.Data, sigma.Result(c), u.Result(c), vt.Result(c), info.Result(c)}
	dt.WantClose(c, r.info, make([]int32, batch), 0)
	for member := range batch {
		if one := r.member(member); min(m, n) > 0 {
			one.check(c)
		} else if len(one.u)+len(one.vt) > 0 {
			dt.WantClose(c, slices.Concat(one.u, one.vt), lutest.Identity[T](max(m, n)), 0)
		}
	}
}
