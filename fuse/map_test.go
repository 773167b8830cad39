package fuse_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// mixture declares an expression with every kind of operand, which is exact for small integers:
// conj(a)·b + alpha·n + 7·member - 3·row + col. n is an integer, and the others have type t.
func mixture(e *fuse.Element, t ptx.Type) builder.Value {
	a, alpha, b, n := e.In("a", t), e.Scalar("alpha", t), e.In("b", t), e.In("n", ptx.S32)
	place := e.Member().MulAdd(7, e.Row().MulAdd(-3, e.Col()))
	return a.Conj().MulAdd(b, alpha.MulAdd(n.Convert(t), place.Convert(t)))
}

// drawMixture draws the operands of [mixture]. a has the whole shape, and the others may repeat along any axis.
func drawMixture[T blas.Number](c *dt.Case, shape dt.Shape) (a dt.Operand[T], others []device.Arg, want dt.Host[T]) {
	partial := func(name string) dt.Shape {
		own := shape
		for axis, size := range shape {
			own[axis] = dt.OneOf(c, "size of "+name, size, size, size, 1)
		}
		return own
	}
	as, bs, ns := dt.Integers[T](c, "a", shape, -9, 9), dt.Integers[T](c, "b", partial("b"), -9, 9), dt.Integers[int32](c, "n", partial("n"), -9, 9)
	alpha := dt.Integers[T](c, "alpha", dt.Shape{1, 1, 1}, -5, 5).Data[0]
	want = dt.Tabulate(shape, func(m, i, j int) T {
		return dt.Conj(as.At(m, i, j))*bs.At(m, i, j) + alpha*dt.As[T](ns.At(m, i, j)) + dt.As[T](int64(7*m-3*i+j))
	})
	return dt.InOut(c, "a", as), []device.Arg{alpha, dt.Input(c, "b", bs), dt.Input(c, "n", ns)}, want
}

func drawMapShape(c *dt.Case) dt.Shape {
	batch, rows, cols := c.Shape("map", 6000)
	return dt.Shape{batch, rows, cols}
}

func TestMapProperties(t *testing.T) {
	dt.Four(t, mapProperties[float32]().Check, mapProperties[float64]().Check, mapProperties[complex64]().Check, mapProperties[complex128]().Check)
}

func mapProperties[T blas.Number]() dt.Properties {
	t := device.TypeOf[T]()
	twoOutputs := fuse.NewMap("twoOutputs", func(e *fuse.Element) {
		v := mixture(e, t)
		e.Out("v", v)
		e.Out("whole", v.Real().Convert(ptx.S64))
	})
	return dt.Properties{
		"Outputs": func(c *dt.Case) {
			a, others, want := drawMixture[T](c, drawMapShape(c))
			v, whole := a, dt.Output[int64](c, "whole", want.Shape)
			if !c.Bool("v is a") {
				v = dt.Output[T](c, "v", want.Shape)
			}
			dt.Check(c, twoOutputs.Run(c.Stream, slices.Concat([]device.Arg{a.Matrix}, others, []device.Arg{v.Matrix, whole.Matrix})...))
			dt.WantClose(c, v.Result(c), want.Data, 0)
			dt.WantClose(c, whole.Result(c), dt.Convert[int64](want.Data), 0)
		},
		"Sum": anyMapReduction[T, T](func(e *fuse.Element, v builder.Value) { e.Sum("dst", v) }, dt.Threshold, func(terms []complex128) (sum complex128) {
			for _, term := range terms {
				sum += term
			}
			return sum
		}),
	}
}

