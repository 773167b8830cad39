package panel

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// MaxStripCols is the most columns that [Strips] takes.
	MaxStripCols = 1024

	minStripHeight = 256
	stripBytes     = 128 << 10 // half of a multiprocessor's registers
)

// MaxStripHeight returns the most rows that [Strips] takes.
func MaxStripHeight(t ptx.Type) int { return stripBytes / 4 / t.Size() }

// Strips factors a panel of at most Height rows. [Collect] must follow it.
type Strips struct {
	DType  ptx.Type
	Height int
}

// StripsFor returns the variant for a panel with that many rows.
func StripsFor(t ptx.Type, rows int) Strips {
	return Strips{t, max(minStripHeight, kernels.CeilPow2(rows))}
}

// Width returns the number of columns that a block takes.
func (v Strips) Width() int { return min(8, stripBytes/v.Height/v.DType.Size()) }

// threads gives each two to four rows, until there are as many as the registers allow.
func (v Strips) threads() int { return min(max(v.Height/4, min(v.Height/2, 256)), 512) }

// Pitch returns the number of elements from one column of the workspace to the next.
func Pitch(rows int) int { return kernels.RoundUp(rows, 4) }

// Name implements [kernels.Variant].
func (Strips) Name() string { return "getrf-strips" }

// workspace holds what Strips leaves for Collect.
type workspace struct {
	pitch           builder.Value
	columns, places builder.Ptr
}

func declareWorkspace(k *builder.Kernel, t ptx.Type, p panel, columnsDoc string) workspace {
	return workspace{
		pitch:   p.rows.Add(3).And(-4),
		columns: k.Ptr("columns", t, "batch x cols x pitch elements, 16-byte aligned, where pitch is rows rounded up to 4:", columnsDoc),
		places:  k.Ptr("places", ptx.S32, "batch x pitch: where the interchanges take each row"),
	}
}

func (w workspace) member(i, cols builder.Value) workspace {
	return workspace{w.pitch, w.columns.Offset(i, w.pitch.Mul(cols)), w.places.Offset(i, w.pitch)}
}

// strip writes a block that holds every row of a few columns in registers. It
// follows the strips to its left, eliminating with each column of multipliers as
// that is published, and then leads: it factors its own columns and publishes
// theirs. Blocks take their strips by ticket, so those that one waits for are
// running, and only one step in Width has a trip through the L2 cache on the chain.
//
// Each pivot row goes through shared memory, and from there to its place in U;
// its registers then hold rubbish. Steps use two buffers in turn, so a barrier
// lies between the last read of one and the next write. Only ties need the
// rows' places, so one thread keeps those in shared memory.
type strip struct {
	warp
	panel
	workspace
	t                      ptx.Type
	threads, width, length int           // length rows are adjacent, and are published at once
	firstCol               builder.Value // of the strip in the panel

	elements [][]builder.Var // of each of this thread's rows
	masks    []builder.Var   // that clear a word's sign, and all of it once the row is finished

	pivotRows, pivotTags builder.Ptr // a tag is the pivot's row and the step
	placeOfRow           builder.Ptr
	rowAt                builder.Ptr // each place to come; for a step that is done, where its pivot was

	upper    builder.PtrVar // this thread's element of the next row of U
	colsLeft builder.Var    // in that row
}

// Write implements [kernels.Variant].
func (v Strips) Write(k *builder.Kernel, target ptx.Target) {
	k.Doc(fmt.Sprintf("Factors a panel of at most %d rows and %d columns with partial pivoting. U goes to a,\n"+
		"and the multipliers to a workspace, from which getrf-collect takes them.", v.Height, MaxStripCols),
		fmt.Sprintf("batch * ceil(cols / %d) x 1 x 1 blocks", v.Width()))
	k.RequireThreads(v.threads())
	p, out := declarePanel(k, v.DType), declarePivots(k)
	work := declareWorkspace(k, v.DType, p, "every byte 0xFF; receives the multipliers by columns")
	counter := k.Ptr("mailbox", ptx.S32, "4 bytes of 0xFF, which the kernel leaves so")

	k.Comment("Take the next strip.")
	ticket := mailbox.Ticket(k, counter).Shuffle(0, builder.WarpSize) // shows that the loops are uniform
	strips, perThread := p.cols.Add(v.Width()-1).Div(v.Width()), v.Height/v.threads()
	member := ticket.Div(strips)
	p.a = p.a.Member(member)
	s := strip{
		warp: warp{k, target}, panel: p, workspace: work.member(member, p.cols),
		t: v.DType, threads: v.threads(), width: v.Width(), length: min(perThread, kernels.VectorLength(v.DType)),
		firstCol:   ticket.Rem(strips).Mul(v.Width()),
		pivotRows:  k.Shared("pivot_rows", v.DType, 2*v.Width()),
		pivotTags:  k.Shared("pivot_tags", ptx.S32, 4),
		placeOfRow: k.Shared("place_of_row", ptx.S32, v.Height),
		rowAt:      k.Shared("row_at", ptx.S32, MaxStripCols),
	}
	s.load(perThread)
	s.follow()
	steps := s.lead()

	k.Comment("The last strip has seen every interchange.")
	k.ReturnIf(steps.Lt(s.cols))
	k.Barrier()
	places, out := work.member(member, p.cols).places, out.member(member)
	k.For(k.ThreadID(), s.rows, s.threads, func(i builder.Value) {
		places.Store(i, s.placeOfRow.Load(i))
		out.record(i.Lt(s.cols), i, s.rowAt.When(i.Lt(s.cols)).Load(i))
	})
}

