package smalleig

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const tinyThreads = 64

// Tiny solves a matrix of exactly order N in the registers of one thread.
type Tiny struct {
	DType ptx.Type
	N     int
}

// Name implements [kernels.Variant].
func (Tiny) Name() string { return "heev-tiny" }

// Write implements [kernels.Variant]. A warp stores its results together, through shared memory, so that they coalesce.
func (v Tiny) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(summary+fmt.Sprintf("\nThe order is %d.", v.N), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", tinyThreads))
	k.RequireThreads(tinyThreads)
	o, member := declareOperands(k, v.DType), k.GlobalID64()
	a, exists := o.a.Member(member), member.Lt(o.batch)
	d := Decompose(k, kernels.Unroll(v.N, func(i int) []builder.Value {
		return kernels.Unroll(i+1, func(j int) builder.Value { return o.conj.Apply(a.At(i, j).When(exists).Load(0)) })
	}))
	o.info.Member(member).First.When(exists).Store(0, d.Info)

	first := member.Sub(k.Lane().Convert(ptx.S64))
	members := o.batch.Sub(first).Min(builder.WarpSize).Convert(ptx.S32)
	store := func(dst tile.View, elements []builder.Value) {
		size := len(elements) | 1 // odd, to spread the threads over the banks
		staged := k.Scratch(elements[0].Type(), tinyThreads*size).At(k.Warp().Mul(builder.WarpSize * size))
		for i, x := range elements {
			staged.Store(k.Lane().MulAdd(size, i), x)
		}
		k.SyncWarp()
		for turn := range elements {
			index := k.Lane().Add(turn * builder.WarpSize)
			m, at := index.Div(len(elements)), index.Rem(len(elements))
			col := at.Rem(v.N).Sub(o.first)
			dst.Member(m).At(at.Div(v.N), col).When(m.Lt(members).And(kernels.InRange(col, o.count))).Store(0, staged.Load(m.MulAdd(size, at)))
		}
	}
	store(o.w.Member(first).T(), d.Values)
	k.If(kernels.Given(o.v), func() { store(o.v.Member(first), slices.Concat(d.Vectors...)) })
}
