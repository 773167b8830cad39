package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	pairOrder  = 64
	pairSlices = pairOrder / sliceCols
	pairBand   = 16 // rows of a factor that are finished at a time
)

// pairTiling leaves a lane the registers for two shares of whole fibers.
var pairTiling = tuning.KronTiling{Order: pairOrder, Threads: 256, Fibers: tuning.Row{16, 16}, Resident: tuning.Row{1, 1}}

func hasPair(class ptx.Class, t ptx.Type) bool { return class.HasFloat64MMA() && !t.IsComplex() }

// Pair is [Multiply] for two factors of nearly 64 columns, whose tile leaves no room for a second block to hide
// its copies. So it makes none. Only what lies between the two factors passes through shared memory:
//
//	src  →  registers, a share ahead  →  first factor  →  the tile  →  second factor  →  dst
//
// A warp holds its fibers whole, and finishes their results a band at a time. That spreads its loads
// over the first factor's arithmetic, and its stores over the second's. It needs tensor cores.
type Pair struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Pair) Name() string { return "kron-pair" }

// Write implements [kernels.Variant].
func (v Pair) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Each column of dst = (a0 x a1) times that of src, where x is the Kronecker product.", grid)
	p := declarePass(k, class, v.DType, &pairTiling, pairOrder)
	first, second := p.factors[0], p.factors[1]
	firstCount, secondCount := second.cols.Shl(p.widthBits), first.rows.Shl(p.widthBits)
	inTile := func(step int, share, count builder.Value) fibers {
		return p.newFibers(p.factors[step], p.fiberTable.At(p.mostFibers.MulAdd(step, share)), count.Sub(share))
	}
	inSrc := func(tileIndex, share builder.Value) fibers {
		return p.fibersIn(p.src, first, tileIndex, share, second.cols, p.k.Const(ptx.S32, 1), second.cols)
	}
	ahead := inSrc(k.BlockID(builder.X), p.firstShare()).loadWhole()
	p.eachTile(func(builder.Value) {}, func(tileIndex builder.Value) {
		k.Comment("Apply the first factor, and load the next share.")
		p.eachShare(firstCount, func(share builder.Value) {
			following := share.Add(p.blockFibers())
			isLast := following.Ge(firstCount)
			next := inSrc(isLast.Select(tileIndex.Add(k.GridSize(builder.X)), tileIndex), isLast.Select(p.firstShare(), following))
			inTile(0, share, firstCount).multiplyWhole(0, ahead, func(top builder.Value) { next.loadBand(ahead, top) })
		})
		p.block.Sync()
		k.Comment("Apply the second factor, and store the results.")
		p.eachShare(secondCount, func(share builder.Value) {
			results := p.fibersIn(p.dst, second, tileIndex, share, first.rows, second.rows, p.k.Const(ptx.S32, 1))
			results.multiplyWhole(1, inTile(1, share, secondCount).loadWhole(), func(builder.Value) {})
		})
		p.block.Sync()
	})
}

// fibersIn returns a share of f's fibers as they lie in global memory. The other factor's axis has
// the given extent. A step along it is otherRows rows of o, and one along f's own axis is ownRows.
func (p *pass) fibersIn(o operand, f factor, tileIndex, share, extent, otherRows, ownRows builder.Value) fibers {
	f.pitch = ownRows.Convert(ptx.S64).Mul(o.row)
	w := p.withoutStarts(f, extent.Shl(p.widthBits).Sub(share))
	w.eachOwn(func(own builder.Value) {
		fiber := share.Add(own)
		panel, index := kernels.SmallDivMod(fiber.Shr(p.panelBits), extent)
		start, exists := p.locate(o, panel.Shl(p.panelBits).Add(lowBits(fiber, p.panelBits)), tileIndex)
		w.starts = append(w.starts, start.Offset(index.Mul(otherRows), o.row).When(exists.And(own.Lt(w.remaining)).And(tileIndex.Lt(p.tiles))))
	})
	return w
}

func (w fibers) loadWhole() []tile.Registers {
	return kernels.Unroll(pairSlices, func(slice int) tile.Registers { return w.loadSlice(w.k.Const(ptx.S32, slice*sliceCols)) })
}

// multiplyWhole sets the fibers to the product of a step's factor and the given ones. It takes a copy of those
// first, so meanwhile, which is called before each band with its first row, may replace them. The loop
// is rolled, since the assembler would else gather the loads and stores of all bands at its end.
func (w fibers) multiplyWhole(step int, whole []tile.Registers, meanwhile func(top builder.Value)) {
	terms := kernels.Unroll(pairSlices, func(slice int) tile.Registers { return whole[slice].Convert(w.staged.Elem()) })
	w.k.For(0, pairOrder, pairBand, func(top builder.Value) {
		meanwhile(top)
		sums, band := w.block.Warp().Zeros(w.staged.Elem(), tile.MMAFragment(w.warpFibers, pairBand)), w.staged.At(top.MulAdd(sliceCols, step*pairOrder*pairOrder))
		for slice, left := range terms {
			sums.MulAdd(left, tile.ColMajor(sliceCols, pairBand).In(w.k, band.At(slice*sliceCols*pairOrder)))
		}
		w.eachSum(sums, top, func(element builder.Ptr, sum builder.Value) { element.Store(0, sum.Convert(element.Elem())) })
	})
}

// loadBand loads the slices of a band of the fibers' elements, from top on, into their places in whole.
func (w fibers) loadBand(whole []tile.Registers, top builder.Value) {
	for first := 0; first < pairOrder; first += pairBand {
		w.k.If(top.Eq(first), func() {
			for at := 0; at < pairBand; at += sliceCols {
				whole[(first+at)/sliceCols].Set(w.loadSlice(top.Add(at)))
			}
		})
	}
}
