// Package gemm generates the kernels that multiply matrices.
//
// [Tiled], [Tall], [Fitted] and [Dots] take the same arguments. They can cut the
// inner dimension into parts, one for each row of the grid, and [Sum] then adds
// the partial products in a fixed order.
package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Floats {
		for _, tiling := range tilings(t, class) {
			for _, transA := range kernels.Transposes {
				for _, transB := range kernels.Transposes {
					all = append(all, Tiled{t, transA, transB, tiling.rows})
				}
			}
		}
		all = append(all, Tiny{t}, Dots{t}, Sum{t})
		if class.HasFloat64MMA() {
			for _, width := range fittedWidths {
				all = append(all, Fitted{t, width})
			}
		}
	}
	if hasTall(class) {
		all = append(all, Tall{})
	}
	return all
}

const summary = "C = alpha A B + beta C for each member of a batch.\nC is not read if beta is 0."

// result is the batch of matrices that a kernel updates.
type result struct {
	batch, m, n builder.Value
	alpha, beta builder.Value
	c           tile.View
}

func declareResult(k *builder.Kernel, t ptx.Type) result {
	return result{
		batch: k.Param("batch", ptx.S32, "number of products, at least 1"),
		m:     k.Param("m", ptx.S32, "rows of C, at least 1"),
		n:     k.Param("n", ptx.S32, "columns of C, at least 1"),
		alpha: k.Param("alpha", t, "scales the product"),
		beta:  k.Param("beta", t, "scales C"),
		c:     tile.DeclareView(k, "c", t, "C"),
	}
}

// old returns the pointer through which C's element at p is read: as zero if beta is.
func (r result) old(p builder.Ptr) builder.Ptr { return p.When(r.beta.Ne(0)) }

// updated returns what becomes of an element of C.
func (r result) updated(old, product builder.Value) builder.Value {
	return product.Convert(old.Type()).MulAdd(r.alpha, old.Mul(r.beta))
}

// operands is the part of a batch of products that falls to one row of the grid.
type operands struct {
	result
	depth builder.Value
	a, b  tile.View
}

func declareOperands(k *builder.Kernel, t ptx.Type) operands {
	r := declareResult(k, t)
	depth := k.Param("k", ptx.S32, "columns of A and rows of B")
	partDepth := k.Param("part_k", ptx.S32, "how many of those each row of the grid takes; k for a grid of one row")
	a, b := tile.DeclareView(k, "a", t, "A"), tile.DeclareView(k, "b", t, "B")

	part := k.BlockID(builder.Y)
	first := part.Mul(partDepth)
	r.c.First = r.c.First.Offset(part, r.count()) // partial products are packed
	return operands{r, depth.Sub(first).Min(partDepth), a.From(0, first), b.From(first, 0)}
}

// narrow moves the operands to an element of one member of C, and leaves m and n counting from there.
func (o *operands) narrow(member, row, col builder.Value) {
	o.a, o.b, o.c = o.a.Member(member).From(row, 0), o.b.Member(member).From(0, col), o.c.Member(member).From(row, col)
	o.m, o.n = o.m.Sub(row), o.n.Sub(col)
}

// count returns the number of elements in the whole batch, an S64.
func (r result) count() builder.Value { return r.m.MulAddWide(r.n, 0).Mul(r.batch.Convert(ptx.S64)) }
