package cholesky_test

import (
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/choleskytest"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/cholesky"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// Plans choose some of these only for problems that are too large to emulate.
func TestMediumAndTiledVariants(t *testing.T) {
	dt.Four(t, testVariants[float32], testVariants[float64], testVariants[complex64], testVariants[complex128])
}

func testVariants[T blas.Number](t *testing.T) {
	typ := device.TypeOf[T]()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		wantCopyFactored[T](t, s, cholesky.Medium{DType: typ}, 2, 43, 1, dt.ColumnMajor)
		large := cholesky.Tiled{DType: typ, Trans: kernels.NoTrans, Height: 128}
		if slices.Contains(cholesky.Variants(launch.Card(s).Class), kernels.Variant(large)) {
			wantCopyFactored[T](t, s, large, 1, 140, 1, dt.Packed)
			large.Trans = kernels.Transposed
			wantCopyFactored[T](t, s, large, 2, 131, 1, dt.PackedColumns)
		}
	})
	s := dt.Stream(t)
	wantCopyFactored[T](t, s, cholesky.Medium{DType: typ}, 1, 80, 1, dt.Packed)
	wantCopyFactored[T](t, s, cholesky.Tiled{DType: typ, Trans: kernels.NoTrans, Height: 64}, 1, 200, 2, dt.Packed)
	wantCopyFactored[T](t, s, cholesky.Tiled{DType: typ, Trans: kernels.Transposed, Height: 64}, 2, 76, 1, dt.PackedColumns)
}

// wantCopyFactored has the kernel read A, write L elsewhere with zeros above it, and report that every member but the first fails.
func wantCopyFactored[T blas.Number](t *testing.T, s *device.Stream, v kernels.Variant, batch, n, span int, layout dt.Layout) {
	h, failing := choleskytest.Definite[T](1, batch, n), n-3
	var want []status.Failure
	for member := 1; member < batch; member++ {
		h.Data[h.Shape.Index(member, failing, failing)] = 0
		want = append(want, status.Failure{Member: member, Pivot: failing, Cause: failure.NotPositive})
	}
	a, l := dt.Place(t, s, dt.Scattered, h.Data, batch, n, n), dt.Place(t, s, layout, dt.Unset[T](h.Shape).Data, batch, n, n)
	w := launch.Scratch{Stream: s}
	st := status.New(&w, batch)
	w.Queue(kernels.NewPlan(v, "batch", batch, "n", n, "zeros", true, "span", span), "a", a.Matrix, "l", l.Matrix, "info", nil, "status", st.Arg())
	got := st.Wait()
	dt.Check(t, w.Close())
	if !slices.Equal(got, want) {
		t.Errorf("%v reports %v, want %v", v, got, want)
	}
	factors := dt.Host[T]{Shape: h.Shape, Data: l.Result(t)}
	dt.WantClose(t, a.Result(t), h.Data, 0)
	dt.WantClose(t, choleskytest.Above(factors), make([]T, batch*n*(n-1)/2), 0)
	h.Shape[0] = 1
	dt.WantSmall(t, kernels.Symbol(v), choleskytest.FactorError(h, factors))
}