func TestMapReductionProperties(t *testing.T) {
	t.Parallel()
	extreme := func(sign float64, terms []complex128) (best float64, place int) {
		best = math.Inf(-1)
		for i, term := range terms {
			if sign*real(term) > best {
				best, place = sign*real(term), i
			}
		}
		return sign * best, place
	}
	value := func(sign float64) func([]complex128) complex128 {
		return func(terms []complex128) complex128 {
			best, _ := extreme(sign, terms)
			return complex(best, 0)
		}
	}
	position := func(sign float64) func([]complex128) complex128 {
		return func(terms []complex128) complex128 {
			_, place := extreme(sign, terms)
			return complex(float64(place), 0)
		}
	}
	dt.Properties{
		"Max":    anyMapReduction[float32, float32](func(e *fuse.Element, v builder.Value) { e.Max("dst", v) }, 0, value(1)),
		"Min":    anyMapReduction[float64, float64](func(e *fuse.Element, v builder.Value) { e.Min("dst", v) }, 0, value(-1)),
		"ArgMax": anyMapReduction[float64, int32](func(e *fuse.Element, v builder.Value) { e.ArgMax("dst", v) }, 0, position(1)),
		"ArgMin": anyMapReduction[float32, int32](func(e *fuse.Element, v builder.Value) { e.ArgMin("dst", v) }, 0, position(-1)),
		"Nrm2": anyMapReduction[complex64, float32](func(e *fuse.Element, v builder.Value) { e.Nrm2("dst", v) }, dt.Threshold, func(terms []complex128) complex128 {
			norm := 0.0
			for _, term := range terms {
				norm = math.Hypot(norm, cmplx.Abs(term))
			}
			return complex(norm, 0)
		}),
	}.Check(t)
}

// anyMapReduction checks a reduction of [mixture] along any axes, with an output that overwrites an input.
func anyMapReduction[T blas.Number, Result device.Scalar](declare func(*fuse.Element, builder.Value), ulps float64, onHost func(terms []complex128) complex128) func(*dt.Case) {
	m := fuse.NewMap("m", func(e *fuse.Element) {
		v := mixture(e, device.TypeOf[T]())
		declare(e, v)
		e.Out("v", v)
	})
	return func(c *dt.Case) {
		shape, axes := drawMapShape(c), c.Int("axes to reduce, as bits", 1, 7)
		reduced := shape
		for axis := range reduced {
			if axes>>axis&1 == 1 {
				reduced[axis] = 1
			}
		}
		a, others, want := drawMixture[T](c, shape)
		dst := dt.Output[Result](c, "dst", reduced)
		err := m.Run(c.Stream, slices.Concat([]device.Arg{a.Matrix}, others, []device.Arg{dst.Matrix, a.Matrix})...)
		if device.TypeOf[Result]().IsInt() && shape.Len() == 0 && reduced.Len() > 0 {
			dt.WantError(c, err, "dst has no elements to choose from")
			return
		}
		dt.Check(c, err)
		terms := make([][]complex128, reduced.Len())
		for n, to := range dt.Tabulate(shape, func(m, i, j int) int32 { return int32(reduced.Index(m, i, j)) }).Data {
			terms[to] = append(terms[to], dt.As[complex128](want.Data[n]))
		}
		results := make([]Result, len(terms))
		for i := range terms {
			results[i] = dt.As[Result](onHost(terms[i]))
		}
		dt.WantClose(c, a.Result(c), want.Data, 0)
		dt.WantClose(c, dst.Result(c), results, ulps*dt.Epsilon[T]())
	}
}

// The shapes lie on both sides of a block's share, of a band's height, and of a row that is reduced in parts.
func TestMapOfManyOperandsThatLieDifferentWays(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, count := range []int{2, 9, 40} { // which leave a thread room for 8, 2 and 1 elements
		weighted := func(e *fuse.Element) builder.Value {
			sum := e.Const(ptx.F64, 0)
			for i := range count {
				sum = e.In(fmt.Sprint("x", i), ptx.F64).MulAdd(i+1, sum)
			}
			return sum
		}
		each, total := fuse.NewMap("total", func(e *fuse.Element) { e.Out("dst", weighted(e)) }), fuse.NewMap("test", func(e *fuse.Element) { e.Sum("dst", weighted(e)) })
		for _, shape := range dt.Sizes([]dt.Shape{{2, 33, 65}, {1, 31, 17}, {1, 1, 8192/count*2 + 1}}, dt.Shape{3, 500, 301}) {
			var args []device.Arg
			want, sum := make([]float64, shape.Len()), 0.0
			for i := range count {
				x := dt.Tabulate(shape, func(m, r, c int) float64 { return float64((shape.Index(m, r, c) + i) % 101) }).Data
				args = append(args, dt.Place(t, s, dt.Layouts[(2+i)%len(dt.Layouts)], x, shape[0], shape[1], shape[2]).Matrix)
				for n, v := range x {
					want[n], sum = want[n]+float64(i+1)*v, sum+float64(i+1)*v
				}
			}
			dst := dt.Place(t, s, dt.Padded, dt.Unset[float64](shape).Data, shape[0], shape[1], shape[2])
			dt.Check(t, each.Run(s, append(args, dst.Matrix)...))
			dt.WantClose(t, dst.Result(t), want, 0)
			one := dt.Must(device.New[float64](s, 1))(t)
			dt.Check(t, total.Run(s, append(args, one)...))
			dt.WantClose(t, dt.Must(device.Download(s, one))(t), []float64{sum}, 0)
		}
	}
}

