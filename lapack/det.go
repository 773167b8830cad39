package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/launch"
)

// Det sets det, which has a number for each member, to the determinant of the
// n×n matrix A, given its factors lu and piv from [Getrf].
//
// No partial product overflows or underflows. The determinant itself easily
// does, and [SlogDet] and [SlogDetOf] are for that. An empty matrix has determinant 1.
func Det[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], det device.Matrix[T]) error {
	det = check.PerMember(det)
	batch, err := checkDet(s, lu, piv, check.Out("det", det))
	if err == nil {
		err = launch.Queue(s, factors.Plan(factors.Det{DType: device.TypeOf[T]()}, batch, lu.Rows()), "diagonal", lu.Diag(0), "piv", piv, "det", det)
	}
	return check.Named("lapack.Det", err)
}

// SlogDet is [Det] in the form sign·exp(logAbs), which does not overflow. The
// sign is 1 or -1; a singular member has sign 0 and logAbs -Inf, and a NaN on
// the diagonal of U makes both NaN.
func SlogDet[T Float](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], sign, logAbs device.Matrix[T]) error {
	return check.Named("lapack.SlogDet", slogDet(s, lu, piv, sign, logAbs))
}

// SlogDetOf is [SlogDet] for real or complex factors, where R is the type of the parts of T. A complex
// sign has modulus 1, or is 0 for a singular member. It is NaN if the diagonal of U is not finite.
func SlogDetOf[R Float, T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], sign device.Matrix[T], logAbs device.Matrix[R]) error {
	return check.Named("lapack.SlogDetOf", slogDet(s, lu, piv, sign, logAbs))
}

func slogDet[R Float, T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], sign device.Matrix[T], logAbs device.Matrix[R]) error {
	sign, logAbs = check.PerMember(sign), check.PerMember(logAbs)
	batch, err := checkDet(s, lu, piv, check.Out("sign", sign), check.Out("logAbs", logAbs))
	if err = cmp.Or(check.PartsOf[R, T]("logAbs"), err); err == nil {
		err = launch.Queue(s, factors.Plan(factors.SlogDet{DType: device.TypeOf[T]()}, batch, lu.Rows()),
			"diagonal", lu.Diag(0), "piv", piv, "sign", sign, "log_abs", logAbs)
	}
	return err
}

func checkDet[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], results ...check.Operand) (batch int, err error) {
	matrix, pivots := check.In("lu", lu), check.In("piv", piv)
	batch, err = check.Operands(s, append([]check.Operand{matrix, pivots}, results...)...)
	err = cmp.Or(err, check.Square(matrix), check.Shape(pivots, lu.Rows(), 1, matrix))
	for _, result := range results {
		err = cmp.Or(err, check.Shape(result, 1, 1))
	}
	return batch, err
}
