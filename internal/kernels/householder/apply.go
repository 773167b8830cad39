package householder

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Apply multiplies short matrices by reflectors, one at a time. A team holds some whole columns.
type Apply struct {
	DType ptx.Type
	Scope Scope
}

// Name implements [kernels.Variant].
func (Apply) Name() string { return "ormqr" }

// Write implements [kernels.Variant].
func (v Apply) Write(k *builder.Kernel, _ ptx.Target) {
	k.Doc(fmt.Sprintf("Multiplies each member of c from the left by Q or its transpose.\nm is at most %d groups.", shortRows),
		v.Scope.grid("batch x ceil(n / (4 lanes))"))
	t := declareTeam(k, v.Scope)
	batch := k.Param("batch", ptx.S64, "number of members")
	m, n := k.Param("m", ptx.S32, "rows of a and c"), k.Param("n", ptx.S32, "columns of c, at least 1")
	count := k.Param("count", ptx.S32, "number of reflectors, from 1 to m")
	transposed := k.Param("transposed", ptx.S32, "0 multiplies by Q, and 1 by its transpose").Ne(0)
	a, tau := declareReflectors(k, v.DType)
	c := kernels.DeclareView(k, "c", v.DType, "the matrix to multiply, in place")
	t.prepareSums(v.DType)

	member, left := t.place(n, t.width())
	m = member.Lt(batch).Select(m, 0) // spare teams stay for the shuffles
	a, tau = a.Member(member), tau.Member(member)
	columns := t.window(c.Member(member).From(0, left), m, n.Sub(left), 0)
	held := hold(k, columns.load(shortRows))

	// fetch returns the thread's rows of the i-th reflector to apply, and then its tau.
	fetch := func(i builder.Value) []builder.Value {
		j, rows := transposed.Select(i, count.Sub(1).Sub(i)), i.Lt(count).Select(m, 0)
		reflector := kernels.Unroll(shortRows, func(r int) builder.Value {
			row := t.row(r)
			return a.At(row, j).When(row.Gt(j).And(row.Lt(rows))).LoadOr(0, row.Eq(j).Select(k.Const(v.DType, 1), 0))
		})
		return append(reflector, tau.At(j, 0).When(rows.Gt(0)).Load(0))
	}
	next := kernels.Vars(k, fetch(k.Const(ptx.S32, 0)))
	k.For(0, count, 1, func(i builder.Value) {
		current, x := kernels.Get(next), held.get()
		kernels.Set(next, fetch(i.Add(1)))
		reflector, factor := current[:shortRows], current[shortRows].Neg()
		dots, _ := t.sum(x.dots(reflector), kernels.Add, nil)
		held.set(x.plusOuter(reflector, eachCol(func(c int) builder.Value { return dots[c].Mul(factor) })))
	})
	columns.store(held.get())
}

func declareReflectors(k *builder.Kernel, t ptx.Type) (a, tau kernels.View) {
	return kernels.DeclareView(k, "a", t, "has the reflectors below its diagonal, in LAPACK's storage"),
		kernels.DeclareView(k, "tau", t, "the reflectors' factors")
}

// place returns the team's member, and where its piece starts, if every member's
// extent is cut into pieces of the given size, a power of two.
func (t *team) place(extent, size builder.Value) (member, start builder.Value) {
	pieces := extent.Sub(1).Shr(size.TrailingZeros()).Add(1).Convert(ptx.S64)
	member, piece := kernels.DivMod(t.index, pieces)
	return member, piece.Convert(ptx.S32).Mul(size)
}

// Unpack writes reflectors out in full, for matrix products to use.
type Unpack struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Unpack) Name() string { return "ormqr-unpack" }

// Team returns the team for m×count reflectors. Its blocks do not wait for each other.
func (Unpack) Team(m, count int) Team {
	lanes := teamFor(m, count, shortRows).Lanes
	groups := maxThreads / lanes
	return Team{lanes, groups, kernels.CeilDiv(m, groups*shortRows)}
}

// Write implements [kernels.Variant].
func (u Unpack) Write(k *builder.Kernel, _ ptx.Target) {
	k.Doc("Copies reflectors to v with their ones and zeros.\nOne whose tau is 0 becomes all zeros, and its reciprocal 1.",
		fmt.Sprintf("(batch x ceil(m / (%d groups))) x 1 x 1 blocks of lanes x groups threads", shortRows))
	k.RequireThreads(maxThreads)
	t := declareTeam(k, Block)
	m, count := k.Param("m", ptx.S32, "rows of a and v"), k.Param("count", ptx.S32, "number of reflectors, at most m and 4 lanes")
	a, tau := declareReflectors(k, u.DType)
	v := kernels.DeclareView(k, "v", u.DType, "receives the reflectors, m x count")
	overTau := kernels.DeclareView(k, "over_tau", u.DType, "receives the reciprocals of tau")

	member, top := t.place(m, t.groups.Mul(shortRows))
	factors := eachCol(func(c int) builder.Value { return tau.Member(member).At(t.col(c), 0).When(t.col(c).Lt(count)).Load(0) })
	packed := t.window(a.Member(member).From(top, 0), m.Sub(top), count, 0).load(shortRows)
	t.window(v.Member(member).From(top, 0), m.Sub(top), count, 0).store(packed.with(func(r, c int, element builder.Value) builder.Value {
		depth := t.row(r).Add(top).Sub(t.col(c))
		return depth.Lt(0).Or(factors[c].Eq(0)).Select(0, depth.Eq(0).Select(1, element))
	}))
	k.If(top.Add(t.g).Eq(0), func() {
		for c, factor := range factors {
			overTau.Member(member).At(t.col(c), 0).When(t.col(c).Lt(count)).Store(0, couplingDiagonal(factor))
		}
	})
}
