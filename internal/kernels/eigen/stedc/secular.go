package stedc

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// After freeSteps, every other step bisects. mostSteps then exhausts the precision from any bracket, so the search cannot fail.
	freeSteps, mostSteps = 8, 160
)

// findRoot solves 1 + Σ weight²/(pole - λ) = 0 for the root above the slot's pole.
// Equal poles have one root between them, which falls to the first. The others keep their values.
func (m merge) findRoot() {
	k, own := m.k, m.get(pole)
	k.Comment("Find the next pole, and the slots that share this one.")
	nextVar, leaderVar := k.Var(m.t, absentPole), k.Var(ptx.S32, m.own)
	weights := m.sums(2, m.order, func(j builder.Value) []builder.Value {
		p, square := m.at(pole, j), m.at(weight, j).AbsSq()
		nextVar.Set(p.Gt(own).Select(p.Min(nextVar), nextVar))
		leaderVar.Set(p.Eq(own).Select(j.Min(leaderVar), leaderVar))
		return []builder.Value{p.Eq(own).Select(square, 0), square}
	})
	next, leader := m.team.Reduce(nextVar.Get(), tile.Min), m.team.Reduce(leaderVar.Get(), tile.Min)
	live := own.Ne(absentPole)
	m.gather(leader, live.Select(weights[0].Sqrt().Recip(), 0))

	k.Comment("Find the pole that the root is nearer to.")
	hasRoot, isLast := live.And(leader.Eq(m.own)), next.Eq(absentPole)
	middle := isLast.Select(weights[1], next.Sub(own).Mul(0.5)) // the last root is within Σ weight² of its pole
	there := m.sums(2, hasRoot.Select(m.order, 0), func(j builder.Value) []builder.Value {
		p, square := m.at(pole, j), m.at(weight, j).AbsSq()
		return []builder.Value{square.Mul(ieee.Recip(p.Sub(own).Sub(middle))), p.Eq(next).Select(square, 0)}
	})
	nearNext := there[0].Lt(-1).And(isLast.Not())
	s := secular{m, nearNext.Select(next, own), nearNext.Select(k.Const(m.t, -1), 1), nearNext.Select(there[1], weights[0])}

	beyond := hasRoot.Select(s.solve(middle, hasRoot).Mul(s.direction), 0)
	m.set(origin, s.origin)
	m.set(offset, beyond)
	m.set(merged, hasRoot.Select(s.origin.Add(beyond), m.get(value)))
}

// gather notes the slot's part in the reflection that moves all the weight at its pole to the leader.
func (m merge) gather(leader, overNorm builder.Value) {
	own, leading := m.get(weight).Mul(overNorm), m.at(weight, leader).Mul(overNorm)
	head := leading.Abs().Add(1)
	m.set(share, own)
	m.set(reflector, leader.Eq(m.own).And(overNorm.Ne(0)).Select(head.CopySign(leading), own).Mul(ieee.Rsqrt(head)))
}

// secular is the equation in terms of the distance τ > 0 from the nearer pole, so that every difference of a pole and the
// root is accurate. With δ = direction·(pole - origin) it is g(τ) = h(τ) - residue/τ = 0, where
// h(τ) = direction + Σ weight²/(δ - τ) over the other poles. g rises with τ.
type secular struct {
	merge
	origin, direction, residue builder.Value
}

// sample describes h at some τ.
type sample struct {
	h, size          builder.Value // size bounds the terms, and so the rounding error
	slope, curvature builder.Value // τ·h′ and τ²·h″/2
}

func (s secular) sample(tau builder.Value, wanted builder.Pred) sample {
	sums := s.sums(4, wanted.Select(s.order, 0), func(j builder.Value) []builder.Value {
		apart := s.at(pole, j).Sub(s.origin)
		inverse := ieee.Recip(apart.MulAdd(s.direction, tau.Neg()))
		term, ratio := apart.Eq(0).Select(0, s.at(weight, j).AbsSq()).Mul(inverse), tau.Mul(inverse)
		slope := term.Mul(ratio)
		return []builder.Value{term, term.Abs(), slope, slope.Mul(ratio)}
	})
	return sample{sums[0].Add(s.direction), sums[1].Add(1), sums[2], sums[3]}
}

// step returns the factor y for which y·τ is the root of a model of g. The model has the origin's term, which is near at τ,
// and in place of h the function with one pole that agrees with it to the second derivative. So convergence is cubic.
func (at sample) step(near builder.Value) builder.Value {
	bend := at.slope.Gt(0).Select(at.curvature.Div(at.slope), 0)
	// a·y² + b·y = c
	a, b, c := at.h.MulSub(bend, at.slope), at.h.Add(near).MulAdd(bend, at.h.Sub(at.slope)), near.MulAdd(bend, near)
	sum := a.Mul(4).MulAdd(c, b.Mul(b)).Abs().Sqrt().Add(b.Abs())
	return b.Gt(0).Select(c.Mul(2), sum).Div(b.Gt(0).Select(sum, a.Mul(2)))
}

// solve returns the root, which is at most start but for rounding. Teams that are done stay for the warp's shuffles.
func (s secular) solve(start builder.Value, wanted builder.Pred) builder.Value {
	k, eps := s.k, s.t.Epsilon()
	k.Comment("Iterate within a bracket.")
	current, low, high := k.Var(s.t, start), k.Var(s.t, 0), k.Var(s.t, start.Mul(1.5))
	unfinished := k.Var(ptx.S32, wanted.Select(1, 0))
	k.For(0, mostSteps, 1, func(step builder.Value) {
		tau, busy := current.Get(), unfinished.Get().Ne(0)
		k.BreakIf(k.All(busy.Not()))
		at, near := s.sample(tau, busy), s.residue.Div(tau)
		g := at.h.Sub(near)
		// Left of here h is smaller, so the root is beyond residue/h.
		low.Set(g.Gt(0).Select(s.residue.Div(at.h).Mul(0.5).Max(low), tau))
		high.Set(g.Gt(0).Select(tau, high))

		y := at.step(near)
		modelled := tau.Mul(y)
		// The model is off by at most size·|y - 1|³.
		lastStep := y.Sub(1).Abs().Le(math.Cbrt(eps / 4))
		trusted := modelled.Gt(low).And(modelled.Lt(high)).And(step.Lt(freeSteps).Or(step.And(1).Eq(1)))
		settled := g.Abs().Le(at.size.Add(near).Mul(2 * eps)).Or(high.Get().Sub(low).Le(tau.Mul(2 * eps)))
		next := trusted.Select(modelled, low.Get().Sqrt().Mul(high.Get().Sqrt()))
		current.Set(busy.Select(lastStep.Select(modelled, settled.Select(tau, next)), tau))
		unfinished.Set(busy.And(lastStep.Or(settled).Not()).Select(1, 0))
	})
	return current.Get()
}
