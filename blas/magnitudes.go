package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/reduction"
)

// Nrm2 takes the Euclidean norm of the elements that [Sum] would add: of a whole
// matrix, that is the Frobenius norm. It overflows or underflows only if the norm itself does.
//
// A complex dst gets imaginary parts of 0, so that it fits [Div] and the like. [Nrm2Of] writes a real one.
func Nrm2[T Number](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Nrm2", magnitudes(s, reduce.Norm, x, dst))
}

// Nrm2Of is [Nrm2] with a real dst, which has the precision of x.
func Nrm2Of[R Float, T Number](s *device.Stream, x device.Matrix[T], dst device.Matrix[R]) error {
	return check.Named("blas.Nrm2Of", magnitudes(s, reduce.Norm, x, dst))
}

// SumAbs is [Nrm2] for the sum of the magnitudes, which BLAS calls asum. As there, a complex element counts as |re| + |im|.
func SumAbs[T Number](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.SumAbs", magnitudes(s, reduce.SumAbs, x, dst))
}

// SumAbsOf is [SumAbs] with a real dst, which has the precision of x.
func SumAbsOf[R Float, T Number](s *device.Stream, x device.Matrix[T], dst device.Matrix[R]) error {
	return check.Named("blas.SumAbsOf", magnitudes(s, reduce.SumAbs, x, dst))
}

// MaxAbs is [Nrm2] for the greatest magnitude, or 0 if there are no elements. That of a complex element is its modulus.
func MaxAbs[T Number](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.MaxAbs", magnitudes(s, reduce.MaxAbs, x, dst))
}

// MaxAbsOf is [MaxAbs] with a real dst, which has the precision of x.
func MaxAbsOf[R Float, T Number](s *device.Stream, x device.Matrix[T], dst device.Matrix[R]) error {
	return check.Named("blas.MaxAbsOf", magnitudes(s, reduce.MaxAbs, x, dst))
}

// magnitudes runs an op whose results are real. A complex R is T.
func magnitudes[R, T Number](s *device.Stream, op reduce.Op, x device.Matrix[T], dst device.Matrix[R]) error {
	per, err := checkReduction(s, x, x, &dst)
	switch {
	case err != nil:
	case device.TypeOf[R]().IsComplex():
		err = overwrite(s, elementwise.Fill, "dst", dst, scalarTerm("alpha", R(0)))
	default:
		err = check.PartsOf[R, T]("dst")
	}
	if err != nil {
		return err
	}
	return reduction.Magnitudes(s, op, x, per, dst)
}
