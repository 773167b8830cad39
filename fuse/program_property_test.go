package fuse_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// statement is a part of a drawn program, in both forms.
type statement[T blas.Number] struct {
	text   string
	fused  func(m *fuse.Member, known []twin[T])
	called func(s *device.Stream, known []twin[T])
}

type block[T blas.Number] []statement[T]

func (b block[T]) write(m *fuse.Member, known []twin[T]) {
	for _, s := range b {
		s.fused(m, known)
	}
}

func (b block[T]) call(s *device.Stream, known []twin[T]) {
	for _, statement := range b {
		statement.called(s, known)
	}
}

func (b block[T]) String() (text string) {
	for _, s := range b {
		text += s.text + "\n"
	}
	return text
}

// assignment gives a term to value i.
func assignment[T blas.Number](i int, x term[T]) statement[T] {
	return statement[T]{
		fmt.Sprintf("v%d = %s // %d×%d", i, x.text, x.rows, x.cols),
		func(m *fuse.Member, known []twin[T]) { known[i].fused = x.fused(m, known) },
		func(s *device.Stream, known []twin[T]) { known[i].called = x.called(s, known) },
	}
}

// define gives a term to a new value, which later statements may read.
func (d *drawing[T]) define(x term[T]) statement[T] {
	const mostBound = 20 // keeps cancellation from swamping the comparison
	if x.bound > mostBound {
		x = x.squashed(2)
	}
	d.visible = append(d.visible, len(d.values))
	d.newValue(x.rows, x.cols, x.bound)
	return assignment(len(d.values)-1, x)
}

func (d *drawing[T]) statements(least, most int) (b block[T]) {
	for range d.Int("statements", least, most) {
		b = append(b, d.define(dt.OneOf(d.Case, "kind", d.arithmetic, d.algorithm)(d.size(), d.size())))
	}
	return b
}

// drawnSequences are the input and the output of a program's loop over steps.
type drawnSequences[T blas.Number] struct {
	inShape, outShape [2]int
	in, want          device.Matrix[T]
	fusedIn           fuse.InSequence
	fusedOut          fuse.OutSequence
}

// atStep views the matrices of a step.
func atStep[T blas.Number](sequence device.Matrix[T], t int, shape [2]int) device.Matrix[T] {
	member, step, element := sequence.Strides()
	return sequence.Strided(t*step, [3]int{sequence.Batch(), shape[0], shape[1]}, [3]int{member, shape[1] * element, element})
}

// loop draws a loop with two variables of state: over the steps of q, or without q of a few turns.
func (d *drawing[T]) loop(q *drawnSequences[T]) (b block[T]) {
	var state []int
	for range 2 {
		b, state = append(b, d.define(d.operand(d.size(), d.size()).squashed(2))), append(state, len(d.values)-1)
	}
	outside, turns, present := slices.Clone(d.visible), d.Int("turns", 0, 2), len(d.values)
	if q != nil {
		q.inShape, turns, d.visible = [2]int{d.size(), d.size()}, d.steps, append(d.visible, present)
		q.in = dt.Input(d.Case, "sequence", dt.Values[T](d.Case, "sequence", dt.Shape{d.batch, d.steps, q.inShape[0] * q.inShape[1]}))
		d.newValue(q.inShape[0], q.inShape[1], 1)
	}
	body := d.statements(1, 2)
	if q != nil && d.Int("nested", 0, 3) == 3 {
		body = append(body, d.loop(nil)...)
	}
	result := d.values[d.visible[len(d.visible)-1]]
	var next []term[T] // which may exchange the variables
	for _, i := range state {
		if next = append(next, d.operand(d.values[i].rows, d.values[i].cols)); next[len(next)-1].bound > 1 {
			next[len(next)-1] = next[len(next)-1].squashed(2)
		}
	}
	if d.visible = outside; q != nil {
		q.outShape = [2]int{result.rows, result.cols}
	}

	fused := func(m *fuse.Member, known []twin[T]) {
		first, second := &known[state[0]].fused, &known[state[1]].fused
		turn := func() {
			body.write(m, known)
			*first, *second = next[0].fused(m, known), next[1].fused(m, known)
		}
		if q == nil {
			m.Repeat(turns, fuse.State{first, second}, turn)
			return
		}
		m.EachStep(fuse.State{first, second}, func(t fuse.Step) {
			known[present].fused = q.fusedIn.At(t)
			turn()
			q.fusedOut.Set(t, result.fused(m, known))
		})
	}
	called := func(s *device.Stream, known []twin[T]) {
		for t := range turns {
			if q != nil {
				known[present].called = atStep(q.in, t, q.inShape)
			}
			body.call(s, known)
			known[state[0]].called, known[state[1]].called = next[0].called(s, known), next[1].called(s, known)
			if q != nil {
				dt.Check(d, blas.Copy(s, result.called(s, known), atStep(q.want, t, q.outShape)))
			}
		}
	}
	return append(b, statement[T]{fmt.Sprintf("loop of %d with %v {\n%vnext %s, %s\n}", turns, state, body, next[0].text, next[1].text), fused, called})
}

