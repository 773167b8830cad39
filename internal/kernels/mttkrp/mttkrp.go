// Package mttkrp generates the matricized tensor times Khatri-Rao product.
//
// The modes other than the result's fall into two groups. Some adjacent ones make an inner index j, and the rest an
// outer index h, so the tensor is a matrix Xₕ[i, j] for each h. With F and W for the groups' Khatri-Rao products,
//
//	M[i, r] = Σₕ W[h, r] · (Xₕ·F)[i, r]
//
// A block forms a tile of F in shared memory, and keeps it while the tiles of many Xₕ pass through a ring.
// It forms W a few rows at a time. Blocks share out j and h as in split-K, and gemm's Sum adds their results.
package mttkrp

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// MaxFactors is the most factors that [Contract] takes, besides that of the result's mode.
const MaxFactors = 6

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
		all = append(all, Merge{t})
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

// factors are the matrices whose rows are multiplied together, from that of the fastest index on.
type factors struct {
	k     *builder.Kernel
	views []tile.View
}

func declareFactors(k *builder.Kernel, t ptx.Type, count int) factors {
	return factors{k, kernels.Unroll(count, func(i int) tile.View { return tile.DeclareMatrix(k, fmt.Sprint("a", i), t, "a factor") })}
}

// product returns elements of the Khatri-Rao product of a member of the factors from first to before end: those in
// one row, and in the given columns. They are 0 where the product has no such column, and unless the row exists.
func (f factors) product(t ptx.Type, member, first, end, row builder.Value, exists builder.Pred, cols []builder.Value) []builder.Var {
	k, rest := f.k, f.k.Var(ptx.S32, row)
	inside := kernels.Unroll(len(cols), func(j int) builder.Pred { return exists.And(cols[j].Lt(f.views[0].Cols)) })
	products := kernels.Unroll(len(cols), func(j int) builder.Var { return k.Var(t, inside[j].Select(k.Const(t, 1), 0)) })
	for i, a := range f.views {
		k.If(first.Le(i).And(end.Gt(i)), func() {
			quotient, index := kernels.DivMod(rest.Get(), k.Const(ptx.S32, a.Rows))
			rest.Set(quotient)
			line := a.Member(member).At(index, 0)
			for j, p := range products {
				p.Set(line.Offset(cols[j], a.ColStride).When(inside[j]).Load(0).Convert(t).Mul(p))
			}
		})
	}
	return products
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
	low := kernels.DeclareDivisor(k, "low", "h is a high digit times this, plus a low digit")
	stride := func(name, of string) builder.Value {
		return k.Param(name, ptx.S64, "elements of X from one "+of+" to the next")
	}
	x := tile.View{First: k.Ptr("x", t, "X"), BatchStride: stride("x_batch", "member"), RowStride: stride("x_i", "i"), ColStride: stride("x_j", "j"), Rows: rows, Cols: inner}
	highStride, lowStride := stride("x_high", "high digit"), stride("x_low", "low digit")
	m := tile.DeclareMatrix(k, "m", t, "M")
	innerFactors, count := integer("inner_factors", "F is the product of so many factors, from a0 on"), integer("count", "W is that of the rest, up to so many in all")
	a := declareFactors(k, t, MaxFactors)
	block := tile.Block(k, class, threads)
	k.FitBlocks(table.Resident)

	// Neighbouring blocks read the same or adjoining memory.
	rest, colTile := kernels.DivMod(k.BlockID(builder.X), kernels.Over(rank.Sub(1), v.Width).Add(1))
	rest, innerPart := kernels.DivMod(rest, innerParts)
	rest, rowTile := kernels.DivMod(rest, kernels.Over(rows.Sub(1), tileRows).Add(1))
	member, outerPart := kernels.DivMod(rest, outerParts)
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
		j := chunk.Mul(depth(t))
		ring.Start(outer.Sub(firstOuter).Min(partOuter), 1, func(at builder.Value, stage []tile.Shared) {
			high, lowDigit := low.Divide(at.Add(firstOuter).Bitcast(ptx.U32))
			slice := x.From(0, j)
			slice.First = slice.First.Offset(high, highStride).Offset(lowDigit, lowStride)
			block.Copy(stage[0], slice)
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
				half := depth(t) / 2 // unrolled whole, the product is read so far ahead that it spills
				k.For(0, 2, 1, func(i builder.Value) {
					terms.MulAdd(stage[0].Tile(k.Warp(), i, warpRows, half), f.Tile(i, 0, half, v.Width))
				})
				addWeighted(sums, terms, w.Tile(line, 0, 1, v.Width))
			})
		})
	})
	sums.Store(m.Tile(k.Warp(), 0, warpRows, v.Width).AssumeAligned(1))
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

// Merge forms the Khatri-Rao product of two small factors, for a tensor of more modes than [Contract] takes.
type Merge struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Merge) Name() string { return "mttkrp-merge" }

// Write implements [kernels.Variant].
func (v Merge) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("dst = the Khatri-Rao product of a1 and a0, for each member of a batch.", fmt.Sprintf("ceil(elements / %d) x 1 x 1 blocks", threads))
	k.RequireThreads(threads)
	elements, dst := k.Param("elements", ptx.S64, "in all of dst"), tile.DeclareMatrix(k, "dst", v.DType, "packed")
	a, at := declareFactors(k, v.DType, 2), k.GlobalID64()
	k.ReturnIf(at.Ge(elements))
	line, col := kernels.DivMod(at, k.Const(ptx.S32, dst.Cols).Convert(ptx.S64))
	member, row := kernels.DivMod(line, k.Const(ptx.S32, dst.Rows).Convert(ptx.S64))
	dst.First.Store(at, a.product(v.DType, member, k.Const(ptx.S32, 0), k.Const(ptx.S32, 2), row.Convert(ptx.S32), at.Lt(elements), []builder.Value{col.Convert(ptx.S32)})[0])
}

// Plan plans a product of so many elements.
func (v Merge) Plan(elements int) kernels.Plan { return kernels.NewPlan(v, "elements", elements) }
