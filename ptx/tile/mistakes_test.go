package tile_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// parts are sound things to make mistakes with.
type parts struct {
	k           *builder.Kernel
	block, warp tile.Group
	view        tile.View
	shared      tile.Shared    // 16×8
	sums        tile.Registers // 16×16
	x, id       builder.Value
}

// wantMistake checks that the kernel's first error says want, at the line of the call, which has all of write.
func wantMistake(t *testing.T, want string, write func(p parts)) {
	t.Helper()
	_, file, line, _ := runtime.Caller(1)
	for _, class := range []ptx.Class{ptx.SM75.Class(), ptx.SM90.Class()} {
		k := builder.New("mistaken")
		p := parts{k: k, block: tile.Block(k, class, 64), view: tile.DeclareMatrix(k, "a", ptx.F64), x: k.Param("x", ptx.F64), id: k.ThreadID()}
		p.warp, p.shared = p.block.Warp(), tile.DeclareShared(k, "s", ptx.F64, tile.RowMajor(16, 8))
		p.sums = p.warp.Accumulator(ptx.F64, 16, 16)
		write(p)
		_, err := k.Build(class.Target)
		if first, _, _ := strings.Cut(fmt.Sprint(err), "\n"); !strings.Contains(first, fmt.Sprintf("%s:%d", file, line)) || !strings.Contains(first, want) {
			t.Errorf("for %v the error is %v, want %q at this line", class, err, want)
		}
	}
}

func values(v ...builder.Value) []builder.Value { return v }

func TestMistakenLayouts(t *testing.T) {
	declare := func(p parts, l tile.Layout) { p.block.Copy(tile.DeclareShared(p.k, "t", ptx.F64, l), p.view) }
	wantMistake(t, "cannot be 0×4", func(p parts) { declare(p, tile.ColMajor(0, 4).Padded(1).Swizzled(2, 2)) })
	wantMistake(t, "cannot be 8×-1", func(p parts) { declare(p, tile.LeftFactor(ptx.SM90.Class(), ptx.F64, 8, -1)) })
	wantMistake(t, "cannot be 4096×4096", func(p parts) { declare(p, tile.RowMajor(4096, 4096)) })
	wantMistake(t, "padded by -1", func(p parts) { declare(p, tile.RowMajor(4, 4).Padded(-1)) })
	wantMistake(t, "divides the line of 12", func(p parts) { declare(p, tile.RowMajor(4, 12).Swizzled(4, 2)) })
	wantMistake(t, "period 0", func(p parts) { declare(p, tile.RowMajor(4, 12).Swizzled(0, 2)) })
	wantMistake(t, "zero Layout", func(p parts) { declare(p, tile.Layout{}) })
	wantMistake(t, "16×8 has no part (2, 0) of 8×8", func(p parts) { p.shared.Tile(2, 0, 8, 8) })
	wantMistake(t, "no part (0, 0) of 0×8", func(p parts) { p.shared.Tile(p.id, 0, 0, 8) })
	wantMistake(t, "no part (0, 8) of 1×1", func(p parts) { p.shared.At(0, 8) })
	wantMistake(t, "must be an integer", func(p parts) { p.shared.At(p.x, 0) })
	wantMistake(t, "must be an integer", func(p parts) { p.shared.Tile(0, 0.5, 8, 8) })
	wantMistake(t, "step of 3 is no power of two", func(p parts) { p.view.Every(p.k, 1, 3) })
	wantMistake(t, "cannot follow Lower", func(p parts) { p.view.Lower(0).Every(p.k, 2, 2) })
	wantMistake(t, "cannot be used as", func(p parts) { p.view.Tile("1", 0, 8, 8) })
}

func TestMistakenCopiers(t *testing.T) {
	wantMistake(t, "that it was made for", func(p parts) { p.block.Copier(p.shared, p.view).Copy(p.shared.Tile(0, 0, 8, 8), 0, 0) })
	wantMistake(t, "that it was made for", func(p parts) { p.block.Copier(p.shared, p.view).Copy(p.shared.T(), 0, 0) })
	wantMistake(t, "zero Group", func(p parts) { tile.Copier{}.Copy(p.shared, 0, 0) })
}

