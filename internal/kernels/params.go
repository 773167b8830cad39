package kernels

import "github.com/ptxla/ptxla/ptx"

// Uplo is the triangle of a matrix that holds its elements.
type Uplo string

// Trans says whether a matrix is used as it is or transposed.
type Trans string

// Diag says whether a triangle's diagonal is stored or taken to be ones.
type Diag string

// The values of the parameters that many families have.
const (
	Lower Uplo = "lower"
	Upper Uplo = "upper"

	NoTrans    Trans = "n"
	Transposed Trans = "t"

	NonUnit Diag = "nonunit"
	Unit    Diag = "unit"
)

// Every value of each, for listing variants.
var (
	Floats     = []ptx.Type{ptx.F32, ptx.F64}
	Uplos      = []Uplo{Lower, Upper}
	Transposes = []Trans{NoTrans, Transposed}
	Diags      = []Diag{NonUnit, Unit}
)

// VectorLength returns how many elements of t the widest access moves.
func VectorLength(t ptx.Type) int { return 16 / t.Size() }

// Epsilon returns the distance from 1 to the next float of type t.
func Epsilon(t ptx.Type) float64 {
	if t == ptx.F32 {
		return 0x1p-23
	}
	return 0x1p-52
}

// SmallestNormal returns the least positive float of type t that has full precision.
func SmallestNormal(t ptx.Type) float64 {
	if t == ptx.F32 {
		return 0x1p-126
	}
	return 0x1p-1022
}
