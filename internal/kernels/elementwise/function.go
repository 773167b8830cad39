package elementwise

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Role is what an operand is to a [Function].
type Role string

// The roles.
const (
	Scalar Role = "scalar" // a number from the host
	Input  Role = "input"
	Index  Role = "index" // an S32 that is a bare [Walk]
	Output Role = "output"
)

// Operand is one of a [Function]. Its name is only text: a parameter is named by its role and its place.
type Operand struct {
	Role Role
	Name string
	Type ptx.Type
}

// ParamName returns the name of the parameter for o, which is the function's ith operand.
func (o Operand) ParamName(i int) string { return fmt.Sprint(o.Role, i) }

// Function is what a user computes at each index.
type Function struct {
	Operands []Operand
	// Apply takes a value for each operand but the outputs, and returns one for each of those, followed by any others.
	// Threads where active is false have no index, and their results are ignored.
	Apply func(k *builder.Kernel, active builder.Pred, args []value) []value
}

// Depth returns how many elements a thread takes at once: as many as its registers have room for.
func (f Function) Depth() int {
	const roomBytes = 256
	bytes := map[Role]int{}
	for _, o := range f.Operands {
		bytes[o.Role] += o.Type.Size()
	}
	depth := perThread
	for depth > 1 && depth*max(bytes[Input], bytes[Output]) > roomBytes {
		depth /= 2
	}
	return depth
}

// Write writes the kernel that sets f's outputs. Its arguments are each operand
// but the indices, and then the numbers that [Function.Launches] gives.
func (f Function) Write(k *builder.Kernel) {
	l := &loop{k: k, depth: f.Depth(), mayBand: true}
	l.describe("Sets each element of the outputs to a function of the same element of the inputs.")
	args := make([]value, 0, len(f.Operands))
	var sources, outputs []*operand
	var places []int // of the sources among the arguments
	for i, o := range f.Operands {
		switch o.Role {
		case Scalar:
			args = append(args, k.Param(o.ParamName(i), o.Type, o.Name))
		case Output:
			outputs = append(outputs, l.matrix(o.ParamName(i), o.Type, o.Name))
		case Input:
			sources, places, args = append(sources, l.matrix(o.ParamName(i), o.Type, o.Name)), append(places, len(args)), append(args, value{})
		case Index:
			sources, places, args = append(sources, l.coordinate(o.ParamName(i))), append(places, len(args)), append(args, value{})
		}
	}
	l.apply(sources, outputs, func(active builder.Pred, x []value) []value {
		for i, place := range places {
			if args[place] = x[i]; !sources[i].isMatrix {
				args[place] = x[i].Convert(ptx.S32)
			}
		}
		return f.Apply(k, active, args)
	})
}

// Launches calls queue with the blocks and the last arguments of each launch over a shape, until one fails.
// There is a walk for each operand but the scalars, and the launches follow the memory of the first output.
func (f Function) Launches(card tuning.Card, shape [3]int, walks []Walk, queue func(blocks int, numbers []int) error) (err error) {
	var walked []Operand
	lead := -1
	for _, o := range f.Operands {
		if o.Role == Output && lead < 0 {
			lead = len(walked)
		}
		if o.Role != Scalar {
			walked = append(walked, o)
		}
	}
	a := axes{&shape, walks}
	if a.count() == 0 {
		return nil
	}
	a.simplify(lead)
	depth, banded := f.Depth(), false
	for i, o := range walked {
		if banded = o.Role != Index && a.turnForBands(card, o.Type, i, depth); banded {
			break
		}
	}
	piece{shape: shape}.split(maxCount, func(p piece) bool {
		count, lines, cells := p.count(), p.shape[1], threads*depth
		if banded {
			lines, cells = kernels.CeilDiv(lines, bandLanes*depth), threads/bandLanes
			count = p.shape[0] * lines * p.shape[2]
		}
		numbers := kernels.AppendDivisor(kernels.AppendDivisor([]int{count}, lines), p.shape[2])
		if numbers = append(numbers, 0); banded {
			numbers[len(numbers)-1] = p.shape[1]
		}
		for _, w := range walks {
			numbers = append(numbers, w.at(p.origin), w.Strides[0], w.Strides[1], w.Strides[2])
		}
		err = queue(kernels.CeilDiv(count, cells), numbers)
		return err == nil
	})
	return err
}

// turnForBands reports whether an operand lies against the grain so that bands gain, and then makes j its fastest axis.
func (a axes) turnForBands(card tuning.Card, t ptx.Type, operand, depth int) bool {
	fastest, span := a.grain(operand)
	table, size := tuning.Copy.For(card), a.shape[fastest]
	halfEmpty := kernels.RoundUp(size, bandLanes*depth) > 2*size
	if fastest == 2 || span <= table.FastSpan.Of(t) || halfEmpty {
		return false
	}
	a.swap(fastest, 1)
	return true
}
