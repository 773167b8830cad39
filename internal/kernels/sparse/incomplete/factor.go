package incomplete

import (
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const threads = index.Threads

// Factor computes the factors in place, in one launch.
//
// A thread owns a task, and alone reads and writes its entry. It finds its terms by intersecting
// two sorted lists, and waits for their factors to be published, as a solve waits for unknowns. So
// the entries of a dense row spread over the whole card. An entry with very many terms, where a
// dense row meets a dense column, is heavy: its whole block sums them, once the tasks before it are done.
//
// Every wait is for an earlier task, and blocks take their tasks by ticket, so what one waits for is running.
type Factor struct {
	DType ptx.Type
	Kind  Kind
}

// Name implements [kernels.Variant].
func (Factor) Name() string { return "sparse-incomplete" }

// task is an entry as its thread sees it.
type task struct {
	rules
	terms
	k                 *builder.Kernel
	t                 ptx.Type
	values, published builder.Ptr
	rows, origin      builder.Ptr
	inWarp            builder.Ptr // the results of the warp's own tasks, or blanks

	number, row, col, entry builder.Value
	divisor                 builder.Value // the task of the pivot, or none
	leftShift, rightShift   builder.Value // from places in the lists to tasks; the second only for Cholesky
	rest                    builder.Var   // the negated terms so far, and from the last window on the entry too
	gate                    builder.Var   // none once it is passed
}

// Write implements [kernels.Variant].
func (v Factor) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Overwrites a sparse matrix with its incomplete factors, without fill.", "ceil(count / 256) x 1 x 1 blocks")
	block := tile.Block(k, class, threads)
	k.FitBlocks(min(4, 32/v.DType.Size())) // or the compiler spills to fit more
	t := startTask(k, v)
	heavy := k.Var(ptx.S32, t.isHeavy(block).Select(1, 0))
	heavies, done := k.Var(ptx.S32, k.BarrierCount(heavy.Get().Ne(0))), k.Var(ptx.S32, 0)

	k.Comment("Finish the tasks before the next heavy one, and then sum the terms of that.")
	k.Loop(func() {
		next := k.Var(ptx.S32, threads)
		k.If(heavies.Get().Gt(0), func() { next.Set(block.Min(heavy.Get().Ne(0).Select(k.ThreadID(), threads))) })
		t.finishAll(k.ThreadID().Ge(done).And(k.ThreadID().Lt(next)).And(t.row.Ne(none)))
		k.BreakIf(heavies.Get().Eq(0))
		t.sumHeavy(block, next.Get())
		heavy.Set(k.ThreadID().Eq(next).Select(0, heavy))
		heavies.Set(heavies.Get().Sub(1))
		done.Set(next)
	})
}

// startTask declares the arguments, and fetches what the thread's task starts from.
func startTask(k *builder.Kernel, v Factor) *task {
	input := func(name, doc string) builder.Ptr { return k.Ptr(name, ptx.S32, doc).Cached(ptx.CacheReadOnly) }
	count, tasks, gates := k.Param("count", ptx.S32, "number of tasks"), input("tasks", tasksDoc), input("gates", gatesDoc)
	t := &task{k: k, t: v.DType, rules: declareRules(k, v.DType, v.Kind), rows: input("rows", rowsDoc), values: k.Ptr("values", v.DType, valuesDoc)}
	a, factored := csr.DeclarePattern(k), k.Param("factored", ptx.S32, "order of a leading block that holds its factors already")
	columns := a // those of Lᴴ are the rows of L
	if v.Kind == LU {
		columns = csr.Pattern{RowPtr: input("col_ptr", "row_ptr of the transpose"), ColIdx: input("row_idx", "col_idx of the transpose")}
		t.origin = input("origin", "which entry of the matrix each of the transpose is")
	}
	t.published = k.Ptr("published", ptx.S32, "room for count elements of the values' type, every byte 0xFF on entry").As(v.DType).Ordered(ptx.Relaxed, ptx.GPU)
	t.inWarp = k.Shared("in_warp", v.DType, threads).Offset(k.Warp(), warpSize)
	t.inWarp.Store(k.Lane(), mailbox.Blank(k, v.DType))

	ticket := mailbox.Ticket(k, mailbox.DeclareTicket(k))
	t.number, t.gate = ticket.MulAdd(threads, k.ThreadID()), k.Var(ptx.S32, gates.Load(ticket))
	record := tasks.Offset(t.number, 2).When(t.number.Lt(count)).LoadVec(0, 2)
	t.row, t.entry = t.number.Lt(count).Select(record[0], none), record[1]
	exists := t.row.Ne(none)
	col := a.ColIdx.When(exists).Load(t.entry)
	isFactored := t.row.Max(col).Lt(factored)
	t.col = isFactored.Select(t.row.Add(1), col) // above the diagonal, an entry without terms is published as it is
	t.rest = k.Var(t.t, 0)

	ofCol := t.rows.Offset(col, 2).When(exists).LoadVec(0, 2)
	t.leftShift, t.rightShift, t.divisor = t.number.Sub(t.entry), ofCol[0], t.col.Lt(t.row).Select(ofCol[1], none)
	from, to := columns.Row(col, exists)
	t.terms = terms{newList(k, a.ColIdx, a.RowPtr.When(exists).Load(t.row), t.entry), newList(k, columns.ColIdx, from, to), isFactored.Select(0, t.row.Min(col))}
	return t
}

// rightTask returns the task of an entry of U, given its place in the column's list. If the place is none, so is the task.
func (t *task) rightTask(place, shift builder.Value) builder.Value {
	exists := place.Ne(none)
	if t.kind == Cholesky {
		return exists.Select(place.Add(shift), none)
	}
	row := t.right.indices.When(exists).Load(place)
	return t.origin.When(exists).LoadOr(place, none).Add(t.rows.Offset(row, 2).When(exists).Load(0))
}

// subtract returns sum less a term, given the results of its two tasks.
func (t *task) subtract(sum, left, right builder.Value) builder.Value {
	if t.kind == Cholesky {
		right = right.Conj()
	}
	return left.MulSub(right, sum)
}
