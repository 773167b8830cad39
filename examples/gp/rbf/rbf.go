// Package rbf is a Gaussian process with a radial basis function for its covariance.
package rbf

import (
	"cmp"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// covariance turns the inner products of points into exp(-‖xᵢ - xⱼ‖² / 2ℓ²), and adds noise to the diagonal.
var covariance = fuse.NewMap("covariance", func(e *fuse.Element) {
	product, ofRow, ofCol := e.In("products", ptx.F64), e.In("squares", ptx.F64), e.In("squares.T", ptx.F64)
	length, noise := e.Scalar("length", ptx.F64), e.Scalar("noise", ptx.F64)
	k := product.MulAdd(2, ofRow.Add(ofCol).Neg()).Mul(length.Mul(length).Mul(2).Recip()).Exp()
	e.Out("k", e.Row().Eq(e.Col()).Select(noise.Add(1), k))
})

// evidence adds up -z²/2 - log l - log(2π)/2 over the whitened values z and the diagonal l of the Cholesky factor.
var evidence = fuse.NewMap("evidence", func(e *fuse.Element) {
	z, l := e.In("z", ptx.F64), e.In("l", ptx.F64)
	e.Sum("total", z.AbsSq().Add(math.Log(2*math.Pi)).MulAdd(0.5, l.Log()).Neg())
})

// LogLikelihood returns the log marginal likelihood of the values y at the rows of x.
func LogLikelihood(s *device.Stream, x, y device.Matrix[float64], length, noise float64) (total []float64, err error) {
	err = s.Scope(func(s *device.Stream) (err error) { // frees the matrices
		k, _ := linalg.MatMul(s, x, x.T())
		squares, _ := linalg.Dot(s, x, x, linalg.PerRow)
		if err := covariance.Run(s, k, squares, squares.T(), length, noise, k); err != nil {
			return err
		}
		l, factorErr := linalg.Cholesky(s, k)
		z, _ := linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, l, y)
		sum, _ := device.New[float64](s, x.Batch(), 1, 1)
		if err = cmp.Or(factorErr, evidence.Run(s, z, l.Diag(0), sum)); err == nil {
			total, err = device.Download(s, sum)
		}
		return err
	})
	return total, err
}
