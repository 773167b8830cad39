package linalg

import (
	"math"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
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
// overflows to +Inf, or underflows, only if the norm itself does.
//
// With Spectral and Nuclear, members fail with [ErrNotFinite] or [ErrNoConvergence].
// The others pass an infinity or NaN on to the norm, with no error.
func Norm[T Float](s *device.Stream, a device.Matrix[T], kind NormKind) ([]T, error) {
	return normsOf[T](s, "linalg.Norm", a, kind)
}

// NormOf is [Norm] for real and complex matrices. The magnitude of a complex
// element is its modulus. R must be the type of the parts of T.
//
//	norms, err := linalg.NormOf[float32](s, z, linalg.Spectral) // z is complex64
func NormOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T], kind NormKind) ([]R, error) {
	return normsOf[R](s, "linalg.NormOf", a, kind)
}

func normsOf[R Float, T blas.Number](s *device.Stream, name string, a device.Matrix[T], kind NormKind) ([]R, error) {
	return scalars(s, name, a, check.PartsOf[R, T]("the result"), func(norms device.Matrix[R]) error {
		if norm, ok := elementNorms[kind]; ok {
			return lapack.LangeOf(s, norm, a, norms)
		}
		reduce := blas.MaxAbs[R]
		if kind == Nuclear {
			reduce = blas.Sum[R]
		} else if kind != Spectral {
			return bad.Argument("kind is %d, not Frobenius, Spectral, Nuclear, One, Inf or Max", kind)
		}
		rehearse(s, name, a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _ = normsOf[R](s, name, a, kind) })
		return errorOf(withSVD(s, a, lapack.NoVectors, cutoff{rtol: defaultRtol(a)}, func(w *launch.Scratch, _ status.Status, d decomposition[T]) {
			w.Do(func() error { return reduce(s, device.Real[R](d.sigma), norms) })
			if d.isScaled() {
				w.Do(func() error { return blas.Mul(s, norms, device.Real[R](d.scale), norms) })
			}
		}))
	})
}

// Cond returns each member's condition number in the 2-norm: its largest singular
// value over its smallest. That is +Inf if there is none, or if [lapack.Gesvj]
// cannot tell the smallest from 0. Members fail with [ErrNotFinite] or [ErrNoConvergence],
// and also if their rows or columns differ so much in scale that the smallest value may have been lost.
func Cond[T Float](s *device.Stream, a device.Matrix[T]) ([]T, error) {
	return condsOf[T](s, "linalg.Cond", a)
}

// CondOf is [Cond] for real and complex matrices. R must be the type of the parts of T.
func CondOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T]) ([]R, error) {
	return condsOf[R](s, "linalg.CondOf", a)
}

func condsOf[R Float, T blas.Number](s *device.Stream, name string, a device.Matrix[T]) ([]R, error) {
	return scalars(s, name, a, check.PartsOf[R, T]("the result"), func(conds device.Matrix[R]) error {
		rehearse(s, name, a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _ = condsOf[R](s, name, a) })
		return errorOf(withSVD(s, a, lapack.NoVectors, cutoff{}, func(w *launch.Scratch, _ status.Status, d decomposition[T]) {
			ratios := launch.Temporary[T](w, a.Batch(), 1, 1)
			d.truncate(w, device.Matrix[int32]{}, ratios)
			w.Do(func() error { return blas.Copy(s, device.Real[R](ratios), conds) })
		}))
	})
}

// Rank returns how many singular values of each member pass the cut-off of
// [CutoffOption]. Members fail as in [Cond], and one that is not finite has rank 0.
func Rank[T blas.Number](s *device.Stream, a device.Matrix[T], options ...CutoffOption) (ranks []int, err error) {
	rule, err := cutoffFor(a, options)
	counts, err := scalars(s, "linalg.Rank", a, err, func(counts device.Matrix[int64]) error {
		rehearse(s, "linalg.Rank", a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _ = Rank(s, a, options...) })
		return errorOf(withSVD(s, a, lapack.NoVectors, rule, func(w *launch.Scratch, _ status.Status, d decomposition[T]) {
			narrow := launch.Temporary[int32](w, a.Batch(), 1, 1)
			d.truncate(w, narrow, device.Matrix[T]{})
			w.Do(func() error { return blas.Convert(s, narrow, counts) })
		}))
	})
	return asInts(counts), err
}

// asInts views values as ints. For a large batch, converting them on the host would take longer than the SVD.
func asInts(values []int64) []int {
	const _ = int(math.MaxInt64) // which compiles only where the two types are alike
	if len(values) == 0 {
		return nil
	}
	return unsafe.Slice((*int)(unsafe.Pointer(&values[0])), len(values))
}
