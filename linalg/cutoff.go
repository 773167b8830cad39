package linalg

import (
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
)

// CutoffOption changes the one rule by which [Rank], [Pinv] and [Lstsq] take a
// singular value of an m×n matrix for zero:
//
//	σ ≤ max(atol, rtol·σmax)
//
// By default atol is 0, and rtol is the usual max(m, n)·ε but at most √ε, so
// that a long matrix does not lose values that are well determined.
//
// With a smaller rtol, values below the default's are right if the matrix is ill-conditioned only by
// the scales of its columns (if tall), of its rows (if wide), or of either (if square). A member
// fails if those scales lie too far apart for the SVD to resolve: see [lapack.Gesvj].
type CutoffOption func(*cutoff)

type cutoff struct{ atol, rtol float64 }

// Atol sets the absolute tolerance of the cut-off. The relative one still applies.
func Atol(atol float64) CutoffOption { return func(c *cutoff) { c.atol = atol } }

// Rtol sets the relative tolerance of the cut-off.
func Rtol(rtol float64) CutoffOption { return func(c *cutoff) { c.rtol = rtol } }

func cutoffFor[T blas.Number](a device.Matrix[T], options []CutoffOption) (cutoff, error) {
	c := configured(cutoff{rtol: defaultRtol(a)}, options)
	if least := min(c.atol, c.rtol); least < 0 || math.IsNaN(least) {
		return c, bad.Argument("atol is %v and rtol is %v; each must be 0 or more", c.atol, c.rtol)
	}
	return c, nil
}

func defaultRtol[T blas.Number](a device.Matrix[T]) float64 {
	eps := device.TypeOf[T]().Epsilon()
	return min(float64(max(a.Rows(), a.Cols()))*eps, math.Sqrt(eps))
}

// safeTolerances returns those that a member must clear to be solved by QR. Below the
// default cut-off QR cannot tell a value from 0, where the SVD may, so rtol is at least that.
// They are floats of T's precision.
func safeTolerances[T blas.Number](a device.Matrix[T], c cutoff) (atol, rtol device.Arg) {
	relative := max(c.rtol, defaultRtol(a))
	if device.TypeOf[T]().IsDouble() {
		return c.atol, relative
	}
	rounded := float32(c.atol)
	if float64(rounded) < c.atol {
		rounded = math.Nextafter32(rounded, float32(math.Inf(1)))
	}
	return rounded, float32(relative)
}