func TestMapIsCompiledOnceAndCanBeCaptured(t *testing.T) {
	t.Parallel()
	s, calls := dt.Stream(t), 0
	step := fuse.NewMap("step", func(e *fuse.Element) {
		calls++
		next := e.In("x", ptx.F32).Add(e.Scalar("by", ptx.F32))
		e.Out("next", next)
		e.Sum("total", next)
	})
	x, total := dt.Must(device.Zeros[float32](s, 3, 5))(t), dt.Must(device.New[float32](s, 1))(t)
	dt.Check(t, step.Run(s, x, 1, x, total))
	compiled := s.Device().Stats().Compiled
	dt.Check(t, step.Run(s, x.Row(0), 0.5, x.Row(0), total))
	if now := s.Device().Stats().Compiled; now != compiled || calls != 1 {
		t.Errorf("%d further kernels were compiled, and the function was called %d times", now-compiled, calls)
	}
	graph := dt.Must(s.Device().Capture(func(s *device.Stream) error { return step.Run(s, x, float32(2), x, total) }))(t)
	dt.Check(t, s.Replay(graph))
	dt.Check(t, s.Replay(graph))
	dt.WantClose(t, dt.Must(device.Download(s, total))(t), []float32{15*5 + 2.5}, 0)
	dt.Check(t, graph.Close())
}

// Collatz's rule never takes 0 to 1, and 0 is what a thread has that is past the last element.
func TestMapRunsALoopOnlyOnItsElements(t *testing.T) {
	t.Parallel()
	steps := func(e *fuse.Element) builder.Value {
		k := e.Kernel()
		n, count := k.Var(ptx.S64, e.In("n", ptx.S64)), k.Var(ptx.F32, 0)
		k.While(func() builder.Pred { return n.Get().Ne(1) }, func() {
			n.Set(n.Get().And(1).Eq(0).Select(n.Get().Div(2), n.Get().MulAdd(3, 1)))
			count.Set(count.Get().Add(1))
		})
		return count.Get()
	}
	s := dt.Stream(t)
	n, dst := dt.Must(device.Upload(s, []int64{1, 6, 27}))(t), dt.Must(device.New[float32](s, 3))(t)
	dt.Check(t, fuse.NewMap("test", func(e *fuse.Element) { e.Out("steps", steps(e)) }).Run(s, n, dst))
	dt.Check(t, fuse.NewMap("test", func(e *fuse.Element) { e.Sum("steps", steps(e)) }).Run(s, n, dst.Row(0)))
	dt.WantClose(t, dt.Must(device.Download(s, dst))(t), []float32{119, 8, 111}, 0)
}

func TestMapOnLargeBatches(t *testing.T) {
	dt.NeedLarge(t)
	s := dt.Stream(t)
	number := fuse.NewMap("number", func(e *fuse.Element) { e.Out("dst", e.Member().Add(e.Row()).Add(e.Col()).Convert(ptx.F32)) })
	misses := fuse.NewMap("misses", func(e *fuse.Element) {
		e.Max("miss", e.In("x", ptx.F32).Sub(e.Member().Add(e.Row()).Add(e.Col()).Convert(ptx.F32)).Abs())
	})
	for _, shape := range []dt.Shape{{65535, 2, 3}, {65536, 2, 3}, {65537, 2, 3}, {1_000_000, 3, 3}, {1<<21 + 1, 32, 32}} {
		x, miss := dt.Must(device.New[float32](s, shape[:]...))(t), dt.Must(device.New[float32](s, 1))(t)
		dt.Check(t, blas.Fill(s, -1, x))
		dt.Check(t, number.Run(s, x))
		dt.Check(t, misses.Run(s, x, miss))
		dt.WantClose(t, dt.Must(device.Download(s, miss))(t), []float32{0}, 0)
		dt.WantClose(t, dt.Must(device.Download(s, x.Member(shape[0]-1).Slice(1, 2, 2, 3)))(t), []float32{float32(shape[0] + 2)}, 0)
		dt.Check(t, x.Free())
	}
}
