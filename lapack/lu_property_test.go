package lapack_test

import (
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
)

func TestLUProperties(t *testing.T) {
	dt.Four(t, luProperties[float32, float32]().Check, luProperties[float64, float64]().Check,
		luProperties[float32, complex64]().Check, luProperties[float64, complex128]().Check)
}

// Routines that take factors get the host's, so that each is judged on its own.
func luProperties[R dt.Float, T dt.Number]() dt.Properties {
	return dt.Properties{
		"Getrf": anyGetrf[T], "Gesv": anyGesv[T], "Getrs": anyGetrs[T], "Getri": anyGetri[T], "Inv": anyInv[T], "Trtrs": anyTrtrs[T],
		"DetAndSlogDet": anyDet[R, T], "Gecon": anyGecon[R, T], "LaswpAndPermutation": anySwaps[T],
	}
}

// firstZeros returns, for each member, 0 or 1 + the index of the first zero on its diagonal.
func firstZeros[T dt.Number](a dt.Host[T]) []int32 {
	diagonals := dt.Tabulate(dt.Shape{a.Shape[0], min(a.Shape[1], a.Shape[2]), 1}, func(member, i, _ int) T { return a.At(member, i, i) })
	return dt.Tabulate(dt.Shape{a.Shape[0], 1, 1}, func(member, _, _ int) int32 { return int32(1 + slices.Index(diagonals.Member(member), 0)) }).Data
}

// anyFactoring has run factor a, and checks all that Getrf leaves.
func anyFactoring[T dt.Number](c *dt.Case, a dt.Host[T], run func(lu device.Matrix[T], piv, info device.Matrix[int32]) error) {
	batch, m, n := a.Shape[0], a.Shape[1], a.Shape[2]
	factors, piv, info := dt.InOut(c, "a", a), dt.Output[int32](c, "piv", dt.Shape{batch, min(m, n), 1}), dt.PerMember[int32](c, "info", batch)
	dt.Check(c, run(factors.Matrix, piv.Matrix, info.Matrix))
	lu := factors.Host()
	dt.WantSmall(c, "factors", lutest.FactorError(m, n, a.Data, lu.Data, piv.Result(c)))
	dt.WantClose(c, info.Result(c), firstZeros(lu), 0)
}

func anyGetrf[T dt.Number](c *dt.Case) {
	batch, m, n := c.Shape("a", lutest.Room[T](20_000))
	a := dt.Degenerate[T](c, "a", dt.Shape{batch, m, n}).Scaled(dt.DrawScale[T](c, "scale", 1))
	anyFactoring(c, a, func(lu device.Matrix[T], piv, info device.Matrix[int32]) error {
		return lapack.Getrf(c.Stream, lu, piv, info)
	})
}

func anyGesv[T dt.Number](c *dt.Case) {
	a, b := lutest.DrawSystem[T](c, lutest.Room[T](5000))
	x := dt.InOut(c, "b", b)
	anyFactoring(c, a, func(lu device.Matrix[T], piv, info device.Matrix[int32]) error {
		return lapack.Gesv(c.Stream, lu, piv, x.Matrix, info)
	})
	lutest.WantSolved(c, a, x.Host(), b)
}

func placeFactors[T dt.Number](c *dt.Case, a dt.Host[T]) (device.Matrix[T], device.Matrix[int32]) {
	lu, piv := lutest.Factor(a)
	return dt.Input(c, "lu", lu), dt.Input(c, "piv", piv)
}

func anyGetrs[T dt.Number](c *dt.Case) {
	a, b := lutest.DrawSystem[T](c, lutest.Room[T](5000))
	trans, x := lutest.DrawTranspose(c, "trans"), dt.InOut(c, "b", b)
	lu, piv := placeFactors(c, a)
	dt.Check(c, lapack.Getrs(c.Stream, trans, lu, piv, x.Matrix))
	lutest.WantSolved(c, lutest.Op(trans, a), x.Host(), b)
}

func anyGetri[T dt.Number](c *dt.Case) {
	a := lutest.DrawRegular[T](c, lutest.Room[T](3000))
	inv := dt.Output[T](c, "inv", a.Shape)
	lu, piv := placeFactors(c, a)
	dt.Check(c, lapack.Getri(c.Stream, lu, piv, inv.Matrix))
	dt.WantSmall(c, "inverse", lutest.InverseError(a.Shape[1], a.Data, inv.Result(c)))
}

