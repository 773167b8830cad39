// Package mttkrp generates the matricized tensor times Khatri-Rao product.
//
// The modes other than the result's fall into two groups. Some adjacent ones make an inner index j, and the rest an
// outer index h, so the tensor is a matrix Xₕ[i, j] for each h. With F and W for the groups' Khatri-Rao products,
//
//	M[i, r] = Σₕ W[h, r] · (Xₕ·F)[i, r]
//
// A block forms a tile of F in shared memory, and keeps it while the tiles of many Xₕ pass through a ring.
// It forms W a few rows at a time. Blocks share out j and h as in split-K, and gemm's Sum adds their results.
//
// A block has one group of the result's columns. The blocks of the other groups start beside it and load the same elements
// at about the same time, so they share them through the L2 cache.
package mttkrp

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Digits is how many indices with strides of their own make up h. A view has three axes, and the result's mode splits one.
const Digits = 4

const (
	threads    = 128
	tileRows   = 64
	warpRows   = tileRows * builder.WarpSize / threads
	weightRows = 16 // of W that are formed at once
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for _, width := range kernels.Doublings(narrowest, widest(t)) {
			all = append(all, Contract{t, kernels.NoTrans, width}, Contract{t, kernels.Transposed, width})
		}
		all = append(all, Stack{t})
	}
	return all
}

const narrowest = 16

func widest(t ptx.Type) int { return 32 / t.Parts() }

// depth returns how many columns of Xₕ a tile has.
func depth(t ptx.Type) int { return 256 / t.Size() }

// Contract gives a block 64 rows and Width columns of the result. It takes any strides,
// and is fastest if the rows of Xₕ are contiguous, or with Transposed its columns.
type Contract struct {
	DType ptx.Type
	Trans kernels.Trans
	Width int
}

// Name implements [kernels.Variant].
func (Contract) Name() string { return "mttkrp" }

func (v Contract) sumType(class ptx.Class) ptx.Type {
	if class.HasFloat64MMA() {
		return v.DType.Double()
	}
	return v.DType
}

// layouts returns those of the tiles of Xₕ, F and W.
func (v Contract) layouts(class ptx.Class) (x, f, w tile.Layout) {
	t := v.DType
	if x = tile.LeftFactor(class, t, tileRows, depth(t)); v.Trans == kernels.Transposed {
		x = tile.RightFactor(class, t, depth(t), tileRows).T()
	}
	return x, tile.RightFactor(class, v.sumType(class), depth(t), v.Width), tile.RowMajor(weightRows, v.Width)
}

