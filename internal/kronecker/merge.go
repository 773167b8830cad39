package kronecker

import (
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/kronmul"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// merged replaces every few adjacent factors of order 2 by their Kronecker product, if x is large
// beside those products. A pass takes only so many factors, however small they are.
func merged[T device.Scalar](w *launch.Scratch, factors []device.Matrix[T], x device.Matrix[T]) (result []device.Matrix[T]) {
	const fewestTimes = 16 // that x is as large as one product
	card := launch.Card(w.Stream)
	if x.Len() < tuning.KronMul.For(card).MergedElements*card.Multiprocessors {
		return factors
	}
	isLarge := func(f device.Matrix[T]) bool {
		return max(f.Rows(), f.Cols()) > kronmul.TinyOrder || x.Len()/f.Batch() < fewestTimes*kronmul.MergedOrder*kronmul.MergedOrder
	}
	for len(factors) > 0 {
		run := factors[:min(len(factors), kronmul.MaxFactors)]
		if i := slices.IndexFunc(run, isLarge); i >= 0 {
			run = run[:max(1, i)]
		}
		result, factors = append(result, productOf(w, run)), factors[len(run):]
	}
	return result
}

func productOf[T device.Scalar](w *launch.Scratch, run []device.Matrix[T]) device.Matrix[T] {
	if len(run) == 1 {
		return run[0]
	}
	var a [kronmul.MaxFactors]device.Matrix[T]
	batch := 1
	for i := range a {
		a[i] = run[min(i, len(run)-1)]
		batch = max(batch, a[i].Batch())
	}
	dst := launch.Temporary[T](w, batch, Size(run, device.Matrix[T].Rows), Size(run, device.Matrix[T].Cols))
	w.Queue(kernels.NewPlan(kronmul.Merge{DType: device.TypeOf[T]()}, "batch", batch, "count", len(run)), "dst", dst, "a0", a[0], "a1", a[1], "a2", a[2], "a3", a[3])
	return dst
}