func anyInv[T dt.Number](c *dt.Case) {
	a := lutest.DrawRegular[T](c, lutest.Room[T](10_000))
	inv, info := dt.InOut(c, "inv", a), dt.PerMember[int32](c, "info", a.Shape[0])
	input := inv.Matrix
	if !c.Bool("in place") {
		input, inv = dt.Input(c, "a", a), dt.Output[T](c, "inv", a.Shape)
	}
	dt.Check(c, lapack.Inv(c.Stream, input, inv.Matrix, info.Matrix))
	dt.WantSmall(c, "inverse", lutest.InverseError(a.Shape[1], a.Data, inv.Result(c)))
	dt.WantClose(c, info.Result(c), make([]int32, a.Shape[0]), 0)
}

func anyTrtrs[T dt.Number](c *dt.Case) {
	a, b := lutest.DrawTriangularSystem[T](c, lutest.Room[T](5000))
	batch, n := b.Shape[0], b.Shape[1]
	if a.Stored.Shape.Len() > 0 && c.Bool("a zero on the diagonal") {
		a.Stored.Member(c.Int("its member", 0, batch-1))[c.Int("its row", 0, n-1)*(n+1)] = 0
	}
	x, info := dt.InOut(c, "b", b), dt.PerMember[int32](c, "info", batch)
	dt.Check(c, lapack.Trtrs(c.Stream, a.Uplo, a.Trans, a.Diag, dt.Input(c, "a", a.Stored), x.Matrix, info.Matrix))
	op, solved, status := a.Operator(), x.Host(), info.Result(c)
	dt.WantClose(c, status, firstZeros(op), 0)
	for member := range batch {
		if status[member] == 0 {
			dt.WantSmall(c, "x", lutest.SolveError(n, b.Shape[2], op.Member(member), solved.Member(member), b.Member(member)))
		}
	}
}

func anyDet[R dt.Float, T dt.Number](c *dt.Case) {
	a := lutest.DrawRegular[T](c, lutest.Room[T](3000))
	lu, piv := placeFactors(c, a)
	det, sign, logAbs := dt.PerMember[T](c, "det", a.Shape[0]), dt.PerMember[T](c, "sign", a.Shape[0]), dt.PerMember[R](c, "logAbs", a.Shape[0])
	dt.Check(c, lapack.Det(c.Stream, lu, piv, det.Matrix))
	dt.Check(c, lapack.SlogDetOf(c.Stream, lu, piv, sign.Matrix, logAbs.Matrix))
	lutest.WantDeterminants(c, a, det.Result(c), sign.Result(c), logAbs.Result(c))
}

func anyGecon[R dt.Float, T dt.Number](c *dt.Case) {
	a, norm := lutest.DrawRegular[T](c, lutest.Room[T](2000)), dt.OneOf(c, "norm", lapack.MaxColumnSum, lapack.MaxRowSum)
	lu, _ := lutest.Factor(a)
	norms := lutest.Norms(norm, a)
	anorm, rcond := dt.Host[R]{Shape: norms.Shape, Data: dt.Convert[R](norms.Data)}, dt.PerMember[R](c, "rcond", a.Shape[0])
	if c.Bool("anorm is a vector") {
		anorm.Shape = dt.Shape{1, a.Shape[0], 1}
	}
	dt.Check(c, lapack.GeconOf(c.Stream, norm, dt.Input(c, "lu", lu), dt.Input(c, "anorm", anorm), rcond.Matrix))
	lutest.WantRconds(c, norm, a, rcond.Result(c))
}

func anySwaps[T dt.Number](c *dt.Case) {
	batch, rows, cols := c.Shape("a", lutest.Room[T](6000))
	swaps := swapCase{batch, rows, cols, rows - c.Int("rows without a pivot", 0, rows)*c.Int("some have none", 0, 1)}
	pivots := dt.Integers[int32](c, "piv", dt.Shape{batch, swaps.pivots, 1}, -1, rows)
	piv, perm, order := dt.Input(c, "piv", pivots), dt.Output[int32](c, "perm", dt.Shape{batch, rows, 1}), swaps.order(pivots.Data)
	dt.Check(c, lapack.Permutation(c.Stream, piv, perm.Matrix))
	dt.WantClose(c, perm.Result(c), order, 0)

	from, trans := dt.Values[T](c, "a", dt.Shape{batch, rows, cols}), lutest.DrawTranspose(c, "trans")
	to := dt.Tabulate(from.Shape, func(member, i, j int) T { return from.At(member, int(order[member*rows+i]), j) })
	if trans != blas.NoTrans {
		from, to = to, from
	}
	a := dt.InOut(c, "a", from)
	dt.Check(c, lapack.Laswp(c.Stream, trans, piv, a.Matrix))
	dt.WantClose(c, a.Result(c), to.Data, 0)
}
