// Package tridiag generates the kernels that reduce Hermitian matrices to real tridiagonal form, by Householder
// reflectors in LAPACK's storage for a lower triangle, and those that come before and after in the eigensolver.
//
//	kernel      serves
//	[Measure]   finds each member's largest element
//	[Scale]     copies the lower triangle, with that element near 1
//	[Panel]     reduces a few columns of a matrix that stays in global memory; the host updates the rest
//	[Resident]  reduces a matrix in the shared memory of one block or of several
//	[Finish]    scales the eigenvalues back, and turns the eigenvectors by the sign rule
//
// A reduction is a sequence of stages, each on what the one before has left: see [Problem.Stage].
// The mathematics of one column is in [step].
//
// The stages follow the matrix as it shrinks, so the time has no step between sizes. While it is too large for the card's
// shared memory, a column costs Panel one reading of a triangle, part of which stays in the L2 cache, and two barriers of
// the grid. Once several blocks can hold it, a column costs Resident one pass over shared memory and one exchange between
// the blocks. In a single block, barriers take the place of that exchange.
package tridiag

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, Measure{t}, Scale{t}, Panel{t}, Resident{t, false}, Resident{t, true}, Finish{t})
	}
	return all
}

// operands are one member's matrix, and the vectors that its reduction fills.
type operands struct {
	n            builder.Value
	a, d, e, tau tile.View
}

func declareOperands(k *builder.Kernel, t ptx.Type) operands {
	o := operands{
		n:   k.Param("n", ptx.S32, "order of each member, at least 1"),
		a:   tile.DeclareView(k, "a", t, "the lower triangle, finite, scaled and column-major; receives the reflectors"),
		d:   tile.DeclareView(k, "d", t.Real(), "receives the diagonal"),
		e:   tile.DeclareView(k, "e", t.Real(), "receives the subdiagonal"),
		tau: tile.DeclareView(k, "tau", t, "receives the reflectors' factors"),
	}
	o.a.RowStride = 1
	return o
}

func (o operands) member(i builder.Value) operands {
	return operands{o.n, o.a.Member(i), o.d.Member(i), o.e.Member(i), o.tau.Member(i)}
}

// recordCorner stores the first element of the diagonal, which no reflector changes.
func (o operands) recordCorner() { o.d.First.Store(0, o.a.First.Load(0).Real()) }

// record stores the scalars of the step that reduces column j.
func (o operands) record(j builder.Value, s step) {
	o.d.At(j.Add(1), 0).Store(0, s.diagonal)
	o.e.At(j, 0).Store(0, s.Beta)
	o.tau.At(j, 0).Store(0, s.Tau)
}

// realDot returns sum + Re(conj(x)·y).
func realDot(x, y, sum builder.Value) builder.Value {
	for i, part := range x.Parts() {
		sum = part.MulAdd(y.Parts()[i], sum)
	}
	return sum
}

func accumulate(sum builder.Var, term builder.Value) { sum.Set(sum.Get().Add(term)) }

func addEach(a, b []builder.Value) []builder.Value {
	return kernels.Unroll(len(a), func(i int) builder.Value { return a[i].Add(b[i]) })
}
