package mttkrp

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// DirectFactors is how many factors [Contract] takes as arguments. It finds any others in a stack, which [Stack] fills.
const DirectFactors = 6

// factors are the matrices whose rows are multiplied together, from that of the fastest index on.
type factors struct {
	k      *builder.Kernel
	direct []tile.View
	stack  tile.View
	spans  builder.Ptr
}

func declareStack(k *builder.Kernel, t ptx.Type) (stack tile.View, spans builder.Ptr) {
	return tile.DeclareView(k, "stack", t, "the factors after the first six, one below another"), k.Ptr("spans", ptx.S32, "the first row of each there, and its number of rows")
}

func declareFactors(k *builder.Kernel, t ptx.Type) factors {
	f := factors{k: k, direct: kernels.Unroll(DirectFactors, func(i int) tile.View { return tile.DeclareMatrix(k, fmt.Sprint("a", i), t, "a factor") })}
	f.stack, f.spans = declareStack(k, t)
	return f
}

// product returns elements of the Khatri-Rao product of a member of the factors from first to before end: those in
// one row, and in the given columns. They are 0 where the product has no such column, and unless the row exists.
func (f factors) product(t ptx.Type, member, first, end, row builder.Value, exists builder.Pred, cols []builder.Value) []builder.Var {
	k, rest := f.k, f.k.Var(ptx.S32, row)
	inside := kernels.Unroll(len(cols), func(j int) builder.Pred { return exists.And(cols[j].Lt(f.direct[0].Cols)) })
	products := kernels.Unroll(len(cols), func(j int) builder.Var { return k.Var(t, inside[j].Select(k.Const(t, 1), 0)) })
	multiplyBy := func(a tile.View, rows builder.Value) {
		quotient, index := kernels.DivMod(rest.Get(), rows)
		rest.Set(quotient)
		line := a.Member(member).At(index, 0)
		for j, p := range products {
			p.Set(line.Offset(cols[j], a.ColStride).When(inside[j]).Load(0).Convert(t).Mul(p))
		}
	}
	for i, a := range f.direct {
		k.If(first.Le(i).And(end.Gt(i)), func() { multiplyBy(a, k.Const(ptx.S32, a.Rows)) })
	}
	packed := f.stack
	packed.ColStride = 1
	k.For(first.Sub(DirectFactors).Max(0), end.Sub(DirectFactors), 1, func(i builder.Value) {
		span := f.spans.At(i.Mul(2)).LoadVec(0, 2)
		multiplyBy(packed.From(span[0], 0), span[1])
	})
	return products
}

// Stack copies a factor into the stack of [Contract], and notes where it lies.
type Stack struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Stack) Name() string { return "mttkrp-stack" }

// Write implements [kernels.Variant].
func (v Stack) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Copies a to some rows of the stack, for each member of a batch.", fmt.Sprintf("ceil(elements / %d) x 1 x 1 blocks", threads))
	k.RequireThreads(threads)
	elements, a := k.Param("elements", ptx.S64, "in those rows of all members"), tile.DeclareMatrix(k, "a", v.DType, "the factor")
	index, top := k.Param("index", ptx.S32, "how many factors lie above it"), k.Param("top", ptx.S32, "how many rows those have")
	stack, spans := declareStack(k, v.DType)
	at, rows := k.GlobalID64(), k.Const(ptx.S32, a.Rows)
	k.ReturnIf(at.Ge(elements))
	spans.At(index.Mul(2)).When(at.Eq(0)).StoreVec(0, top, rows)
	line, col := kernels.DivMod(at, k.Const(ptx.S32, a.Cols).Convert(ptx.S64))
	member, row := kernels.DivMod(line, rows.Convert(ptx.S64))
	stack.Member(member).From(top, 0).At(row, col).Store(0, a.Member(member).At(row, col).Load(0))
}
