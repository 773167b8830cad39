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

// Plans choose the higher tiles and the wider groups only at orders that are too large to emulate.
func TestEveryTiledVariant(t *testing.T) {
	dt.Four(t, testTiled[float32], testTiled[float64], testTiled[complex64], testTiled[complex128])
}

func testTiled[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, v := range cholesky.Variants(launch.Card(s).Class) {
		v, ok := v.(cholesky.Tiled)
		switch {
		case !ok || v.DType != device.TypeOf[T]():
		case v.Trans == kernels.NoTrans:
			wantCopyFactored[T](t, s, v, 1, 2*v.Height+4, 2, dt.Packed)
		default:
			wantCopyFactored[T](t, s, v, 2, v.Height+12, 1, dt.PackedColumns)
		}
	}
}

// wantCopyFactored has the kernel read A, write L elsewhere with zeros above it, and report that every member but the first fails.
func wantCopyFactored[T blas.Number](t *testing.T, s *device.Stream, v cholesky.Tiled, batch, n, span int, layout dt.Layout) {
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
