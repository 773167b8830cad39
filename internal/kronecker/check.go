// Package kronecker applies a Kronecker product, or its inverse, for packages blas and lapack: it
// groups the factors into passes, and finds the intermediate results a place. It also queues MTTKRP. It never waits.
package kronecker

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
)

// Operands names a list of inputs as name[0], name[1] and so on.
func Operands[T device.Scalar](name string, list []device.Matrix[T]) []check.Operand {
	operands := make([]check.Operand, len(list))
	for i, m := range list {
		operands[i] = check.In(fmt.Sprintf("%s[%d]", name, i), m)
	}
	return operands
}

// Describe lists the factors' shapes, for an error.
func Describe[T device.Scalar](factors []device.Matrix[T]) string {
	shapes := make([]string, len(factors))
	for i, f := range factors {
		shapes[i] = fmt.Sprintf("%d×%d", f.Rows(), f.Cols())
	}
	return "factors (" + strings.Join(shapes, ", ") + ")"
}

// Size returns the product of a size of each factor, or math.MaxInt if that is greater.
func Size[T device.Scalar](factors []device.Matrix[T], of func(device.Matrix[T]) int) int {
	size := 1
	for _, f := range factors {
		if n := of(f); n > 0 && size > math.MaxInt/n {
			size = math.MaxInt
		} else {
			size *= n
		}
	}
	return size
}

// CheckProduct checks that the factors' Kronecker product can multiply x, and returns the rows of the result.
func CheckProduct[T device.Scalar](factors []device.Matrix[T], name string, x device.Matrix[T]) (rows int, err error) {
	rows, cols := Size(factors, device.Matrix[T].Rows), Size(factors, device.Matrix[T].Cols)
	switch {
	case max(rows, cols) > math.MaxInt32:
		err = bad.Shape("the Kronecker product of the %s has more than %d rows or columns", Describe(factors), math.MaxInt32)
	case x.Rows() != cols:
		err = bad.Shape("%v must have %d rows to go with the %s", check.In(name, x), cols, Describe(factors))
	}
	return rows, err
}

// CheckSystem is [CheckProduct] for a solve, whose factors must be square.
func CheckSystem[T device.Scalar](factors []device.Matrix[T], operands []check.Operand, b device.Matrix[T]) error {
	var err error
	if i := slices.IndexFunc(factors, func(f device.Matrix[T]) bool { return f.Rows() != f.Cols() }); i >= 0 {
		err = check.Square(operands[i])
	}
	_, mismatch := CheckProduct(factors, "b", b)
	return cmp.Or(err, mismatch)
}

// CheckMTTKRP checks the operands of an MTTKRP, with its output if it has one already, and returns their batch size.
// whole says that all members of tensor together hold one tensor.
func CheckMTTKRP[T device.Scalar](s *device.Stream, tensor device.Matrix[T], factors []device.Matrix[T], mode int, dst ...check.Operand) (whole bool, batch int, err error) {
	operands, in := Operands("factors", factors), check.In("tensor", tensor)
	size, hasMode := Size(factors, device.Matrix[T].Rows), mode >= 0 && mode < len(factors)
	if hasMode {
		operands[mode] = operands[mode].MayAlias()
	}
	// The count of elements cannot tell an empty tensor of three modes from a batch of empty ones, but its shape can.
	hasItsShape := len(factors) == 3 && [3]int{tensor.Batch(), tensor.Rows(), tensor.Cols()} == [3]int{factors[0].Rows(), factors[1].Rows(), factors[2].Rows()}
	fits := tensor.Rows()*tensor.Cols() == size && !hasItsShape
	if whole = !fits && tensor.Len() == size; fits || tensor.Batch() == 1 {
		batch, err = check.Operands(s, slices.Concat([]check.Operand{in}, operands, dst)...)
	} else { // its members are no batch
		_, err = check.Operands(s, in)
		var others error
		batch, others = check.Operands(s, slices.Concat(operands, dst)...)
		err = cmp.Or(err, others, check.Apart(append(dst, in)...))
	}
	switch {
	case err != nil:
		return false, 0, err
	case !hasMode:
		return false, 0, bad.Argument("mode is %d, but there are %d factors", mode, len(factors))
	case !fits && !whole:
		return false, 0, bad.Shape("%v must have an element for each choice of rows of the %s", in, Describe(factors))
	}
	for _, o := range operands {
		err = cmp.Or(err, check.SameCols(operands[0], o))
	}
	for _, o := range dst {
		err = cmp.Or(err, check.Shape(o, factors[mode].Rows(), factors[mode].Cols(), operands[mode]))
	}
	return whole, batch, err
}
