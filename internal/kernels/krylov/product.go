package krylov

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// multiply gives each element of the turn's product to the method, or to the check, and returns their sums.
// The first product of a method is made again if its size shows that it needs a gain.
func (s *system) multiply(m method) []builder.Value {
	const least, most = 0x1p-8, 0x1p24
	k, t := s.k, s.t.Real()
	totals := kernels.Filled(k, t, sumCount, 0)
	k.For(0, 2, 1, func(attempt builder.Value) {
		sums := kernels.Filled(k, t, sumCount, 0)
		s.eachOfProduct(func(at row, product builder.Value) {
			k.IfElse(s.isChecking(), func() {
				b := at.load(s.b)
				r := b.Sub(product).Mul(s.scale)
				at.store(s.vector(residualVector), r)
				at.add(sums, r.AbsSq(), b.Mul(s.scale).AbsSq())
			}, func() {
				w := product.Mul(s.gain)
				at.add(sums, m.multiplied(at, w)...)
				at.add(sums[sumCount-1:], w.Abs1())
			})
		})
		kernels.Set(totals, s.combine(tile.Add, kernels.Get(sums)...))
		size := totals[sumCount-1].Get()
		isFirst := attempt.Eq(0).And(s.iterations.Get().Eq(0))
		k.BreakIf(isFirst.And(size.Gt(0)).And(size.Lt(least).Or(size.Gt(most))).And(ieee.IsFinite(size)).Not())
		s.gain.Set(s.powerOfTwoOver(size.Mul(least)))
	})
	return kernels.Get(totals)
}

// eachOfProduct visits the block's share of A·z, or in a check of A·x. Its rows are not those of a pass.
func (s *system) eachOfProduct(visit func(at row, product builder.Value)) {
	k := s.k
	k.IfElse(s.hostAppliesA, func() { s.pass(func(at row, in []builder.Value) { visit(at, in[0]) }, s.w) }, func() {
		gather := func(indices []builder.Value) []builder.Value {
			elements := kernels.Filled(k, s.t, len(indices), 0)
			from := func(v vector) func() {
				return func() {
					kernels.Set(elements, kernels.Unroll(len(indices), func(i int) builder.Value { return v.at(indices[i]).Load(0) }))
				}
			}
			k.IfElse(s.isChecking(), from(s.x), from(s.z))
			return kernels.Get(elements)
		}
		k.For(s.heads.given().Select(0, 1), 2, 1, func(round builder.Value) { // the heads of split rows go first
			ofHeads := round.Eq(0)
			k.For(s.index, s.tiles, s.blocks, func(number builder.Value) {
				finish := func(i, sum builder.Value, owns builder.Pred) {
					row{number, owns.And(ofHeads)}.store(s.heads, sum)
					visit(row{i, owns.And(ofHeads.Not())}, sum)
				}
				head := func(number builder.Value) builder.Value { return s.heads.at(number).Load(0) }
				csr.Product{X: gather, Heads: head, Epilogue: finish}.Of(s.class, s.a.Load(number, s.tiles, ofHeads))
				k.Barrier()
			})
			k.If(ofHeads, s.sync)
		})
	})
}
