package csr

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// sharedColumns is how many columns take turns with a tile. More would push one another out of the L2 cache.
const sharedColumns = 4

// PlanMultiply plans a product for that many tiles and columns. The strides
// are those of x, and permuted says that A reads its values through a permutation, as a kept transpose does.
// The launcher adds the members, and whether to sum the heads.
func PlanMultiply(t ptx.Type, tiles, cols, rowStride, colStride int, permuted bool) kernels.Plan {
	down, across := max(rowStride, -rowStride), max(colStride, -colStride)
	switch {
	case cols == 1 && rowStride == 1 && !permuted:
		return kernels.NewPlan(Multiply{t, 1}, "count", tiles, "cols", cols)
	case cols < sharedColumns || across > down || down > math.MaxInt32:
		return kernels.NewPlan(Multiply{t, sharedColumns}, "count", tiles, "cols", cols)
	}
	return kernels.NewPlan(MultiplyAcross{t}, "count", tiles, "cols", cols, "lane_bits", min(kernels.CeilLog2(cols), kernels.WarpBits))
}

// Multiply computes y = alpha·A·x + beta·y by a [Product] for each of some columns in turn.
type Multiply struct {
	DType   ptx.Type
	Columns int // of a block; with 1, x must be packed and A have no origin, which saves the registers that full occupancy needs
}

// Name implements [kernels.Variant].
func (Multiply) Name() string { return "sparse-product" }

// Write implements [kernels.Variant].
func (v Multiply) Write(k *builder.Kernel, class ptx.Class) {
	m := startMultiplication(k, v.DType, fmt.Sprint(v.Columns), v.Columns > 1)
	if blocks, ok := map[int]int{4: 8, 8: 5}[v.DType.Size()]; ok && v.Columns == 1 {
		k.FitBlocks(min(class.Target.MaxResidentThreads()/Threads, blocks)) // a block loads in bursts, so it takes many to keep the memory busy
	}
	multiply := func(col builder.Value) {
		c := m.column(col)
		Product{X: c.gather, Heads: c.head, Epilogue: c.store}.Of(class, m.tile)
	}
	first := k.BlockID(builder.Y).Mul(v.Columns)
	if v.Columns == 1 {
		multiply(first)
		return
	}
	k.For(first, first.Add(v.Columns).Min(m.cols), 1, func(col builder.Value) {
		multiply(col)
		k.Barrier()
	})
}

// multiplication is a block's tile, and its member of the operands.
type multiplication struct {
	tile              Tile
	cols, alpha, beta builder.Value
	ofHeads           builder.Pred
	general           bool // x may have any stride, and A an origin
	x, heads, y       tile.View
}

// startMultiplication declares what the kernels have in common, and loads the tile. A block has blockCols columns, a formula.
func startMultiplication(k *builder.Kernel, t ptx.Type, blockCols string, general bool) (m multiplication) {
	k.Doc("Sets y = alpha A x + beta y for a sparse A. A zero alpha reads neither A's values nor x, and a zero beta does not read y.",
		fmt.Sprintf("count x ceil(cols / %s) x members blocks", blockCols))
	member := func(name, doc string) tile.View {
		return tile.DeclareView(k, name, t, doc).Member(k.BlockID(builder.Z))
	}
	count := k.Param("count", ptx.S32, "number of tiles")
	m.cols = k.Param("cols", ptx.S32, "columns of x and y")
	m.ofHeads = k.Param("of_heads", ptx.S32, "1 to multiply by the heads of split rows instead, into a row of y for each tile, else 0").Ne(0)
	a := DeclareMatrix(k, t)
	if m.general = general; general {
		origin := k.Ptr("origin", ptx.S32, "where each entry's value is, or null if at its own index")
		a.origin, a.conj = &origin, kernels.DeclareConjugation(k, t, "A")
	}
	m.alpha, m.x = k.Param("alpha", t, "scales the product"), member("x", "read")
	m.heads = member("heads", "the y of a launch for the heads; not read unless a row is split")
	m.beta, m.y = k.Param("beta", t, "scales y"), member("y", "written")

	k.Comment("Take the tiles from both ends. Long rows tend to lie at one, and their idle blocks then run beside busy ones.")
	half, odd := kernels.Coordinates(k.BlockID(builder.X), 2)
	number := odd.Eq(0).Select(half, count.Sub(1).Sub(half))
	m.tile = a.locate(number, number.Add(m.ofHeads.Select(count, 0)))
	k.ReturnIf(m.tile.rows.Eq(0))
	m.tile.to = m.alpha.Eq(0).Select(m.tile.from, m.tile.to)
	m.tile.heads = m.alpha.Eq(0).Select(0, m.tile.heads)
	m.tile.loadEntries()
	return m
}

// column returns m from one column of the operands on.
func (m multiplication) column(col builder.Value) multiplication {
	m.x, m.heads, m.y = m.x.From(0, col), m.heads.From(0, col), m.y.From(0, col)
	return m
}

// gather has a branch for a packed x, since a stride of 64 bits takes more instructions than all else that an entry needs.
func (m multiplication) gather(indices []builder.Value) []builder.Value {
	k, x := m.tile.a.k, m.x.First.Cached(ptx.CacheReadOnly)
	elements := kernels.Filled(k, x.Elem(), len(indices), 0)
	with := func(stride builder.Operand) func() {
		return func() {
			for i, index := range indices {
				elements[i].Set(x.Offset(index, stride).Load(0))
			}
		}
	}
	if m.general {
		k.IfElse(k.Const(ptx.S64, m.x.RowStride).Eq(1), with(1), with(m.x.RowStride))
	} else {
		with(1)()
	}
	return kernels.Get(elements)
}

func (m multiplication) head(tile builder.Value) builder.Value { return m.heads.At(tile, 0).Load(0) }

func (m multiplication) store(row, sum builder.Value, when builder.Pred) {
	y := m.y.At(m.ofHeads.Select(m.tile.number, row), 0).When(when)
	y.Store(0, m.alpha.MulAdd(sum, m.beta.Mul(y.When(m.beta.Ne(0)).Load(0))))
}
