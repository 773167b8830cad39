package krylov

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The rows of the small matrix that GMRES has. After them come the columns of the triangle R, and then the partial sums of each dot product.
const (
	cosineRow = partialRows + iota
	sineRow
	rightRow // the rotated right-hand side of the least-squares problem
	dotRow
	firstGMRESRow
)

// formerVector keeps x from a correction until its check. The basis is not needed then, and has at least two vectors.
const formerVector = residualVector + 1

// gmres is restarted GMRES, preconditioned from the right, so the residual that it makes least is the true one.
// Vector i of the workspace is vector i of the basis. Classical Gram-Schmidt, done twice, keeps that orthonormal with a few barriers
// a step. Every block applies the Givens rotations to the new column of the Hessenberg matrix, and the first one stores the results.
type gmres struct {
	*system
	restart    builder.Value
	columns    builder.Var // of R so far; the basis has one vector more
	remainder  builder.Var // the residual's norm, with a sign
	correcting builder.Var // 1 if z is a correction that x has yet to get

	first, second, cosines, sines builder.Ptr // in shared memory: the coefficients of the two rounds, and the rotations
}

func newGMRES(s *system) method {
	k := s.k
	shared := func(name string) builder.Ptr { return k.Shared(name, s.t, MostRestart+1) }
	return gmres{
		s, k.Param("restart", ptx.S32, "iterations in a cycle"), s.persistent(ptx.S32), s.persistent(s.t.Real()), s.persistent(ptx.S32),
		shared("first_round"), shared("second_round"), shared("cosines"), shared("sines"),
	}
}

func (g gmres) triangle(i, j builder.Value) builder.Ptr { return g.small.At(j.Add(firstGMRESRow), i) }

func (g gmres) begin() {
	g.columns.Set(0)
	g.remainder.Set(g.norm())
	over := g.norm().Recip()
	g.pass(func(at row, in []builder.Value) {
		at.store(g.vector(0), in[0].Mul(over))
		g.setU(at, in[0].Mul(over), in[1])
	}, g.vector(residualVector), g.optionalDiagonal())
	g.sync()
}

func (g gmres) preconditioned() {
	g.k.If(g.correcting.Get().Ne(0), func() {
		g.correcting.Set(0)
		factor := g.unscale()
		spoiled := g.sums(1, func(_ row, in []builder.Value) []builder.Value {
			return []builder.Value{ieee.IsFinite(in[1].MulAdd(factor, in[0])).Select(g.k.Const(g.t.Real(), 0), 1)}
		}, g.x, g.z)[0].Ne(0)
		g.failIf(spoiled, NotFinite)
		g.pass(func(at row, in []builder.Value) {
			at.store(g.vector(formerVector), in[0])
			at.store(g.x.when(spoiled.Not()), in[1].MulAdd(factor, in[0]))
		}, g.x, g.z)
		g.sync()
	})
}

// judge takes back a correction that has raised the true residual, which ends the iteration too.
// If A is singular, R may be singular but for rounding, and the correction is then huge and meaningless.
func (g gmres) judge(sums []builder.Value) {
	former := g.mustFall.Get().Ne(0).Select(g.lastChecked, math.Inf(1))
	g.system.judge(sums)
	g.k.If(g.residual.Get().Gt(former), func() {
		g.residual.Set(former)
		g.pass(func(at row, in []builder.Value) { at.store(g.x, in[0]) }, g.vector(formerVector))
	})
}

func (g gmres) multiplied(at row, w builder.Value) []builder.Value {
	at.store(g.vector(g.columns.Get().Add(1)), w)
	return nil
}

func (g gmres) step([]builder.Value) {
	k, count := g.k, g.columns.Get().Add(1)
	w := g.vector(count)
	k.Comment("Orthogonalise. The second round of dot products has that of w with itself too.")
	g.dots(w, count, g.first)
	g.subtract(w, count, g.first, func(at row, rest builder.Value) { at.store(w, rest) })
	k.Barrier()
	g.dots(w, count.Add(1), g.second)

	norm := g.addColumn(count)
	k.IfElse(g.isChecking(), g.endCycle, func() {
		over := norm.Recip()
		g.subtract(w, count, g.second, func(at row, rest builder.Value) {
			at.store(w, rest.Mul(over))
			g.setU(at, rest.Mul(over), at.load(g.optionalDiagonal()))
		})
		g.sync()
	})
}

// dots gives every block the products of the first count vectors with w. A warp takes a vector's product
// over the block's rows. After a barrier one warp of the grid adds up each product, and after another all read them.
func (g gmres) dots(w vector, count builder.Value, dst builder.Ptr) {
	const warps, inFlight = threads / builder.WarpSize, 4
	k, leads := g.k, g.k.Lane().Eq(0)
	partials := func(i builder.Value) builder.Ptr { return g.small.At(g.restart.Add(firstGMRESRow).Add(i), 0) }
	warpSum := func(from, to builder.Operand, term func(at row) builder.Value) builder.Value {
		sum := k.Var(g.t, 0)
		k.For(k.Lane().Add(from), to, inFlight*builder.WarpSize, func(first builder.Value) {
			sum.Set(kernels.Sum(kernels.Unroll(inFlight, func(i int) builder.Value {
				return term(row{first.Add(i * builder.WarpSize), first.Add(i * builder.WarpSize).Lt(to)})
			})...).Add(sum))
		})
		return k.WarpSum(sum.Get())
	}
	k.For(k.Warp(), count, warps, func(i builder.Value) {
		v := g.vector(i)
		partials(i).When(leads).Store(g.index, warpSum(g.from, g.to, func(at row) builder.Value { return at.load(v).Conj().Mul(at.load(w)) }))
	})
	g.sync()
	k.For(k.Warp().MulAdd(g.blocks, g.index), count, g.blocks.Mul(warps), func(i builder.Value) {
		g.small.At(dotRow, i).When(leads).Store(0, warpSum(0, g.blocks, func(at row) builder.Value { return at.load(vector{partials(i), 1}) }))
	})
	g.sync()
	g.stage(dotRow, count, dst)
	k.Barrier()
}

