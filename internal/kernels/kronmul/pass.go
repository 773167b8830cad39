package kronmul

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const grid = "blocks x 1 x 1 blocks\nwith shared_bytes bytes of dynamic shared memory"

// pass writes what the kernels share. A block takes tiles of 2^width_bits columns in turn. In shared memory a
// tile is panels of 2^panel_bits columns, with an axis for each factor, as long as the factor's longer side:
//
//	element (i₀, i₁, …, column) is at column/panel · panel_len + i₀·pitch0 + i₁·pitch1 + … + column%panel
//
// The pitches are padded against bank conflicts. Sizes are known only at run time, so the block
// makes tables once of where each row and each fiber starts, and divides nothing for an element.
type pass struct {
	k            *builder.Kernel
	class        ptx.Class
	block        tile.Group
	threads      int
	warpFibers   int // how many a warp takes at once
	sumRows      int // of a factor, for which a warp holds sums
	tiles        builder.Value
	setTiles     kernels.Divisor
	columns      builder.Value
	extents      [Digits - 1]kernels.Divisor
	src, dst     operand
	widthBits    builder.Value
	runBits      builder.Value
	panelBits    builder.Value
	panelLen     builder.Value
	count        builder.Value
	factors      [MaxFactors]factor
	mostFibers   builder.Value
	prefetches   int
	ahead        prefetcher
	staged, data builder.Ptr
	fiberTable   builder.Ptr
}

// operand is the matrix that a pass reads, or the one that it writes.
type operand struct {
	first          builder.Ptr
	set, row, rows builder.Value
	strides        [Digits]builder.Value
	rowTable       builder.Ptr
}

// factor is one of a pass. Those beyond the count are 1×1.
type factor struct {
	tile.View
	rows, cols, pitch builder.Value
	stagedAt          builder.Value
}

func (o *operand) declareStrides(k *builder.Kernel, name string) {
	o.set = k.Param(name+"_set", ptx.S64, "elements from one set to the next")
	o.row = k.Param(name+"_row", ptx.S64, "elements from one row to the next")
	for i := range o.strides {
		o.strides[i] = k.Param(fmt.Sprint(name, "_stride", i), ptx.S64, fmt.Sprint("elements for a step of digit ", i))
	}
}

// declarePass declares the last arguments, divides the shared memory, and makes the tables that no set
// changes. The strides of src, those of dst and the pitches come at the end, for a [kernels.Tail].
func declarePass(k *builder.Kernel, class ptx.Class, t ptx.Type, tiling *tuning.KronTiling, sumRows int) *pass {
	p := &pass{k: k, class: class, block: tile.Block(k, class, tiling.Threads), threads: tiling.Threads, warpFibers: tiling.Fibers.Of(t), sumRows: sumRows}
	k.FitBlocks(tiling.Resident.Of(t))
	p.prefetches = tiling.Prefetches.Of(t)
	integer := func(name, doc string) builder.Value { return k.Param(name, ptx.S32, doc) }
	p.tiles = integer("tiles", "number of tiles in all sets; a set is the columns that have the same members of the factors")
	p.setTiles = kernels.DeclareDivisor(k, "set_tiles", "tiles in a set")
	p.columns = k.Param("columns", ptx.U32, "columns in a set")
	for i := range p.extents {
		p.extents[i] = kernels.DeclareDivisor(k, fmt.Sprint("extent", i), fmt.Sprintf("extent of digit %d of a column's number, from the lowest", i))
	}
	p.widthBits, p.runBits = integer("width_bits", "log2 of the columns in a tile"), integer("run_bits", "log2 of those that neighbouring threads copy")
	p.panelBits, p.panelLen = integer("panel_bits", "log2 of those that adjoin in shared memory"), integer("panel_len", "elements from one such panel to the next")
	p.mostFibers = integer("most_fibers", "length of a factor's table of fibers")
	tableGap := integer("table_gap", "entries from the table of the rows of src to that of dst; 0 if one serves both")
	p.src.first, p.dst.first = k.Ptr("src", t, "what the pass reads"), k.Ptr("dst", t, "what it writes; may be src if the rows are as many")
	views := kernels.Unroll(MaxFactors, func(i int) tile.View { return tile.DeclareMatrix(k, fmt.Sprint("a", i), t, "a factor") })
	p.src.declareStrides(k, "src")
	p.dst.declareStrides(k, "dst")

	p.src.rows, p.dst.rows, p.count = k.Const(ptx.S32, 1), k.Const(ptx.S32, 1), k.Const(ptx.S32, 0)
	stagedLen := k.Const(ptx.S32, 0)
	for i, a := range views {
		pitch := integer(fmt.Sprint("pitch", i), "stride of that factor's axis in shared memory; 0 after the last factor")
		used := pitch.Gt(0)
		f := factor{a, used.Select(a.Rows, 1), used.Select(a.Cols, 1), pitch, stagedLen}
		stagedLen, p.count = stagedLen.Add(used.Select(p.stagedRows(f).Mul(p.stagedCols(f)), 0)), p.count.Add(pitch.Min(1))
		p.factors[i], p.src.rows, p.dst.rows = f, p.src.rows.Mul(f.cols), p.dst.rows.Mul(f.rows)
	}
	p.staged = k.DynamicShared("memory", sumType(class, t, sumRows))
	p.data = p.staged.At(stagedLen).As(t)
	p.fiberTable = p.data.At(p.panelLen.Shl(p.widthBits.Sub(p.panelBits))).As(ptx.S32)
	p.src.rowTable = p.fiberTable.At(p.count.Mul(p.mostFibers))
	p.dst.rowTable = p.src.rowTable.At(tableGap)
	k.Comment("Make the tables.")
	k.If(tableGap.Ne(0), func() { p.tabulateRows(p.dst, func(f factor) builder.Value { return f.rows }, nil) })
	p.tabulateFibers()
	return p
}

