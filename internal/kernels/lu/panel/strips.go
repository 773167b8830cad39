package panel

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// maxStripCols is the most columns that [Strips] takes.
	maxStripCols = 1024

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

// Width returns the number of columns that a block takes.
func (v Strips) Width() int { return min(8, stripBytes/v.Height/v.DType.Size()) }

// threads gives each thread two to four rows, until there are as many as the registers allow.
func (v Strips) threads() int { return min(max(v.Height/4, min(v.Height/2, 256)), 512) }

// Name implements [kernels.Variant].
func (Strips) Name() string { return "getrf-strips" }

// strip writes a block that holds every row of a few columns in registers. It
// follows the strips to its left, eliminating with each column of multipliers as
// that is published, and then leads: it factors its own columns and publishes
// theirs. Blocks take their strips by ticket, so those that one waits for are
// running, and only one step in Width has a trip through the L2 cache on the chain.
//
// Each pivot row goes through shared memory, and from there to its place in U;
// its registers then hold rubbish. Steps take turns in a double buffer, so a barrier
// lies between the last read of one and the next write. Only ties need the
// rows' places, so one thread keeps those in shared memory.
type strip struct {
	k     *builder.Kernel
	block tile.Group
	panel
	workspace
	t                      ptx.Type
	threads, width, length int           // a thread has runs of length rows, each published in one access
	firstCol               builder.Value // of the strip in the panel

	elements [][]builder.Var // of each of this thread's rows
	masks    []builder.Var   // that clear a word's sign, and all of it once the row is finished

	pivotRows, pivotTags builder.Ptr // a tag is the pivot's row and the step
	placeOfRow           builder.Ptr
	rowAt                builder.Ptr // the row at each place; for a step that is done, the place that its pivot came from

	upper    builder.PtrVar // this thread's element of the next row of U
	colsLeft builder.Var    // in that row
}

// Write implements [kernels.Variant].
func (v Strips) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(fmt.Sprintf("Factors a panel of at most %d rows and %d columns with partial pivoting. U goes to a,\n"+
		"and the multipliers to a workspace, from which getrf-collect takes them.", v.Height, maxStripCols),
		fmt.Sprintf("batch * ceil(cols / %d) x 1 x 1 blocks", v.Width()))
	k.RequireThreads(v.threads())
	p, out := declarePanel(k, v.DType), declarePivots(k)
	work := declareWorkspace(k, v.DType, p, "every byte 0xFF; receives the multipliers by columns")
	counter := mailbox.DeclareTicket(k)

	s, member := v.takeStrip(k, class, p, work, counter)
	s.load(v.Height / v.threads())
	s.follow()
	steps := s.lead()

	k.Comment("The last strip has seen every interchange.")
	k.ReturnIf(steps.Lt(s.cols))
	k.Barrier()
	s.reportPlaces(work.member(member, p.cols).places, out.member(member))
}

func (v Strips) takeStrip(k *builder.Kernel, class ptx.Class, p panel, work workspace, counter builder.Ptr) (_ *strip, member builder.Value) {
	k.Comment("Take the next strip.")
	ticket := mailbox.Ticket(k, counter).Uniform()
	strips, perThread := p.cols.Add(v.Width()-1).Div(v.Width()), v.Height/v.threads()
	member = ticket.Div(strips)
	p.a = p.a.Member(member)
	return &strip{
		k: k, block: tile.Block(k, class, v.threads()), panel: p, workspace: work.member(member, p.cols),
		t: v.DType, threads: v.threads(), width: v.Width(), length: min(perThread, kernels.VectorLength(v.DType)),
		firstCol:   ticket.Rem(strips).Mul(v.Width()),
		pivotRows:  k.Shared("pivot_rows", v.DType, 2*v.Width()),
		pivotTags:  k.Shared("pivot_tags", ptx.S32, 4),
		placeOfRow: k.Shared("place_of_row", ptx.S32, v.Height),
		rowAt:      k.Shared("row_at", ptx.S32, maxStripCols),
	}, member
}

// reportPlaces stores where each row ends up, and the pivots.
func (s *strip) reportPlaces(places builder.Ptr, out pivots) {
	s.k.For(s.k.ThreadID(), s.rows, s.threads, func(i builder.Value) {
		places.Store(i, s.placeOfRow.Load(i))
		out.record(i.Lt(s.cols), i, s.rowAt.When(i.Lt(s.cols)).Load(i))
	})
}

// A thread's row r lies offset(r) rows below its firstRow in a.
func (s *strip) firstRow() builder.Value { return s.k.ThreadID().Mul(s.length) }
func (s *strip) offset(r int) int        { return r/s.length*s.length*s.threads + r%s.length }

func (s *strip) load(perThread int) {
	s.k.Comment("Load the strip.")
	s.upper, s.colsLeft = s.k.PtrVar(s.a.At(0, s.firstCol.Add(s.k.ThreadID()))), s.k.Var(ptx.S32, s.cols.Sub(s.firstCol).Min(s.width))
	for r := range perThread {
		row := s.firstRow().Add(s.offset(r))
		exists, first := row.Lt(s.rows), s.a.From(row, s.firstCol)
		s.masks = append(s.masks, s.k.Var(ptx.S32, exists.Select(noSign, 0)))
		s.elements = append(s.elements, kernels.Unroll(s.width, func(j int) builder.Var {
			return s.k.Var(s.t, first.At(0, j).When(exists.And(s.colsLeft.Get().Gt(j))).Load(0))
		}))
	}
	s.k.For(s.k.ThreadID(), s.rows, s.threads, func(row builder.Value) {
		s.placeOfRow.Store(row, row)
		s.rowAt.When(row.Lt(s.cols)).Store(row, row)
	})
	s.pivotTags.When(s.k.ThreadID().Lt(4)).Store(s.k.ThreadID(), -1)
	for _, row := range s.elements {
		for _, element := range row {
			element.Set(mailbox.Sendable(element.Get()))
		}
	}
	s.k.Barrier()
}
