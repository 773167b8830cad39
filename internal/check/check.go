// Package check validates the operands of a routine before it writes anything.
package check

import (
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
)

// Operand is a named matrix of any element type, and what a routine does with it.
type Operand struct {
	name     string
	err      error
	device   *device.Device
	region   region
	written  bool
	mayAlias bool
}

// In describes a matrix that is only read.
func In[T device.Scalar](name string, m device.Matrix[T]) (o Operand) {
	describe(&o, name, &m)
	return o
}

// Out describes a matrix that is written, and perhaps read.
func Out[T device.Scalar](name string, m device.Matrix[T]) (o Operand) {
	describe(&o, name, &m)
	o.written = true
	return o
}

// describe fills o in place, since every call pays for each copy of these structs.
func describe[T device.Scalar](o *Operand, name string, m *device.Matrix[T]) {
	r := &o.region
	o.name, o.device = name, m.Device()
	if r.address, r.elemSize = int(m.Address()), device.TypeOf[T]().Size(); r.address == 0 {
		o.err = m.Err()
	}
	r.shape[0], r.shape[1], r.shape[2] = m.Shape()
	r.strides[0], r.strides[1], r.strides[2] = m.Strides()
	r.findBounds()
}

// MayAlias allows an input to be the very same view as an output, as in an elementwise update.
func (o Operand) MayAlias() Operand {
	o.mayAlias = true
	return o
}

// String returns the name and shape, such as "a (3×4)", for error messages.
func (o Operand) String() string {
	s := o.region.shape
	if s[0] == 1 {
		return fmt.Sprintf("%s (%d×%d)", o.name, s[1], s[2])
	}
	return fmt.Sprintf("%s (%d×%d×%d)", o.name, s[0], s[1], s[2])
}

// Operands checks that the operands are usable on s, that no output overlaps
// itself or another operand, and that they have one batch size, which it
// returns. An input may have a batch of one instead, which broadcasts.
func Operands(s *device.Stream, operands ...Operand) (batch int, err error) {
	for i := range operands { // first, since what else is wrong may follow from a carried error
		if o := &operands[i]; o.err != nil {
			return 0, fmt.Errorf("%s: %w", o.name, o.err)
		}
	}
	if s.Device() == nil {
		return 0, bad.Argument("the stream is nil")
	}
	decides := -1 // the operand that sets the batch size
	for i := range operands {
		switch o := &operands[i]; {
		case o.device != s.Device():
			return 0, bad.Argument("%s is on another device than the stream", o.name)
		case o.region.shape[0] == 1 && !o.written:
		case decides < 0:
			decides = i
		case o.region.shape[0] != operands[decides].region.shape[0]:
			return 0, bad.Shape("%v and %v have different batch sizes", operands[decides], *o)
		}
	}
	if err := overlaps(operands); err != nil {
		return 0, err
	}
	if decides < 0 {
		return 1, nil
	}
	return operands[decides].region.shape[0], nil
}

// Apart is the check of [Operands] for overlaps alone, for operands whose batch sizes need not agree.
func Apart(operands ...Operand) error { return overlaps(operands) }

func overlaps(operands []Operand) error {
	for i := range operands {
		out := &operands[i]
		if !out.written {
			continue
		}
		if out.region.mayRepeat() {
			return bad.Argument("%v is written, and its strides %v make elements overlap", *out, out.region.strides)
		}
		for j := range operands {
			other := &operands[j]
			if i == j || other.mayAlias && other.region.equals(&out.region) {
				continue
			}
			if out.region.mayOverlap(&other.region) {
				return bad.Argument("%v is written, and overlaps %v", *out, *other)
			}
		}
	}
	return nil
}

// Square checks that o has as many rows as columns.
func Square(o Operand) error {
	if o.region.shape[1] != o.region.shape[2] {
		return bad.Shape("%v is not square", o)
	}
	return nil
}

// SameCols checks that a and b have equally many columns.
func SameCols(a, b Operand) error {
	if a.region.shape[2] != b.region.shape[2] {
		return bad.Shape("%v and %v have different numbers of columns", a, b)
	}
	return nil
}

// Product checks that a·b is defined.
func Product(a, b Operand) error {
	if a.region.shape[2] != b.region.shape[1] {
		return bad.Shape("%v must have as many columns as %v has rows", a, b)
	}
	return nil
}

// Shape checks that o's members are rows×cols, as the other operands call for.
func Shape(o Operand, rows, cols int, others ...Operand) error {
	if o.region.shape[1] == rows && o.region.shape[2] == cols {
		return nil
	}
	reason := ""
	for i, other := range others {
		if reason += " and "; i == 0 {
			reason = " to go with "
		}
		reason += other.String()
	}
	return bad.Shape("%v must be %d×%d%s", o, rows, cols, reason)
}

// PerMember views a vector as a batch of 1×1 matrices, so that callers may give
// an operand with one number a member in either form. Other views stay as they are.
func PerMember[T device.Scalar](m device.Matrix[T]) device.Matrix[T] {
	if m.Batch() != 1 || m.Cols() != 1 {
		return m
	}
	_, stride, _ := m.Strides()
	return m.Strided(0, [3]int{m.Rows(), 1, 1}, [3]int{stride, 1, 1})
}

// Named puts the name of a routine before its error, if it has one.
func Named(routine string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", routine, err)
}

// Failed is what a routine that allocates its result returns after an error: a
// matrix that carries the error, and the error, both with the routine's name.
func Failed[T device.Scalar](routine string, err error) (device.Matrix[T], error) {
	err = Named(routine, err)
	return device.Failed[T](err), err
}
