package kronmul

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Substitute is a pass that solves with the LU factors of each factor. The copy into shared memory makes
// the row interchanges. A warp then goes down L and up U, a band of rows at a time: it takes the finished rows
// out of the band by a product, and each lane substitutes in the band of one fiber. No matrix is inverted.
type Substitute struct{ DType ptx.Type }

const band = 8

// maxSubstituted returns the largest order that [Substitute] takes, at which every card has room for a factor and a tile.
func maxSubstituted(t ptx.Type) int { return 64 / t.Parts() }

// Name implements [kernels.Variant].
func (Substitute) Name() string { return "kron-substitute" }

// Write implements [kernels.Variant].
func (v Substitute) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Solves (A0 x A1 x ...) dst = src for each column, where x is the Kronecker product, and a0 holds the LU factors of A0.", grid)
	pivots := kernels.Unroll(MaxFactors, func(i int) tile.View {
		return tile.DeclareView(k, fmt.Sprint("piv", i), ptx.S32, "the row interchanges of that factor")
	})
	p := declarePass(k, class, v.DType, &tableFor(class).Substitute, band)
	p.run(func(set builder.Value) { p.tabulateInterchanged(pivots, set) }, func(w fibers) {
		end := w.stagedRows(w.factor)
		own := w.data.At(w.table.Load(k.Lane()))
		k.For(0, end, band, func(top builder.Value) {
			w.subtract(top, k.Const(ptx.S32, 0), top)
			w.substitute(own, top, kernels.Lower)
		})
		k.For(end.Sub(band), -1, -band, func(top builder.Value) {
			w.subtract(top, top.Add(band), end)
			w.substitute(own, top, kernels.Upper)
		})
	})
}

// tabulateInterchanged makes the table of the rows of src, so that each goes where the interchanges take it.
// It notes first where they take each index, after the other tables.
func (p *pass) tabulateInterchanged(pivots []tile.View, set builder.Value) {
	k, most := p.k, maxSubstituted(p.data.Elem())
	places := p.dst.rowTable.At(p.dst.rows)
	for i, f := range p.factors {
		p.each(f.rows, func(index builder.Value) {
			place, piv := k.Var(ptx.S32, index), pivots[i].Member(set)
			k.For(0, p.count.Gt(i).Select(f.rows, 0), 1, func(j builder.Value) {
				other := piv.At(j, 0).Load(0)
				place.Set(kernels.Swapped(place.Get(), j, kernels.InRange(other, f.rows).Select(other, j)))
			})
			places.Store(index.Add(i*most), place)
		})
	}
	p.block.Sync()
	p.tabulateRows(p.src, func(f factor) builder.Value { return f.cols }, func(axis int, index builder.Value) builder.Value {
		return places.Load(index.Add(axis * most))
	})
}

// subtract takes the fibers' elements from left to right out of the band at top.
func (w fibers) subtract(top, left, right builder.Value) {
	w.k.If(left.Lt(right), func() {
		sums := w.zeros()
		w.k.For(left, right, band, func(at builder.Value) { w.addStep(sums, top, at) })
		var elements []builder.Ptr
		var rests []builder.Value
		w.eachSum(sums, top, func(element builder.Ptr, sum builder.Value) {
			elements, rests = append(elements, element), append(rests, element.Load(0).Convert(sum.Type()).Sub(sum))
		})
		for i, element := range elements {
			element.Store(0, rests[i].Convert(element.Elem()))
		}
		w.k.SyncWarp()
	})
}

// substitute solves with a triangle of the band's diagonal block, for the lane's own fiber.
func (w fibers) substitute(own builder.Ptr, top builder.Value, uplo kernels.Uplo) {
	k, inside := w.k, w.rows.Sub(top)
	limit := k.Lane().Lt(w.remaining).Select(inside, 0)
	elements := kernels.Unroll(band, func(i int) builder.Ptr { return own.At(top.Add(i).Mul(w.pitch)).When(limit.Gt(i)) })
	x := kernels.Unroll(band, func(i int) builder.Value { return elements[i].Load(0).Convert(w.staged.Elem()) })
	slices := kernels.Unroll(band/sliceCols, func(j int) builder.Ptr { return w.stagedFrom(top, top.Add(j*sliceCols)) })
	coefficient := func(i, j int) builder.Value {
		return slices[j/sliceCols].Load(w.sumOfRow(k.Const(ptx.S32, i)).MulAdd(sliceCols, j%sliceCols))
	}
	if uplo == kernels.Lower {
		for j := range band {
			for i := j + 1; i < band; i++ {
				x[i] = coefficient(i, j).MulSub(x[j], x[i])
			}
		}
	} else {
		x = w.backSubstitute(x, top, coefficient)
	}
	for i, element := range elements {
		element.Store(0, x[i].Convert(element.Elem()))
	}
	k.SyncWarp()
}

// backSubstitute solves with the upper triangle. It multiplies by the pivots' reciprocals,
// which eight lanes find side by side, unless one of those is out of range.
func (w fibers) backSubstitute(b []builder.Value, top builder.Value, coefficient func(i, j int) builder.Value) []builder.Value {
	k, lane, inside := w.k, w.k.Lane().And(band-1), w.rows.Sub(top)
	diagonal := w.stagedFrom(top, top.Add(lane.And(-sliceCols))).Load(w.sumOfRow(lane).MulAdd(sliceCols, lane.And(sliceCols-1)))
	pivot := lane.Lt(inside).Select(diagonal, 1)
	reciprocal, x := pivot.Recip(), kernels.Unroll(band, func(i int) builder.Var { return k.Var(pivot.Type(), b[i]) })
	solve := func(divide func(v builder.Value, j int) builder.Value) {
		for j := band - 1; j >= 0; j-- {
			x[j].Set(divide(x[j].Get(), j))
			for i := range j {
				x[i].Set(coefficient(i, j).MulSub(x[j], x[i]))
			}
		}
	}
	k.IfElse(k.All(ieee.IsNormal(reciprocal)), func() {
		solve(func(v builder.Value, j int) builder.Value { return v.Mul(reciprocal.Shuffle(j, band)) })
	}, func() {
		solve(func(v builder.Value, j int) builder.Value { return v.Div(pivot.Shuffle(j, band)) })
	})
	return kernels.Unroll(band, func(i int) builder.Value { return x[i].Get() })
}
