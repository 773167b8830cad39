// Package affinity is the job of the example spectral, apart so that ptxbench can time it too.
package affinity

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// gaussian turns the inner products of points into exp(-‖xᵢ - xⱼ‖² / 2ℓ²).
var gaussian = fuse.NewMap("gaussian", func(e *fuse.Element) {
	product, ofRow, ofCol := e.In("products", ptx.F64), e.In("squares", ptx.F64), e.In("squares.T", ptx.F64)
	e.Out("k", ofRow.Add(ofCol).MulAdd(-0.5, product).Div(e.Scalar("length", ptx.F64).AbsSq()).Exp())
})

// normalise divides each affinity by the square roots of the degrees of its two points.
var normalise = fuse.NewMap("normalise", func(e *fuse.Element) {
	k, ofRow, ofCol := e.In("k", ptx.F64), e.In("degrees", ptx.F64), e.In("degrees.T", ptx.F64)
	e.Out("normalised", k.Div(ofRow.Mul(ofCol).Sqrt()))
})

// Eigenpairs returns all eigenvalues and eigenvectors of D^(-1/2)·K·D^(-1/2), where K has the
// affinities of the rows of x at the given length scale, and the diagonal D has the sums of K's rows.
func Eigenpairs(s *device.Stream, x device.Matrix[float64], length float64) (w, v device.Matrix[float64], err error) {
	err = s.Scope(func(s *device.Stream) error { // frees the matrices that are not kept
		k, _ := linalg.MatMul(s, x, x.T())
		squares, _ := linalg.Dot(s, x, x, linalg.PerRow)
		mapErr := gaussian.Run(s, k, squares, squares.T(), length, k)
		degrees, _ := linalg.Sum(s, k, linalg.PerRow)
		if err := cmp.Or(mapErr, normalise.Run(s, k, degrees, degrees.T(), k)); err != nil {
			return err
		}
		values, vectors, err := linalg.Eigh(s, k)
		w, v = device.Keep(s, values), device.Keep(s, vectors)
		return err
	})
	return w, v, err
}
