// Package smalleig generates the kernels that solve the Hermitian eigenproblems of small matrices in one launch.
//
//	Tiny  a thread for each member, by Jacobi rotations in registers
//	Team  some lanes for each member, by Householder reduction in shared memory, and one more for implicit QL
package smalleig

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	minTiny, maxTiny = 2, 4

	summary = "Finds the ascending eigenvalues of Hermitian matrices, and their vectors.\nThe first element of largest modulus in each vector is real and positive."
)

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for size := sizeStep; size-sizeStep < tuning.SmallEigen.For(tuning.Card{Class: class}).LongBatchOrder.Of(t); size += sizeStep {
			all = append(all, Team{t, size})
		}
		for n := minTiny; n <= maxTiny; n++ {
			all = append(all, Tiny{t, n})
		}
	}
	return all
}

// Plan plans the launch for a batch of order n, unless divide and conquer is the better way.
func Plan(card tuning.Card, t ptx.Type, batch, n int) (plan kernels.Plan, ok bool) {
	if minTiny <= n && n <= maxTiny {
		return kernels.NewPlan(Tiny{t, n}, "batch", batch), true
	}
	table := tuning.SmallEigen.For(card)
	if n > table.LongBatchOrder.Of(t) || n > table.Order.Of(t) && batch < table.LongBatch*card.Multiprocessors {
		return plan, false
	}
	return planTeam(card, t, batch, n)
}

// operands are the arguments that both kernels have.
type operands struct {
	batch, first, count builder.Value
	a, w, v, info       tile.View
	conj                kernels.Conjugation
}

func declareOperands(k *builder.Kernel, t ptx.Type) operands {
	return operands{
		batch: k.Param("batch", ptx.S64, "number of members"),
		first: k.Param("first", ptx.S32, "index of the first eigenvalue wanted"),
		count: k.Param("count", ptx.S32, "number of eigenvalues wanted"),
		a:     tile.DeclareView(k, "a", t, "the lower triangle; imaginary parts of the diagonal are ignored"),
		conj:  kernels.DeclareConjugation(k, t, "a"),
		w:     tile.DeclareView(k, "w", t.Real(), "receives the values"),
		v:     tile.DeclareView(k, "v", t, "receives the vectors as columns; may be a, or null"),
		info: tile.DeclareView(k, "info", ptx.S32, fmt.Sprintf("receives 0, %d if the member is not finite, or %d if it did not converge;", jacobi.NotFinite, jacobi.NoConvergence),
			"the results are then NaN"),
	}
}

// negligible returns the size below which an off-diagonal element of a scaled member counts as 0.
func negligible(t ptx.Type) float64 { return t.Epsilon() / 16 }

// larger returns the greater of largest and the magnitudes of x's parts, or +Inf for a NaN.
func larger(largest, x builder.Value) builder.Value {
	for _, part := range x.Parts() {
		largest = part.IsNaN().Select(math.Inf(1), part.Abs()).Max(largest)
	}
	return largest
}

// scaling is the power of two that takes a member's largest part to between 1 and 2. A member that is not finite becomes zeros.
type scaling struct {
	finite   builder.Pred
	up, down [2]builder.Value // one factor would not be in range
}

func newScaling(k *builder.Kernel, largest builder.Value) scaling {
	s, exponent := scaling{finite: ieee.IsFinite(largest)}, ieee.Logb(largest)
	for i, part := range []builder.Value{exponent.Shr(1), exponent.Sub(exponent.Shr(1))} {
		s.up[i], s.down[i] = ieee.Pow2(k, largest.Type(), part.Neg()), ieee.Pow2(k, largest.Type(), part)
	}
	return s
}

func (s scaling) apply(x builder.Value) builder.Value {
	return s.finite.Select(x.Mul(s.up[0]).Mul(s.up[1]), 0)
}

// outcome is how a member's solution ended.
type outcome struct {
	scaling
	converged builder.Pred
}

func (o outcome) info() builder.Value {
	return o.finite.Select(o.converged.Select(0, jacobi.NoConvergence), jacobi.NotFinite)
}

func (o outcome) orNaN(x builder.Value) builder.Value {
	return o.finite.And(o.converged).Select(x, math.NaN())
}

func (o outcome) value(scaled builder.Value) builder.Value {
	return o.orNaN(scaled.Mul(o.down[0]).Mul(o.down[1]))
}

// leader is the first element of largest modulus among those of a vector that it has been shown, in order.
type leader struct{ element, index builder.Value }

func (l leader) with(element, index builder.Value) leader {
	leads := element.AbsSq().Gt(l.element.AbsSq())
	if !element.Type().IsComplex() {
		leads = element.Abs().Gt(l.element.Abs())
	}
	return leader{leads.Select(element, l.element), leads.Select(index, l.index)}
}

// phase returns the function that turns the vector's elements so that the leader is real and positive.
func (l leader) phase(k *builder.Kernel, o outcome) func(element builder.Value, index builder.Operand) builder.Value {
	if !l.element.Type().IsComplex() {
		sign := o.orNaN(k.Const(l.element.Type(), 1).CopySign(l.element))
		return func(element builder.Value, _ builder.Operand) builder.Value { return element.MulAdd(sign, 0) } // which makes no -0
	}
	factor := l.element.Conj().Mul(o.orNaN(ieee.Rsqrt(l.element.AbsSq())))
	return func(element builder.Value, index builder.Operand) builder.Value {
		turned := element.Mul(factor)
		return builder.FromParts(turned.Real(), l.index.Eq(index).Select(turned.Real().Mul(0), turned.Imag()))
	}
}
