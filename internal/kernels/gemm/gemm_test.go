package gemm_test

import (
	"fmt"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Which variant blas.Gemm takes depends on the device's size, so here they are launched by name.

// product is C = alpha·A·B + beta·C, and how its operands lie in memory.
type product struct {
	gemm.Problem
	a, b, c dt.Layout
	beta    complex128
}

var layouts = map[kernels.Trans]dt.Layout{kernels.NoTrans: dt.Packed, kernels.Transposed: dt.PackedColumns}

func newProduct(t ptx.Type, m, n, k int, transA, transB kernels.Trans) product {
	return product{gemm.Problem{DType: t, Batch: 1, M: m, N: n, K: k}, layouts[transA], layouts[transB], dt.Packed, 2 - 1i}
}

// conjugating returns p with one of the four ways to conjugate.
func (p product) conjugating(way int) product {
	p.ConjA, p.ConjB = way&1 != 0, way&2 != 0
	return p
}

func (p product) checkVariant(t *testing.T, s *device.Stream, v kernels.Variant, warps int) {
	t.Helper()
	p.check(t, s, kernels.NewPlan(v, "batch", p.Batch, "m", p.M, "n", p.N, "k", p.K, "part_k", p.K, "conj_a", p.ConjA, "conj_b", p.ConjB, "warps", warps))
}

func (p product) check(t *testing.T, s *device.Stream, plan kernels.Plan) {
	t.Helper()
	check := map[ptx.Type]func(*testing.T, *device.Stream, product, kernels.Plan){
		ptx.F32: check[float32], ptx.F64: check[float64], ptx.C64: check[complex64], ptx.C128: check[complex128],
	}
	check[p.DType](t, s, p, plan)
}

func check[T dt.Number](t *testing.T, s *device.Stream, p product, plan kernels.Plan) {
	t.Helper()
	operand := func(seed uint64, layout dt.Layout, single, conjugated bool, rows, cols int) (dt.Host[T], dt.Placed[T]) {
		h := dt.Host[T]{Shape: dt.Shape{p.Batch, rows, cols}}
		if single {
			h.Shape[0] = 1
		}
		h.Data = dt.Random[T](seed, h.Shape.Len())
		placed := dt.Place(t, s, layout, h.Data, h.Shape[0], rows, cols)
		if conjugated {
			h = dt.ConjAll(h)
		}
		return h, placed
	}
	a, left := operand(1, p.a, p.SingleA, p.ConjA, p.M, p.K)
	b, right := operand(2, p.b, p.SingleB, p.ConjB, p.K, p.N)
	c, out := operand(3, p.c, false, false, p.M, p.N)
	alpha, beta := dt.As[T](-1+0.5i), dt.As[T](p.beta)
	dt.Check(t, launch.Queue(s, plan, "alpha", alpha, "beta", beta, "c", out.Matrix, "a", left.Matrix, "b", right.Matrix))
	got := dt.Host[T]{Shape: c.Shape, Data: out.Result(t)}
	dt.WantSmall(t, fmt.Sprintf("%s on %+v", kernels.Symbol(plan.Variant()), p), dt.ProductError(got, alpha, a, b, beta, c))
}

// Each product has a whole tile and a ragged one, and more slices than the ring holds. The four
// transposes of a tiling take turns to conjugate. sm_75 and sm_80 have only two of them tried.
func TestEveryTiledVariant(t *testing.T) {
	dt.NeedTime(t)
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		class := s.Device().Info().Class()
		for i, variant := range gemm.Variants(class) {
			switch v := variant.(type) {
			case gemm.Tiled:
				if class.Target > ptx.SM80 || v.TransA == v.TransB {
					depth := 36
					if class.HasFloat64MMA() {
						depth += 64 / v.DType.Parts() / v.DType.Parts()
					}
					for _, depth := range dt.Sizes([]int{depth}, 324) { // which goes round the ring several times
						newProduct(v.DType, v.Size, v.Size+4, depth, v.TransA, v.TransB).conjugating(i).checkVariant(t, s, v, 0)
					}
				}
			case gemm.Tall:
				newProduct(ptx.F64, 128, 68, 84, kernels.NoTrans, kernels.NoTrans).checkVariant(t, s, v, 0)
				newProduct(ptx.F64, 127, 63, 65, kernels.NoTrans, kernels.NoTrans).checkVariant(t, s, v, 0)
			}
		}
	})
}

func TestTiledOutOfAlignment(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		for _, dtype := range kernels.Numbers {
			for i, shape := range [][3]int{{31, 32, 131}, {32, 31, 100}, {29, 30, 96}, {32, 32, 97}, {31, 31, 31}} {
				v := gemm.Tiled{DType: dtype, TransA: kernels.Transposes[i/2%2], TransB: kernels.Transposes[i%2], Size: 32}
				p := newProduct(dtype, shape[0], shape[1], shape[2], v.TransA, v.TransB).conjugating(i + 1)
				if i == 3 {
					p.a, p.b, p.c = dt.Scattered, dt.Reversed, dt.Padded
				}
				p.checkVariant(t, s, v, 0)
			}
		}
	})
}

// The depths are on both sides of a step and of a slice, and the tiles whole and ragged.
func TestEveryFittedVariant(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		depths, turn := []int{1, 32, 33, 36, 37, 72, 73, 113}, 0
		for _, variant := range gemm.Variants(s.Device().Info().Class()) {
			v, ok := variant.(gemm.Fitted)
			for i := 0; ok && i < 3; i++ {
				m, n, warps := []int{49, 64, 97}[i], v.Width+[]int{1, 17, -7}[i], []int{3, 4, 8}[i]
				if v.DType == ptx.C128 {
					warps = min(warps, 6) // for which sm_80 has the shared memory
				}
				p := newProduct(v.DType, m, n, depths[turn%len(depths)], kernels.Transposes[turn%2], kernels.Transposes[turn/2%2])
				p.conjugating(turn).checkVariant(t, s, v, warps)
				turn++
			}
			if ok && v.DType == ptx.C128 && v.Width < 32 { // for which one warp is enough
				newProduct(v.DType, 21, 30, 45, kernels.Transposed, kernels.Transposed).checkVariant(t, s, v, 1)
			}
		}
	})
}

// A card of one small multiprocessor makes a short batch take several blocks, of which the last is not full.
func TestTiny(t *testing.T) {
	all := append([]dt.Layout{dt.PackedColumns}, dt.Layouts...)
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		card := tuning.Card{Class: s.Device().Info().Class(), Multiprocessors: 1, SharedBytes: 64 << 10}
		for i, shape := range [][3]int{{3, 3, 3}, {16, 16, 16}, {13, 5, 7}, {13, 1, 16}, {9, 4, 1}, {1, 1, 5}, {70, 4, 9}, {1001, 2, 3}, {12, 12, 12}} {
			for j, dtype := range kernels.Numbers {
				m, n, k := shape[0], shape[1], shape[2]
				p := product{gemm.Problem{DType: dtype, M: m, N: n, K: k}, all[(i+j)%6], all[(i+2*j)%6], all[(2*i+j)%6], []complex128{0, 1 + 2i}[i%2]}.conjugating(i)
				p.Batch, p.SingleA, p.SingleB = tuning.Gemm.For(card).TinyElements/(m*(n+k))+1, (i+j)%3 == 1, (i+j)%3 == 2
				plan := p.Plan(card)
				if plan.Variant() != (gemm.Tiny{DType: dtype}) {
					t.Fatalf("%+v takes %v", p, plan.Variant())
				}
				p.check(t, s, plan)
			}
		}
	})
}
