// Package kron generates the Kronecker and Khatri-Rao products.
//
// In both, row i·p + k of the result comes from row i of A and row k of B, which
// has p rows, and each column from one column of each. So a thread owns a few
// adjacent columns, loads them from some rows of A and some of B, and stores
// every pairing of those rows. It divides only to find its place, and reads
// little next to what it writes, whichever factor is the small one.
//
// That is [Product]. It prefetches a large factor into the L2 cache in bursts, because scattered reads interrupt the stream
// of writes. Rows that are not whole, aligned vectors would leave sectors half written, so [Flat] takes such a product if it
// is packed.
package kron

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	threads = 256
	band    = 4 // the rows of each factor that a thread pairs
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
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, kind := range []Kind{Kronecker, KhatriRao} {
		for _, t := range kernels.Numbers {
			all = append(all, Product{kind, t, false})
			if !isWide(t) {
				all = append(all, Product{kind, t, true}, Flat{kind, t})
			}
		}
	}
	return all
}

// isWide reports whether one element is the widest store, so that the plain [Product] is all that t needs.
func isWide(t ptx.Type) bool { return kernels.VectorLength(t) == 1 }

// Name implements [kernels.Variant].
func (Product) Name() string { return "kron" }

// width returns the number of columns that a thread owns.
func (v Product) width() int {
	if v.Wide {
		return kernels.VectorLength(v.DType)
	}
	return 1
}

type value = builder.Value

// Write implements [kernels.Variant].
func (v Product) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(v.summary(), fmt.Sprintf("ceil(batch * ceil(m / %d) * ceil(p / (%[1]d * gap)) * gap * cols / %d) x 1 x 1 blocks\nwhere gap = 2^gap_bits",
		band, threads*v.width()))
	k.RequireThreads(threads)
	batch, m, p := k.Param("batch", ptx.S32, "number of products"), k.Param("m", ptx.U32, "rows of a"), k.Param("p", ptx.U32, "rows of b")
	q, cols := k.Param("q", ptx.U32, "columns of b"), k.Param("cols", ptx.U32, "columns of dst")
	gapBits := k.Param("gap_bits", ptx.U32, "log2 of the distance between a thread's rows of b, so that a warp writes narrow rows that adjoin")
	a, b := tile.DeclareView(k, "a", v.DType, "the left factor"), tile.DeclareView(k, "b", v.DType, "the right factor")
	dst := tile.DeclareView(k, "dst", v.DType, "receives the product")
	writeReadAhead(k, v.DType)

	k.Comment("Find the thread's place.")
	gap := k.Const(ptx.U32, 1).Shl(gapBits)
	bandsOfA, bandsOfB := m.Add(band-1).Div(band), p.Sub(1).Div(band).Or(gap.Sub(1)).Add(1) // a multiple of gap
	rest, group := divide(k.GlobalID64(), cols.Div(v.width()))
	rest, bandOfB := divide(rest, bandsOfB)
	member, bandOfA := divide(rest, bandsOfA)
	k.ReturnIf(member.Ge(batch.Convert(ptx.S64)))
	col := group.Mul(v.width())
	colsOfA, colsOfB := v.factorColumns(col, q)
	within := bandOfB.And(gap.Sub(1))
	firstOfB := bandOfB.Sub(within).MulAdd(band, within)
	rowsOfA := kernels.Unroll(band, func(n int) value { return bandOfA.MulAdd(band, n) })
	rowsOfB := kernels.Unroll(band, func(n int) value { return gap.MulAdd(n, firstOfB) })

	k.Comment("Load its rows of each factor.")
	left, right := loadRows(a.Member(member), rowsOfA, m, colsOfA), loadRows(b.Member(member), rowsOfB, p, colsOfB)

	k.Comment("Store every pairing.")
	v.storePairings(dst.Member(member).From(0, col), left, right, p)
}

func (kind Kind) summary() string {
	if kind == KhatriRao {
		return "Sets dst[i p + k, j] = a[i, j] b[k, j] for each member."
	}
	return "Sets dst[i p + k, j q + l] = a[i, j] b[k, l] for each member."
}

func (v Product) summary() string {
	summary := v.Kind.summary()
	if v.Wide {
		summary += "\nThe rows of dst are contiguous, and start and end at multiples of 16 bytes."
	}
	return summary
}

// storePairings stores the product of each row of A with each of B, which has p rows.
func (v Product) storePairings(dst tile.View, left, right []row, p value) {
	dst.First = dst.First.Cached(ptx.CacheStreaming) // or it would push what was read ahead out of the cache
	for _, x := range left {
		rows := dst.From(x.index.Mul(p), 0)
		for _, y := range right {
			products := kernels.Unroll(v.width(), func(c int) value { return x.elements[c].Mul(y.elements[c]) })
			rows.At(y.index, 0).When(x.exists.And(y.exists)).StoreVec(0, products...)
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
	j, l := kernels.DivMod(first, q)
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

func loadRows(factor tile.View, indices []value, count value, cols []value) []row {
	return kernels.Unroll(len(indices), func(n int) row {
		exists := indices[n].Lt(count)
		first := factor.At(indices[n], 0).When(exists)
		return row{indices[n], exists, kernels.Unroll(len(cols), func(c int) value { return first.Offset(cols[c], factor.ColStride).Load(0) })}
	})
}
