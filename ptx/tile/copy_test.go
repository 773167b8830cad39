package tile_test

import (
	"fmt"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestCopy(t *testing.T) {
	dt.Four(t, testCopy[float32], testCopy[float64], testCopy[complex64], testCopy[complex128])
}

func testCopy[T dt.Number](t *testing.T) {
	onEachClass(t, 96, func(r *rig[T]) {
		block, h := tile.Block(r.Kernel, r.class, 96), integers[T](11, 20, 36)
		check := func(what string, g tile.Group, layout tile.Layout, src tile.View, want dt.Host[T]) {
			dst := tile.DeclareShared(r.Kernel, "tile_"+r.name(), r.elem, layout)
			r.If(r.ThreadID().Lt(g.Size()), func() {
				g.Copy(dst, src)
				g.Commit()
				g.Wait(0)
			})
			rows, cols := dst.Shape()
			r.expectShared(what, dst, window(want, 0, 0, rows, cols, 0))
		}
		swizzled := tile.RowMajor(8, 32).Swizzled(4, 4)
		for _, layout := range append(dt.Layouts, dt.PackedColumns) {
			src := r.input(h, layout)
			check(layout.String(), block, swizzled, src, h)
			check(layout.String()+" at the edges", block, swizzled, src.From(15, 8), window(h, 15, 8, 8, 32, 0))
			check(layout.String()+" by columns", r.warp(), tile.ColMajor(12, 5).Padded(4), src, h)
		}
		packed := r.input(h, dt.Packed)
		check("aligned", tile.Warps(r.Kernel, r.class, 0, 2, 1), tile.RowMajor(9, 12), packed.AssumeAligned(4).From(13, 28), window(h, 13, 28, 9, 12, 0))
		check("transposing", block, tile.ColMajor(16, 8), packed.AssumeAligned(4), h)
		check("lower", block, swizzled, r.input(band(h, -20, 0, unset[T]()), dt.Packed).Lower(0), band(h, -20, 0, 0))

		row := tile.DeclareShared(r.Kernel, "row", r.elem, tile.RowMajor(1, 48))
		id := r.ThreadID()
		block.CopyVector(row.At(0, id).When(id.Lt(48)), packed.At(2, id).When(id.Lt(36)), 1)
		block.Commit()
		block.Wait(0)
		r.expectShared("vector", row, window(h, 2, 0, 1, 48, 0))
	})
}

func TestCopier(t *testing.T) { dt.Both(t, testCopier[float32], testCopier[float64]) }

func testCopier[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		warp, h := r.warp(), integers[T](16, 12, 20)
		check := func(what string, layout tile.Layout, src tile.View) {
			both := tile.DeclareShared(r.Kernel, "tile_"+r.name(), r.elem, layout)
			copier := warp.Copier(both.Tile(0, 0, 4, 16), src)
			copier.Copy(both.Tile(0, 0, 4, 16), 6, r.Const(ptx.S32, 8))
			copier.Copy(both.Tile(1, 0, 4, 16), r.Const(ptx.S32, 10), 8)
			warp.Commit()
			warp.Wait(0)
			r.expectShared(what, both, window(h, 6, 8, 8, 16, 0))
		}
		swizzled := tile.RowMajor(8, 16).Swizzled(4, 4)
		check("in vectors", swizzled, r.input(h, dt.Packed).AssumeAligned(4))
		check("in vectors by columns", tile.ColMajor(8, 16), r.input(h, dt.PackedColumns).T().AssumeAligned(2).T())
		check("padded", swizzled, r.input(h, dt.Padded))
		check("transposing", tile.ColMajor(8, 16), r.input(h, dt.Packed))
	})
}

// A tile that is just inside a triangle moves in vectors, and one that is just not must not.
func TestCopyNearTheEdgeOfATriangle(t *testing.T) {
	onEachClass(t, 32, func(r *rig[float32]) {
		warp, h := r.warp(), integers[float32](15, 8, 8)
		src := r.input(h, dt.Packed)
		check := func(what string, src tile.View, want dt.Host[float32]) {
			dst := tile.DeclareShared(r.Kernel, "tile_"+r.name(), r.elem, tile.RowMajor(8, 8))
			warp.Copy(dst, src)
			warp.Commit()
			warp.Wait(0)
			r.expectShared(what, dst, want)
		}
		for _, d := range []int{6, 7} {
			check("lower", src.Lower(d), band(h, -8, d, 0))
			check("upper", src.AssumeAligned(4).Upper(-d), band(h, -d, 8, 0))
		}
	})
}

func TestRing(t *testing.T) {
	dt.Four(t, testRing[float32], testRing[float64], testRing[complex64], testRing[complex128])
}

func testRing[T dt.Number](t *testing.T) {
	onEachClass(t, 64, func(r *rig[T]) {
		block, h := tile.Block(r.Kernel, r.class, 64), integers[T](12, 4, 44)
		src, layouts := r.input(h, dt.Packed), []tile.Layout{tile.RowMajor(1, 1), tile.RowMajor(4, 8)}
		// The warps read each other's copies. The sequences are shorter than the ring, and go round it twice.
		half, other := tile.Blocked(tile.Spread{Size: 2, Lanes: 2}, tile.Spread{Size: 8, Lanes: 8}), r.Warp().Xor(1)
		for _, ring := range []*tile.Ring{block.Ring("two", r.elem, 2, layouts...), block.RingIn(r.Shared("four", r.elem, 4*36), 4, layouts...)} {
			for _, end := range []int{0, 9, 44} {
				dst := r.expect(fmt.Sprint("to ", end), window(window(h, 0, 0, 4, (end+7)&^7, 0), 0, 0, 4, 44, unset[T]()))
				ring.Start(r.Const(ptx.S32, end), 8, func(at builder.Value, stage []tile.Shared) {
					block.Copy(stage[0], src)
					block.Copy(stage[1], src.From(0, at))
				})
				ring.Each(func(at builder.Value, stage []tile.Shared) {
					block.Warp().Load(stage[1].Tile(other, 0, 2, 8), half).Store(dst.From(other.Mul(2), at))
				})
			}
		}
	})
}

func TestStaggeredRing(t *testing.T) {
	onEachClass(t, 256, func(r *rig[float64]) {
		block, h := tile.Block(r.Kernel, r.class, 256), integers[float64](15, 8, 7*32)
		// Each warp copies a row, and reads one of the other half's.
		src, row, other := r.input(h, dt.Packed).AssumeAligned(1), tile.Blocked(tile.Spread{Size: 1}, tile.Spread{Size: 32, Lanes: 32}), r.Warp().Xor(4)
		for _, stages := range []int{2, 3} {
			ring := block.Ring(fmt.Sprint("stages", stages), r.elem, stages, tile.RowMajor(8, 32)).Staggered()
			for _, end := range []int{32, 7 * 32} {
				dst := r.expect(fmt.Sprint(stages, " stages to ", end), window(window(h, 0, 0, 8, end, 0), 0, 0, 8, 7*32, unset[float64]()))
				ring.Start(end, 32, func(at builder.Value, stage []tile.Shared) { block.Copy(stage[0], src.From(0, at)) })
				ring.Each(func(at builder.Value, stage []tile.Shared) {
					block.Warp().Load(stage[0].Tile(other, 0, 1, 32), row).Store(dst.From(other, at))
				})
			}
		}
	})
}
