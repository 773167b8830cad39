package jacobi

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const maxTiny = 4

// Tiny decomposes a matrix of exactly Rows×Cols in the registers of one thread.
type Tiny struct {
	DType      ptx.Type
	Rows, Cols int
}

// Name implements [kernels.Variant].
func (Tiny) Name() string { return "svd-tiny" }

// threads keeps a block's results within the shared memory of every card.
func (v Tiny) threads() int { return min(128, 1024/v.DType.Size()) }

// Write implements [kernels.Variant]. A thread needs no other until the results go out,
// which a warp stores together so that they coalesce.
func (v Tiny) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(summary(v.DType)+fmt.Sprintf("\nA is %d x %d. The largest element of each column of V is positive.", v.Rows, v.Cols), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", v.threads()))
	k.RequireThreads(v.threads())
	batch, sweeps := declareBatch(k).Convert(ptx.S64), declareSweeps(k)
	a, out := tile.DeclareView(k, "a", v.DType, "A"), declareResults(k, v.DType)
	member := k.GlobalID64()

	k.Comment("Load and scale. Threads past the batch repeat its last member.")
	a = a.Member(member.Min(batch.Sub(1)))
	m := holdMember(k, kernels.Unroll(v.Cols, func(j int) []builder.Value {
		return kernels.Unroll(v.Rows, func(i int) builder.Value { return a.At(i, j).Load(0) })
	}))

	k.Comment("Sweep, and again after each refill.")
	converged := m.solve(sweeps, out.wantU)
	out.info.Member(member).First.When(member.Lt(batch)).Store(0, status(m.scaling.finite, converged))

	k.Comment("Sort the results into shared memory, and store them.")
	first := member.Sub(k.Lane().Convert(ptx.S64))
	v.store(m, out.member(first), batch.Sub(first).Min(builder.WarpSize).Convert(ptx.S32))
}

// store writes the results of the warp's first count members.
func (v Tiny) store(m heldMember, out results, count builder.Value) {
	k := m.k
	height := v.Rows + v.Cols + 1 // a column of U, a row of Vᴴ, and their value
	size := v.Cols*height | 1     // odd, to spread the threads over the banks
	staged := k.Shared("staged", v.DType, v.threads()*size)
	own := staged.At(k.ThreadID().Mul(size))
	m.finish(func(_ int, place builder.Value, i int, x builder.Value) { own.At(place.Mul(height)).Store(i, x) })
	k.SyncWarp()

	warp := staged.At(k.Warp().Mul(builder.WarpSize * size))
	// A lane stores the same element of every few members.
	storeAll := func(dst tile.View, first, rows int) {
		atOnce, line := builder.WarpSize/(rows*v.Cols), k.Lane().Div(v.Cols)
		member, i, j := line.Div(rows), line.Rem(rows), k.Lane().Rem(v.Cols)
		remaining := member.Lt(atOnce).Select(count.Sub(member), 0)
		from, to := warp.At(member.MulAdd(size, j.MulAdd(height, i))), dst.Member(member).At(i, j)
		step := k.Const(ptx.S64, dst.BatchStride).Mul(atOnce)
		for done := 0; done < builder.WarpSize; done += atOnce {
			exists := remaining.Gt(done)
			to.When(exists).Store(0, from.At(done*size+first).As(to.Elem()).When(exists).Load(0))
			to = to.At(step)
		}
	}
	storeAll(out.sigma.T(), height-1, 1)
	k.If(out.wantU, func() { storeAll(out.u, 0, v.Rows) })
	k.If(out.wantV, func() { storeAll(out.v, v.Rows, v.Cols) })
}
