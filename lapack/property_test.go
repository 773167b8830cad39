package lapack_test

import (
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/internal/seeded"
	"github.com/ptxla/ptxla/lapack"
)

func TestMain(m *testing.M) { seeded.Main(m, 40) }

func TestProperties(t *testing.T) {
	dt.Both(t, properties[float32]().Check, properties[float64]().Check)
}

func properties[T lapack.Float]() dt.Properties { return dt.Properties{"Lange": anyLange[T]} }

func anyLange[T lapack.Float](c *dt.Case) {
	batch, m, n := c.Shape("a", 10_000)
	a, scale := dt.Integers[T](c, "a", dt.Shape{batch, m, n}, -40, 40), dt.DrawScale[T](c, "scale", 1)
	norm, dst := dt.OneOf(c, "norm", matrixNorms...), dt.PerMember[T](c, "dst", batch)
	dt.Check(c, lapack.Lange(c.Stream, norm, dt.Input(c, "a", a.Scaled(scale)), dst.Matrix))
	dt.WantClose(c, dst.Result(c), lutest.Norms(norm, a).Scaled(scale).Data, dt.Threshold*dt.Epsilon[T]())
}
