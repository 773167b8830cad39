package gemm_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

// checkTriangles completes a plan for one triangle of an n×n C, with a triangular A that has ones on its diagonal.
func checkTriangles[T dt.Number](t *testing.T, s *device.Stream, plan kernels.Plan, trans kernels.Trans, n int, ofC, ofA kernels.Uplo) {
	t.Helper()
	shape, alpha, beta := dt.Shape{1, n, n}, dt.As[T](-1+0.5i), dt.As[T](2-1i)
	a, b, c := dt.RandomHost[T](1, shape), dt.RandomHost[T](2, shape), dt.RandomHost[T](3, shape)
	cut := func(beyond, diagonal T) dt.Host[T] {
		return dt.Tabulate(shape, func(_, i, j int) T {
			return [...]T{beyond, diagonal, a.At(0, i, j)}[1+max(-1, min(1, (j-i)*gemm.Sign(ofA)))]
		})
	}
	nan, other := dt.As[T](math.NaN()), map[kernels.Trans]dt.Layout{kernels.NoTrans: dt.PackedColumns, kernels.Transposed: dt.Packed}
	out := dt.Place(t, s, dt.Packed, c.Data, 1, n, n)
	plan = plan.With("batch", 1, "m", n, "n", n, "k", n, "part_k", n, "conj_a", false, "conj_b", true,
		"c_triangle", gemm.Sign(ofC), "real_diagonal", false, "triangle", gemm.Sign(ofA), "unit", true)
	dt.Check(t, launch.Queue(s, plan, "alpha", alpha, "beta", beta, "c", out.Matrix,
		"a", dt.PlaceAll(t, s, layouts[trans], cut(nan, nan))[0], "b", dt.PlaceAll(t, s, other[trans], b)[0]))

	got, left, right := dt.Host[T]{Shape: shape, Data: out.Result(t)}, cut(0, 1), dt.ConjAll(b)
	for i := range n {
		from, to := 0, i+1
		if ofC == kernels.Upper {
			from, to = i, n
		}
		part := func(h dt.Host[T], top, rows, first, cols int) dt.Host[T] {
			return dt.Tabulate(dt.Shape{1, rows, cols}, func(_, i, j int) T { return h.At(0, top+i, first+j) })
		}
		dt.WantSmall(t, kernels.Symbol(plan.Variant()), dt.ProductError(part(got, i, 1, from, to-from), alpha, part(left, i, 1, 0, n), part(right, 0, n, from, to-from), beta, part(c, i, 1, from, to-from)))
		dt.WantClose(t, got.Data[i*n:][:from], c.Data[i*n:][:from], 0)
		dt.WantClose(t, got.Data[i*n:][to:n], c.Data[i*n:][to:n], 0)
	}
}

// Each product has a whole tile and ragged ones. sm_75 and sm_80 have only the smallest tiles tried.
func TestEveryTriangleVariant(t *testing.T) {
	check := map[ptx.Type]func(*testing.T, *device.Stream, kernels.Plan, kernels.Trans, int, kernels.Uplo, kernels.Uplo){
		ptx.F32: checkTriangles[float32], ptx.F64: checkTriangles[float64], ptx.C64: checkTriangles[complex64], ptx.C128: checkTriangles[complex128],
	}
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		class, turn := s.Device().Info().Class(), 0
		for _, variant := range gemm.Variants(class) {
			if v, ok := variant.(gemm.TriangleTiled); ok && (class.Target > ptx.SM80 || v.Size == 32 || dt.Large()) {
				for _, n := range dt.Sizes([]int{v.Size + 4}, 3*v.Size) {
					down := kernels.CeilDiv(n, v.Size)
					check[v.DType](t, s, kernels.NewPlan(v, "tiles", down*(down+1)/2), v.Trans, n, kernels.Uplos[turn%2], kernels.Uplos[turn/3%2])
					turn++
				}
			}
			if v, ok := variant.(gemm.TriangleFitted); ok {
				for _, n := range dt.Sizes([]int{max(v.Width, 48) + 3}, 33, 100, 150) { // of two tiles or more each way, but for 33
					check[v.DType](t, s, kernels.NewPlan(v, "warps", 3), kernels.Transposes[turn/4%2], n, kernels.Uplos[turn%2], kernels.Uplos[turn/3%2])
					turn++
				}
			}
		}
	})
}
