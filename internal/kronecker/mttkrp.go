package kronecker

import (
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/kernels/mttkrp"
	"github.com/ptxla/ptxla/internal/launch"
)

// MTTKRP queues the product for operands that have passed [CheckMTTKRP], and are not empty. pack is blas.Copy.
func MTTKRP[T device.Scalar](s *device.Stream, tensor device.Matrix[T], whole bool, factors []device.Matrix[T], mode int, dst device.Matrix[T],
	pack func(s *device.Stream, src, dst device.Matrix[T]) error,
) error {
	w, modes := launch.Scratch{Stream: s}, modesOf(tensor, whole, factors)
	if modes == nil {
		packed := launch.Temporary[T](&w, tensor.Batch(), tensor.Rows(), tensor.Cols())
		if w.Do(func() error { return pack(s, tensor, packed) }); w.Err() != nil {
			return w.Close()
		}
		tensor, modes = packed, modesOf(packed, whole, factors)
	}
	memberStride, _, _ := tensor.Strides()
	if whole {
		memberStride = 0
	}
	card, p := launch.Card(s), mttkrp.Problem{DType: device.TypeOf[T](), Batch: dst.Batch(), Rank: dst.Cols(), Modes: modes, Mode: mode}
	plan, u := p.Plan(card)
	a := slices.Repeat([]device.Matrix[T]{dst}, max(mttkrp.DirectFactors, len(u.Order))) // those beyond the count are not read
	for i, other := range u.Order {
		a[i] = factors[other]
	}
	stack, spans := stacked(&w, a[mttkrp.DirectFactors:])
	m := dst
	if u.Parts > 1 {
		m = launch.Temporary[T](&w, u.Parts*p.Batch, dst.Rows(), p.Rank)
	}
	h := &u.Digits
	w.Queue(plan, "x", tensor, "x_batch", memberStride, "x_h0", h[0].Stride, "x_h1", h[1].Stride, "x_h2", h[2].Stride, "x_h3", h[3].Stride, "m", m,
		"a0", a[0], "a1", a[1], "a2", a[2], "a3", a[3], "a4", a[4], "a5", a[5], "stack", stack, "spans", spans)
	if u.Parts > 1 {
		sum := gemm.Problem{DType: p.DType, Batch: p.Batch, M: dst.Rows(), N: p.Rank}
		w.Queue(sum.PlanSum(card, u.Parts), "alpha", T(1), "beta", T(0), "c", dst, "partial", m)
	}
	return w.Close()
}

// modesOf returns the extent and the stride of each mode, or nil if the elements along some mode are not evenly spaced.
func modesOf[T device.Scalar](tensor device.Matrix[T], whole bool, factors []device.Matrix[T]) []mttkrp.Axis {
	member, row, col := tensor.Strides()
	rest, slower := mttkrp.Axis{Extent: tensor.Cols(), Stride: col}, []mttkrp.Axis{{Extent: tensor.Rows(), Stride: row}}
	if whole {
		slower = append(slower, mttkrp.Axis{Extent: tensor.Batch(), Stride: member})
	}
	modes := make([]mttkrp.Axis, len(factors))
	for i, f := range slices.Backward(factors) {
		n := f.Rows()
		for ; rest.Extent%n != 0; slower = slower[1:] { // the view has as many elements as the modes, so its axes do not run out
			var ok bool
			if rest, ok = rest.Join(slower[0]); !ok {
				return nil
			}
		}
		modes[i], rest = mttkrp.Axis{Extent: n, Stride: rest.Stride}, mttkrp.Axis{Extent: rest.Extent / n, Stride: rest.Stride * n}
	}
	return modes
}

// stacked copies the factors one below another, and notes their first rows and their heights. Without factors both results are nil.
func stacked[T device.Scalar](w *launch.Scratch, factors []device.Matrix[T]) (stack, spans device.Arg) {
	if len(factors) == 0 {
		return nil, nil
	}
	batch, rows, rank := 1, 0, factors[0].Cols()
	for _, f := range factors {
		batch, rows = max(batch, f.Batch()), rows+f.Rows()
	}
	stack, spans = launch.Temporary[T](w, batch, rows, rank), launch.Temporary[int32](w, len(factors), 2)
	top := 0
	for i, f := range factors {
		w.Queue(kernels.NewPlan(mttkrp.Stack{DType: device.TypeOf[T]()}, "elements", batch*f.Rows()*rank, "index", i, "top", top), "a", f, "stack", stack, "spans", spans)
		top += f.Rows()
	}
	return stack, spans
}
