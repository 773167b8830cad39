package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

// A routine of many kernels rehearses once its operands are checked, so that its
// first call waits for the slowest compilation and not for their sum.

func rehearseGetrf[T blas.Number](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) {
	launch.Rehearse(s, "Getrf", a, a, func(s *device.Stream) error {
		return Getrf(s, launch.StandIn(s, a), launch.StandIn(s, piv), launch.StandIn(s, info))
	})
}

func rehearseGetrs[T blas.Number](s *device.Stream, trans blas.Transpose, lu device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T]) {
	launch.Rehearse(s, "Getrs", lu, b, func(s *device.Stream) error {
		return Getrs(s, trans, launch.StandIn(s, lu), launch.StandIn(s, piv), launch.StandIn(s, b))
	})
}

func rehearseGetri[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], inv device.Matrix[T]) {
	launch.Rehearse(s, "Getri", lu, inv, func(s *device.Stream) error {
		return Getri(s, launch.StandIn(s, lu), launch.StandIn(s, piv), launch.StandIn(s, inv))
	})
}

func rehearseGesv[T blas.Number](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T], info device.Matrix[int32]) {
	launch.Rehearse(s, "Gesv", a, b, func(s *device.Stream) error {
		return Gesv(s, launch.StandIn(s, a), launch.StandIn(s, piv), launch.StandIn(s, b), launch.StandIn(s, info))
	})
}

func rehearseInv[T blas.Number](s *device.Stream, a, inv device.Matrix[T], info device.Matrix[int32]) {
	launch.Rehearse(s, "Inv", a, inv, func(s *device.Stream) error {
		return Inv(s, launch.StandIn(s, a), launch.StandIn(s, inv), launch.StandIn(s, info))
	})
}

func rehearseGecon[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, lu device.Matrix[T], anorm, rcond device.Matrix[R]) {
	launch.RehearseAtAnySize(s, "Gecon", lu, lu, func(s *device.Stream) error {
		return GeconOf(s, norm, launch.StandIn(s, lu), launch.StandIn(s, anorm), launch.StandIn(s, rcond))
	})
}

func rehearseGeqrf[T blas.Number](s *device.Stream, a, tau device.Matrix[T]) {
	launch.Rehearse(s, "Geqrf", a, a, func(s *device.Stream) error {
		return Geqrf(s, launch.StandIn(s, a), launch.StandIn(s, tau))
	})
}

// rehearseOrmqr is for a product from the left.
func rehearseOrmqr[T blas.Number](s *device.Stream, trans blas.Transpose, a, tau, c device.Matrix[T]) {
	launch.Rehearse(s, "Ormqr", a, c, func(s *device.Stream) error {
		return Ormqr(s, blas.Left, trans, launch.StandIn(s, a), launch.StandIn(s, tau), launch.StandIn(s, c))
	})
}

func rehearseOrgqr[T blas.Number](s *device.Stream, a, tau, q device.Matrix[T]) {
	launch.Rehearse(s, "Orgqr", a, q, func(s *device.Stream) error {
		return Orgqr(s, launch.StandIn(s, a), launch.StandIn(s, tau), launch.StandIn(s, q))
	})
}

func rehearseGesvj[R Float, T blas.Number](s *device.Stream, jobU, jobVT Vectors, a device.Matrix[T], sigma device.Matrix[R], u, vt device.Matrix[T], info device.Matrix[int32]) {
	launch.Rehearse(s, "Gesvj", a, u, func(s *device.Stream) error {
		return gesvj(s, jobU, jobVT, launch.StandIn(s, a), launch.StandIn(s, sigma), launch.StandIn(s, u), launch.StandIn(s, vt), launch.StandIn(s, info))
	})
}

func rehearsePotrs[T blas.Number](s *device.Stream, uplo blas.Uplo, a, b device.Matrix[T]) {
	launch.Rehearse(s, "Potrs", a, b, func(s *device.Stream) error { return Potrs(s, uplo, launch.StandIn(s, a), launch.StandIn(s, b)) })
}

func rehearsePosv[T blas.Number](s *device.Stream, uplo blas.Uplo, a, b device.Matrix[T], info device.Matrix[int32]) {
	launch.Rehearse(s, "Posv", a, b, func(s *device.Stream) error {
		return Posv(s, uplo, launch.StandIn(s, a), launch.StandIn(s, b), launch.StandIn(s, info))
	})
}

func rehearsePotri[T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T]) {
	launch.Rehearse(s, "Potri", a, a, func(s *device.Stream) error { return Potri(s, uplo, launch.StandIn(s, a)) })
}

func rehearsePocon[R Float, T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T], anorm, rcond device.Matrix[R]) {
	launch.Rehearse(s, "Pocon", a, a, func(s *device.Stream) error {
		return Pocon(s, uplo, launch.StandIn(s, a), launch.StandIn(s, anorm), launch.StandIn(s, rcond))
	})
}
