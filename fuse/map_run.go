package fuse

import (
	"slices"
	"strings"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/launch"
)

// Run queues m, and does not wait. It takes the operands in the order in which the function has
// declared them: a [device.Matrix] of the declared type, or for a scalar any Go number that fits.
//
// The outputs have one shape. Along each of the three axes an input has that size, or size 1 and repeats.
// With only a reduction, the inputs give the shape among them. Any view will do. An output may be the
// very same view as an input, and no other overlap is allowed. After an error about an operand nothing is written.
func (m *Map) Run(s *device.Stream, operands ...device.Arg) error {
	return m.named(m.run(s, operands))
}

func (m *Map) run(s *device.Stream, args []device.Arg) error {
	if err := m.Err(); err != nil {
		return err
	}
	if names := m.names(); len(args) != len(names) {
		return bad.Argument("takes %d operands (%s), not %d", len(names), strings.Join(names, ", "), len(args))
	}
	c, err := m.bind(args)
	if err == nil {
		err = c.findShape(s)
	}
	switch {
	case err != nil:
		return err
	case m.reduction != nil:
		return c.reduce(s)
	}
	return c.forEach(s)
}

// names returns those of the operands of a run.
func (d *definition) names() (names []string) {
	for i := 0; i <= len(d.operands); i++ {
		if d.reduction != nil && d.reduction.place == i {
			names = append(names, d.reduction.name)
		}
		if i < len(d.operands) && d.operands[i].Role != elementwise.Index {
			names = append(names, d.operands[i].Name)
		}
	}
	return names
}

// mapCall is a run of a Map with its operands.
type mapCall struct {
	m     *Map
	shape [3]int
	bound []bound    // one for each operand of the function
	dst   device.Arg // of the reduction
}

// bound is an operand of a function in one run. Of a matrixOperand an index has only the strides, and a scalar nothing.
type bound struct {
	matrixOperand
	role elementwise.Role
	arg  device.Arg
}

func (b *bound) isMatrix() bool { return b.role == elementwise.Input || b.role == elementwise.Output }

// bind checks the type of each of the right number of operands.
func (m *Map) bind(args []device.Arg) (c mapCall, err error) {
	c = mapCall{m: m, bound: make([]bound, len(m.operands), len(m.operands)+1)}
	axes := m.axes
	for i := 0; i <= len(m.operands) && err == nil; i++ {
		if m.reduction != nil && m.reduction.place == i {
			c.dst, args = args[0], args[1:]
		}
		if i == len(m.operands) {
			break
		}
		o, b := m.operands[i], &c.bound[i]
		switch b.role = o.Role; o.Role {
		case elementwise.Index:
			b.strides[axes[0]], axes = 1, axes[1:]
		case elementwise.Scalar:
			b.arg, err = scalarOf(o.Name, args[0], o.Type)
			args = args[1:]
		default:
			b.arg, args = args[0], args[1:]
			b.matrixOperand, err = matrixOf(o.Name, b.arg, o.Type, o.Role == elementwise.Output)
		}
	}
	return c, err
}

// findShape checks the matrices, and sets the shape that they broadcast to.
func (c *mapCall) findShape(s *device.Stream) error {
	var operands []check.Operand
	var matrices []*bound
	for i := range c.bound {
		if b := &c.bound[i]; b.role == elementwise.Input {
			operands, matrices = append(operands, b.MayAlias()), append(matrices, b)
		} else if b.role == elementwise.Output {
			operands, matrices = append(operands, b.Operand), slices.Insert(matrices, 0, b)
		}
	}
	if _, err := check.Operands(s, operands...); err != nil {
		return err
	}
	for axis := range c.shape {
		var decides *bound // an output, or else an input that does not repeat
		c.shape[axis] = 1
		for _, b := range matrices {
			switch size := b.shape[axis]; {
			case size == 1 && b.role == elementwise.Input:
			case decides == nil:
				decides, c.shape[axis] = b, size
			case size != c.shape[axis]:
				return bad.Shape("%v and %v do not broadcast to one shape, which every output must have", b.Operand, decides.Operand)
			}
		}
	}
	return nil
}

// forEach queues a map that has no reduction.
func (c *mapCall) forEach(s *device.Stream) error {
	var args []device.Arg
	var walks []elementwise.Walk
	for _, b := range c.bound {
		if b.role != elementwise.Index {
			args = append(args, b.arg)
		}
		if b.role != elementwise.Scalar {
			walks = append(walks, elementwise.Walk{Strides: b.strides})
		}
	}
	card := launch.Card(s)
	return c.m.function.Launches(card, c.shape, walks, func(blocks int, numbers []int) error {
		return s.Launch(c.m.code.kernel(card.Class), device.Grid{X: blocks}, appendInts(args, numbers...)...)
	})
}

func appendInts(args []device.Arg, numbers ...int) []device.Arg {
	args = slices.Grow(args, len(numbers))
	for _, n := range numbers {
		args = append(args, n)
	}
	return args
}
