package main

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// svdCase is a thin SVD with both sets of vectors.
type svdCase struct {
	batch, m, n int
	peer        svdPeer
}

func (c svdCase) shape() string {
	if c.batch > 1 {
		return fmt.Sprintf("%dx%dx%d", c.batch, c.m, c.n)
	}
	return fmt.Sprintf("%dx%d", c.m, c.n)
}

func svdRows() (rows []row) {
	cases := []svdCase{
		{100000, 3, 3, gesvdjBatched}, {10000, 8, 8, gesvdjBatched}, {10000, 16, 16, gesvdjBatched}, {10000, 32, 32, gesvdjBatched},
		{200, 33, 33, gesvdjLoop}, {200, 64, 64, gesvdjLoop}, {100, 128, 128, gesvdjLoop}, {1000, 60, 3, gesvdjLoop}, {300, 900, 100, gesvdjLoop},
		{200, 64, 64, gesvda}, {100, 128, 128, gesvda}, {300, 900, 100, gesvda},
		{1, 256, 256, gesvdj}, {1, 256, 256, gesvdp}, {1, 1024, 1024, gesvdj}, {1, 1024, 1024, gesvdp},
		{1, 4096, 4096, gesvdj}, {1, 4096, 4096, gesvdp}, {1, 65536, 128, gesvdp},
	}
	complexCases := []svdCase{
		{100000, 4, 4, gesvdjBatched}, {10000, 8, 8, gesvdjBatched}, {10000, 17, 17, gesvdjBatched}, {10000, 32, 32, gesvdjBatched},
		{1, 256, 256, gesvdj}, {1, 1024, 1024, gesvdj}, {1, 1024, 1024, gesvdp},
	}
	for _, op := range []string{"svd", "svd-graded"} {
		graded := op != "svd"
		for _, c := range cases {
			rows = append(rows, both(op, c.shape(), string(c.peer), benchSVD[float32, float32](c, graded), benchSVD[float64, float64](c, graded))...)
		}
		for _, c := range complexCases {
			rows = append(rows, bothComplex(op, c.shape(), string(c.peer), benchSVD[float32, complex64](c, graded), benchSVD[float64, complex128](c, graded))...)
		}
	}
	return rows
}

// factors is one side's a = u·diag(sigma)·vᵀ. The peer leaves the conjugate in v.
type factors[R blas.Float, T blas.Number] struct {
	a, u, v device.Matrix[T]
	sigma   device.Matrix[R]
	info    device.Matrix[int32]
	// perturbation gets how much gesvdp says it changed a matrix that it found nearly singular.
	perturbation *float64
}

func benchSVD[R blas.Float, T blas.Number](c svdCase, graded bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, sigma, info := b.Stream, matrix[R](b, c.batch, c.n, 1), matrix[int32](b, c.batch)
		ours := factors[R, T]{matrix[T](b, c.batch, c.m, c.n), matrix[T](b, c.batch, c.m, c.n), matrix[T](b, c.batch, c.n, c.n).T(), sigma, info, new(float64)}
		theirs := factors[R, T]{columnMajor[T](b, c.batch, c.m, c.n), columnMajor[T](b, c.batch, c.m, c.n), columnMajor[T](b, c.batch, c.n, c.n), sigma, info, new(float64)}
		a := ours.a
		b.Do(func() error { return randomize(s, a, 1, 0, 1) })
		if graded {
			grade(b, a)
		}

		check := func(who string, f factors[R, T]) func() (float64, error) {
			return func() (float64, error) {
				residual, u, v := svdErrors(b, a, f)
				fmt.Fprintf(b.progress, "    %s: residual %.3g, orthogonality of U %.3g and of V %.3g\n", who, residual, u, v)
				if *f.perturbation != 0 {
					fmt.Fprintf(b.progress, "    %s: reports perturbing the matrix by %.3g, so its residual does not fail the row\n", who, *f.perturbation)
					residual = 0
				}
				return max(residual, u, v), b.Err()
			}
		}
		return b.compare(
			side{func() error { return blas.Copy(s, a, theirs.a) }, vendorSVD(b, c.peer, theirs), func() (float64, error) {
				conjugated := theirs
				conjugated.v = conjugate(b, theirs.v)
				scaled, err := check("peer", conjugated)()
				if c.peer == gesvda {
					fmt.Fprintln(b.progress, "    peer: is meant to be approximate, so its errors do not fail the row")
					return 0, err
				} else if graded {
					scaled /= 2 // twice the bound: the error of gesvdj's U is 43 at order 1024 in complex128
				}
				return scaled, err
			}},
			side{nil, func() error {
				return lapack.GesvjOf(s, lapack.ThinVectors, lapack.ThinVectors, a, sigma, ours.u, ours.v.T(), info)
			}, check("ours", ours)})
	}
}

// grade gives a random vectors, and values that fall geometrically by 1e6 in single precision and 1e12 in double.
func grade[T blas.Number](b *bench, a device.Matrix[T]) {
	s, condition := b.Stream, map[ptx.Type]float64{ptx.F32: 1e6, ptx.F64: 1e12}[device.TypeOf[T]().Real()]
	batch, m, n := a.Shape()
	orthonormal := func(rows int, seed uint64) device.Matrix[T] {
		q, tau := matrix[T](b, batch, rows, n), matrix[T](b, batch, n, 1)
		b.Do(func() error { return randomize(s, q, seed, 0, 1) })
		b.Do(func() error { return lapack.Geqrf(s, q, tau) })
		b.Do(func() error { return lapack.Orgqr(s, q, tau, q) })
		return q
	}
	u, v, sigma, values := orthonormal(m, 2), orthonormal(n, 3), matrix[T](b, 1, n), make([]T, n)
	for i := range values {
		values[i] = scalar.From[T](complex(math.Pow(condition, -float64(i)/float64(n-1)), 0))
	}
	b.Do(func() error { return device.UploadTo(s, values, sigma) })
	b.Do(func() error { return blas.Mul(s, u, sigma.Broadcast(batch, m, n), u) })
	b.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.Trans, 1, u, v, 0, a) })
}
