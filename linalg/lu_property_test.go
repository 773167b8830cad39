package linalg_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

func TestLUProperties(t *testing.T) {
	dt.Four(t, luProperties[float32, float32]().Check, luProperties[float64, float64]().Check,
		luProperties[float32, complex64]().Check, luProperties[float64, complex128]().Check)
}

func luProperties[R dt.Float, T dt.Number]() dt.Properties {
	return dt.Properties{
		"Solve": anySolve[T], "SolveTriangular": anySolveTriangular[T], "Inv": anyInv[T], "DetAndSlogDet": anyDet[R, T],
		"LUSolves": anyLUSolves[T], "LUScalars": anyLUScalars[T],
	}
}

func anySolve[T dt.Number](c *dt.Case) {
	a, b := lutest.DrawSystem[T](c, lutest.Room[T](1000))
	matrix, rhs := inputPair(c, a, b)
	lutest.WantSolved(c, a, result[T](c, b.Shape)(linalg.Solve(c.Stream, matrix, rhs)), b)
}

func anySolveTriangular[T dt.Number](c *dt.Case) {
	a, b := lutest.DrawTriangularSystem[T](c, lutest.Room[T](1500))
	matrix, rhs := inputPair(c, a.Stored, b)
	lutest.WantSolved(c, a.Operator(), result[T](c, b.Shape)(linalg.SolveTriangular(c.Stream, a.Uplo, a.Trans, a.Diag, matrix, rhs)), b)
}

func anyInv[T dt.Number](c *dt.Case) {
	a := lutest.DrawRegular[T](c, lutest.Room[T](1000))
	inv := result[T](c, a.Shape)(linalg.Inv(c.Stream, dt.WholeInput(c, "a", a)))
	dt.WantSmall(c, "inverse", lutest.InverseError(a.Shape[1], a.Data, inv.Data))
}

func anyDet[R dt.Float, T dt.Number](c *dt.Case) {
	h := lutest.DrawRegular[T](c, lutest.Room[T](600))
	a := dt.WholeInput(c, "a", h)
	sign, logAbs, err := linalg.SlogDetOf[R](c.Stream, a)
	dt.Check(c, err)
	lutest.WantDeterminants(c, h, dt.Must(linalg.Det(c.Stream, a))(c), sign, logAbs)
}

func anyLUSolves[T dt.Number](c *dt.Case) {
	a, b := lutest.DrawSystem[T](c, lutest.Room[T](600))
	matrix, rhs := inputPair(c, a, b)
	f := dt.Must(linalg.NewLU(c.Stream, matrix))(c)
	c.Own(f)
	lutest.WantSolved(c, a, result[T](c, b.Shape)(f.Solve(c.Stream, rhs)), b)
	lutest.WantSolved(c, a.T(), result[T](c, b.Shape)(f.SolveTransposed(c.Stream, rhs)), b)
	lutest.WantSolved(c, dt.ConjAll(a.T()), result[T](c, b.Shape)(f.SolveConjTransposed(c.Stream, rhs)), b)
}

func anyLUScalars[T dt.Number](c *dt.Case) {
	a := lutest.DrawRegular[T](c, lutest.Room[T](600))
	f, n := dt.Must(linalg.NewLU(c.Stream, dt.WholeInput(c, "a", a)))(c), a.Shape[1]
	c.Own(f)
	lu, piv := f.Factors()
	dt.WantSmall(c, "factors", lutest.FactorError(n, n, a.Data, dt.Must(device.Download(c.Stream, lu))(c), dt.Must(device.Download(c.Stream, piv))(c)))
	sign, logAbs, err := f.SlogDet(c.Stream)
	dt.Check(c, err)
	lutest.WantDeterminants(c, a, dt.Must(f.Det(c.Stream))(c), sign, logAbs)
	lutest.WantRconds(c, lapack.MaxColumnSum, a, dt.Must(f.Rcond(c.Stream))(c))
}

func TestSolveRefinedProperties(t *testing.T) {
	t.Parallel()
	dt.Properties{"f64": anySolveRefined[float64], "c128": anySolveRefined[complex128]}.Check(t)
}

// anySolveRefined meets members within float32's range and beyond it, often in one batch.
func anySolveRefined[T float64 | complex128](c *dt.Case) {
	a, b := lutest.DrawSystem[T](c, lutest.Room[T](100))
	matrix, rhs := inputPair(c, a, b)
	lutest.WantSolved(c, a, result[T](c, b.Shape)(linalg.SolveRefined(c.Stream, matrix, rhs)), b)
}
