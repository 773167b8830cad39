package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// QROption changes what [QR] computes.
type QROption func(*qrSettings)

type qrSettings struct{ full, withoutQ bool }

// FullQ makes Q square, and gives R as many rows as A.
func FullQ() QROption { return func(o *qrSettings) { o.full = true } }

// WithoutQ leaves Q out: the zero Matrix is returned in its place.
func WithoutQ() QROption { return func(o *qrSettings) { o.withoutQ = true } }

// QR factors each m×n member as Q·R. With k = min(m, n), Q is m×k with
// orthonormal columns, and R is k×n and upper triangular. As in LAPACK, R's
// diagonal may be negative. A member fails with [ErrNotFinite].
func QR[T Float](s *device.Stream, a device.Matrix[T], options ...QROption) (q, r device.Matrix[T], err error) {
	batch, err := check.Operands(s, check.In("a", a))
	if err != nil {
		q, err = check.Failed[T]("linalg.QR", err)
		return q, q, err
	}
	settings, m, n := configured(qrSettings{}, options), a.Rows(), a.Cols()
	inner := min(m, n)
	if settings.full {
		inner = m
	}

	w := launch.Scratch{Stream: s}
	info, tau := launch.Temporary[int32](&w, batch), launch.Temporary[T](&w, batch, min(m, n), 1)
	w.Do(func() error { return blas.Fill(s, 0, info) })
	packed := scaleDown(&w, a, n, info) // so that nothing overflows on the way to R
	w.Do(func() error { return lapack.Geqrf(s, packed.matrix, tau) })
	allocate(&w, &r, batch, inner, n)
	w.Do(func() error { return blas.Triu(s, 0, packed.matrix.Slice(0, inner, 0, n), r) })
	w.Do(func() error { return blas.Mul(s, r, packed.scale, r) })
	if !settings.withoutQ {
		allocate(&w, &q, batch, m, inner)
		w.Do(func() error { return lapack.Orgqr(s, packed.matrix, tau, q) })
	}
	err = conclude(&w, info, &q, &r)
	return q, r, check.Named("linalg.QR", err)
}
