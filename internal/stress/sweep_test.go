package stress

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

// sweptSides lie on both sides of the edges of tiles and size classes, and go up to what a large card holds.
var sweptSides = []int{
	1, 2, 3, 4, 5, 8, 9, 13, 16, 17, 24, 25, 32, 33, 41, 48, 49, 64, 65, 73, 81, 96, 97, 128, 129, 145, 161, 192, 193, 224, 256, 257,
	385, 512, 513, 1000, 1024, 1025, 2049, 4096, 4097, 8193, 16384, 70_000, 1_000_000,
}

// sweepRoutines calls the dense routines on one in every so many of the shapes, by rows and by columns in turn.
func sweepRoutines[T blas.Float](t *testing.T, s *device.Stream, every int) {
	const mostElements = 1 << 30
	count := 0
	for _, batch := range []int{1, 7, 150, 3000, 1_000_000} {
		for _, m := range sweptSides {
			for _, n := range sweptSides {
				if batch*m*n > mostElements {
					continue
				}
				if count++; count%every == 0 {
					sweptShape[T]{t, s, batch, m, n, count/every%2 == 1}.callAll()
				}
			}
		}
	}
}

// sweptShape is a batch of m×n matrices.
type sweptShape[T blas.Float] struct {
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

func (c sweptShape[T]) callAll() {
	s, m, n, k := c.s, c.m, c.n, min(c.m, c.n)
	a, tau, info := c.matrix(m, n), c.matrix(k, 1), c.ints(1)
	c.want("Copy", blas.Copy(s, a.T(), c.matrix(n, m)))
	c.want("Nrm2", blas.Nrm2(s, a, c.matrix(m, 1)))
	c.want("Kron", blas.Kron(s, a, c.matrix(3, 1), c.matrix(3*m, n)))
	c.want("KhatriRao", blas.KhatriRao(s, a, c.matrix(2, n), c.matrix(2*m, n)))
	c.want("Gemv", blas.Gemv(s, blas.NoTrans, 1, a, c.matrix(n, 1), 0, c.matrix(m, 1)))
	c.want("Gemm", blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, c.matrix(m, k), c.matrix(k, n), 1, a))
	c.want("Gemm", blas.Gemm(s, blas.NoTrans, blas.Trans, 1, c.matrix(k, m+n-k), c.matrix(k, m+n-k), 0, c.matrix(k, k)))
	c.want("Getrf", lapack.Getrf(s, a, c.ints(k), info))
	c.want("Geqrf", lapack.Geqrf(s, a, tau))
	c.want("Ormqr", lapack.Ormqr(s, blas.Left, blas.Trans, a, tau, c.matrix(m, n)))
	c.want("Orgqr", lapack.Orgqr(s, a, tau, c.matrix(m, k)))
	c.want("Gesvj", lapack.Gesvj(s, lapack.ThinVectors, lapack.ThinVectors, a, tau, c.matrix(m, k), c.matrix(k, n), info))
	c.want("Gesvj", lapack.Gesvj(s, lapack.NoVectors, lapack.NoVectors, a, tau, a, a, info))
	if c.batch*m*m > 1<<30 {
		return
	}
	square, piv := c.matrix(m, m), c.ints(m)
	c.want("Trsm", blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 2, square, a))
	c.want("Gesv", lapack.Gesv(s, square, piv, a, info))
	c.want("Trtrs", lapack.Trtrs(s, blas.Lower, blas.Trans, blas.NonUnit, square, a, info))
	if n > 3 { // the rest do not depend on n
		return
	}
	c.want("Inv", lapack.Inv(s, square, c.matrix(m, m), info))
	c.want("Getri", lapack.Getri(s, square, piv, c.matrix(m, m)))
	c.want("Permutation", lapack.Permutation(s, piv, c.ints(m)))
	c.want("Gecon", lapack.Gecon(s, lapack.MaxColumnSum, square, c.matrix(1, 1), c.matrix(1, 1)))
	c.want("SlogDet", lapack.SlogDet(s, square, piv, c.matrix(1, 1), c.matrix(1, 1)))
}
