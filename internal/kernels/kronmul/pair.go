package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	pairOrder = 64
	pairBand  = 16 // columns of the first factor, or rows of the second, that a turn takes
)

// pairTiling gives a warp as many fibers as its registers hold, since it reads the whole factor for them.
var pairTiling = tuning.KronTiling{Order: pairOrder, Threads: 256, Fibers: tuning.Row{32, 32}, Resident: tuning.Row{1, 1}}

func hasPair(class ptx.Class, t ptx.Type) bool { return class.HasFloat64MMA() && !t.IsComplex() }

// Pair is [Multiply] for two factors of nearly 64 rows and columns, whose tile leaves no room for a second block
// to hide its copies. So it makes none. Only what lies between the two factors passes through shared memory:
//
//	src  →  registers, a band ahead  →  first factor  →  the tile  →  second factor  →  dst
//
// For the first factor a warp holds all sums, and loads its fibers a band at a time. For the second it holds the
// fibers, and stores the sums a band at a time. Both loads and stores are thus spread over the arithmetic. It needs tensor cores.
type Pair struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Pair) Name() string { return "kron-pair" }

// pair writes one block's work. It numbers fibers as if both axes had 64 values, so that a warp's share lies in one panel.
type pair struct {
	*pass
	first, second factor
	count         builder.Value    // of either factor's fibers
	ahead         []tile.Registers // the slices of the next band of src
}

// Write implements [kernels.Variant].
func (v Pair) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Each column of dst = (a0 x a1) times that of src, where x is the Kronecker product.", grid)
	p := pair{pass: declarePass(k, class, v.DType, &pairTiling, pairOrder)}
	p.first, p.second, p.count = p.factors[0], p.factors[1], k.Const(ptx.S32, pairOrder).Shl(p.widthBits)
	p.ahead = p.inSrc(k.BlockID(builder.X), p.firstShare()).loadSlices(k.Const(ptx.S32, 0), pairBand)
	p.eachTile(func(builder.Value) {}, func(tileIndex builder.Value) {
		k.Comment("Load the fibers, and apply the first factor.")
		p.eachShare(p.count, func(share builder.Value) { p.applyFirst(tileIndex, share) })
		p.block.Sync()
		k.Comment("Apply the second factor, and store the results.")
		p.eachShare(p.count, func(share builder.Value) { p.applySecond(tileIndex, share) })
		p.block.Sync()
	})
}

// applyFirst loads in a branch, which keeps the assembler from moving the loads behind the products.
func (p pair) applyFirst(tileIndex, share builder.Value) {
	k, src := p.k, p.inSrc(tileIndex, share)
	sums := src.zeros()
	loadAhead := func(from fibers, left builder.Value) {
		for i, slice := range from.loadSlices(left, pairBand) {
			p.ahead[i].Set(slice)
		}
	}
	k.For(0, pairOrder, pairBand, func(left builder.Value) {
		terms := p.widened(p.ahead)
		k.IfElse(left.Lt(pairOrder-pairBand), func() { loadAhead(src, left.Add(pairBand)) }, func() {
			following := share.Add(p.blockFibers())
			isLast := following.Ge(p.count)
			loadAhead(p.inSrc(isLast.Select(tileIndex.Add(k.GridSize(builder.X)), tileIndex), isLast.Select(p.firstShare(), following)), k.Const(ptx.S32, 0))
		})
		p.multiply(sums, terms, p.staged.At(left.Mul(pairOrder)))
	})
	p.inTile(p.first, share, p.second.cols, p.second.pitch).store(sums, k.Const(ptx.S32, 0))
}

// applySecond keeps its loop rolled, or the assembler would gather the stores of all bands at its end.
func (p pair) applySecond(tileIndex, share builder.Value) {
	k := p.k
	terms := p.widened(p.inTile(p.second, share, p.first.rows, p.first.pitch).loadSlices(k.Const(ptx.S32, 0), pairOrder))
	dst := p.inOperand(p.dst, p.second, tileIndex, share, p.first.rows, p.second.rows, k.Const(ptx.S32, 1))
	k.For(0, pairOrder, pairBand, func(top builder.Value) {
		sums := p.block.Warp().Zeros(p.staged.Elem(), tile.MMAFragment(p.warpFibers, pairBand))
		p.multiply(sums, terms, p.staged.At(top.MulAdd(sliceCols, pairOrder*pairOrder)))
		dst.store(sums, top)
	})
}

// widened returns a copy of some slices in the type of the sums.
func (p pair) widened(slices []tile.Registers) []tile.Registers {
	return kernels.Unroll(len(slices), func(i int) tile.Registers { return slices[i].Convert(p.staged.Elem()) })
}

// multiply adds the products of some slices with those of a staged factor, from the given element on.
func (p pair) multiply(sums tile.Registers, terms []tile.Registers, staged builder.Ptr) {
	_, rows := sums.Shape()
	for i, slice := range terms {
		sums.MulAdd(slice, tile.ColMajor(sliceCols, rows).In(p.k, staged.At(i*sliceCols*pairOrder)))
	}
}

// shareOf returns a share of f's fibers, along whose other axis there are so many. start is given the
// lane's panel and its column there, and returns where that column starts, and the stride of the other axis.
func (p pair) shareOf(f factor, share, extent builder.Value, start func(panel, column builder.Value) (builder.Ptr, builder.Value)) fibers {
	w := p.withoutStarts(f, p.k.Const(ptx.S32, p.warpFibers))
	own, _ := w.zeros().Origin()
	first, stride := start(kernels.Over(share.Shr(p.panelBits), pairOrder), lowBits(own, p.panelBits))
	w.eachOwn(func(own builder.Value) {
		index := share.Add(own).Shr(p.panelBits).And(pairOrder - 1)
		w.starts = append(w.starts, first.Offset(index, stride).When(index.Lt(extent)))
	})
	return w
}

func (p pair) inTile(f factor, share, extent, pitch builder.Value) fibers {
	return p.shareOf(f, share, extent, func(panel, column builder.Value) (builder.Ptr, builder.Value) {
		return p.data.At(panel.MulAdd(p.panelLen, column)), pitch
	})
}

// inOperand returns fibers in global memory. A step along the other axis is otherRows rows of o, and one along f's own is ownRows.
func (p pair) inOperand(o operand, f factor, tileIndex, share, extent, otherRows, ownRows builder.Value) fibers {
	f.pitch = ownRows.Convert(ptx.S64).Mul(o.row)
	return p.shareOf(f, share, extent, func(panel, column builder.Value) (builder.Ptr, builder.Value) {
		first, exists := p.locate(o, panel.Shl(p.panelBits).Add(column), tileIndex)
		return first.When(exists.And(tileIndex.Lt(p.tiles)).And(share.Lt(p.count))), otherRows.Convert(ptx.S64).Mul(o.row)
	})
}

func (p pair) inSrc(tileIndex, share builder.Value) fibers {
	return p.inOperand(p.src, p.first, tileIndex, share, p.second.cols, p.k.Const(ptx.S32, 1), p.second.cols)
}
