package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestTrsmConjugatesInEveryKernel(t *testing.T) {
	dt.Both(t, testTrsmConjugatesInEveryKernel[complex64], testTrsmConjugatesInEveryKernel[complex128])
}

func testTrsmConjugatesInEveryKernel[T device.Complex](t *testing.T) {
	s := dt.Stream(t)
	for i, n := range []int{4, 8, 16, 30, 100} {
		for _, diag := range []blas.Diag{blas.NonUnit, blas.Unit} {
			c := trsmCase{triangle{blas.Lower, blas.ConjTrans, diag}, n, 3, (i%2 == 0) == (diag == blas.Unit), 2 + 1i, dt.Packed, dt.Packed}
			checkRandomTrsm[T](t, s, c, 2)
		}
	}
	for i, n := range []int{17, 40, 41} {
		checkRandomTrsm[T](t, s, trsmCase{triangle{blas.Upper, blas.ConjTrans, blas.NonUnit}, n, manyColumns(s), i == 1, 2 + 1i, dt.Layouts[i], dt.Packed}, 1)
	}
}

// So many columns are solved for in halves, with a product between them.
func TestTrsmConjugatesInHalves(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	cols := max(65, 32*s.Device().Info().Multiprocessors)
	checkRandomTrsm[complex64](t, s, trsmCase{triangle{blas.Lower, blas.ConjTrans, blas.NonUnit}, 513, cols, false, 2 + 1i, dt.Packed, dt.Packed}, 1)
}

func TestComplexTrsmProperties(t *testing.T) {
	dt.Both(t, dt.Properties{"Trsm": anyComplexTrsm[complex64]}.Check, dt.Properties{"Trsm": anyComplexTrsm[complex128]}.Check)
}

// One column with an alpha of 1 goes by Trsv.
func anyComplexTrsm[T device.Complex](c *dt.Case) {
	tri := triangle{dt.OneOf(c, "uplo", blas.Lower, blas.Upper), dt.OneOf(c, "trans", blas.NoTrans, blas.Trans, blas.ConjTrans), dt.OneOf(c, "diag", blas.NonUnit, blas.Unit)}
	batch, n := c.Square("a", 6000)
	a := dt.Host[T]{Shape: dt.Shape{batch, n, n}, Data: randomTriangles[T](tri, batch, n)}
	if tri.diag == blas.NonUnit {
		a = a.Scaled(dt.DrawScale[T](c, "scale of a", 2))
	}
	b := dt.Values[T](c, "b", dt.Shape{batch, n, dt.OneOf(c, "cols", 1, 2, 19)}).Scaled(dt.DrawScale[T](c, "scale of b", 2))
	alpha, x := dt.OneOf[T](c, "alpha", 1, 0.5-2i), dt.InOut(c, "b", b)
	dt.Check(c, blas.Trsm(c.Stream, blas.Left, tri.uplo, tri.trans, tri.diag, alpha, dt.Input(c, "a", a), x.Matrix))
	if b.Shape.Len() > 0 {
		scaled := dt.Tabulate(b.Shape, func(member, i, j int) T { return alpha * b.At(member, i, j) })
		dt.WantSmall(c, "x", backwardError(tri, batch, n, a.Data, x.Host().Data, scaled.Data))
	}
}

// The quotient of two complex numbers is in range where their squares and products are not.
func TestComplexDivisionAsASolve(t *testing.T) {
	dt.Both(t, testComplexDivisionAsASolve[complex64], testComplexDivisionAsASolve[complex128])
}

func testComplexDivisionAsASolve[T device.Complex](t *testing.T) {
	s, m := dt.Stream(t), device.TypeOf[T]().Largest()
	for _, n := range []int{1, 20, 70} {
		a, b, want := identity[T](n), make([]T, n), make([]T, n)
		a[n*n-1], b[n-1], want[n-1] = T(complex(-m/2, -m/2)), T(complex(m/32*17, m/32*17)), -1.0625
		dt.WantClose(t, trsv(t, s, plainLower, dt.Packed, dt.Packed, n, a, b), want, 2*dt.Epsilon[T]())
		c := plainTrsm(n, 1)
		c.alpha, want[n-1] = -1, 1.0625 // which does not go by Trsv
		dt.WantClose(t, trsm(t, s, c, a, b), want, 2*dt.Epsilon[T]())
	}
}

func TestTrsvOfEveryFlagOnEachTarget(t *testing.T) {
	dt.Both(t, testTrsvOfEveryFlagOnEachTarget[complex64], testTrsvOfEveryFlagOnEachTarget[complex128])
}

// Contiguous rows have a kernel for each choice of flags. The other kernels conjugate as a launch says.
func testTrsvOfEveryFlagOnEachTarget[T device.Complex](t *testing.T) {
	check := func(t *testing.T, s *device.Stream, tri triangle, layout dt.Layout, n int) {
		checkTrsv(t, s, tri, layout, dt.Packed, n, randomTriangles[T](tri, 1, n), dt.Random[T](3, n))
	}
	s := dt.Stream(t)
	for i := range 3 {
		for _, tri := range someTriangles[T](i) {
			check(t, s, tri, dt.Packed, 130)
		}
	}
	for _, n := range []int{4, 8, 16, 30, 130} {
		check(t, s, triangle{blas.Lower, blas.ConjTrans, blas.NonUnit}, dt.Scattered, n)
		check(t, s, triangle{blas.Upper, blas.ConjTrans, blas.Unit}, dt.ColumnMajor, n)
	}
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		check(t, s, triangle{blas.Lower, blas.ConjTrans, blas.NonUnit}, dt.Packed, 200)
	})
}
