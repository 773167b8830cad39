package linalg

import (
	"errors"

	"github.com/ptxla/ptxla/device"
)

// DoubtedByQR lists the members that [Lstsq] would leave to the SVD.
func DoubtedByQR[T Float](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (members []int, err error) {
	x, err := solveBy(s, a, b, options, func(p leastSquares[T]) error {
		doubtful, err := p.byQR()
		for _, f := range doubtful {
			members = append(members, f.Member)
		}
		return err
	})
	return members, errors.Join(err, x.Free())
}

// LstsqBySVD is [Lstsq] with the SVD for every member.
func LstsqBySVD[T Float](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	return solveBy(s, a, b, options, func(p leastSquares[T]) error { return outcomeOfInverting(p.bySVD()) })
}

func solveBy[T Float](s *device.Stream, a, b device.Matrix[T], options []CutoffOption, way func(leastSquares[T]) error) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	return binary(s, "Lstsq", a, b, err, a.Cols(), b.Cols(), func(x device.Matrix[T]) error { return way(leastSquares[T]{s, rule, a, b, x}) })
}
