package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Apply multiplies short matrices by reflectors, one at a time. A team holds some whole columns.
type Apply struct {
	DType ptx.Type
	Scope Scope
}

// Name implements [kernels.Variant].
func (Apply) Name() string { return "ormqr" }

// Write implements [kernels.Variant].
func (v Apply) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(fmt.Sprintf("Multiplies each member of c from the left by Q or its %s.\nm is at most %d * down.", adjoint(v.DType), shortRows),
		v.Scope.grid("batch * ceil(n / (4 * across))"))
	t := declareTeam(k, class, v.Scope)
	batch := k.Param("batch", ptx.S64, "number of members")
	m, n := k.Param("m", ptx.S32, "rows of a and c"), k.Param("n", ptx.S32, "columns of c, at least 1")
	count, transposed, q, c := declareProduct(k, v.DType)
	t.prepareSums(v.DType)

	member, left := t.place(n, t.width())
	m = member.Lt(batch).Select(m, 0) // spare teams stay for the shuffles
	q, c.Rows, c.Cols = q.member(member), m, n
	columns := t.window(c.Member(member).From(0, left), 0)
	x := columns.load(shortRows)

	// fetch returns the thread's rows of the ith reflector to apply, and then its tau.
	fetch := func(i builder.Value) []builder.Value {
		j, rows := transposed.Select(i, count.Sub(1).Sub(i)), i.Lt(count).Select(m, 0)
		reflector := kernels.Unroll(shortRows, func(r int) builder.Value {
			row := t.row(r)
			return q.a.At(row, j).When(row.Gt(j).And(row.Lt(rows))).LoadOr(0, row.Eq(j).Select(k.Const(v.DType, 1), 0))
		})
		return append(reflector, q.tau.At(j, 0).When(rows.Gt(0)).Load(0))
	}
	next := kernels.Vars(k, fetch(k.Const(ptx.S32, 0)))
	k.For(0, count, 1, func(i builder.Value) {
		u, weight := t.asRow(kernels.Get(next[:shortRows])).T().Map(q.conjV.Apply), q.conjTau.Apply(next[shortRows].Get()).Neg()
		kernels.Set(next, fetch(i.Add(1))) // a step ahead, to hide the loads
		sums, _ := t.sum(dots(u, x, 1), tile.Add, nil)
		x.MulAdd(u, t.asRow(sums).Scale(weight))
	})
	columns.store(x)
}