func TestMistakenFragments(t *testing.T) {
	type spread = tile.Spread
	wantMistake(t, "8 lanes cannot share 12", func(p parts) { p.warp.Accumulator(ptx.F64, 12, 8).MulAdd(p.shared, p.shared) })
	wantMistake(t, "3 lanes cannot share", func(p parts) { p.warp.Load(p.view, tile.Blocked(spread{Size: 6, Lanes: 3}, spread{Size: 1})) })
	wantMistake(t, "8×8 lanes is more than a warp", func(p parts) { p.warp.Load(p.view, tile.Blocked(spread{8, 8, 1}, spread{8, 8, 1})) })
	wantMistake(t, "[0 0] is no order", func(p parts) { p.warp.Load(p.view, tile.MMAFragment(8, 8).Reorder(0, 0)) })
	wantMistake(t, "zero Fragment", func(p parts) { p.warp.Load(p.view, tile.Fragment{}) })
	wantMistake(t, "32 lanes does not fit a group of 8", func(p parts) { tile.Lanes(p.k, ptx.Class{}, 8).Load(p.view, tile.MMAFragment(8, 8)) })
	wantMistake(t, "far beyond its registers", func(p parts) { p.warp.Accumulator(ptx.F64, 4096, 4096) })
	wantMistake(t, "use Lanes", func(p parts) { p.block.Accumulator(ptx.F64, 64, 64) })
	wantMistake(t, "cannot be cut into tiles of 4×8", func(p parts) { p.sums.Tile(0, 0, 4, 8) })
	wantMistake(t, "cannot be cut into tiles of 12×16", func(p parts) { p.sums.From(4, 0) })
	wantMistake(t, "no part (0, 16)", func(p parts) { p.sums.From(0, 16) })
	wantMistake(t, "no part (-1, 0)", func(p parts) { p.sums.Tile(-1, 0, 8, 8) })
}

func TestMistakenShapesAndTypes(t *testing.T) {
	wantMistake(t, "16×8 and 16×8 cannot be added to a tile of 16×16", func(p parts) { p.sums.MulAdd(p.shared, p.shared) })
	wantMistake(t, "f64 and f64 cannot be added to f32", func(p parts) { p.sums.Convert(ptx.F32).MulAdd(p.shared, p.shared.T()) })
	wantMistake(t, "c128 and f64 cannot be added to f64", func(p parts) { p.sums.MulAdd(p.sums.Convert(ptx.C128), p.sums.Scale(1)) })
	wantMistake(t, "a factor shares its variables", func(p parts) { p.sums.MulAdd(p.sums.Scale(1), p.sums.T()) })
	wantMistake(t, "a factor is nil", func(p parts) { p.sums.MulSub(p.shared, nil) })
	wantMistake(t, "16×8 in shared memory does not match", func(p parts) { p.sums.Store(p.shared) })
	wantMistake(t, "16×8 in shared memory does not match", func(p parts) { p.warp.Load(p.shared, p.sums.Fragment()) })
	wantMistake(t, "8×16 in shared memory does not match", func(p parts) { p.sums.Left(p.shared.T()) })
	wantMistake(t, "must be a positive constant", func(p parts) { p.sums.Right(tile.View{First: p.shared.At(0, 0)}) })
	wantMistake(t, "runs of 2 or more", func(p parts) { p.warp.Zeros(ptx.F64, tile.MMAFragmentInRuns(8, 8, 1)) })
	wantMistake(t, "16×16 cannot be set to one of 8×16", func(p parts) { p.sums.Set(p.sums.Tile(0, 0, 8, 16)) })
	wantMistake(t, "cannot be zipped with one of 8×16", func(p parts) { p.sums.Zip(p.sums.Tile(0, 0, 8, 16), tile.Add) })
	wantMistake(t, "f64 cannot be copied to one of f32", func(p parts) { p.block.Copy(tile.RowMajor(1, 1).In(p.k, p.k.Scratch(ptx.F32, 1)), p.view) })
	wantMistake(t, "cannot conjugate", func(p parts) { p.block.Copy(p.shared.Conj(), p.view) })
	wantMistake(t, "2 or more stages", func(p parts) { p.block.Ring("r", ptx.F64, 1, tile.RowMajor(8, 8)) })
	wantMistake(t, "positive step", func(p parts) { p.block.Ring("r", ptx.F64, 2, tile.RowMajor(8, 8)).Start(8, 0, nil) })
	wantMistake(t, "needs a Start", func(p parts) { p.block.Ring("r", ptx.F64, 2, tile.RowMajor(8, 8)).Each(nil) })
}

