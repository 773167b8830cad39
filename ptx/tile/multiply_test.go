package tile_test

import (
	"fmt"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestMulAdd(t *testing.T) {
	dt.Four(t, testMulAdd[float32], testMulAdd[float64], testMulAdd[complex64], testMulAdd[complex128])
}

func testMulAdd[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		warp := r.warp()
		// Three rows of squares take both of sm_90's heights, and the depths take each step, and none.
		for _, depth := range []int{16, 12, 3} {
			a, b := integers[T](6, 24, depth), integers[T](7, depth, 8)
			left, right := r.shared(a, tile.LeftFactor(r.class, r.elem, 24, depth)), r.shared(b, tile.RightFactor(r.class, r.elem, depth, 8))
			sums := warp.Accumulator(r.elem, 24, 8)
			sums.MulAdd(left, right)
			sums.MulSub(sums.Left(left.Conj()), sums.Right(right))
			want := plusProduct(plusProduct(zeros[T](24, 8), 1, a, b), -1, dt.ConjAll(a), b)
			sums.MulAdd(left, right.Conj())
			sums.Store(r.expect(fmt.Sprint("depth ", depth), plusProduct(want, 1, a, dt.ConjAll(b))))
		}
	})
}

func TestMulAddInAnyFragment(t *testing.T) {
	dt.Four(t, testAnyFragment[float32], testAnyFragment[float64], testAnyFragment[complex64], testAnyFragment[complex128])
}

func testAnyFragment[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		warp, a, b, c := r.warp(), integers[T](8, 16, 16), integers[T](9, 16, 16), integers[T](10, 16, 16)
		left, right, start := r.shared(a, tile.ColMajor(16, 16)), r.shared(b, tile.RowMajor(16, 16)), r.shared(c, tile.RowMajor(16, 16))
		for n, f := range fragments[:4] {
			sums := warp.Load(start, f.Fragment)
			var factors [2]tile.Factor
			switch n {
			case 0:
				factors = [2]tile.Factor{warp.Load(left, f.Fragment), warp.Load(right, f.Fragment)}
			case 1:
				factors = [2]tile.Factor{sums.Left(left), sums.Right(right)}
			case 2:
				factors = [2]tile.Factor{left, warp.Load(right, f.T())}
			default:
				factors = [2]tile.Factor{warp.Load(left, f.Fragment), right}
			}
			sums.MulSub(factors[0], factors[1])
			sums.Store(r.expect(f.name, plusProduct(c, -1, a, b)).AssumeAligned(1))
		}

		// Factors may come straight from a view, and sums may have longer runs.
		shapeless := func(h dt.Host[T]) tile.View {
			v := r.input(h, dt.Padded).AssumeAligned(1)
			v.Rows, v.Cols = nil, nil
			return v.Tile(0, 0, 16, 16)
		}
		inRuns := warp.Load(start, tile.MMAFragmentInRuns(16, 16, 4)).Convert(warp.Accumulator(r.elem, 8, 8).Type())
		inRuns.MulSub(inRuns.Left(shapeless(a)), inRuns.Right(shapeless(b)))
		inRuns.Store(r.expect("in runs", plusProduct(c, -1, a, b)).AssumeAligned(1))

		// Each group of 4 lanes has a product of its own.
		quad := tile.Lanes(r.Kernel, r.class, 4)
		sums := quad.Accumulator(r.elem, 2, 16)
		sums.MulAdd(left.Tile(quad.Index(), 0, 2, 4), right.Tile(0, 0, 4, 16))
		sums.Store(r.expect("groups", plusProduct(zeros[T](16, 16), 1, window(a, 0, 0, 16, 4, 0), b)).Tile(quad.Index(), 0, 2, 16))

		parts := warp.Load(left.Tile(0, 0, 8, 8), tile.MMAFragment(8, 8)).Map(builder.Value.Real)
		sums = warp.Accumulator(r.elem, 8, 8)
		sums.MulAdd(parts, right.Tile(0, 0, 8, 8))
		realPart := matrixOf(8, 8, func(i, j int) T { return dt.As[T](real(dt.As[complex128](a.At(0, i, j)))) })
		sums.Store(r.expect("real factor", plusProduct(zeros[T](8, 8), 1, realPart, b)))
	})
}

// The right result does not show which instructions gave it.
func TestInstructionsOfAProduct(t *testing.T) {
	for _, c := range []struct {
		class ptx.Class
		elem  ptx.Type
		want  map[string]int
	}{
		{ptx.SM90.Class(), ptx.F64, map[string]int{"m16n8k8": 2, "ld.shared.v2.f64": 2, "shfl": 0, "fma": 0}},
		{ptx.SM90.Class(), ptx.C64, map[string]int{"m16n8k8": 8, "ld.shared.v4.f32": 2, "shfl": 0, "fma": 0}},
		{ptx.SM80.Class(), ptx.F32, map[string]int{"m8n8k4": 8, "shfl": 0, "fma": 0}},
		{ptx.Class{Target: ptx.SM90}, ptx.F32, map[string]int{"mma": 0, ".f64": 0, "fma": 64, "ld.shared.v4.f32": 8}},
	} {
		k := builder.New("product")
		warp, f := tile.Lanes(k, c.class, 32), tile.MMAFragment(16, 8).T()
		x := warp.Load(tile.DeclareView(k, "x", c.elem).AssumeAligned(1), f)
		sums := warp.Zeros(warp.Accumulator(c.elem, 8, 8).Type(), tile.MMAFragment(16, 16).T())
		sums.MulSub(tile.DeclareShared(k, "l", c.elem, tile.RowMajor(16, 8)), x)
		sums.Store(tile.DeclareView(k, "b", c.elem))
		text := dt.Must(k.PTX(c.class.Target))(t)
		for instruction, want := range c.want {
			if got := strings.Count(text, instruction); got != want {
				t.Errorf("%v in %v has %d of %s, want %d", c.class, c.elem, got, instruction, want)
			}
		}
	}
}
