package devicetest

import (
	"slices"

	"github.com/ptxla/ptxla/device"
)

// Operand is a matrix in a drawn layout, which lasts as long as its case.
type Operand[T device.Scalar] struct {
	Placed[T]
	c *Case
}

// Host downloads the operand, and checks that its padding is untouched.
func (o Operand[T]) Host() Host[T] {
	o.c.Helper()
	return Host[T]{Shape{o.Batch(), o.Rows(), o.Cols()}, o.Result(o.c)}
}

// InOut places a matrix that a routine overwrites.
func InOut[T device.Scalar](c *Case, name string, h Host[T]) Operand[T] {
	c.Helper()
	p := Place(c, c.Stream, c.Layout(name), h.Data, h.Shape[0], h.Shape[1], h.Shape[2])
	c.Own(p)
	return Operand[T]{p, c}
}

// Output places a matrix whose every element starts wrong.
func Output[T device.Scalar](c *Case, name string, shape Shape) Operand[T] {
	c.Helper()
	return InOut(c, name, Unset[T](shape))
}

// PerMember is [Output] for a number of each member, as a batch of 1×1 matrices or as a vector.
func PerMember[T device.Scalar](c *Case, name string, batch int) Operand[T] {
	c.Helper()
	return Output[T](c, name, OneOf(c, name+" shape", Shape{batch, 1, 1}, Shape{1, batch, 1}))
}

// WholeInput places a matrix, and checks when the case ends that neither it nor its padding has changed.
func WholeInput[T device.Scalar](c *Case, name string, h Host[T]) device.Matrix[T] {
	c.Helper()
	o := InOut(c, name, h)
	c.inputs = append(c.inputs, func() {
		if !slices.EqualFunc(o.Result(c), h.Data, same) {
			c.Fatalf("the input %s was changed", name)
		}
	})
	return o.Matrix
}

// Input is [WholeInput], but members that are all alike may become a batch of one, or a broadcast view of it.
func Input[T device.Scalar](c *Case, name string, h Host[T]) device.Matrix[T] {
	c.Helper()
	one := Host[T]{Shape{1, h.Shape[1], h.Shape[2]}, Convert[T](Random[float64](1, h.Shape[1]*h.Shape[2]))} // any member serves an empty batch
	copy(one.Data, h.Data)
	if h.Shape[0] == 1 || !slices.EqualFunc(h.Data, slices.Repeat(one.Data, h.Shape[0]), same) {
		return WholeInput(c, name, h)
	}
	shared := WholeInput(c, name, one)
	if OneOf(c, name+" is a broadcast view", false, false, true) {
		return shared.Broadcast(h.Shape[:]...)
	}
	return shared
}
