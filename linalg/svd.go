package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// SVDOption changes what [SVD] computes.
type SVDOption func(*svdSettings)

type svdSettings struct{ full, withoutU, withoutVT bool }

// FullVectors makes U and Vᵀ square.
func FullVectors() SVDOption { return func(o *svdSettings) { o.full = true } }

// WithoutU leaves U out: the zero Matrix is returned in its place.
func WithoutU() SVDOption { return func(o *svdSettings) { o.withoutU = true } }

// WithoutVT is [WithoutU] for Vᵀ.
func WithoutVT() SVDOption { return func(o *svdSettings) { o.withoutVT = true } }

// ValuesOnly is [WithoutU] and [WithoutVT] together.
func ValuesOnly() SVDOption { return func(o *svdSettings) { o.withoutU, o.withoutVT = true, true } }

// SVD factors each m×n member as U·diag(sigma)·Vᵀ. With k = min(m, n), U is m×k,
// Vᵀ is k×n, and sigma is a vector of k values in descending order.
// [lapack.Gesvj] gives their accuracy and the signs of the vectors.
//
// A member fails with [ErrNotFinite], and then has NaN for results, or with [ErrNoConvergence].
// With [ErrOverflow], the values that are too large for T are +Inf, and the rest of its results are right.
func SVD[T Float](s *device.Stream, a device.Matrix[T], options ...SVDOption) (u, sigma, vt device.Matrix[T], err error) {
	return svdOf[T](s, "linalg.SVD", a, options)
}

// SVDOf is [SVD] for real and complex matrices, and returns Vᴴ, the conjugate transpose of V. sigma is
// real, and R must be the type of the parts of T. [lapack.GesvjOf] gives the phases of the vectors.
func SVDOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T], options ...SVDOption) (u device.Matrix[T], sigma device.Matrix[R], vh device.Matrix[T], err error) {
	return svdOf[R](s, "linalg.SVDOf", a, options)
}

func svdOf[R Float, T blas.Number](s *device.Stream, name string, a device.Matrix[T], options []SVDOption) (u device.Matrix[T], sigma device.Matrix[R], vt device.Matrix[T], err error) {
	batch, err := check.Operands(s, check.In("a", a))
	if err = cmp.Or(err, check.PartsOf[R, T]("sigma")); err != nil {
		u, err = check.Failed[T](name, err)
		return u, device.Failed[R](err), u, err
	}
	rehearse(s, name, a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _, _, _ = svdOf[R](s, name, a, options) })
	settings, m, n := configured(svdSettings{}, options), a.Rows(), a.Cols()
	job, uCols, vtRows := lapack.ThinVectors, min(m, n), min(m, n)
	if settings.full {
		job, uCols, vtRows = lapack.FullVectors, m, n
	}

	w := launch.Scratch{Stream: s}
	jobU, jobVT, info := lapack.NoVectors, lapack.NoVectors, launch.Temporary[int32](&w, batch)
	allocate(&w, &sigma, batch, min(m, n), 1)
	if !settings.withoutU {
		jobU = job
		allocate(&w, &u, batch, m, uCols)
	}
	if !settings.withoutVT {
		jobVT = job
		allocate(&w, &vt, batch, vtRows, n)
	}
	w.Do(func() error { return lapack.GesvjOf(s, jobU, jobVT, a, sigma, u, vt, info) })
	st := status.New(&w, batch)
	decomposition[R]{sigma: sigma, info: info}.report(&w, st)
	sigma, err = keep(sigma, conclude(judge(&w, st), &u, &vt))
	return u, sigma, vt, check.Named(name, err)
}
