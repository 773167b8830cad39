// Package kron generates the Kronecker and Khatri-Rao products.
//
// In both, row i·p + k of the result comes from row i of A and row k of B, which
// has p rows, and each column from one column of each. So a thread owns a few
// adjacent columns, loads them from some rows of A and some of B, and stores
// every pairing of those rows. It divides only to find its place, and reads
// little next to what it writes, whichever factor is the small one.
package kron

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	threads = 256
	// The rows of each factor that a thread pairs.
	rowsOfA, rowsOfB = 4, 4
)

// Kind is a product.
type Kind string

// The products.
const (
	Kronecker Kind = "full"       // pairs every column of A with every column of B
	KhatriRao Kind = "columnwise" // pairs each column of A with the same one of B
)

// Product computes a batch of products.
type Product struct {
	Kind  Kind
	DType ptx.Type
	// Wide stores 16 bytes at once. It needs contiguous rows of whole, aligned vectors.
	Wide bool
}

// Variants lists the family.
func Variants(ptx.Target) (all []kernels.Variant) {
	for _, kind := range []Kind{Kronecker, KhatriRao} {
		for _, t := range kernels.Floats {
			all = append(all, Product{kind, t, false}, Product{kind, t, true})
		}
	}
	return all
}

// Name implements [kernels.Variant].
func (Product) Name() string { return "kron" }

// width returns the number of columns that a thread owns.
func (v Product) width() int {
	if v.Wide {
		return kernels.VectorLength(v.DType)
	}
	return 1
}

// Blocks returns the grid for factors of m and p rows, and a result of cols columns.
func (v Product) Blocks(batch, m, p, cols int) int {
	return kernels.CeilDiv(batch*kernels.CeilDiv(m, rowsOfA)*kernels.CeilDiv(p, rowsOfB)*(cols/v.width()), threads)
}

type value = builder.Value

// Write implements [kernels.Variant].
func (v Product) Write(k *builder.Kernel, _ ptx.Target) {
	summary := "Sets dst[i p + k, j q + l] = a[i, j] b[k, l] for each member."
	if v.Kind == KhatriRao {
		summary = "Sets dst[i p + k, j] = a[i, j] b[k, j] for each member."
	}
	if v.Wide {
		summary += "\nThe rows of dst are contiguous, and start and end at multiples of 16 bytes."
	}
	k.Doc(summary, fmt.Sprintf("ceil(batch ceil(m / %d) ceil(p / %d) cols / %d) x 1 x 1 blocks", rowsOfA, rowsOfB, threads*v.width()))
	k.RequireThreads(threads)
	batch, m, p := k.Param("batch", ptx.S32, "number of products"), k.Param("m", ptx.U32, "rows of a"), k.Param("p", ptx.U32, "rows of b")
	q, cols := k.Param("q", ptx.U32, "columns of b"), k.Param("cols", ptx.U32, "columns of dst")
	a, b := kernels.DeclareView(k, "a", v.DType, "the left factor"), kernels.DeclareView(k, "b", v.DType, "the right factor")
	dst := kernels.DeclareView(k, "dst", v.DType, "receives the product")

	k.Comment("Find the thread's place. Its rows of b are far apart, so that narrow rows of dst follow on from thread to thread.")
	bandsOfA, bandsOfB := m.Add(rowsOfA-1).Div(rowsOfA), p.Add(rowsOfB-1).Div(rowsOfB)
	rest, group := divide(k.GlobalID64(), cols.Div(v.width()))
	rest, bandOfB := divide(rest, bandsOfB)
	member, bandOfA := divide(rest, bandsOfA)
	k.ReturnIf(member.Ge(batch.Convert(ptx.S64)))
	col := group.Mul(v.width())
	colsOfA, colsOfB := v.factorColumns(col, q)
	is := kernels.Unroll(rowsOfA, func(n int) value { return bandOfA.MulAdd(rowsOfA, n) })
	ks := kernels.Unroll(rowsOfB, func(n int) value { return bandsOfB.MulAdd(n, bandOfB) })

	k.Comment("Load its rows of each factor.")
	left, right := loadRows(a.Member(member), is, m, colsOfA), loadRows(b.Member(member), ks, p, colsOfB)

	k.Comment("Store every pairing.")
	dst = dst.Member(member).From(0, col)
	for _, x := range left {
		for _, y := range right {
			products := kernels.Unroll(v.width(), func(c int) value { return x.elements[c].Mul(y.elements[c]) })
			dst.At(x.index.MulAdd(p, y.index), 0).When(x.exists.And(y.exists)).StoreVec(0, products...)
		}
	}
}

// divide divides an S64 by a U32, which is the remainder's type too.
func divide(n, d value) (quotient, remainder value) {
	quotient = n.Div(d.Convert(ptx.S64))
	return quotient, n.Convert(ptx.U32).Sub(quotient.Convert(ptx.U32).Mul(d))
}

// factorColumns returns the columns of A and of B that make the thread's columns, which start at first.
func (v Product) factorColumns(first, q value) (ofA, ofB []value) {
	if v.Kind == KhatriRao {
		same := kernels.Unroll(v.width(), func(c int) value { return first.Add(c) })
		return same, same
	}
	j := first.Div(q)
	l := first.Sub(j.Mul(q))
	for range v.width() {
		ofA, ofB = append(ofA, j), append(ofB, l)
		wraps := l.Add(1).Eq(q)
		j, l = wraps.Select(j.Add(1), j), wraps.Select(0, l.Add(1))
	}
	return ofA, ofB
}

// row is a thread's part of a row of a factor.
type row struct {
	index    value
	exists   builder.Pred
	elements []value
}

func loadRows(factor kernels.View, indices []value, count value, cols []value) []row {
	return kernels.Unroll(len(indices), func(n int) row {
		exists := indices[n].Lt(count)
		first := factor.At(indices[n], 0).When(exists)
		return row{indices[n], exists, kernels.Unroll(len(cols), func(c int) value { return first.Offset(cols[c], factor.Col).Load(0) })}
	})
}