// Write implements [kernels.Variant].
func (v Contract) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("M[i, r] = the sum over h and j of X[h, i, j] F[j, r] W[h, r], for each member of a batch.\n"+
		"F and W are Khatri-Rao products of the factors. M has batch members for each part of the sum.",
		fmt.Sprintf("ceil(rank / %d) * inner_parts * ceil(rows / %d) * outer_parts * batch x 1 x 1 blocks", v.Width, tileRows))
	t, table := v.DType, tuning.MTTKRP.For(tuning.Card{Class: class})
	integer := func(name, doc string) builder.Value { return k.Param(name, ptx.S32, doc) }
	batch, rows, rank := integer("batch", "number of tensors"), integer("rows", "values of i"), integer("rank", "values of r")
	inner, innerParts := integer("inner", "values of j"), integer("inner_parts", "blocks that share them")
	outer, outerParts := integer("outer", "values of h"), integer("outer_parts", "blocks that share them")
	partOuter := integer("part_outer", "how many of them a block takes")
	extents := kernels.Unroll(Digits-1, func(i int) kernels.Divisor {
		return kernels.DeclareDivisor(k, fmt.Sprint("extent", i), fmt.Sprintf("extent of digit %d of h, from the lowest", i))
	})
	stride := func(name, of string) builder.Value {
		return k.Param(name, ptx.S64, "elements of X from one "+of+" to the next")
	}
	x := tile.View{First: k.Ptr("x", t, "X"), BatchStride: stride("x_batch", "member"), RowStride: stride("x_i", "i"), ColStride: stride("x_j", "j"), Rows: rows, Cols: inner}
	m := tile.DeclareMatrix(k, "m", t, "M")
	innerFactors, count := integer("inner_factors", "F is the product of so many factors, from a0 on"), integer("count", "W is that of the rest, up to so many in all")
	a := declareFactors(k, t)
	digitStrides := kernels.Unroll(Digits, func(i int) builder.Value { return stride(fmt.Sprint("x_h", i), fmt.Sprint("value of digit ", i)) })
	block := tile.Block(k, class, threads)
	k.FitBlocks(table.Resident)

	// The groups of columns are neighbours, since they read the same memory. The tiles at an edge have less to do, and
	// come last: mixed in, they would leave some multiprocessors with whole tiles alone, and others with none.
	rest, colTile := kernels.DivMod(k.BlockID(builder.X), kernels.Over(rank.Sub(1), v.Width).Add(1))
	rest, outerPart := kernels.DivMod(rest, outerParts)
	rest, innerPart := kernels.DivMod(rest, innerParts)
	member, rowTile := kernels.DivMod(rest, kernels.Over(rows.Sub(1), tileRows).Add(1))
	top, left, firstOuter := rowTile.Mul(tileRows), colTile.Mul(v.Width), outerPart.Mul(partOuter)
	x, m = x.Member(member).From(top, 0), m.Member(outerPart.MulAdd(innerParts, innerPart).MulAdd(batch, member)).From(top, left)

	// form fills a tile with the rows of a Khatri-Rao product from the given one on, of which so many exist.
	form := func(dst tile.Shared, first, end, from, existing builder.Value) {
		height, _ := dst.Shape()
		across := threads / height
		row, col := kernels.Coordinates(k.ThreadID(), across)
		cols := kernels.Unroll(v.Width/across, func(j int) builder.Value { return col.Add(j * across) })
		inProduct := kernels.Unroll(len(cols), func(j int) builder.Value { return cols[j].Add(left) })
		for j, p := range a.product(dst.Type(), member, first, end, from.Add(row), row.Lt(existing.Sub(from)), inProduct) {
			dst.At(row, cols[j]).Store(0, p)
		}
	}
	xLayout, fLayout, wLayout := v.layouts(class)
	ring, warp := block.Ring("stages", t, table.Stages, xLayout), block.Warp()
	f, w := tile.DeclareShared(k, "f", v.sumType(class), fLayout), tile.DeclareShared(k, "w", v.sumType(class), wLayout)
	sums := warp.Accumulator(t, warpRows, v.Width)
	k.For(innerPart, kernels.Over(inner.Sub(1), depth(t)).Add(1), innerParts, func(chunk builder.Value) {
		j, half := chunk.Mul(depth(t)), depth(t)/2
		halves := k.Const(ptx.S32, 2) // of the tile, that have columns
		if trimsEdges(t) {
			halves = inner.Sub(j).Gt(half).Select(halves, 1)
		}
		ring.Start(outer.Sub(firstOuter).Min(partOuter), 1, func(at builder.Value, stage []tile.Shared) {
			slice := x.From(0, j)
			slice.First = slice.First.At(kernels.OffsetOf(at.Add(firstOuter).Bitcast(ptx.U32), extents, digitStrides))
			copyNeeded(k, block, stage[0], slice, halves)
		})
		form(f, k.Const(ptx.S32, 0), innerFactors, j, inner) // the first turn's barrier publishes it
		ring.Each(func(at builder.Value, stage []tile.Shared) {
			line := at.And(weightRows - 1)
			k.If(line.Eq(0), func() { // the turn's barrier shows that all are done with the rows before
				form(w, innerFactors, count, at.Add(firstOuter), outer)
				block.Sync()
			})
			k.If(k.Warp().Uniform().Mul(warpRows).Lt(x.Rows), func() {
				terms := warp.Accumulator(t, warpRows, v.Width)
				k.For(0, halves, 1, func(i builder.Value) { // unrolled whole, the product is read so far ahead that it spills
					terms.MulAdd(stage[0].Tile(k.Warp(), i, warpRows, half), f.Tile(i, 0, half, v.Width))
				})
				addWeighted(sums, terms, w.Tile(line, 0, 1, v.Width))
			})
		})
	})
	sums.Store(m.Tile(k.Warp(), 0, warpRows, v.Width).AssumeAligned(1))
}

// trimsEdges reports whether the kernel has the registers to treat tiles at an edge apart.
func trimsEdges(t ptx.Type) bool { return t != ptx.C128 }

// copyNeeded copies a tile of Xₕ. At an edge it leaves out the rows of warps that have none to work on, or an empty second half.
func copyNeeded(k *builder.Kernel, block tile.Group, dst tile.Shared, src tile.View, halves builder.Value) {
	if !trimsEdges(dst.Type()) {
		block.Copy(dst, src)
		return
	}
	_, cols := dst.Shape()
	part := func(rows, cols int) func() {
		return func() { block.Copy(dst.Tile(0, 0, rows, cols), src.AssumeAligned(1)) }
	}
	k.IfElse(k.Const(ptx.S32, src.Rows).Le(warpRows), part(warpRows, cols), func() {
		k.IfElse(halves.Eq(1), part(tileRows, cols/2), func() { block.Copy(dst, src) })
	})
}

// addWeighted adds the columns of terms to sums, each times its element of a row of weights.
func addWeighted(sums, terms tile.Registers, weights tile.Shared) {
	_, first := sums.Origin()
	_, offsets := sums.Fragment().Offsets()
	own := weights.At(0, first)
	for j, offset := range offsets {
		weight := own.Load(offset)
		for i, line := range sums.Vars() {
			line[j].Set(terms.Vars()[i][j].Get().MulAdd(weight, line[j]))
		}
	}
}
