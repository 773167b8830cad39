package fuse

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/reduction"
	"github.com/ptxla/ptxla/ptx"
)

// reduce queues a map that has a reduction. It moves the axes to reduce behind
// the others, which leaves a reduction of each row, each member or the whole batch.
func (c *mapCall) reduce(s *device.Stream) error {
	dst, err := c.checkResults(s)
	if err != nil {
		return err
	}
	order := [3]int{0, 1, 2}
	slices.SortStableFunc(order[:], func(a, b int) int { return launch.Flag(dst.shape[a] == 1) - launch.Flag(dst.shape[b] == 1) })
	kept := 0
	for kept < len(order) && dst.shape[order[kept]] != 1 {
		kept++
	}
	if kept == len(order) {
		return bad.Shape("%v must have size 1 along the axes to reduce", dst.Operand)
	}
	arranged, r := c.permuted(order), c.m.reduction
	if r.searches && kernels.Volume(dst.shape[:]) > 0 {
		if err := arranged.addPosition(kept); err != nil {
			return err
		}
	}
	dst.shape, dst.strides = permute(dst.shape, order), permute(dst.strides, order)
	switch r.op.Result(r.of) {
	case ptx.F32:
		return queueReduction[float32](s, arranged, kept, dst)
	case ptx.F64:
		return queueReduction[float64](s, arranged, kept, dst)
	case ptx.C64:
		return queueReduction[complex64](s, arranged, kept, dst)
	}
	return queueReduction[complex128](s, arranged, kept, dst)
}

// checkResults checks the matrix that receives the reduction.
func (c *mapCall) checkResults(s *device.Stream) (dst matrixOperand, err error) {
	r := c.m.reduction
	t := r.op.Result(r.of)
	if r.searches {
		t = ptx.S32
	}
	if dst, err = matrixOf(r.name, c.dst, t, true); err == nil {
		_, err = check.Operands(s, dst.Operand)
	}
	for _, b := range c.bound {
		if b.isMatrix() && err == nil {
			err = check.Apart(dst.Operand, b.Operand)
		}
	}
	for axis, size := range dst.shape {
		if size != 1 && size != c.shape[axis] && err == nil {
			err = bad.Shape("%v must have size 1 or that of the map, %d×%d×%d, along each axis", dst.Operand, c.shape[0], c.shape[1], c.shape[2])
		}
	}
	return dst, err
}

func permute(v, order [3]int) [3]int { return [3]int{v[order[0]], v[order[1]], v[order[2]]} }

// permuted returns the call with its axes in another order.
func (c mapCall) permuted(order [3]int) mapCall {
	c.shape, c.bound = permute(c.shape, order), slices.Clone(c.bound)
	for i := range c.bound {
		c.bound[i].strides = permute(c.bound[i].strides, order)
	}
	return c
}

// addPosition binds the last index of a search, which numbers the elements along all axes but the first few.
func (c *mapCall) addPosition(kept int) error {
	position, count := bound{role: elementwise.Index}, 1
	for axis := len(c.shape) - 1; axis >= kept; axis-- {
		position.strides[axis] = count
		if count *= c.shape[axis]; count > math.MaxInt32 {
			return bad.Shape("%s has more elements to choose from than an int32 can number", c.m.reduction.name)
		}
	}
	if count == 0 {
		return bad.Shape("%s has no elements to choose from", c.m.reduction.name)
	}
	c.bound = append(c.bound, position)
	return nil
}

// queueReduction reduces all axes but the first few, to numbers of type R. dst has the call's order of the axes.
func queueReduction[R device.Scalar](s *device.Stream, c mapCall, kept int, dst matrixOperand) error {
	w := launch.Scratch{Stream: s}
	var results reduction.Results[R]
	if c.m.reduction.searches {
		results.Values = launch.Temporary[R](&w, dst.shape[:]...)
		results.Positions = c.dst.(device.Matrix[int32]).Strided(0, dst.shape, dst.strides)
	} else {
		results.Values = c.dst.(device.Matrix[R]).Strided(0, dst.shape, dst.strides)
	}
	w.Do(func() error {
		switch pass := (mapPass[R]{c}); {
		case kept == 2:
			return reduction.Queue(s, pass, reduction.EachRow, results)
		case kept == 1 || c.shape[0] == 1:
			return reduction.Queue(s, pass, reduction.EachMember, results)
		default:
			return reduction.Total(s, pass, c.shape[0], results)
		}
	})
	return w.Close()
}

// mapPass is a run of a Map as the first pass of a reduction.
type mapPass[R device.Scalar] struct{ mapCall }

func (p mapPass[R]) Operation() reduce.Op { return p.m.reduction.op }

func (p mapPass[R]) Shape() (rows, cols int) { return p.shape[1], p.shape[2] }

func (p mapPass[R]) T() mapPass[R] { return mapPass[R]{p.permuted([3]int{0, 2, 1})} }

func (p mapPass[R]) Flat() (_ mapPass[R], ok bool) {
	rows, cols := p.Shape()
	p.shape[1], p.shape[2] = 1, rows*cols
	return p, !slices.ContainsFunc(p.bound, func(b bound) bool { return !reduction.Flattens(rows, cols, b.strides[1], b.strides[2]) })
}

// Layout places the threads to suit the matrix that has the most elements.
func (p mapPass[R]) Layout(s *device.Stream, batch int) (reduce.Layout, error) {
	largest := slices.MaxFunc(p.bound, func(a, b bound) int { return kernels.Volume(a.shape[:]) - kernels.Volume(b.shape[:]) })
	problem := reduce.Problem{DType: p.m.reduction.of, Batch: batch, Rows: p.shape[1], Length: p.shape[2]}
	problem.Abreast = reduce.Abreast(batch, p.shape[1], largest.strides)
	card := launch.Card(s)
	resident, err := s.Device().ResidentBlocks(p.m.code.kernel(card.Class), device.Grid{})
	return problem.Layout(card, resident), err
}

func (p mapPass[R]) Queue(s *device.Stream, layout reduce.Layout, dst reduction.Results[R]) error {
	args := append(appendInts(nil, layout.Numbers()...), dst.Values)
	if p.m.reduction.searches {
		args = append(args, dst.Positions)
	}
	for _, b := range p.bound {
		if b.role != elementwise.Index {
			args = append(args, b.arg)
		}
		if b.role != elementwise.Scalar {
			args = appendInts(args, b.strides[:]...)
		}
	}
	return s.Launch(p.m.code.kernel(launch.Card(s).Class), device.Grid{X: layout.Blocks(layout.Count), Y: layout.Parts}, args...)
}