func TestMistakenGroups(t *testing.T) {
	wantMistake(t, "lanes, not 12", func(p parts) { tile.Lanes(p.k, ptx.Class{}, 12).Sum(p.x) })
	wantMistake(t, "whole warps, not 48", func(p parts) { tile.Block(p.k, ptx.Class{}, 48).Sum(p.x) })
	wantMistake(t, "warps, not 0", func(p parts) { tile.Warps(p.k, ptx.Class{}, 0, 0, 1).Copy(p.shared, p.view) })
	wantMistake(t, "can be interleaved", func(p parts) { p.warp.Interleaved(64) })
	wantMistake(t, "constant size", func(p parts) { tile.Lanes(p.k, ptx.Class{}, p.id).Copy(p.shared, p.view) })
	drop := func(_, _ []builder.Value) []builder.Value { return nil }
	wantMistake(t, "into 0", func(p parts) { p.block.ReduceMany(values(p.x), drop) })
	wantMistake(t, "not 1 with 0", func(p parts) { p.warp.ArgMax(values(p.x), nil) })
	wantMistake(t, "is given f64 with f64", func(p parts) { p.warp.ArgMaxAbs(values(p.x), values(p.x)) })
	wantMistake(t, "use ArgMaxAbs", func(p parts) { p.sums.Convert(ptx.C128).ArgMaxRows() })
	wantMistake(t, "in floats, not in s32", func(p parts) { p.warp.ArgMaxAbs(values(p.id), values(p.id)) })
	wantMistake(t, "not 24", func(p parts) { p.warp.GuessArgMaxAbs(values(p.x), values(p.id), 24) })
}

func TestZeroAndNilArguments(t *testing.T) {
	var (
		group     tile.Group
		shared    tile.Shared
		registers tile.Registers
		ring      tile.Ring
	)
	wantMistake(t, "zero", func(parts) { group.Sync() })
	wantMistake(t, "zero", func(p parts) { group.Copy(p.shared, p.view) })
	wantMistake(t, "zero", func(p parts) { group.Accumulator(ptx.F32, 8, 8).Store(p.view) })
	wantMistake(t, "zero", func(parts) { group.Commit() })
	wantMistake(t, "zero", func(p parts) { registers.Store(p.view) })
	wantMistake(t, "zero", func(p parts) { registers.MulAdd(p.shared, p.shared) })
	wantMistake(t, "zero", func(p parts) { registers.Left(p.shared).ReduceCols(tile.Add).Tile(0, 0, 1, 1).ArgMaxRows() })
	wantMistake(t, "zero", func(parts) { shared.At(0, 0) })
	wantMistake(t, "zero", func(p parts) { p.block.Copy(shared, p.view) })
	wantMistake(t, "zero", func(parts) { ring.Start(8, 8, func(builder.Value, []tile.Shared) {}) })
	wantMistake(t, "zero", func(p parts) { p.sums.Store(tile.View{}) })
	wantMistake(t, "one of 0×0", func(p parts) { p.sums.Set(registers) })
	wantMistake(t, "0×0 and 0×0", func(p parts) { p.sums.MulAdd(registers, shared) })
	wantMistake(t, "0×0 in shared memory", func(p parts) { p.warp.Load(nil, p.sums.Fragment()) })
	wantMistake(t, "0×0 in shared memory", func(p parts) { p.sums.Store(nil) })
	wantMistake(t, "is nil", func(p parts) { p.sums.Map(nil).Zip(p.sums, nil).ReduceRows(nil).Each(nil) })
	wantMistake(t, "is nil", func(p parts) { p.warp.ReduceMany(values(p.warp.Reduce(p.x, nil)), nil) })
}
