package tridiag

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Finish undoes [Scale] on the eigenvalues, and makes the first element of largest modulus in each
// eigenvector real and positive. A block has 16 vectors, and 16 threads for each.
type Finish struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Finish) Name() string { return "heev-finish" }

// Write implements [kernels.Variant].
func (f Finish) Write(k *builder.Kernel, _ ptx.Class) {
	const side, inFlight = 16, 8
	t := f.DType
	k.Doc("Scales eigenvalues back and applies the sign rule to eigenvectors. Both become NaN for a member that is not finite.",
		fmt.Sprintf("batch * ceil(count / %d) x 1 x 1 blocks", side))
	k.RequireThreads(side * side)
	n, count := k.Param("n", ptx.S32, "rows of v"), k.Param("count", ptx.S32, "eigenvalues of a member, at least 1")
	member, index := kernels.DivMod(k.BlockID(builder.X), kernels.Over(count.Add(side-1), side))
	exponents := tile.DeclareView(k, "exponents", ptx.S32, "the power of two for each member's values; null if w is").Member(member)
	failed := tile.DeclareView(k, "info", ptx.S32, "as the scaling left it").Member(member).First.Load(0).Eq(jacobi.NotFinite)
	w := tile.DeclareView(k, "w", t.Real(), "the values, in place, or null").Member(member)
	v := tile.DeclareView(k, "v", t, "the vectors, in place, or null").Member(member)

	slow, fast := kernels.Coordinates(k.ThreadID(), side)
	alongRows := v.AlongRows(k)
	first, col := alongRows.Select(slow, fast), alongRows.Select(fast, slow)
	j := index.MulAdd(side, col)
	k.If(first.Eq(0).And(j.Lt(count)).And(kernels.Given(w)), func() {
		w.At(j, 0).Store(0, failed.Select(math.NaN(), ieee.Ldexp(k, w.At(j, 0).Load(0), exponents.First.Load(0))))
	})
	k.ReturnIf(kernels.Given(v).Not())

	rows := j.Lt(count).Select(n, 0)
	each := func(visit func(i builder.Value, place builder.Ptr, element builder.Value)) {
		k.For(first, rows, side*inFlight, func(top builder.Value) {
			places := kernels.Unroll(inFlight, func(turn int) builder.Ptr { return v.At(top.Add(turn*side), j).When(top.Add(turn * side).Lt(rows)) })
			for turn, element := range kernels.Unroll(inFlight, func(turn int) builder.Value { return places[turn].Load(0) }) {
				visit(top.Add(turn*side), places[turn], element)
			}
		})
	}
	greatest, where := k.Var(t.Real(), 0), k.Var(ptx.S32, 0)
	consider := func(size, i builder.Value) {
		better := kernels.Outranks(size, i, greatest.Get(), where.Get())
		greatest.Set(better.Select(size, greatest))
		where.Set(better.Select(i, where))
	}
	each(func(i builder.Value, _ builder.Ptr, element builder.Value) { consider(element.Abs(), i) })
	sizes, places := k.Shared("sizes", t.Real(), side*side).At(col), k.Shared("places", ptx.S32, side*side).At(col)
	sizes.Store(first.Mul(side), greatest)
	places.Store(first.Mul(side), where)
	k.Barrier()
	k.For(0, side*side, side, func(slot builder.Value) { consider(sizes.Load(slot), places.Load(slot)) })
	pivot := v.At(where.Get(), j).When(j.Lt(count)).Load(0)
	k.Barrier() // before the pivot is overwritten
	modulus := pivot.Abs()
	phase := pivot.Conj().Div(failed.Select(math.NaN(), modulus))
	each(func(i builder.Value, place builder.Ptr, element builder.Value) {
		place.Store(0, i.Eq(where).And(failed.Not()).Select(modulus, element.Mul(phase)))
	})
}
