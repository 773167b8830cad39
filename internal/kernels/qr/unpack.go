package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Unpack writes reflectors out in full, for matrix products to use. A block has some rows of them, and waits for none.
type Unpack struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Unpack) Name() string { return "ormqr-unpack" }

// Write implements [kernels.Variant].
func (v Unpack) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Copies reflectors to v with their ones and zeros.\nOne whose tau is 0 becomes all zeros, and its reciprocal 1.",
		fmt.Sprintf("batch * ceil(m / (%d * groups)) x 1 x 1 blocks\nwhere lanes * groups is %d", shortRows, maxThreads))
	k.RequireThreads(maxThreads)
	t := declareTeam(k, class, Block)
	m, count := k.Param("m", ptx.S32, "rows of a and v"), k.Param("count", ptx.S32, "number of reflectors, at most m and 4 * lanes")
	a, tau := declareReflectors(k, v.DType)
	full := tile.DeclareView(k, "v", v.DType, "receives the reflectors, m x count")
	overTau := tile.DeclareView(k, "over_tau", v.DType, "receives the reciprocals of tau")

	member, top := t.place(m, t.groups.Mul(shortRows))
	factors := eachCol(func(c int) builder.Value { return tau.Member(member).At(t.col(c), 0).When(t.col(c).Lt(count)).Load(0) })
	packed := t.window(a.Member(member).From(top, 0), m.Sub(top), count, 0).load(shortRows)
	t.window(full.Member(member).From(top, 0), m.Sub(top), count, 0).store(packed.with(func(r, c int, element builder.Value) builder.Value {
		depth := t.row(r).Add(top).Sub(t.col(c))
		return depth.Lt(0).Or(factors[c].Eq(0)).Select(0, depth.Eq(0).Select(1, element))
	}))
	k.If(top.Add(t.g).Eq(0), func() {
		for c, factor := range factors {
			overTau.Member(member).At(t.col(c), 0).When(t.col(c).Lt(count)).Store(0, couplingDiagonal(factor))
		}
	})
}