// stage copies the start of a row of the small matrix to shared memory. No row is longer than a block.
func (g gmres) stage(smallRow int, count builder.Value, dst builder.Ptr) {
	i := g.k.ThreadID()
	dst.When(i.Lt(count)).Store(i, g.small.At(smallRow, i).When(i.Lt(count)).Load(0))
}

// subtract visits the thread's rows of w minus a combination of the first count vectors.
func (g gmres) subtract(w vector, count builder.Value, coefficients builder.Ptr, visit func(at row, rest builder.Value)) {
	const inFlight = 4
	g.rows(func(rows []row) {
		rest := kernels.Vars(g.k, kernels.Unroll(len(rows), func(r int) builder.Value { return rows[r].load(w) }))
		g.k.For(0, count, inFlight, func(first builder.Value) {
			for turn := range inFlight {
				i := first.Add(turn)
				v, c := g.vector(i).when(i.Lt(count)), coefficients.When(i.Lt(count)).Load(i)
				for r, at := range rows {
					rest[r].Set(at.load(v).MulSub(c, rest[r]))
				}
			}
		})
		for r, at := range rows {
			visit(at, rest[r].Get())
		}
	})
}

// addColumn rotates the new column of the Hessenberg matrix into R, and returns the norm of what
// is left of w. A column that is not finite, or that depends on those before it, is dropped and ends the cycle.
func (g gmres) addColumn(count builder.Value) builder.Value {
	k, j := g.k, g.columns.Get()
	stores := g.index.Eq(0).And(k.ThreadID().Eq(0))
	g.stage(cosineRow, j, g.cosines)
	g.stage(sineRow, j, g.sines)
	k.Barrier()
	element := func(i builder.Operand) builder.Value { return g.first.Load(i).Add(g.second.Load(i)) }
	pivot, removed, squares := k.Var(g.t, element(0)), k.Var(g.t.Real(), g.second.Load(0).AbsSq()), k.Var(g.t.Real(), 0)
	k.For(0, j, 1, func(i builder.Value) {
		c, s, below := g.cosines.Load(i), g.sines.Load(i).Real(), element(i.Add(1))
		above := c.Conj().MulAdd(pivot, below.Mul(s))
		g.triangle(i, j).When(stores).Store(0, above)
		pivot.Set(pivot.Get().MulSub(s, c.Mul(below)))
		squares.Set(above.AbsSq().Add(squares))
		removed.Set(g.second.Load(i.Add(1)).AbsSq().Add(removed))
	})
	// If the second round removes nearly all, w was rounding noise: the space is invariant.
	whole := g.second.Load(count).Real()
	left := whole.Sub(removed)
	left = left.Lt(whole.Mul(0x1p-10)).Select(0, left)
	diagonalSquared, norm := pivot.Get().AbsSq().Add(left), left.Sqrt()

	g.countIteration()
	g.failIf(ieee.IsFinite(diagonalSquared).Not(), NotFinite)
	independent := diagonalSquared.Gt(squares.Get().Mul(g.t.Epsilon() * g.t.Epsilon()))
	g.failIf(independent.Not().And(j.Eq(0)), Breakdown)
	g.checking.Set(independent.Select(g.checking, 1))
	g.unlessChecking(func() {
		diagonal := diagonalSquared.Sqrt()
		c, s := pivot.Get().Div(diagonal), norm.Div(diagonal)
		g.triangle(j, j).When(stores).Store(0, diagonal)
		g.small.At(cosineRow, j).When(stores).Store(0, c)
		g.small.At(sineRow, j).When(stores).Store(0, s)
		g.small.At(rightRow, j).When(stores).Store(0, c.Conj().Mul(g.remainder))
		g.remainder.Set(s.Neg().Mul(g.remainder))
		g.columns.Set(count)
		g.noteEstimate(g.remainder.Get().Abs())
		g.checking.Set(count.Eq(g.restart).Select(1, g.checking))
	})
	return norm
}

// endCycle solves with R in every block, a thread for each row, and sets u to the combination of the basis that corrects x.
func (g gmres) endCycle() {
	k, count, i := g.k, g.columns.Get(), g.k.ThreadID()
	g.sync()
	right := k.Var(g.t, g.small.At(rightRow, i).When(i.Lt(count)).Load(0))
	k.For(count.Sub(1), -1, -1, func(j builder.Value) {
		element := g.triangle(i, j).When(i.Le(j)).Load(0)
		k.If(i.Eq(j), func() { g.first.Store(j, right.Get().Div(element.Real()).Neg()) })
		k.Barrier()
		right.Set(element.MulAdd(g.first.Load(j), right))
	})
	g.subtract(g.z.when(i.Lt(0)), count, g.first, func(at row, combination builder.Value) { g.setU(at, combination, at.load(g.optionalDiagonal())) })
	g.correcting.Set(1)
	g.mustFall.Set(1)
}
