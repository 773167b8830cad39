package lapack

import (
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
)

func TestSVDProperties(t *testing.T) {
	check := func(property func(*dt.Case)) func(*testing.T) { return dt.Properties{"Gesvj": property}.Check }
	dt.Four(t, check(anyGesvj[float32, float32]), check(anyGesvj[float64, float64]), check(anyGesvj[float32, complex64]), check(anyGesvj[float64, complex128]))
}

func anyGesvj[R Float, T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", 1200/dt.Parts[T]())
	drawJob := func(name string, length int) Vectors {
		if length > 100 { // the host would take long over a whole orthogonal matrix
			return dt.OneOf(c, name, ThinVectors, ThinVectors, NoVectors)
		}
		return dt.OneOf(c, name, ThinVectors, ThinVectors, NoVectors, FullVectors)
	}
	call := svdCall{m: m, n: n, jobU: drawJob("jobU", m), jobVT: drawJob("jobVT", n)}
	a := dt.Degenerate[T](c, "a", dt.Shape{batch, m, n}).Scaled(dt.DrawScale[T](c, "scale", 1))
	sigma, info := dt.Output[R](c, "sigma", dt.Shape{batch, min(m, n), 1}), dt.PerMember[int32](c, "info", batch)
	u := dt.Output[T](c, "u", dt.Shape{batch, m, dt.Must(call.jobU.count("jobU", m, n))(c)})
	vt := dt.Output[T](c, "vt", dt.Shape{batch, dt.Must(call.jobVT.count("jobVT", n, m))(c), n})
	dt.Check(c, GesvjOf(c.Stream, call.jobU, call.jobVT, dt.Input(c, "a", a), sigma.Matrix, u.Matrix, vt.Matrix, info.Matrix))

	r := svdResult[T]{call, a.Data, dt.Convert[T](sigma.Result(c)), u.Result(c), vt.Result(c), info.Result(c)}
	dt.WantClose(c, r.info, make([]int32, batch), 0)
	for member := range batch {
		if one := r.member(member); min(m, n) > 0 {
			one.check(c)
		} else if len(one.u)+len(one.vt) > 0 {
			dt.WantClose(c, slices.Concat(one.u, one.vt), dt.Convert[T](lutest.Identity[R](max(m, n))), 0)
		}
	}
}
