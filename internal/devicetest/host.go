package devicetest

import (
	"math"

	"github.com/ptxla/ptxla/device"
)

// Shape is a batch size, rows and columns.
type Shape [3]int

// Len returns the number of elements.
func (s Shape) Len() int { return s[0] * s[1] * s[2] }

// Index returns the position of an element in row-major order. Indices wrap, so axes of size 1 broadcast.
func (s Shape) Index(member, i, j int) int {
	return (wrap(member, s[0])*s[1]+wrap(i, s[1]))*s[2] + wrap(j, s[2])
}

// wrap is i % n, which would be most of an oracle's time if it always divided.
func wrap(i, n int) int {
	if i < n {
		return i
	}
	return i % n
}

// Host is a batch of matrices on the host, packed in row-major order.
type Host[T device.Scalar] struct {
	Shape Shape
	Data  []T
}

// Tabulate returns the batch whose elements f gives.
func Tabulate[T device.Scalar](shape Shape, f func(member, i, j int) T) Host[T] {
	data := make([]T, 0, shape.Len())
	for member := range shape[0] {
		for i := range shape[1] {
			for j := range shape[2] {
				data = append(data, f(member, i, j))
			}
		}
	}
	return Host[T]{shape, data}
}

// Unset returns a batch of NaN, or of an absurd index.
func Unset[T device.Scalar](shape Shape) Host[T] {
	value := unset[T]()
	return Tabulate(shape, func(_, _, _ int) T { return value })
}

// ReadUnlessZero returns h, or NaN in its place if a factor of zero means that it must not be read.
func ReadUnlessZero[T Number](factor T, h Host[T]) Host[T] {
	if factor == 0 {
		return Unset[T](h.Shape)
	}
	return h
}

// At returns an element, and broadcasts as [Shape.Index] does.
func (h Host[T]) At(member, i, j int) T { return h.Data[h.Shape.Index(member, i, j)] }

// Member returns the elements of one member, which are not copied.
func (h Host[T]) Member(member int) []T {
	size := h.Shape[1] * h.Shape[2]
	return h.Data[member*size:][:size]
}

// T returns the transpose of each member.
func (h Host[T]) T() Host[T] {
	return Tabulate(Shape{h.Shape[0], h.Shape[2], h.Shape[1]}, func(member, i, j int) T { return h.At(member, j, i) })
}

// ConjAll returns the complex conjugate of each element, so that ConjAll(h.T()) is hᴴ.
func ConjAll[T Number](h Host[T]) Host[T] {
	return Tabulate(h.Shape, func(member, i, j int) T { return Conj(h.At(member, i, j)) })
}

// Scale is a power of two for the even members of a batch and one for the odd, as exponents.
type Scale [2]int

// Times returns the product of two scales.
func (s Scale) Times(other Scale) Scale { return Scale{s[0] + other[0], s[1] + other[1]} }

// Inverse returns the scale that undoes s.
func (s Scale) Inverse() Scale { return Scale{-s[0], -s[1]} }

// Scaled returns a scaled copy of h, which holds floats.
func (h Host[T]) Scaled(s Scale) Host[T] {
	scaled := Host[T]{h.Shape, make([]T, 0, len(h.Data))}
	for member := range h.Shape[0] {
		factor := math.Ldexp(1, s[member%2])
		for _, v := range h.Member(member) {
			z := As[complex128](v)
			scaled.Data = append(scaled.Data, fromReal[T](factor*real(z), factor*imag(z)))
		}
	}
	return scaled
}
