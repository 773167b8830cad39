package linalg_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/internal/choleskytest"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/eightest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

func TestHermitianProperties(t *testing.T) {
	dt.Extremes(t, hermitianProperties[float32, float32]().Check, hermitianProperties[float64, float64]().Check,
		hermitianProperties[float32, complex64]().Check, hermitianProperties[float64, complex128]().Check)
}

func hermitianProperties[R dt.Float, T dt.Number]() dt.Properties {
	return dt.Properties{"Cholesky": anyCholesky[T], "Eigh": anyEigh[R, T]}
}

func anyCholesky[T dt.Number](c *dt.Case) {
	batch, n := c.Square("a", lutest.Room[T](400))
	unscaled, scale := choleskytest.Definite[T](c.Seed("a"), batch, n), dt.DrawScale[T](c, "scale", 2)
	a, b := unscaled.Scaled(scale), dt.Values[T](c, "b", dt.Shape{batch, n, c.Size("columns of b", 9)})
	s, matrix := c.Stream, dt.WholeInput(c, "a", a)
	l := result[T](c, a.Shape)(linalg.Cholesky(s, matrix))
	dt.WantSmall(c, "factor", choleskytest.FactorError(a, l))
	above := choleskytest.Above(l)
	dt.WantClose(c, above, make([]T, len(above)), 0)

	f := dt.Must(linalg.NewCholesky(s, matrix))(c)
	c.Own(f)
	dt.WantSmall(c, "solution", choleskytest.SolveError(a, result[T](c, b.Shape)(f.Solve(s, dt.Input(c, "b", b))), b))
	dt.WantSmall(c, "inverse", choleskytest.InverseError(a, result[T](c, a.Shape)(f.Inv(s))))
	lutest.WantRconds(c, lapack.MaxColumnSum, choleskytest.Whole(unscaled), dt.Convert[T](dt.Must(f.Rcond(s))(c)))
	for member, got := range dt.Must(f.LogDet(s))(c) {
		want := 0.0
		for i := range n {
			want += 2 * math.Log(dt.Abs(l.At(member, i, i)))
		}
		dt.WantSmall(c, "logarithm of the determinant", math.Abs(got-want)/(float64(1+n)+math.Abs(want))/dt.Epsilon[T]())
	}
}

// anyEigh takes any range of the pairs, of the ordinary problem or the generalized one.
func anyEigh[R dt.Float, T dt.Number](c *dt.Case) {
	batch, n := c.Square("a", lutest.Room[T](80))
	a := choleskytest.Whole(dt.Values[T](c, "a", dt.Shape{batch, n, n})).Scaled(dt.DrawScale[T](c, "scale of a", 4))
	from := c.Int("from", 0, n)
	count := dt.OneOf(c, "count", n-from, (n-from+1)/2)
	s, matrix, pairs := c.Stream, dt.WholeInput(c, "a", eightest.Stored(a, blas.Lower)), linalg.IndexRange(from, from+count)
	if c.Bool("generalized") {
		b := choleskytest.Definite[T](c.Seed("b"), batch, n).Scaled(dt.DrawScale[T](c, "scale of b", 4))
		w, v, err := linalg.GeneralizedEighOf[R](s, matrix, dt.Input(c, "b", b), pairs)
		eightest.WantGeneralized(c, a, choleskytest.Whole(b), result[R](c, dt.Shape{batch, count, 1})(w, err), result[T](c, dt.Shape{batch, n, count})(v, err))
		return
	}
	w, v, err := linalg.EighOf[R](s, matrix, pairs)
	values := result[R](c, dt.Shape{batch, count, 1})(w, err)
	eightest.Want(c, a, values, result[T](c, dt.Shape{batch, n, count})(v, err))
	all, _, err := linalg.EighOf[R](s, matrix, linalg.WithoutVectors())
	eightest.WantValues(c, values, result[R](c, dt.Shape{batch, n, 1})(all, err), from)
}
