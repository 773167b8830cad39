package tile_test

import (
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestLoadAndStoreViews(t *testing.T) {
	dt.Four(t, testViews[float32], testViews[float64], testViews[complex64], testViews[complex128])
}

func testViews[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		warp := r.warp()
		for i, f := range fragments {
			// Packed rows of 12 allow vectors, and the other layouts do not.
			for _, layout := range []dt.Layout{dt.Packed, dt.Layouts[1+i%4]} {
				h, name := integers[T](1, 13, 12), f.name+" "+layout.String()
				x := warp.LoadOr(r.input(h, layout), f.Fragment, 7)
				x.Store(expectOf(r, name+" padded", window(h, 0, 0, 16, 16, 7), dt.Packed))
				x.Store(expectOf(r, name+" cut", window(h, 0, 0, 9, 7+i, 0), layout))
			}
		}

		h, f := integers[T](2, 20, 24), tile.MMAFragment(16, 16)
		whole := r.input(h, dt.Packed)
		warp.Load(whole.Tile(1, r.Const(ptx.S32, 1), 8, 12), f).Store(r.expect("tile", window(window(h, 8, 12, 8, 12, 0), 0, 0, 16, 16, 0)))
		warp.Load(whole.AssumeAligned(4).From(6, 12), f).Store(r.expect("aligned", window(h, 6, 12, 16, 16, 0)).AssumeAligned(2))
		warp.Load(whole.AssumeAligned(4).T(), f.T()).Store(r.expect("aligned columns", window(h.T(), 0, 0, 16, 16, 0)))

		byHand := tile.View{First: whole.First, RowStride: r.Const(ptx.S32, 24), ColStride: r.Const(ptx.U32, 1), Rows: r.Const(ptx.S64, 9)}
		warp.Load(byHand, f).Store(r.expect("strides of other types", window(window(h, 0, 0, 9, 16, 0), 0, 0, 16, 16, 0)))

		lower := r.input(band(h, -20, 1, unset[T]()), dt.Padded).Lower(1)
		warp.Load(lower.From(3, r.Const(ptx.S32, 1)), f).Store(r.expect("lower", window(band(h, -20, 1, 0), 3, 1, 16, 16, 0)))
		warp.Load(lower.T(), f).Store(r.expect("lower transposed", window(band(h, -20, 1, 0).T(), 0, 0, 16, 16, 0)))
		warp.Load(whole, f).Store(r.expect("upper", band(window(h, 0, 0, 16, 16, 0), 2, 16, unset[T]())).Upper(2))
	})
}

func TestLoadAndStoreShared(t *testing.T) {
	dt.Four(t, testShared[float32], testShared[float64], testShared[complex64], testShared[complex128])
}

func testShared[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		warp, h, one := r.warp(), integers[T](3, 16, 32), r.Const(ptx.S32, 1)
		right := window(h, 0, 16, 16, 16, 0)
		for i, layout := range []tile.Layout{
			tile.LeftFactor(r.class, r.elem, 16, 32), tile.RightFactor(r.class, r.elem, 32, 16).T(),
			tile.RowMajor(16, 32).Padded(1), tile.ColMajor(16, 32).Swizzled(8, 2), tile.RowMajor(16, 32).Swizzled(32, 1),
		} {
			s, f := r.shared(h, layout), fragments[i]
			x := warp.Load(s.Tile(0, one, 16, 16), f.Fragment)
			x.Store(r.expect(f.name+" loaded", right))
			warp.Load(s.Conj().T().Tile(1, 0, 16, 16), f.Fragment).Store(r.expect(f.name+" adjoint", dt.ConjAll(right.T())))
			x.Store(s.Tile(0, one.Sub(1), 16, 16).Conj())
			r.expectShared(f.name+" stored", s.Tile(0, 0, 16, 16), dt.ConjAll(right))
		}

		// A part that starts at no multiple of its size shares bits with the offsets within it.
		s := r.shared(h, tile.RowMajor(16, 32).Swizzled(4, 4)).Tile(one, one, 3, 13).Tile(0, 0, 2, 12)
		warp.Load(s, tile.Blocked(tile.Spread{Size: 2}, tile.Spread{Size: 12, Lanes: 2, Run: 2})).Store(r.expect("odd part", window(h, 3, 13, 2, 12, 0)))
	})
}

// The layouts are promised in diagrams, so that other code can share their memory and their lanes.
func TestDiagrams(t *testing.T) {
	onEachClass(t, 32, func(r *rig[float64]) {
		memory := r.Shared("memory", r.elem, 64)
		r.For(r.Lane(), 64, 32, func(i builder.Value) { memory.Store(i, i.Convert(r.elem)) })
		places := func(name string, layout tile.Layout, want func(i, j int) int) {
			rows, cols := layout.Shape()
			r.expectShared(name, layout.In(r.Kernel, memory), matrixOf(rows, cols, func(i, j int) float64 { return float64(want(i, j)) }))
		}
		places("padded", tile.RowMajor(3, 5).Padded(2), func(i, j int) int { return 7*i + j })
		places("columns", tile.ColMajor(3, 5), func(i, j int) int { return i + 3*j })
		places("swizzled", tile.RowMajor(8, 8).Swizzled(4, 2), func(i, j int) int { return 8*i + (j ^ i%4*2) })

		lanes := func(name string, x tile.Registers, want func(i, j int) int) {
			rows, cols := x.Shape()
			x = x.Map(func(builder.Value) builder.Value { return r.Lane().Convert(r.elem) })
			x.Store(r.expect(name, matrixOf(rows, cols, func(i, j int) float64 { return float64(want(i, j)) })))
		}
		blocked := tile.Blocked(tile.Spread{Size: 4, Lanes: 2}, tile.Spread{Size: 16, Lanes: 4, Run: 2})
		lanes("blocked", r.warp().Zeros(r.elem, blocked), func(i, j int) int { return i%2*4 + j/2%4 })
		lanes("reordered", r.warp().Zeros(r.elem, blocked.Reorder(1, 2, 0)), func(i, j int) int { return i%2 + j/2%4*2 })
		sums := r.warp().Zeros(r.elem, tile.MMAFragment(8, 8))
		lanes("sums", sums, func(i, j int) int { return 4*i + j/2 })
		if r.class.HasFloat64MMA() {
			lanes("left", sums.Left(tile.RowMajor(8, 4).In(r.Kernel, memory)), func(i, j int) int { return 4*i + j })
			lanes("right", sums.Right(tile.RowMajor(4, 8).In(r.Kernel, memory)), func(i, j int) int { return i + 4*j })
		}
	})
}
