package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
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
// diagonal is real, and may be negative. A member fails with [ErrNotFinite], or with
// [ErrOverflow] if an element of its R is too large for T; its Q is then still right.
func QR[T blas.Number](s *device.Stream, a device.Matrix[T], options ...QROption) (q, r device.Matrix[T], err error) {
	batch, err := check.Operands(s, check.In("a", a))
	if err != nil {
		q, err = check.Failed[T]("linalg.QR", err)
		return q, q, err
	}
	rehearse(s, "linalg.QR", a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _, _ = QR(s, a, options...) })
	settings, m, n := configured(qrSettings{}, options), a.Rows(), a.Cols()
	inner := min(m, n)
	if settings.full {
		inner = m
	}

	w := launch.Scratch{Stream: s}
	allocate(&w, &r, batch, inner, n)
	if !settings.withoutQ {
		allocate(&w, &q, batch, m, inner)
	}
	if err = w.Close(); err == nil {
		err = errorOf(factorQR(s, a, q, r))
	}
	err = conclude(err, &q, &r)
	return q, r, check.Named("linalg.QR", err)
}

// factorQR fills r, and q unless that is the zero Matrix.
func factorQR[T blas.Number](s *device.Stream, a, q, r device.Matrix[T]) ([]status.Failure, error) {
	batch, m, n := a.Shape()
	wantQ := !launch.LeftOut(q)
	if plan, ok := qr.SmallFor(device.TypeOf[T](), batch, m, n, wantQ); ok && a.Len() > 0 {
		if !wantQ {
			q = r // which the kernel ignores
		}
		return attempt(s, batch, func(w *launch.Scratch, st status.Status) { w.Queue(plan, "a", a, "q", q, "r", r, "status", st.Arg()) })
	}
	return scaleIfNeeded(s, batch, func(w *launch.Scratch, st status.Status, scaled bool) {
		var by scales[T]
		packed, tau := launch.Temporary[T](w, batch, m, n), launch.Temporary[T](w, batch, min(m, n), 1)
		if scaled {
			info := launch.Temporary[int32](w, batch)
			w.Do(func() error { return blas.Fill(s, 0, info) })
			by = scaleDown(w, a, packed, n, info)
			st.SVDInfo(info)
		} else {
			w.Do(func() error { return blas.Copy(s, a, packed) })
		}
		// An infinity or NaN anywhere, in A or on the way, reaches R.
		w.Do(func() error { return lapack.Geqrf(s, packed, tau) })
		unscale(w, st, upperTriangle, packed.Slice(0, r.Rows(), 0, n), by.root, r)
		if wantQ {
			w.Do(func() error { return lapack.Orgqr(s, packed, tau, q) })
		}
	})
}
