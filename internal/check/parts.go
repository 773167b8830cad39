package check

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
)

// PartsOf checks that R, the type of the named real operand or result, is that of the parts of T.
func PartsOf[R, T device.Scalar](name string) error {
	if got, of := device.TypeOf[R](), device.TypeOf[T](); got != of.Real() {
		return bad.Argument("%s is %v, and must be %v to go with a matrix of %v", name, got, of.Real(), of)
	}
	return nil
}
