package ptx

import "math"

// IsComplex reports whether t is C64 or C128.
func (t Type) IsComplex() bool { return t == C64 || t == C128 }

// IsDouble reports whether t has double precision: whether it is F64 or C128.
func (t Type) IsDouble() bool { return t.Real() == F64 }

// Parts returns how many real numbers make up a t: 2 if it is complex, and otherwise 1.
func (t Type) Parts() int {
	if t.IsComplex() {
		return 2
	}
	return 1
}

// Real returns the type of a complex type's parts, and any other type as it is.
func (t Type) Real() Type {
	switch t {
	case C64:
		return F32
	case C128:
		return F64
	}
	return t
}

// Complex returns the complex type whose parts are F32 or F64, and any other type as it is.
func (t Type) Complex() Type {
	switch t {
	case F32:
		return C64
	case F64:
		return C128
	}
	return t
}

// Double returns C128 for a complex type, and F64 for any other.
func (t Type) Double() Type {
	if t.IsComplex() {
		return C128
	}
	return F64
}

// FractionBits returns the number of bits below the exponent of a float. Like the
// traits that follow, it describes each part of a complex type, and is 0 for an integer type.
func (t Type) FractionBits() int { return t.format().fractionBits }

// ExponentBias returns the biased exponent of 1.
func (t Type) ExponentBias() int { return t.format().bias }

// Epsilon returns the distance from 1 to the next float.
func (t Type) Epsilon() float64 { return t.format().epsilon }

// SmallestNormal returns the least positive float that has full precision.
func (t Type) SmallestNormal() float64 { return t.format().smallestNormal }

// Largest returns the greatest finite float.
func (t Type) Largest() float64 { return t.format().largest }

type floatFormat struct {
	fractionBits, bias               int
	epsilon, smallestNormal, largest float64
}

func (t Type) format() floatFormat {
	switch t.Real() {
	case F32:
		return floatFormat{23, 127, 0x1p-23, 0x1p-126, math.MaxFloat32}
	case F64:
		return floatFormat{52, 1023, 0x1p-52, 0x1p-1022, math.MaxFloat64}
	}
	return floatFormat{}
}
