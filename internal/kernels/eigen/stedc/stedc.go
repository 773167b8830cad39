// Package stedc generates the kernels that find the eigenvalues and eigenvectors of real
// symmetric tridiagonal matrices, by Cuppen's divide and conquer.
//
// The matrix is torn at every off-diagonal element, and the pieces are merged in pairs, level by level. Given the
// values D and vectors Q of two pieces, a merge is the eigenproblem of D + w·wᵀ, where w comes from the rows of Q next
// to the tear. Its values are the roots of a secular equation, and its vectors U have a closed form. The merged piece has the vectors Q·U.
//
// [Leaves] does the levels up to order 32 in a warp. A higher level takes a launch of [Merge] for each [Phase], and a Gemm for Q·U.
// The first and last rows of Q are carried apart, so the values alone need no Gemm.
//
// Deflation only keeps the secular equation well posed, and does not shrink the products. So every
// launch is known beforehand, and the time hardly depends on the spectrum. The matrix is padded with diagonal elements
// above its spectrum, so that the pieces of a level have one order. Each of its positions is a slot.
package stedc

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	threads = 128

	// A member is scaled until its elements are below 2, which keeps the values of every piece within ±8.
	paddingValue = 16
	// absentPole is the pole of a deflated slot. It is so far off that, with a weight of 0, sums need not leave it out.
	absentPole = 1 << 20
)

// A field is a row of the workspace, which has a column for each slot of each member.
type field int

const (
	// What a level leaves for the next.
	value    field = iota // ascending within a piece
	firstRow              // of the piece's vectors
	lastRow
	// What [Leaves] leaves for all levels.
	coupling // the off-diagonal element between the slot and the one before it
	unscale  // the factor that undoes the member's scaling
	// What the phases of a merge leave for each other.
	pole      // the value as the secular equation has it
	weight    // the element of w
	outerRow  // the row of the piece's vectors that is not next to the tear
	origin    // the pole nearest to the slot's root
	offset    // of the root from there, or 0 if the slot has no root
	merged    // the slot's value after the merge, not yet sorted
	share     // the weight, over the norm of all weights at the same pole
	reflector // the element of the Householder vector that gathers those weights
	refitted  // the weight for which the computed roots are exact

	// Fields is the number of rows of the workspace.
	Fields = int(iota)
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Floats {
		all = append(all, Leaves{t}, Values{t})
		for _, phase := range Phases {
			all = append(all, Merge{t, phase})
		}
	}
	return all
}

// Tree is how a batch of matrices of order N is divided.
type Tree struct {
	DType    ptx.Type
	Batch, N int
	Leaf     int // the order of the pieces that [Leaves] solves
	Slots    int // of a member: Leaf times a power of two
}

// NewTree divides matrices of a positive order n. The leaves have an even order, which aligns the products.
func NewTree(t ptx.Type, batch, n int) Tree {
	leaves := kernels.CeilPow2(kernels.CeilDiv(n, builder.WarpSize))
	leaf := kernels.RoundUp(kernels.CeilDiv(n, leaves), 2)
	return Tree{t, batch, n, leaf, leaf * leaves}
}

// PlanLeaves plans the first launch.
func (t Tree) PlanLeaves() kernels.Plan {
	return kernels.NewPlan(Leaves{t.DType}, "batch", t.Batch, "n", t.N, "order", t.Leaf, "leaves", t.Slots/t.Leaf)
}

// PlanMerge plans a phase of the merges into pieces of the given order, of which the vectors from first to first+count-1 are wanted.
// The number of lanes to a slot does not depend on the batch, and so neither do a member's bits.
func (t Tree) PlanMerge(phase Phase, order, first, count int) kernels.Plan {
	const termsPerLane, fewestBits = 8, 2
	bits := min(max(kernels.CeilLog2(order/termsPerLane), fewestBits), kernels.WarpBits)
	if phase == Deflate {
		bits = 0
	}
	return kernels.NewPlan(Merge{t.DType, phase}, "slots", t.Batch*t.Slots, "order", order, "team_bits", bits, "first", first, "count", count)
}

// PlanValues plans the last launch.
func (t Tree) PlanValues(first, count int) kernels.Plan {
	return kernels.NewPlan(Values{t.DType}, "batch", t.Batch, "slots", t.Slots, "first", first, "count", count)
}

// workspace gives the pointer to a field of some slot, from which the others are counted.
type workspace func(field) builder.Ptr

func declareWorkspace(k *builder.Kernel, t ptx.Type) workspace {
	v := tile.DeclareView(k, "work", t, "a contiguous row for each field, with a column for each slot")
	return func(f field) builder.Ptr { return v.At(int(f), 0) }
}

func (w workspace) from(slot builder.Value) workspace {
	return func(f field) builder.Ptr { return w(f).At(slot) }
}

// Values copies a range of the finished values out of the workspace.
type Values struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Values) Name() string { return "stedc-values" }

// Write implements [kernels.Variant].
func (v Values) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Copies the eigenvalues from first to first+count-1 to w, and undoes their scaling.", "ceil(batch * count / 128) x 1 x 1 blocks")
	k.RequireThreads(threads)
	batch, slots := k.Param("batch", ptx.S32, "number of members"), k.Param("slots", ptx.S32, "of each member")
	first, count := k.Param("first", ptx.S32, "index of the first value wanted"), k.Param("count", ptx.S32, "number of values wanted")
	work, w := declareWorkspace(k, v.DType), tile.DeclareView(k, "w", v.DType, "receives the values")

	member, i := kernels.DivMod(k.GlobalID(), count)
	k.ReturnIf(member.Ge(batch))
	work = work.from(member.MulAdd(slots, first.Add(i)))
	w.Member(member).At(i, 0).Store(0, work(value).Load(0).Mul(work(unscale).Load(0)))
}
