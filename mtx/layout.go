package mtx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Format says which positions a file lists. Its values are the banner's words.
type Format string

// The formats of a file.
const (
	Coordinate Format = "coordinate" // chosen positions, each with its indices
	Array      Format = "array"      // every position, column by column
)

// Field says what kind of value a file holds. Its values are the banner's words.
type Field string

// The fields of a file.
const (
	Real    Field = "real"
	Complex Field = "complex"
	Integer Field = "integer"
	Pattern Field = "pattern" // positions only; every entry counts as 1
)

// Symmetry says which part of the matrix a file leaves implied. Its values are
// the banner's words.
type Symmetry string

// The symmetries of a file.
const (
	General       Symmetry = "general"        // nothing is implied
	Symmetric     Symmetry = "symmetric"      // a(j,i) = a(i,j)
	SkewSymmetric Symmetry = "skew-symmetric" // a(j,i) = -a(i,j), zero diagonal
	Hermitian     Symmetry = "hermitian"      // a(j,i) is the conjugate of a(i,j); for the field Complex
)

// Layout chooses how [Write] stores a matrix. Members left empty mean
// [Coordinate], [Real] or [Complex] as the matrix is, and [General], which can hold any matrix.
type Layout struct {
	Format   Format
	Field    Field
	Symmetry Symmetry
}

func withDefaults[V Value](l Layout) Layout {
	field := Real
	if isComplex[V]() {
		field = Complex
	}
	return Layout{cmp.Or(l.Format, Coordinate), cmp.Or(l.Field, field), cmp.Or(l.Symmetry, General)}
}

// valueWords names the words that make up a value.
func (f Field) valueWords() []string {
	switch f {
	case Pattern:
		return nil
	case Complex:
		return []string{"REAL", "IMAGINARY"}
	}
	return []string{"VALUE"}
}

func (l Layout) validate() error {
	switch {
	case !slices.Contains([]Format{Coordinate, Array}, l.Format):
		return fmt.Errorf("unknown format %.40q: want coordinate or array", l.Format)
	case !slices.Contains([]Field{Real, Complex, Integer, Pattern}, l.Field):
		return fmt.Errorf("unknown field %.40q: want real, complex, integer or pattern", l.Field)
	case !slices.Contains([]Symmetry{General, Symmetric, SkewSymmetric, Hermitian}, l.Symmetry):
		return fmt.Errorf("unknown symmetry %.40q: want general, symmetric, skew-symmetric or hermitian", l.Symmetry)
	case l.Symmetry == Hermitian && l.Field != Complex:
		return fmt.Errorf("a hermitian file has the field complex, not %s: choose symmetric", l.Field)
	case l.Field == Pattern && l.Format == Array:
		return errors.New("a pattern matrix needs the coordinate format")
	case l.Field == Pattern && l.Symmetry == SkewSymmetric:
		return errors.New("a pattern matrix cannot be skew-symmetric")
	}
	return nil
}
