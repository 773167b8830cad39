package linalg

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// DoubtedByQR lists the members that [Lstsq] would leave to the SVD.
func DoubtedByQR[T blas.Number](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) ([]int, error) {
	x, members, err := tryMethod(s, a, b, options, leastSquares[T].byQR)
	return members, errors.Join(err, x.Free())
}

// LstsqByGram solves by the Gram matrix at any size, and lists the members that [Lstsq] would leave to QR.
func LstsqByGram[T blas.Number](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (device.Matrix[T], []int, error) {
	return tryMethod(s, a, b, options, leastSquares[T].byGram)
}

func tryMethod[T blas.Number](s *device.Stream, a, b device.Matrix[T], options []CutoffOption, by method[T]) (x device.Matrix[T], members []int, err error) {
	x, err = solveBy(s, a, b, options, func(p leastSquares[T]) error {
		done, err := by(p)
		for _, member := range done.left {
			members = append(members, int(member))
		}
		return err
	})
	return x, members, err
}

// LstsqBySVD is [Lstsq] with the SVD for every member.
func LstsqBySVD[T blas.Number](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	return solveBy(s, a, b, options, func(p leastSquares[T]) error {
		return errorOfInverting(p.inTurn([]method[T]{leastSquares[T].bySVD}))
	})
}

func solveBy[T blas.Number](s *device.Stream, a, b device.Matrix[T], options []CutoffOption, way func(leastSquares[T]) error) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	return binary(s, "Lstsq", a, b, err, a.Cols(), b.Cols(), func(x device.Matrix[T]) error { return way(leastSquares[T]{s, rule, a, b, x}) })
}
