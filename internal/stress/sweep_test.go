package stress

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/sparse"
)

// sweptSides lie on both sides of the edges of tiles and size classes, and go up to what a large card holds.
var sweptSides = []int{
	1, 2, 3, 4, 5, 8, 9, 13, 16, 17, 24, 25, 32, 33, 41, 48, 49, 64, 65, 73, 81, 96, 97, 128, 129, 145, 161, 192, 193, 224, 256, 257,
	385, 512, 513, 1000, 1024, 1025, 2049, 4096, 4097, 8193, 16384, 70_000, 1_000_000,
}

// sample is one in every so many of the shapes, from the first on.
type sample struct{ first, every int }

// sweep visits a sample of the shapes, by rows and by columns in turn.
func sweep[T blas.Number](t *testing.T, s *device.Stream, of sample, visit func(sweptShape[T])) {
	count := 0
	for _, batch := range []int{1, 7, 150, 3000, 1_000_000} {
		for _, m := range sweptSides {
			for _, n := range sweptSides {
				if batch*m*n > mostSweptElements {
					continue
				}
				if count++; count%of.every == of.first {
					visit(sweptShape[T]{t, s, batch, m, n, count/of.every%2 == 1})
				}
			}
		}
	}
}

const mostSweptElements = 1 << 30

// sweepPrecision calls the routines in a real type, and in the complex type Z of the same precision.
func sweepPrecision[T blas.Float, Z blas.Number](t *testing.T, s *device.Stream, of sample) {
	sweep(t, s, of, callAnyType[Z])
	sweep(t, s, sample{of.first, 4 * of.every}, callSparse[Z])
	sweep(t, s, of, func(c sweptShape[T]) {
		callAnyType(c)
		callReal(c)
		callLinalg(c)
		callSparse(c)
	})
}

// sweptShape is a batch of m×n matrices.
type sweptShape[T blas.Number] struct {
	t           *testing.T
	s           *device.Stream
	batch, m, n int
	byColumns   bool
}

func (c sweptShape[T]) matrix(rows, cols int) device.Matrix[T] {
	if c.byColumns {
		return dt.Must(device.New[T](c.s, c.batch, cols, rows))(c.t).T()
	}
	return dt.Must(device.New[T](c.s, c.batch, rows, cols))(c.t)
}

func (c sweptShape[T]) ints(count int) device.Matrix[int32] {
	return dt.Must(device.New[int32](c.s, c.batch, count, 1))(c.t)
}

func (c sweptShape[T]) want(routine string, err error) {
	if err != nil {
		c.t.Fatalf("%s on %d of %d×%d in %v: %v", routine, c.batch, c.m, c.n, device.TypeOf[T](), err)
	}
}

func (c sweptShape[T]) fitsSquares() bool { return c.batch*c.m*c.m <= mostSweptElements }

func callAnyType[T blas.Number](c sweptShape[T]) {
	callDefinite(c)
	callLU(c)
	callQR(c)
	callSVD(c)
	callElementwise(c)
	callKronProducts(c)
	callEigh(c)
	callTriangleProducts(c)
	s, m, n, k := c.s, c.m, c.n, min(c.m, c.n)
	a := c.matrix(m, n)
	c.want("Copy", blas.Copy(s, a.T(), c.matrix(n, m)))
	c.want("Gemv", blas.Gemv(s, blas.NoTrans, 1, a, c.matrix(n, 1), 0, c.matrix(m, 1)))
	c.want("Gemm", blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, c.matrix(m, k), c.matrix(k, n), 1, a))
	c.want("Gemm", blas.Gemm(s, blas.NoTrans, blas.Trans, 1, c.matrix(k, m+n-k), c.matrix(k, m+n-k), 0, c.matrix(k, k)))
	c.want("Potrf", lapack.Potrf(s, blas.Lower, c.matrix(k, k), c.ints(1)))
}

func callDefinite[T blas.Number](c sweptShape[T]) {
	if !c.fitsSquares() {
		return
	}
	s, square := c.s, c.matrix(c.m, c.m)
	c.want("Posv", lapack.Posv(s, blas.Lower, square, c.matrix(c.m, c.n), c.ints(1)))
	if c.n > 3 { // the rest do not depend on n
		return
	}
	c.want("Potri", lapack.Potri(s, blas.Lower, square))
	f, err := linalg.NewCholesky(s, square)
	c.want("NewCholesky", err)
	_, err = f.Rcond(s)
	c.want("Rcond", err)
}

func callReal[T blas.Float](c sweptShape[T]) {
	s, m, n := c.s, c.m, c.n
	if c.fitsSquares() && n <= 3 { // it does not depend on n
		c.want("Permutation", lapack.Permutation(s, c.ints(m), c.ints(m)))
	}
}

// callLinalg takes the paths on which no member fails, since every download gives zeros.
func callLinalg[T blas.Float](c sweptShape[T]) {
	s, a := c.s, c.matrix(c.m, c.n)
	if !c.fitsSquares() {
		return
	}
	square := c.matrix(c.m, c.m)
	_, err := linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, square, a)
	c.want("SolveTriangular", err)
}

// callSparse takes a matrix without entries, which leaves the grids as large as they get for its order.
func callSparse[T blas.Number](c sweptShape[T]) {
	a := dt.Must(sparse.UploadCSR(c.s, c.m, c.m, make([]int32, c.m+1), nil, []T{}))(c.t)
	c.want("SpMV", sparse.SpMV(c.s, sparse.NoTrans, 1, a, c.matrix(c.m, c.n), 0, c.matrix(c.m, c.n)))
	plan, err := sparse.Analyze(c.s, sparse.Lower, sparse.NoTrans, sparse.Unit, a)
	c.want("Analyze", err)
	c.want("Plan.Solve", plan.Solve(c.s, c.matrix(c.m, c.n)))
	c.want("ILU0", sparse.ILU0(c.s, plan, a, device.Matrix[int32]{}))
	c.want("IC0", sparse.IC0(c.s, plan, 0, a, device.Matrix[int32]{}))
	callKrylov(c)
}
