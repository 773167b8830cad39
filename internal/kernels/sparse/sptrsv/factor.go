package sptrsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	factorWarps = index.Threads / warpSize
	noPivot     = -2 // the pivot of a finished row that stores no diagonal
)

// Factor computes ILU(0) in place, on the schedule of the lower triangle.
//
// A warp owns the row whose home is its slot, and alone writes it. It eliminates
// the entries left of the diagonal in order, each once the row of that column is
// finished. That row comes earlier in the schedule, and blocks take their slots by
// ticket, so it is running. A finished row releases the index of its pivot.
type Factor struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Factor) Name() string { return "sparse-ilu0" }

// factorer is a row as its warp sees it.
type factorer struct {
	csr.Pattern
	k              *builder.Kernel
	values, pivots builder.Ptr
}

// Write implements [kernels.Variant].
func (v Factor) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Overwrites a sparse matrix with its incomplete LU factors, without fill.", fmt.Sprintf("slots / %d x 1 x 1 blocks\nwhere slots is their number in the schedule, a multiple of 32", factorWarps))
	k.RequireThreads(index.Threads)
	entries, links := k.Param("entries", ptx.S32, entriesDoc), k.Ptr("links", ptx.S32, linksDoc+", for the lower triangle")
	f := factorer{k: k, Pattern: csr.DeclarePattern(k)}
	f.values = k.Ptr("values", v.DType, "the matrix on entry; L below the diagonal and U from it on, on return").Cached(ptx.CacheL2)
	f.pivots = k.Ptr("pivots", ptx.S32, "a word for each row, all -1 on entry")
	info := k.Ptr("info", ptx.S32, "0 on entry; 1 + the first row whose pivot is zero or missing, if there is one")

	slot := mailbox.Ticket(k, mailbox.DeclareTicket(k)).MulAdd(factorWarps, k.Warp())
	row := record(links, slot, entries).Load(entries.Mul(warpSize))
	k.ReturnIf(k.Any(row.Lt(0)))
	from, to := f.RowPtr.Load(row), f.RowPtr.At(row).Load(1)
	diagonal, stored := f.Find(k, from, to, row)
	k.For(from, diagonal, 1, func(entry builder.Value) { f.eliminate(entry, to) })

	k.If(k.Lane().Eq(0), func() {
		f.pivots.Ordered(ptx.AcquireRelease, ptx.GPU).Store(row, stored.Select(diagonal, noPivot))
		k.If(f.values.When(stored).Load(diagonal).Eq(0), func() { kernels.ReportFailure(info, row.Add(1)) })
	})
}

// eliminate turns an entry into its multiplier, and subtracts that multiple of
// the pivot's row from the entries after it, up to end, where both have a column.
func (f factorer) eliminate(entry, end builder.Value) {
	above, value := f.ColIdx.Load(entry), f.values.Load(entry)
	aboveEnd := f.RowPtr.At(above).Load(1)
	mailbox.AwaitAsWarp(f.k, 1, f.pivots.At(above))
	pivot := f.pivots.Ordered(ptx.AcquireRelease, ptx.GPU).Load(above)
	multiplier := value.Div(f.values.When(pivot.Ne(noPivot)).Load(pivot))
	f.k.SyncWarp()
	f.values.When(f.k.Lane().Eq(0)).Store(entry, multiplier)

	f.k.Comment("Walk the shorter of the two rows, and search the longer.")
	own, other := entry.Add(1), pivot.Eq(noPivot).Select(aboveEnd, pivot.Add(1))
	walkOwn := end.Sub(own).Lt(aboveEnd.Sub(other))
	f.k.For(walkOwn.Select(own, other).Add(f.k.Lane()), walkOwn.Select(end, aboveEnd), warpSize, func(i builder.Value) {
		j, found := f.Find(f.k, walkOwn.Select(other, own), walkOwn.Select(aboveEnd, end), f.ColIdx.Load(i))
		target, source := f.values.At(walkOwn.Select(i, j)).When(found), f.values.At(walkOwn.Select(j, i)).When(found)
		target.Store(0, multiplier.Neg().MulAdd(source.Load(0), target.Load(0)))
	})
	f.k.SyncWarp()
}
