package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// NormKind names a norm of matrices.
type NormKind int

// The norms. Of a vector, One and Inf are the usual ones, and Frobenius is the Euclidean.
const (
	Frobenius NormKind = iota // the root of the sum of squares
	Spectral                  // the largest singular value
	Nuclear                   // the sum of the singular values
	One                       // the greatest sum of a column's magnitudes
	Inf                       // the greatest sum of a row's magnitudes
	Max                       // the greatest magnitude
)

var elementNorms = map[NormKind]lapack.MatrixNorm{
	Frobenius: lapack.Frobenius, One: lapack.MaxColumnSum, Inf: lapack.MaxRowSum, Max: lapack.MaxAbs,
}

// Norm returns the norm of each member, which is 0 for an empty one. It
// overflows or underflows only if the norm itself does.
//
// With Spectral and Nuclear, members fail as in [SVD]. The others pass an
// infinity or NaN on to the norm, with no error.
func Norm[T Float](s *device.Stream, a device.Matrix[T], kind NormKind) ([]T, error) {
	return scalars(s, "linalg.Norm", a, nil, func(norms device.Matrix[T]) error {
		if norm, ok := elementNorms[kind]; ok {
			return lapack.Lange(s, norm, a, norms)
		}
		reduce := blas.MaxAbs[T]
		if kind == Nuclear {
			reduce = blas.Sum[T]
		} else if kind != Spectral {
			return bad.Argument("kind is %d, not Frobenius, Spectral, Nuclear, One, Inf or Max", kind)
		}
		w := launch.Scratch{Stream: s}
		d := truncate(&w, a, lapack.NoVectors, cutoff{})
		w.Do(func() error { return reduce(s, d.sigma, norms) })
		w.Do(func() error { return blas.Mul(s, norms, d.scale, norms) })
		return verdict(&w, d.info)
	})
}

// Cond returns each member's condition number in the 2-norm: its largest singular
// value over its smallest. That is +Inf if there is none, or if [lapack.Gesvj]
// cannot tell the smallest from 0. Members fail as in [SVD].
func Cond[T Float](s *device.Stream, a device.Matrix[T]) ([]T, error) {
	return scalars(s, "linalg.Cond", a, nil, func(conds device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		d := truncate(&w, a, lapack.NoVectors, cutoff{})
		w.Do(func() error { return blas.Copy(s, check.PerMember(d.cond), conds) })
		return verdict(&w, d.info)
	})
}

// Rank returns how many singular values of each member pass the cut-off of
// [CutoffOption]. Members fail as in [SVD], and one that is not finite has rank 0.
func Rank[T Float](s *device.Stream, a device.Matrix[T], options ...CutoffOption) (ranks []int, err error) {
	rule, err := cutoffFor(a, options)
	counts, err := scalars(s, "linalg.Rank", a, err, func(counts device.Matrix[int32]) error {
		w := launch.Scratch{Stream: s}
		d := truncate(&w, a, lapack.NoVectors, rule)
		w.Do(func() error { return blas.Copy(s, check.PerMember(d.rank), counts) })
		return verdict(&w, d.info)
	})
	for _, count := range counts {
		ranks = append(ranks, int(count))
	}
	return ranks, err
}
