package tile_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// classes has one for each way that the package writes code.
var classes = []ptx.Class{ptx.SM75.Class(), ptx.SM80.Class(), ptx.SM89.Class(), ptx.SM90.Class(), {Target: ptx.SM90}}

// rig is a kernel of one block, with the matrices that it reads and those that it must write.
// Tests use small integers, whose sums and products are exact in any order.
type rig[T dt.Number] struct {
	*builder.Kernel
	t      *testing.T
	s      *device.Stream
	class  ptx.Class
	elem   ptx.Type
	args   []device.Arg
	checks []func()
}

// onEachClass has write fill a rig for each class, and then runs and checks it.
func onEachClass[T dt.Number](t *testing.T, threads int, write func(r *rig[T])) {
	for _, class := range classes {
		t.Run(class.String(), func(t *testing.T) {
			r := &rig[T]{Kernel: builder.New("rig"), t: t, s: dt.StreamFor(t, class.Target), class: class, elem: device.TypeOf[T]()}
			r.OmitLines() // which halves the tests' time; take it out to see where one fails
			write(r)
			dt.Check(t, r.s.Launch(r.Kernel, device.Grid{X: 1, Threads: threads}, r.args...))
			for _, check := range r.checks {
				check()
			}
		})
	}
}

func (r *rig[T]) warp() tile.Group { return tile.Lanes(r.Kernel, r.class, builder.WarpSize) }

func (r *rig[T]) name() string { return fmt.Sprint("m", len(r.args)) }

func declare[E device.Scalar, T dt.Number](r *rig[T], h dt.Host[E], layout dt.Layout) (tile.View, dt.Placed[E]) {
	view, placed := tile.DeclareMatrix(r.Kernel, r.name(), device.TypeOf[E]()), dt.Place(r.t, r.s, layout, h.Data, h.Shape[0], h.Shape[1], h.Shape[2])
	r.args = append(r.args, placed.Matrix)
	return view, placed
}

func (r *rig[T]) input(h dt.Host[T], layout dt.Layout) tile.View {
	view, _ := declare(r, h, layout)
	return view
}

// expectOf declares a matrix that starts unset, and that the kernel must leave as want.
func expectOf[E device.Scalar, T dt.Number](r *rig[T], what string, want dt.Host[E], layout dt.Layout) tile.View {
	view, placed := declare(r, dt.Unset[E](want.Shape), layout)
	r.checks = append(r.checks, func() {
		r.t.Run(what, func(t *testing.T) { dt.WantClose(t, placed.Result(t), want.Data, 0) })
	})
	return view
}

func (r *rig[T]) expect(what string, want dt.Host[T]) tile.View {
	return expectOf(r, what, want, dt.Packed)
}

// shared returns h in shared memory, put there an element at a time, without the verbs under test.
func (r *rig[T]) shared(h dt.Host[T], layout tile.Layout) tile.Shared {
	src := r.input(h, dt.Packed)
	s := tile.DeclareShared(r.Kernel, "shared_"+r.name(), r.elem, layout)
	r.eachElement(s, func(i, j builder.Value) { s.At(i, j).Store(0, src.At(i, j).Load(0)) })
	return s
}

// expectShared checks what s holds.
func (r *rig[T]) expectShared(what string, s tile.Shared, want dt.Host[T]) {
	dst := r.expect(what, want)
	r.eachElement(s, func(i, j builder.Value) { dst.At(i, j).Store(0, s.At(i, j).Load(0)) })
}

// eachElement deals the places of s out to the block, between two barriers.
func (r *rig[T]) eachElement(s tile.Shared, visit func(i, j builder.Value)) {
	rows, cols := s.Shape()
	r.Barrier()
	r.For(r.ThreadID(), rows*cols, r.BlockSize(), func(e builder.Value) { visit(e.Div(cols), e.Rem(cols)) })
	r.Barrier()
}

func matrixOf[T device.Scalar](rows, cols int, f func(i, j int) T) dt.Host[T] {
	return dt.Tabulate(dt.Shape{1, rows, cols}, func(_, i, j int) T { return f(i, j) })
}

// integers returns a matrix whose parts lie between -15 and 15, in no pattern that a misplaced element would keep.
func integers[T dt.Number](seed uint64, rows, cols int) dt.Host[T] {
	random := dt.Random[complex128](seed, rows*cols)
	return matrixOf(rows, cols, func(i, j int) T {
		z := random[i*cols+j] * 15
		return dt.As[T](complex(math.Round(real(z)), math.Round(imag(z))))
	})
}

// window returns rows×cols of h from (top, left) on, with outside for what h lacks.
func window[T dt.Number](h dt.Host[T], top, left, rows, cols int, outside T) dt.Host[T] {
	return matrixOf(rows, cols, func(i, j int) T {
		if top+i < h.Shape[1] && left+j < h.Shape[2] {
			return h.At(0, top+i, left+j)
		}
		return outside
	})
}

// band returns the diagonals of h from lowest to highest, and outside elsewhere.
func band[T dt.Number](h dt.Host[T], lowest, highest int, outside T) dt.Host[T] {
	return matrixOf(h.Shape[1], h.Shape[2], func(i, j int) T {
		if lowest <= j-i && j-i <= highest {
			return h.At(0, i, j)
		}
		return outside
	})
}

func unset[T dt.Number]() T { return dt.Unset[T](dt.Shape{1, 1, 1}).Data[0] }

// plusProduct returns c + sign·a·b.
func plusProduct[T dt.Number](c dt.Host[T], sign T, a, b dt.Host[T]) dt.Host[T] {
	return matrixOf(c.Shape[1], c.Shape[2], func(i, j int) T {
		sum := c.At(0, i, j)
		for d := range a.Shape[2] {
			sum += sign * a.At(0, i, d) * b.At(0, d, j)
		}
		return sum
	})
}

func zeros[T dt.Number](rows, cols int) dt.Host[T] {
	return matrixOf(rows, cols, func(_, _ int) T { return 0 })
}

// fragments has a 16×16 fragment of each kind.
var fragments = []struct {
	name string
	tile.Fragment
}{
	{"mma", tile.MMAFragment(16, 16)},
	{"mma transposed", tile.MMAFragment(16, 16).T()},
	{"mma reordered", tile.MMAFragment(16, 16).Reorder(1, 0, 4, 2, 3)},
	{"runs", tile.Blocked(tile.Spread{Size: 16, Lanes: 8, Run: 2}, tile.Spread{Size: 16, Lanes: 4, Run: 4}).Reorder(1, 2, 0)},
	{"copies", tile.Blocked(tile.Spread{Size: 16, Lanes: 8}, tile.Spread{Size: 16})},
}
