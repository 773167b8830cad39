package main

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// svdCase is a thin SVD with both sets of vectors.
type svdCase struct {
	batch, m, n int
	peer        svdPeer
}

func svdRows() (rows []row) {
	cases := []svdCase{
		{100000, 3, 3, gesvdjBatched}, {10000, 8, 8, gesvdjBatched}, {10000, 16, 16, gesvdjBatched}, {10000, 32, 32, gesvdjBatched},
		{200, 33, 33, gesvdjLoop}, {200, 64, 64, gesvdjLoop}, {100, 128, 128, gesvdjLoop}, {1000, 60, 3, gesvdjLoop}, {300, 900, 100, gesvdjLoop},
		{1, 256, 256, gesvdj}, {1, 256, 256, gesvdp}, {1, 1024, 1024, gesvdj}, {1, 1024, 1024, gesvdp},
		{1, 4096, 4096, gesvdj}, {1, 4096, 4096, gesvdp}, {1, 65536, 128, gesvdp},
	}
	for _, op := range []string{"svd", "svd-graded"} {
		for _, c := range cases {
			shape, graded := fmt.Sprintf("%dx%d", c.m, c.n), op != "svd"
			if c.batch > 1 {
				shape = fmt.Sprintf("%dx%s", c.batch, shape)
			}
			rows = append(rows, both(op, shape, string(c.peer), benchSVD[float32](c, graded), benchSVD[float64](c, graded))...)
		}
	}
	return rows
}

// factors is one side's a = u·diag(sigma)·vᵀ.
type factors[T blas.Float] struct {
	a, sigma, u, v device.Matrix[T]
	info           device.Matrix[int32]
	// perturbation gets how much gesvdp says it changed a matrix that it found nearly singular.
	perturbation *float64
}

func benchSVD[T blas.Float](c svdCase, graded bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, sigma, info := b.Stream, matrix[T](b, c.batch, c.n, 1), matrix[int32](b, c.batch)
		ours := factors[T]{matrix[T](b, c.batch, c.m, c.n), sigma, matrix[T](b, c.batch, c.m, c.n), matrix[T](b, c.batch, c.n, c.n).T(), info, new(float64)}
		theirs := factors[T]{columnMajor[T](b, c.batch, c.m, c.n), sigma, columnMajor[T](b, c.batch, c.m, c.n), columnMajor[T](b, c.batch, c.n, c.n), info, new(float64)}
		a := ours.a
		b.Do(func() error { return randomize(s, a, 1, 0, 1) })
		if graded {
			grade(b, a)
		}

		check := func(who string, f factors[T]) func() (float64, error) {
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
			side{func() error { return blas.Copy(s, a, theirs.a) }, vendorSVD(b, c.peer, theirs), check("peer", theirs)},
			side{nil, func() error {
				return lapack.Gesvj(s, lapack.ThinVectors, lapack.ThinVectors, a, sigma, ours.u, ours.v.T(), info)
			}, check("ours", ours)})
	}
}

// grade gives a random vectors, and values that fall geometrically by 1e6 in float32 and 1e12 in float64.
func grade[T blas.Float](b *bench, a device.Matrix[T]) {
	s, condition := b.Stream, map[ptx.Type]float64{ptx.F32: 1e6, ptx.F64: 1e12}[device.TypeOf[T]()]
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
		values[i] = T(math.Pow(condition, -float64(i)/float64(n-1)))
	}
	b.Do(func() error { return device.UploadTo(s, values, sigma) })
	b.Do(func() error { return blas.Mul(s, u, sigma.Broadcast(batch, m, n), u) })
	b.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.Trans, 1, u, v, 0, a) })
}
