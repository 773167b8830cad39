package incomplete

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/internal/kernels/sparse/sptrsv"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The tasks are numbered by CountTasks, a prefix sum of its counts, and ListTasks.

const (
	tasksDoc = "for each task its row, or -1 if it only fills the list, and its entry; 8-byte aligned"
	rowsDoc  = "for each row its first task less its first entry, and the task of its diagonal or -1; 8-byte aligned"
	gatesDoc = "for each block of tasks, a task to wait for before any other, or -1"
)

// A row with more tasks than longRow is followed by a block's worth of padding. Otherwise the
// next row's first tasks would be held up by its heavy ones, and dense rows would go one by one.
const longRow = 16 * threads

// TaskCount returns a number of tasks that is enough for so many entries, in rows no longer than longest.
func TaskCount(entries, longest int) int {
	if longest <= longRow {
		return entries
	}
	return entries + entries/longRow*threads
}

// GateCount returns the number of gates for that many tasks.
func GateCount(tasks int) int { return kernels.CeilDiv(tasks, threads) }

// CountTasks counts the tasks of the row at each slot of a schedule.
type CountTasks struct{}

// Name implements [kernels.Variant].
func (CountTasks) Name() string { return "sparse-count-tasks" }

// Write implements [kernels.Variant].
func (CountTasks) Write(k *builder.Kernel, _ ptx.Class) {
	slot, count := index.Each(k, "Counts the entries to factor in the row whose home is each slot, and ends the list with a zero.", "slots")
	schedule, a := sptrsv.DeclareRows(k), csr.DeclarePattern(k)
	lower := k.Param("lower", ptx.S32, "1 to leave out the entries above the diagonal, else 0")
	counts := k.Ptr("counts", ptx.S32, "count + 1 words, written")
	missing := k.Ptr("missing", ptx.S32, "0 on entry; 1 + the first row that has no diagonal, if there is one")

	row := schedule.At(slot)
	from, to := a.Row(row, row.Ge(0))
	diagonal, stored := a.Find(k, from, to, row)
	entries := lower.Eq(0).Select(to, diagonal.Add(stored.Select(1, 0)).Min(to)).Sub(from)
	counts.Store(slot, entries.Add(entries.Gt(longRow).Select(threads, 0)))
	counts.When(slot.Eq(0)).Store(count, 0)
	k.If(row.Ge(0).And(stored.Not()), func() { kernels.ReportFailure(missing, row.Add(1)) })
}

// ListTasks writes the records of the tasks, the rows and the gates.
type ListTasks struct{}

// Name implements [kernels.Variant].
func (ListTasks) Name() string { return "sparse-list-tasks" }

// Write implements [kernels.Variant].
func (ListTasks) Write(k *builder.Kernel, _ ptx.Class) {
	task, _ := index.Each(k, "Lists the entries to factor in the order of a schedule.", "tasks")
	schedule, a := sptrsv.DeclareRows(k), csr.DeclarePattern(k)
	slots, firsts := k.Param("slots", ptx.S32, "of the schedule"), k.Ptr("firsts", ptx.S32, "the prefix sums of sparse_count_tasks")
	slotGates := k.Ptr("slot_gates", ptx.S32, "the gates of the solve")
	tasks, rows, gates := k.Ptr("tasks", ptx.S32, "written; "+tasksDoc), k.Ptr("rows", ptx.S32, "all -1 on entry; "+rowsDoc), k.Ptr("gates", ptx.S32, "written; "+gatesDoc)

	slot := index.Search(k, 0, slots, func(s builder.Value) builder.Pred { return firsts.At(s).Load(1).Gt(task) })
	row, entry, gate := k.Var(ptx.S32, none), k.Var(ptx.S32, 0), k.Var(ptx.S32, none)
	bounds := firsts.At(slot).When(slot.Lt(slots))
	first, end := bounds.Load(0), bounds.Load(1)
	k.If(task.Lt(end.Sub(end.Sub(first).Gt(longRow).Select(threads, 0))), func() {
		row.Set(schedule.At(slot))
		shift := first.Sub(a.RowPtr.Load(row))
		entry.Set(task.Sub(shift))
		own := rows.Offset(row, 2)
		own.When(task.Eq(first)).Store(0, shift)
		own.When(a.ColIdx.Load(entry).Eq(row)).Store(1, task)

		earlier := slotGates.When(k.ThreadID().Eq(0)).LoadOr(slot.Div(sptrsv.SlotsPerGate), none)
		candidate := firsts.When(earlier.Ne(none)).LoadOr(earlier, none) // a row's first task, and so no padding
		gate.Set(candidate.Lt(task).Select(candidate, none))
	})
	tasks.Offset(task, 2).StoreVec(0, row.Get(), entry.Get())
	gates.When(k.ThreadID().Eq(0)).Store(k.BlockID(builder.X), gate)
}