// A thread's row r lies offset(r) rows below its firstRow in a.
func (s *strip) firstRow() builder.Value { return s.ThreadID().Mul(s.length) }
func (s *strip) offset(r int) int        { return r/s.length*s.length*s.threads + r%s.length }

func (s *strip) load(perThread int) {
	s.Comment("Load the strip.")
	s.upper, s.colsLeft = s.PtrVar(s.a.At(0, s.firstCol.Add(s.ThreadID()))), s.Var(ptx.S32, s.cols.Sub(s.firstCol).Min(s.width))
	for r := range perThread {
		row := s.firstRow().Add(s.offset(r))
		exists, first := row.Lt(s.rows), s.a.From(row, s.firstCol)
		s.masks = append(s.masks, s.Var(ptx.S32, exists.Select(noSign, 0)))
		s.elements = append(s.elements, kernels.Unroll(s.width, func(j int) builder.Var {
			return s.Var(s.t, first.At(0, j).When(exists.And(s.colsLeft.Get().Gt(j))).Load(0))
		}))
	}
	s.For(s.ThreadID(), s.rows, s.threads, func(row builder.Value) {
		s.placeOfRow.Store(row, row)
		s.rowAt.When(row.Lt(s.cols)).Store(row, row)
	})
	s.pivotTags.When(s.ThreadID().Lt(4)).Store(s.ThreadID(), -1)
	for _, row := range s.elements {
		for _, element := range row {
			element.Set(mailbox.Sendable(element.Get()))
		}
	}
	s.Barrier()
}

// slots returns the vectors that hold this thread's multipliers of a step. Rows
// past the last get the last one's: a guard would make the loads wait for each other.
func (s *strip) slots(step builder.Value) []builder.Ptr {
	column, last := s.columns.At(step.Mul(s.pitch)), s.rows.Sub(1).And(-s.length)
	return kernels.Unroll(len(s.elements)/s.length, func(i int) builder.Ptr { return column.At(s.firstRow().Add(s.offset(i * s.length)).Min(last)) })
}

// follow applies the steps of the strips to the left.
func (s *strip) follow() {
	s.Comment("Eliminate with the columns to the left as they appear.")
	s.For(0, s.firstCol, 1, func(step builder.Value) {
		multipliers := mailbox.AwaitAsWarp(s.Kernel, s.length, s.slots(step)...)
		isPivot := func(r int) builder.Pred { return s.isMarked(r, multipliers[r]) }
		s.If(s.Any(kernels.Fold(kernels.Unroll(len(multipliers), isPivot), builder.Pred.Or)), func() { s.offerPivotRow(step, isPivot) })
		s.Barrier()
		s.eliminate(multipliers, s.readPivotRow(step), 0)
		s.finishStep(step, 0)
	})
}

// pivotRow and pivotTag return a step's buffers.
func (s *strip) pivotRow(step builder.Value) builder.Ptr {
	return s.pivotRows.At(step.And(1).Mul(s.width))
}
func (s *strip) pivotTag(step builder.Value) builder.Ptr { return s.pivotTags.At(step.And(1).Mul(2)) }

// offerPivotRow has the thread that holds the pivot's row put it in shared memory, and count it as finished.
func (s *strip) offerPivotRow(step builder.Value, isPivot func(r int) builder.Pred) {
	n, buffer, found := kernels.VectorLength(s.t), s.pivotRow(step), s.Const(ptx.S32, -1)
	for r, row := range s.elements {
		holds := isPivot(r)
		for j := 0; j < s.width; j += n {
			buffer.When(holds).StoreVec(j, kernels.Get(row[j:j+n])...)
		}
		s.masks[r].Set(holds.Select(0, s.masks[r]))
		found = holds.Select(s.offset(r), found)
	}
	s.pivotTag(step).When(found.Ge(0)).StoreVec(0, s.firstRow().Add(found), step)
}

func (s *strip) readPivotRow(step builder.Value) []builder.Value {
	return kernels.LoadRun(s.pivotRow(step), s.width)
}

// eliminate subtracts multiples of the pivot row u, and moves the results shift columns to the left.
func (s *strip) eliminate(multipliers, u []builder.Value, shift int) {
	for j := shift; j < s.width; j++ {
		for r, row := range s.elements {
			row[j-shift].Set(multipliers[r].Neg().MulAdd(u[j], row[j]))
		}
	}
}

// finishStep stores the pivot row, whose successor will start shift columns further
// right, and has the last thread swap it to its place.
func (s *strip) finishStep(step builder.Value, shift int) {
	s.upper.Get().When(s.ThreadID().Lt(s.colsLeft)).Store(0, s.pivotRow(step).Load(s.ThreadID().And(s.width-1)))
	s.upper.Set(kernels.View{First: s.upper.Get(), Row: s.a.Row, Col: s.a.Col}.At(1, shift))
	s.colsLeft.Set(s.colsLeft.Get().Sub(shift))

	last := s.ThreadID().Eq(s.threads - 1)
	placeOfRow, rowAt := s.placeOfRow.When(last), s.rowAt.When(last)
	row, displaced := s.pivotTag(step).Load(0), rowAt.Load(step)
	place := placeOfRow.Load(row)
	placeOfRow.Store(displaced, place)
	placeOfRow.Store(row, step)
	rowAt.When(place.Lt(s.cols)).Store(place, displaced)
	rowAt.Store(step, place)
}
