package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/scalar"
)

// Scal sets x = alpha·x, element by element. Zero times NaN or an infinity is
// NaN: [Fill] clears a matrix. For an alpha on the device, use [Mul].
func Scal[T Number](s *device.Stream, alpha T, x device.Matrix[T]) error {
	return check.Named("blas.Scal", overwrite(s, elementwise.Scale, "x", x, scalarTerm("alpha", alpha), matrixTerm("a", x)))
}

// Axpy sets y = alpha·x + y, where y has the rows and columns of x and may be x.
// For an alpha on the device, use [AddMul] or [SubMul].
func Axpy[T Number](s *device.Stream, alpha T, x, y device.Matrix[T]) error {
	err := checkAlike(s, check.In("x", x), "y", y)
	if err == nil {
		err = forEach(s, mapOf[T](elementwise.Axpy), y, scalarTerm("alpha", alpha), matrixTerm("a", x), matrixTerm("b", y))
	}
	return check.Named("blas.Axpy", err)
}

// Add sets dst = a + b, element by element.
//
// Inputs broadcast: along each of the three axes they have dst's size, or size 1
// and repeat. So a 1×1 matrix is a scalar on the device, a batch×1×1 one is a scalar
// for each member, and a single row applies to every row. dst may be one of the inputs.
//
// A vector is a column, so it gives one value to each row: pass v.T() for NumPy's a + v.
// It never gives one to each member, as it takes one from each in [Sum]: for that, reshape it to batch×1×1.
func Add[T Number](s *device.Stream, a, b, dst device.Matrix[T]) error {
	return check.Named("blas.Add", broadcast(s, elementwise.Add, dst, a, b))
}

// Sub sets dst = a - b, as [Add] does a + b.
func Sub[T Number](s *device.Stream, a, b, dst device.Matrix[T]) error {
	return check.Named("blas.Sub", broadcast(s, elementwise.Sub, dst, a, b))
}

// Mul sets dst = a·b element by element, as [Add] does a + b.
func Mul[T Number](s *device.Stream, a, b, dst device.Matrix[T]) error {
	return check.Named("blas.Mul", broadcast(s, elementwise.Mul, dst, a, b))
}

// Div sets dst = a / b, as [Add] does a + b. Division by zero gives an infinity or NaN.
// A complex quotient overflows or underflows only if the result does.
func Div[T Number](s *device.Stream, a, b, dst device.Matrix[T]) error {
	return check.Named("blas.Div", broadcast(s, elementwise.Div, dst, a, b))
}

// AddMul sets dst = a + b·c element by element, rounded once for real numbers, and
// broadcasts as [Add] does. With a 1×1 alpha, AddMul(s, y, alpha, x, y) is [Axpy].
func AddMul[T Number](s *device.Stream, a, b, c, dst device.Matrix[T]) error {
	return check.Named("blas.AddMul", broadcast(s, elementwise.AddMul, dst, a, b, c))
}

// SubMul sets dst = a - b·c, as [AddMul] does a + b·c.
func SubMul[T Number](s *device.Stream, a, b, c, dst device.Matrix[T]) error {
	return check.Named("blas.SubMul", broadcast(s, elementwise.SubMul, dst, a, b, c))
}

// AddScalar sets dst = a + alpha, element by element, for an alpha on the host.
// dst has the rows and columns of a, and may be a.
func AddScalar[T Number](s *device.Stream, a device.Matrix[T], alpha T, dst device.Matrix[T]) error {
	return check.Named("blas.AddScalar", withScalar(s, elementwise.AddScalar, a, alpha, dst))
}

// MulScalar sets dst = a·alpha, as [AddScalar] does a + alpha.
func MulScalar[T Number](s *device.Stream, a device.Matrix[T], alpha T, dst device.Matrix[T]) error {
	return check.Named("blas.MulScalar", withScalar(s, elementwise.Scale, a, alpha, dst))
}

// DivScalar sets dst = a / alpha, as [AddScalar] does a + alpha.
func DivScalar[T Number](s *device.Stream, a device.Matrix[T], alpha T, dst device.Matrix[T]) error {
	return check.Named("blas.DivScalar", divScalar(s, a, alpha, dst))
}

// divScalar divides each part of a complex number by a real alpha, which is quicker and rounds only once.
func divScalar[T Number](s *device.Stream, a device.Matrix[T], alpha T, dst device.Matrix[T]) error {
	if device.TypeOf[T]().IsComplex() && imag(scalar.Wide(alpha)) == 0 {
		return withScalar(s, elementwise.DivReal, a, alpha, dst)
	}
	return withScalar(s, elementwise.DivScalar, a, alpha, dst)
}

func withScalar[T Number](s *device.Stream, op elementwise.Op, a device.Matrix[T], alpha T, dst device.Matrix[T]) error {
	if err := checkAlike(s, check.In("a", a), "dst", dst); err != nil {
		return err
	}
	return forEach(s, mapOf[T](op), dst, scalarTerm("alpha", alpha), matrixTerm("a", a))
}

// broadcast runs op on inputs that are named a, b and c.
func broadcast[T Number](s *device.Stream, op elementwise.Op, dst device.Matrix[T], inputs ...device.Matrix[T]) error {
	out := check.Out("dst", dst)
	operands, terms := make([]check.Operand, len(inputs), len(inputs)+1), make([]term, len(inputs))
	for i, m := range inputs {
		operands[i], terms[i] = check.In("abc"[i:i+1], m).MayAlias(), matrixTerm([...]device.Arg{"a", "b", "c"}[i], m)
	}
	if _, err := check.Operands(s, append(operands, out)...); err != nil {
		return err
	}
	for i, m := range inputs {
		if m.Rows() != 1 && m.Rows() != dst.Rows() || m.Cols() != 1 && m.Cols() != dst.Cols() {
			return bad.Shape("%v does not broadcast to %v", operands[i], out)
		}
	}
	return forEach(s, mapOf[T](op), dst, terms...)
}
