package lutest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// Triangle is a batch of triangular matrices, and the flags that say how to read them.
type Triangle[T dt.Number] struct {
	Uplo  blas.Uplo
	Trans blas.Transpose
	Diag  blas.Diag

	Stored dt.Host[T] // has NaN wherever a solve must not read
}

// DrawTriangle draws well-conditioned triangles, at a scale that can be multiplied with one more.
func DrawTriangle[T dt.Number](c *dt.Case, batch, n int) Triangle[T] {
	c.Helper()
	tri := Triangle[T]{Uplo: dt.OneOf(c, "uplo", blas.Lower, blas.Upper), Trans: DrawTranspose(c, "trans"), Diag: dt.OneOf(c, "diag", blas.NonUnit, blas.Unit)}
	random := dt.Values[T](c, "a", dt.Shape{batch, n, n})
	tri.Stored = dt.Tabulate(random.Shape, func(member, i, j int) T {
		switch v := random.At(member, i, j); {
		case !tri.reads(i, j):
			return dt.As[T](math.NaN())
		case i == j:
			return v + dt.As[T](direction(wide(v)))
		default:
			return v / dt.As[T](math.Sqrt(float64(n)))
		}
	})
	if tri.Diag == blas.NonUnit {
		tri.Stored = tri.Stored.Scaled(dt.DrawScale[T](c, "scale of a", 2))
	}
	return tri
}

// DrawTranspose draws any value of the flag.
func DrawTranspose(c *dt.Case, name string) blas.Transpose {
	c.Helper()
	return dt.OneOf(c, name, blas.NoTrans, blas.NoTrans, blas.Trans, blas.ConjTrans)
}

// Op returns h, its transpose or its conjugate transpose, as trans asks.
func Op[T dt.Number](trans blas.Transpose, h dt.Host[T]) dt.Host[T] {
	switch trans {
	case blas.NoTrans:
		return h
	case blas.ConjTrans:
		h = dt.ConjAll(h)
	}
	return h.T()
}

// Opposite returns the flag for the transpose of op(A).
func Opposite(trans blas.Transpose) blas.Transpose {
	if trans == blas.NoTrans {
		return blas.Trans
	}
	return blas.NoTrans
}

func (tri Triangle[T]) reads(i, j int) bool {
	if i == j {
		return tri.Diag == blas.NonUnit
	}
	return (i > j) == (tri.Uplo == blas.Lower)
}

// Operator returns the full matrices that the flags stand for.
func (tri Triangle[T]) Operator() dt.Host[T] {
	return Op(tri.Trans, dt.Tabulate(tri.Stored.Shape, func(member, i, j int) T {
		switch {
		case tri.reads(i, j):
			return tri.Stored.At(member, i, j)
		case i == j:
			return 1
		}
		return 0
	}))
}

// drawRightSides draws columns for a batch of systems of order n, in number to suit a limit on the elements of A.
func drawRightSides[T dt.Number](c *dt.Case, elements, batch, n int) dt.Host[T] {
	c.Helper()
	cols := dt.OneOf(c, "columns", 1, c.Size("a few columns", 12), c.Size("many columns", 20*elements, batch, max(n, 16), max(n, 16)))
	return dt.Values[T](c, "b", dt.Shape{batch, n, cols}).Scaled(dt.DrawScale[T](c, "scale of b", 2))
}

// DrawSystem draws A·X = B with random elements, under the limit of [dt.Case.Square].
func DrawSystem[T dt.Number](c *dt.Case, elements int) (a, b dt.Host[T]) {
	c.Helper()
	batch, n := c.Square("a", elements)
	return dt.Values[T](c, "a", dt.Shape{batch, n, n}).Scaled(dt.DrawScale[T](c, "scale of a", 2)), drawRightSides[T](c, elements, batch, n)
}

// DrawTriangularSystem is [DrawSystem] with the matrices of [DrawTriangle].
func DrawTriangularSystem[T dt.Number](c *dt.Case, elements int) (a Triangle[T], b dt.Host[T]) {
	c.Helper()
	batch, n := c.Square("a", elements)
	return DrawTriangle[T](c, batch, n), drawRightSides[T](c, elements, batch, n)
}

// DrawRegular draws matrices whose determinant and inverse are well determined, at any scale.
// They are heavy on the diagonal, and then have their rows weighted and shuffled.
func DrawRegular[T dt.Number](c *dt.Case, elements int) dt.Host[T] {
	c.Helper()
	batch, n := c.Square("a", elements)
	random, rows := dt.Values[T](c, "a", dt.Shape{batch, n, n}), rand.New(rand.NewPCG(c.Seed("rows"), 0)).Perm(n)
	return dt.Tabulate(random.Shape, func(member, i, j int) T {
		v := wide(random.At(member, i, j))
		if rows[i] == j {
			v += direction(v) * complex(2*math.Sqrt(float64(n)), 0)
		}
		return dt.As[T](v / complex(float64(1+i%4)*math.Sqrt(float64(n)), 0))
	}).Scaled(dt.DrawScale[T](c, "scale of a", 1))
}

// direction returns v over its magnitude, or 1 for zero.
func direction(v complex128) complex128 {
	if v == 0 {
		return 1
	}
	return v / complex(cmplx.Abs(v), 0)
}

// Rotated converts a batch of real m×n matrices to T. If that is complex, it also multiplies each row and each column
// by a power of i. That rounds nothing and changes no magnitude, so the pivots and the ties stay as they were.
func Rotated[T dt.Number](m, n int, a []float64) []T {
	rotated := dt.Convert[T](a)
	for e := 0; dt.IsComplex[T]() && e < len(a); e++ {
		v := a[e]
		rotated[e] = dt.As[T]([]complex128{complex(v, 0), complex(0, v), complex(-v, 0), complex(0, -v)}[(e/n%m/2+e%n+1)%4])
	}
	return rotated
}

// ByType returns the sizes for real types or those for complex ones, whose kernels have other size classes.
func ByType[T dt.Number, Size any](forReal, forComplex Size) Size {
	if dt.IsComplex[T]() {
		return forComplex
	}
	return forReal
}

// Room returns a limit on the elements of a drawn case, which is lower for complex types since they take longer.
func Room[T dt.Number](elements int) int { return ByType[T](elements, elements/4) }
