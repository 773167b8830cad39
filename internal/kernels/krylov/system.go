package krylov

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// residualVector is where a check leaves the true residual.
const residualVector = 0

// system is one right-hand side, as a block that works on it sees it.
//
// Squares would leave the range long before A or b does. So the methods solve gain·A·y = scale·b,
// with two powers of two that bring the vectors near 1, and add gain/scale times their corrections to x.
type system struct {
	grid
	a                         csr.Matrix
	tiles                     builder.Value
	hostsA, hostsM            builder.Pred
	b, x, diagonal, heads     vector
	u, z, w                   vector
	workspace                 tile.View
	tolerance, iterationLimit builder.Value

	record builder.Ptr
	saved  []builder.Var
	words  int // of the record that those take

	outcome, iterations, residual builder.Var // residual is relative to b
	scale, gain, normB            builder.Var
	checking                      builder.Var // 1 if the next turn is a check
	failure                       builder.Var // the outcome, unless that check finds x good enough
	toBeat                        builder.Var // the true residual of the last check
	mustFall                      builder.Var // 1 if the next check must beat it
}

func declareSystem(k *builder.Kernel, class ptx.Class, t ptx.Type) *system {
	s := &system{a: csr.DeclareMatrix(k, t), grid: declareGrid(k, class, t)}
	s.tiles = k.Param("tile_count", ptx.S32, "of A; 0 if the host applies A")
	s.hostsA, s.hostsM = s.tiles.Eq(0), k.Param("hosts_m", ptx.S32, "1 if the host applies M, else 0").Ne(0)
	s.diagonal = vector{k.Ptr("diagonal", t, "of the inverse of M, or null"), 1}

	index := k.BlockID(builder.Y)
	member, col := kernels.DivMod(k.Param("first", ptx.S32, "system of the launch, counted through the columns of each member").Add(index), k.Param("cols", ptx.S32, "of b and x"))
	column := func(name, doc string) vector {
		v := tile.DeclareView(k, name, t, doc).Member(member)
		return vector{v.At(0, col), v.RowStride}
	}
	s.heads = vector{tile.DeclareView(k, "heads", t, "a contiguous row for each system, with an element for each tile; null if no row of A is split").At(index, 0), 1}
	s.b, s.x = column("b", "the right-hand sides"), column("x", "the iterates")
	s.workspace = tile.DeclareView(k, "vectors", t, "a member for each vector, with a contiguous row for each system").From(index, 0)
	s.u = s.vector(k.Param("u", ptx.S32, "the vector that M is applied to; z, unless the host does that"))
	s.z, s.w = s.vector(k.Param("z", ptx.S32, "the vector that A is applied to")), s.vector(k.Param("w", ptx.S32, "the vector in which the host leaves A z"))
	s.tolerance, s.iterationLimit = k.Param("tolerance", t.Real(), "of the residual, relative to b"), k.Param("limit", ptx.S32, "of iterations")

	s.record = k.Ptr("records", ptx.S64, "for each system").Offset(index, RecordWords)
	s.outcome, s.iterations, s.residual = s.lasting(ptx.S32), s.lasting(ptx.S32), s.lasting(t.Real())
	s.scale, s.gain, s.normB, s.toBeat = s.lasting(t.Real()), s.lasting(t.Real()), s.lasting(t.Real()), s.lasting(t.Real())
	s.checking, s.failure, s.mustFall = s.lasting(ptx.S32), s.lasting(ptx.S32), s.lasting(ptx.S32)
	return s
}

func (s *system) vector(index builder.Operand) vector {
	return vector{s.workspace.Member(index).First, 1}
}

// lasting declares a variable that is kept in the record, with a word for each part.
func (s *system) lasting(t ptx.Type) builder.Var {
	v := s.k.Var(t, builder.FromParts(kernels.Unroll(t.Parts(), func(i int) builder.Value { return s.record.At(s.words + i).As(t.Real()).Load(0) })...))
	s.saved, s.words = append(s.saved, v), s.words+t.Parts()
	return v
}

// save leaves the record to the last block, since by then all have read it.
func (s *system) save() {
	word := s.record.When(s.barrier.Close().And(s.k.ThreadID().Eq(0)))
	for _, v := range s.saved {
		for _, part := range v.Get().Parts() {
			word.As(part.Type()).Store(0, part)
			word = word.At(1)
		}
	}
}