// drawSizes draws the few sizes of a program, from those that a thread holds to those that need a warp.
func drawSizes[T blas.Number](c *dt.Case) (sizes []int, most int) {
	most = dt.OneOf(c, "largest size", 2, 3, 4, 6, 8, 11, 16, min(32, 320/device.TypeOf[T]().Size()))
	return []int{most, most, c.Int("size", most/2, most), c.Int("size", 1, most), dt.OneOf(c, "size", 1, 1, 1, 2, 0)}, most
}

// aProgramIsItsCalls compares a random program with the same steps made by calls of linalg.
func aProgramIsItsCalls[T blas.Number](c *dt.Case) {
	sizes, most := drawSizes[T](c)
	d := &drawing[T]{Case: c, sizes: sizes, batch: c.Size("batch", 600, most, most, 2), steps: c.Size("steps", 36, most)}
	var q *drawnSequences[T]
	program := d.statements(1, 2)
	if kind := c.Int("loop", 0, 3); kind >= 2 {
		if kind == 3 {
			q = new(drawnSequences[T])
		}
		program = append(program, d.loop(q)...)
	}
	program = append(program, d.statements(0, 1)...)
	outputs := d.visible[max(0, len(d.visible)-3):]

	var operands []device.Matrix[T]
	var results []dt.Operand[T]
	output := func(rows, cols int) {
		results = append(results, dt.Output[T](c, "output", dt.Shape{d.batch, rows, cols}))
		operands = append(operands, results[len(results)-1].Matrix)
	}
	known := make([]twin[T], len(d.values))
	p := fuse.NewProgram[T]("drawn", func(m *fuse.Member) {
		for _, in := range d.inputs {
			declare, v := m.In, d.values[in.value]
			if in.common {
				declare = m.Common
			}
			known[in.value], operands = twin[T]{declare(v.text, v.rows, v.cols), in.matrix}, append(operands, in.matrix)
		}
		if q != nil {
			q.fusedIn, q.fusedOut = m.InSequence("in", q.inShape[0], q.inShape[1]), m.OutSequence("out", q.outShape[0], q.outShape[1])
			operands = append(operands, q.in)
			output(d.steps, q.outShape[0]*q.outShape[1])
		}
		program.write(m, known)
		for _, i := range outputs {
			m.Out(d.values[i].text, known[i].fused)
			output(d.values[i].rows, d.values[i].cols)
		}
	})
	err := p.Run(c.Stream, operands...)
	if errors.Is(err, device.ErrShape) && strings.Contains(err.Error(), "too large for shared memory") && c.Stream.Device().Info().MaxSharedBytes < 200<<10 {
		return
	} else if err != nil {
		c.Fatalf("%v, in\n%v", err, program)
	}

	dt.Check(c, c.Stream.Scope(func(s *device.Stream) error {
		var wants []device.Matrix[T]
		if q != nil {
			q.want = carrying(device.New[T](s, d.batch, d.steps, q.outShape[0]*q.outShape[1]))
			wants = append(wants, q.want)
		}
		program.call(s, known)
		for _, i := range outputs {
			wants = append(wants, known[i].called)
		}
		for i, result := range results {
			got := result.Host()
			want := dt.Must(device.Download(s, wants[i].Broadcast(got.Shape[:]...)))(c)
			if distance := distanceInEpsilons(got.Data, want, 1); distance > 1000 || math.IsNaN(distance) {
				c.Fatalf("output %d of values %v is off by %g ε, in\n%v", i, outputs, distance, program)
			}
		}
		return nil
	}))
}

// distanceInEpsilons returns the largest difference, beside the largest element, or beside a floor if that is more.
func distanceInEpsilons[T blas.Number](got, want []T, floor float64) float64 {
	worst, largest := 0.0, floor
	for i := range want {
		worst, largest = max(worst, dt.Abs(got[i]-want[i])), max(largest, dt.Abs(want[i]))
	}
	return worst / largest / dt.Epsilon[T]()
}

// Each type has a test of its own, so that a GPU's shards share the compiling.
func checkPrograms[T blas.Number](t *testing.T) {
	t.Parallel()
	dt.Properties{"a program is its calls": aProgramIsItsCalls[T]}.Check(t)
}

func TestProgramPropertiesInFloat32(t *testing.T)    { checkPrograms[float32](t) }
func TestProgramPropertiesInFloat64(t *testing.T)    { checkPrograms[float64](t) }
func TestProgramPropertiesInComplex64(t *testing.T)  { checkPrograms[complex64](t) }
func TestProgramPropertiesInComplex128(t *testing.T) { checkPrograms[complex128](t) }
