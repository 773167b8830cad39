package kernels

import "github.com/ptxla/ptxla/ptx"

// Uplo is the triangle of a matrix that holds its elements.
type Uplo string

// Other returns the triangle that a transpose turns u into.
func (u Uplo) Other() Uplo {
	if u == Lower {
		return Upper
	}
	return Lower
}

// Trans says whether a matrix is used as it is or transposed.
type Trans string

// Diag says whether a triangle's diagonal is stored or taken to be ones.
type Diag string

// The values of the parameters that many families have.
const (
	Lower Uplo = "lower"
	Upper Uplo = "upper"

	NoTrans        Trans = "n"
	Transposed     Trans = "t"
	ConjTransposed Trans = "c" // only for complex types

	NonUnit Diag = "nonunit"
	Unit    Diag = "unit"
)

// Every value of each, for listing variants.
var (
	Floats     = []ptx.Type{ptx.F32, ptx.F64}
	Numbers    = []ptx.Type{ptx.F32, ptx.F64, ptx.C64, ptx.C128}
	Uplos      = []Uplo{Lower, Upper}
	Transposes = []Trans{NoTrans, Transposed}
	Diags      = []Diag{NonUnit, Unit}
)