func (s *system) isChecking() builder.Pred { return s.checking.Get().Ne(0) }

// powerOfTwoOver returns the normal power of two that is nearest to 1/x from above.
func (s *system) powerOfTwoOver(x builder.Value) builder.Value {
	return ieee.Pow2(s.k, x.Type(), ieee.NormalLogb(x).Neg())
}

// start finds the scale of b, and settles the system if b is zero or not finite.
func (s *system) start() {
	k, own := s.k, s.k.Var(s.t.Real(), 0)
	s.pass(func(_ row, in []builder.Value) {
		own.Set(ieee.IsFinite(in[0]).Select(ieee.LargerPart(in[0]), math.Inf(1)).Max(own))
	}, s.b)
	largest := s.combine(tile.Max, own.Get())[0]
	s.scale.Set(s.powerOfTwoOver(largest))
	s.gain.Set(1)
	s.checking.Set(1)
	k.If(largest.Eq(0), func() {
		s.pass(func(at row, _ []builder.Value) { at.store(s.x, 0) })
		s.outcome.Set(int(Solved))
	})
	k.If(ieee.IsFinite(largest).Not(), func() {
		s.residual.Set(math.NaN())
		s.outcome.Set(int(NotFinite))
	})
}

// offerX gives the host's A the vector of a check.
func (s *system) offerX() { s.pass(func(at row, in []builder.Value) { at.store(s.z, in[0]) }, s.x) }

// offer makes an element that of the next u, and returns that of z unless the host applies M. weight is the row's element of s.diagonal.
func (s *system) offer(at row, element, weight builder.Value) builder.Value {
	z := s.diagonal.given().Select(element.Mul(weight), element)
	at.store(s.u, z)
	return z
}

// toX returns the factor that takes a correction of the scaled system to one of x.
func (s *system) toX() builder.Value { return s.gain.Get().Div(s.scale) }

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
	k.IfElse(s.hostsA, func() { s.pass(func(at row, in []builder.Value) { visit(at, in[0]) }, s.w) }, func() {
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
			k.If(ofHeads, s.meet)
		})
	})
}

// judge takes the sums of a check, and ends the iteration or lets it begin again.
func (s *system) judge(sums []builder.Value) {
	s.normB.Set(sums[1].Sqrt())
	residual := sums[0].Sqrt().Div(s.normB)
	outcome := s.mustFall.Get().Ne(0).And(residual.Ge(s.toBeat)).Select(int(Stalled), int(Running))
	outcome = s.iterations.Get().Ge(s.iterationLimit).Select(int(OutOfIterations), outcome)
	outcome = s.failure.Get().Ne(0).Select(s.failure, outcome)
	outcome = ieee.IsFinite(residual).Select(outcome, int(NotFinite))
	s.outcome.Set(residual.Le(s.tolerance).Select(int(Solved), outcome))
	s.residual.Set(residual)
	s.toBeat.Set(residual)
	s.checking.Set(0)
	s.mustFall.Set(0)
}

// norm returns that of the scaled residual.
func (s *system) norm() builder.Value { return s.residual.Get().Mul(s.normB) }

// note takes the norm that the recurrences give the residual. They drift from the truth, so it only says when to check.
func (s *system) note(norm builder.Value) {
	s.residual.Set(norm.Div(s.normB))
	small := s.residual.Get().Le(s.tolerance.Max(s.t.Epsilon() / 256))
	s.mustFall.Set(small.Select(1, 0))
	s.checking.Set(small.Or(s.iterations.Get().Ge(s.iterationLimit)).Select(1, 0))
	s.failIf(ieee.IsFinite(norm).Not(), NotFinite)
}

// failIf ends the iteration by way of a check, so that the residual is that of the x which is left. The first cause stays.
func (s *system) failIf(failed builder.Pred, cause Outcome) {
	s.failure.Set(failed.And(s.failure.Get().Eq(0)).Select(int(cause), s.failure))
	s.checking.Set(failed.Select(1, s.checking))
}

// unlessChecking writes work that is left out once a check is due.
func (s *system) unlessChecking(work func()) { s.k.If(s.isChecking().Not(), work) }

func (s *system) count() { s.iterations.Set(s.iterations.Get().Add(1)) }

// weights returns s.diagonal as an input of a pass.
func (s *system) weights() vector { return s.diagonal.when(s.diagonal.given()) }