// each shares the indices below n among the block's threads.
func (p *pass) each(n builder.Value, body func(i builder.Value)) {
	p.k.For(p.k.ThreadID(), n, p.threads, body)
}

// tabulateRows notes where each row lies in a panel. If moved is not nil, it gives the place of an index on an axis.
func (p *pass) tabulateRows(o operand, extent func(factor) builder.Value, moved func(axis int, index builder.Value) builder.Value) {
	p.each(o.rows, func(row builder.Value) {
		rest, offset := row, p.k.Const(ptx.S32, 0)
		for i := MaxFactors - 1; i >= 0; i-- {
			var index builder.Value
			if rest, index = kernels.DivMod(rest, extent(p.factors[i])); moved != nil {
				index = moved(i, index)
			}
			offset = index.MulAdd(p.factors[i].pitch, offset)
		}
		o.rowTable.Store(row, offset)
	})
}

// otherExtents returns the tile's extents when factor step is applied, with 1 for its own, and the number of its fibers.
func (p *pass) otherExtents(step builder.Value) (extents [MaxFactors]builder.Value, fibers builder.Value) {
	fibers = p.k.Const(ptx.S32, 1).Shl(p.widthBits)
	for i, f := range p.factors {
		extents[i] = step.Eq(i).Select(1, step.Gt(i).Select(f.rows, f.cols))
		fibers = fibers.Mul(extents[i])
	}
	return extents, fibers
}

// tabulateFibers notes where each fiber starts. The last is repeated, so that the warp which has it needs no guard to read.
func (p *pass) tabulateFibers() {
	p.k.For(0, p.count, 1, func(step builder.Value) {
		extents, fibers := p.otherExtents(step)
		p.each(p.mostFibers, func(entry builder.Value) {
			fiber := entry.Min(fibers.Sub(1))
			rest := fiber.Shr(p.panelBits)
			offset := fiber.Sub(rest.Shl(p.panelBits))
			for i := MaxFactors - 1; i >= 0; i-- {
				var index builder.Value
				rest, index = kernels.DivMod(rest, extents[i])
				offset = index.MulAdd(p.factors[i].pitch, offset)
			}
			p.fiberTable.Store(step.MulAdd(p.mostFibers, entry), rest.MulAdd(p.panelLen, offset))
		})
	})
}

// eachTile writes the loop over the block's tiles. When the set changes it stages the factors, and calls prepare. work ends with a barrier.
func (p *pass) eachTile(prepare func(set builder.Value), work func(tileIndex builder.Value)) {
	k, stagedSet := p.k, p.k.Var(ptx.U32, math.MaxUint32)
	k.For(k.BlockID(builder.X), p.tiles, k.GridSize(builder.X), func(tileIndex builder.Value) {
		set, _ := p.setOf(tileIndex)
		k.If(set.Ne(stagedSet), func() {
			k.Comment("Stage the factors.")
			for i, f := range p.factors {
				k.If(p.count.Gt(i), func() { p.stage(f, set) })
			}
			prepare(set)
			stagedSet.Set(set)
			p.block.Sync()
		})
		work(tileIndex)
	})
}

// eachShare writes the loop over the warp's shares of so many fibers. body gets the first of each.
func (p *pass) eachShare(count builder.Value, body func(first builder.Value)) {
	p.k.For(p.firstShare(), count, p.blockFibers(), body)
}

func (p *pass) firstShare() builder.Value { return p.k.Warp().Uniform().Mul(p.warpFibers) }

func (p *pass) blockFibers() int { return p.threads / builder.WarpSize * p.warpFibers }

// run copies each tile in, calls apply for each warp's share of each factor's fibers, and copies the tile out. prepare is as for [pass.eachTile].
func (p *pass) run(prepare func(set builder.Value), apply func(fibers)) {
	k, c := p.k, p.ownColumn()
	p.eachTile(prepare, func(tileIndex builder.Value) {
		k.Comment("Copy the tile in.")
		p.move(p.src, c, tileIndex, func(global, shared []builder.Ptr, n int) {
			for i := range global {
				p.block.CopyVector(shared[i], global[i], n)
			}
		})
		p.block.Commit()
		p.block.Wait(0)
		if p.prefetches > 0 {
			p.ahead = p.newPrefetcher(c, tileIndex.Add(k.GridSize(builder.X)))
		}
		k.Comment("Apply the factors.")
		k.For(0, p.count, 1, func(step builder.Value) {
			f, table := p.factorOf(step), p.fiberTable.At(step.Mul(p.mostFibers))
			_, count := p.otherExtents(step)
			p.eachShare(count, func(first builder.Value) { apply(p.newFibers(f, table.At(first), count.Sub(first))) })
			p.block.Sync()
		})
		k.Comment("Copy the tile out.")
		p.move(p.dst, c, tileIndex, func(global, shared []builder.Ptr, n int) {
			for i, v := range kernels.Unroll(len(shared), func(i int) []builder.Value { return shared[i].LoadVec(0, n) }) {
				global[i].StoreVec(0, v...)
			}
		})
		p.block.Sync()
	})
}

// factorOf returns the sizes and places of the factor that a step applies.
func (p *pass) factorOf(step builder.Value) factor {
	f := p.factors[0]
	for i, g := range p.factors[1:] {
		is := step.Eq(i + 1)
		f = factor{rows: is.Select(g.rows, f.rows), cols: is.Select(g.cols, f.cols), pitch: is.Select(g.pitch, f.pitch), stagedAt: is.Select(g.stagedAt, f.stagedAt)}
	}
	return f
}
