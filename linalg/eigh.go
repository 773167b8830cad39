package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// EighOption changes what [Eigh] computes.
type EighOption func(*eighSettings)

type eighSettings struct {
	withoutVectors bool
	from, to       int
}

// WithoutVectors leaves the eigenvectors out: the zero Matrix is returned in their place.
func WithoutVectors() EighOption { return func(o *eighSettings) { o.withoutVectors = true } }

// IndexRange keeps the eigenvalues that would be w[from:to], and their vectors, and saves the work on the
// other vectors. IndexRange(0, k) gives the k least of n values, and IndexRange(n-k, n) the k greatest.
func IndexRange(from, to int) EighOption { return func(o *eighSettings) { o.from, o.to = from, to } }

// Eigh factors each symmetric n×n member as V·diag(w)·Vᵀ, and reads only its lower triangle. w is the vector of eigenvalues in
// ascending order, and the columns of v are their orthonormal vectors. [lapack.Heev] gives their accuracy and signs.
//
// A member fails with [ErrNotFinite], and then has NaN for results, or with [ErrNoConvergence].
// With [ErrOverflow], the values that are too large for T are ±Inf, and the rest of its results are right.
func Eigh[T Float](s *device.Stream, a device.Matrix[T], options ...EighOption) (w, v device.Matrix[T], err error) {
	return eigh[T](s, "linalg.Eigh", a, options)
}

// EighOf is [Eigh] for Hermitian matrices too, as V·diag(w)·Vᴴ. R is the type of T's parts, as in
// EighOf[float64](s, z). Imaginary parts of the diagonal are ignored.
func EighOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T], options ...EighOption) (w device.Matrix[R], v device.Matrix[T], err error) {
	return eigh[R](s, "linalg.EighOf", a, options)
}

func eigh[R Float, T blas.Number](s *device.Stream, name string, a device.Matrix[T], options []EighOption) (device.Matrix[R], device.Matrix[T], error) {
	return eigenpairs(s, name, a.Batch(), a.Rows(), options, checkSquare(s, a), func(w *launch.Scratch, st status.Status, p pairs[R, T]) {
		rehearse(s, name, a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _, _ = eigh[R](s, name, a, options) })
		w.Do(func() error { return lapack.Heevx(s, blas.Lower, p.from, p.to, a, p.values, p.vectors, p.info) })
		st.IterationInfo(p.info, failure.NotFinite)
	})
}

// pairs are the outputs of [lapack.Heevx].
type pairs[R Float, T blas.Number] struct {
	eighSettings
	values  device.Matrix[R]
	vectors device.Matrix[T]
	info    device.Matrix[int32]
}

// eigenpairs allocates what the options ask for, and has solve fill it and report. invalid is what is wrong with the operands, or nil.
func eigenpairs[R Float, T blas.Number](s *device.Stream, name string, batch, n int, options []EighOption, invalid error,
	solve func(*launch.Scratch, status.Status, pairs[R, T]),
) (device.Matrix[R], device.Matrix[T], error) {
	p := pairs[R, T]{eighSettings: configured(eighSettings{to: n}, options)}
	if err := check.Named(name, cmp.Or(check.PartsOf[R, T]("w"), invalid, p.check(n))); err != nil {
		return device.Failed[R](err), device.Failed[T](err), err
	}
	w := launch.Scratch{Stream: s}
	p.info = launch.Temporary[int32](&w, batch, 1, 1)
	allocate(&w, &p.values, batch, p.to-p.from, 1)
	if !p.withoutVectors {
		allocate(&w, &p.vectors, batch, n, p.to-p.from)
	}
	st := status.New(&w, batch)
	solve(&w, st, p)
	status.Finite(st, p.values, failure.OutOfRange)
	err := conclude(conclude(judge(&w, st), &p.values), &p.vectors)
	return p.values, p.vectors, check.Named(name, err)
}

func (o eighSettings) check(n int) error {
	if o.from < 0 || o.from > o.to || o.to > n {
		return bad.Argument("the indices from %d to %d are not a range of the %d eigenvalues", o.from, o.to, n)
	}
	return nil
}
