package panel

import (
	"fmt"
	"os"
	"strconv"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func Knob(name string, def int) int {
	if v, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return v
	}
	return def
}

const (
	minStripHeight = 256
	// pivotMark stands in a published column for the pivot's own row. No multiplier is so large.
	pivotMark = 2
)

// MaxStripHeight returns the most rows that [Strips] takes: they fill half of a multiprocessor's registers.
func MaxStripHeight(t ptx.Type) int { return 16384 / t.Size() }

// Strips factors a panel of at most Height rows. [Collect] must follow it.
type Strips struct {
	DType  ptx.Type
	Height int
}

// StripsFor returns the variant for a panel with that many rows.
func StripsFor(t ptx.Type, rows int) Strips {
	v := Strips{t, minStripHeight}
	for v.Height < rows {
		v.Height *= 2
	}
	return v
}

// Width returns the number of columns that a block takes.
func (v Strips) Width() int {
	if v.Height < MaxStripHeight(v.DType) {
		return Knob("LU_W", 8)
	}
	return 8
}

func (v Strips) threads() int {
	if v.Height > 1024 {
		return 512
	}
	return min(Knob("LU_T", 256), v.Height/Knob("LU_R", 2))
}

// Pitch returns the number of elements from one column of the workspace to the next.
func Pitch(rows int) int { return (rows + 3) &^ 3 }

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
// eliminates with each column of multipliers to its left as that is published,
// and then factors its own columns and publishes theirs. Blocks take their
// strips by ticket, so those that one waits for are running, and only one step
// in Width has a trip through the L2 cache on the chain.
//
// Each pivot row goes through shared memory, and from there to its place in U;
// its registers then hold rubbish. Steps use two buffers in turn, so a barrier
// lies between the last read of one and the next write.
type strip struct {
	warp
	panel
	workspace
	t             ptx.Type
	threads       int
	width, length int           // columns of the strip; rows that a thread publishes at once
	firstCol      builder.Value // of the strip in the panel

	row      []builder.Value // this thread's rows, as they lie in a
	place    []builder.Var   // of each; negative past the last row
	elements [][]builder.Var // of each

	pivotRows, pivotPlaces builder.Ptr
	upper                  builder.PtrVar // this thread's element of the next row of U
	colsLeft               builder.Var    // in that row
}

// Write implements [kernels.Variant].
func (v Strips) Write(k *builder.Kernel, target ptx.Target) {
	k.Doc(fmt.Sprintf("Factors a panel of at most %d rows with partial pivoting. U goes to a, and the\nmultipliers to a workspace, from which getrf-collect takes them.", v.Height),
		fmt.Sprintf("batch * ceil(cols / %d) x 1 x 1 blocks", v.Width()))
	k.RequireThreads(v.threads())
	p, out := declarePanel(k, v.DType), declarePivots(k)
	work := declareWorkspace(k, v.DType, p, "every byte 0xFF; receives the multipliers by columns")
	counter := k.Ptr("mailbox", ptx.S32, "4 bytes of 0xFF, which the kernel leaves so")

	k.Comment("Take the next strip.")
	ticket, strips := mailbox.Ticket(k, counter), p.cols.Add(v.Width()-1).Div(v.Width())
	member, perThread := ticket.Div(strips), v.Height/v.threads()
	p.a = p.a.Member(member)
	s := strip{
		warp: warp{k, target}, panel: p, workspace: work.member(member, p.cols),
		t: v.DType, threads: v.threads(), width: v.Width(), length: min(perThread, kernels.VectorLength(v.DType)),
		firstCol:    ticket.Rem(strips).Mul(v.Width()).Shuffle(0, builder.WarpSize), // shows that the loops are uniform
		pivotRows:   k.Shared("pivot_rows", v.DType, 2*v.Width()),
		pivotPlaces: k.Shared("pivot_places", ptx.S32, 2),
	}
	s.upper, s.colsLeft = k.PtrVar(p.a.At(0, s.firstCol.Add(k.ThreadID()))), k.Var(ptx.S32, p.cols.Sub(s.firstCol).Min(s.width))
	s.load(perThread)
	s.follow()
	s.lead(out.member(member))

	k.Comment("The last strip knows where every row ends.")
	for r, row := range s.row {
		s.places.When(row.Lt(s.pitch).And(s.firstCol.Add(s.width).Ge(s.cols))).Store(row, s.place[r])
	}
}

func (s *strip) load(perThread int) {
	s.Comment("Load the strip.")
	for r := range perThread {
		row := s.ThreadID().MulAdd(s.length, r/s.length*s.length*s.threads+r%s.length)
		exists, first := row.Lt(s.rows), s.a.From(row, s.firstCol)
		s.row, s.place = append(s.row, row), append(s.place, s.Var(ptx.S32, exists.Select(row, -1)))
		s.elements = append(s.elements, kernels.Unroll(s.width, func(j int) builder.Var {
			return s.Var(s.t, first.At(0, j).When(exists.And(s.firstCol.Add(j).Lt(s.cols))).Load(0))
		}))
	}
}

// slots returns the vectors that hold this thread's multipliers of a step. Rows
// past the last get the first row's: a guard would make the loads wait for each other.
func (s *strip) slots(step builder.Value) []builder.Ptr {
	return kernels.Unroll(len(s.row)/s.length, func(i int) builder.Ptr {
		row := s.row[i*s.length]
		return s.columns.At(step.MulAdd(s.pitch, row.Lt(s.rows).Select(row, 0)))
	})
}

// readAhead returns how many columns are on their way at a time. The largest block has registers for one.
func (s *strip) readAhead() int {
	if s.threads*len(s.row) == MaxStripHeight(s.t) {
		return 2
	}
	return Knob("LU_D", 2)
}

// follow applies the steps of the strips to the left. It reads ahead, so as to be faster than they are.
func (s *strip) follow() {
	s.Comment("Eliminate with the columns to the left as they appear.")
	readers := kernels.Unroll(s.readAhead(), func(int) mailbox.Reader {
		return mailbox.NewReader(s.Kernel, s.t, len(s.row)/s.length, s.length)
	})
	prefetch := func(r mailbox.Reader, step builder.Value) { r.Start(s.slots(step.Min(s.firstCol))...) }
	for i, r := range readers {
		prefetch(r, s.Const(ptx.S32, i))
	}
	s.For(0, s.firstCol, len(readers), func(base builder.Value) {
		for i, r := range readers {
			step := base.Add(i)
			multipliers := r.Finish(func() {
				// Strips that have long to wait leave the cache to those whose turn is near.
				s.If(s.firstCol.Sub(step).Gt(3*s.width), func() { s.Sleep(Knob("LU_SLEEP", 400)) })
			}, s.slots(step)...)
			s.offerPivotRow(step, func(r int) builder.Pred { return multipliers[r].Eq(pivotMark).And(s.place[r].Get().Ge(0)) })
			s.Barrier()
			s.eliminate(multipliers, s.readPivotRow(step), 0)
			prefetch(r, step.Add(len(readers)))
			s.finishStep(step, s.pivotPlaces.Load(step.And(1)), 0)
		}
	})
}

// lead factors the strip's own columns. Each step shifts the rest to the left,
// so that the pivot's column is always the first and the loop can stay rolled.
func (s *strip) lead(out pivots) {
	warps := s.threads / builder.WarpSize
	s.Comment("Factor the strip's own columns.")
	ballots := s.Shared("candidates", keyType(s.t), 2*warps)
	s.For(s.firstCol, s.firstCol.Add(s.width).Min(s.cols), 1, func(step builder.Value) {
		best := s.elect(kernels.Unroll(len(s.row), func(r int) candidate {
			return newCandidate(s.elements[r][0].Get(), s.place[r].Get(), s.place[r].Get().Ge(step))
		})...)
		ballots.When(s.Lane().Eq(0)).StoreVec(s.Warp().Mul(2), best.message()...)
		s.Barrier()
		pivot := s.elect(fromMessage(ballots.LoadVec(s.Lane().And(warps-1).Mul(2), 2)))
		isPivot := func(r int) builder.Pred { return s.place[r].Get().Eq(pivot.place) }
		s.offerPivotRow(step, isPivot)
		by := newDivisor(s.Kernel, s.t, pivot.key)
		s.Barrier()

		u := s.readPivotRow(step)
		multipliers := kernels.Unroll(len(s.row), func(r int) builder.Value { return by.multiplier(s.elements[r][0].Get(), u[0]) })
		for i, slot := range s.slots(step) {
			mailbox.PublishVec(slot.When(s.row[i*s.length].Lt(s.rows)), kernels.Unroll(s.length, func(j int) builder.Value {
				r := i*s.length + j
				return isPivot(r).Select(pivotMark, s.place[r].Get().Ge(step).Select(multipliers[r], 0))
			})...)
		}
		s.eliminate(multipliers, u, 1)
		s.finishStep(step, pivot.place, 1)
		out.record(s.ThreadID().Eq(0), step, pivot.place)
	})
}

func (s *strip) pivotRow(step builder.Value) builder.Ptr {
	return s.pivotRows.At(step.And(1).Mul(s.width))
}

// offerPivotRow has the thread that holds the pivot's row put it, and its place, in shared memory.
func (s *strip) offerPivotRow(step builder.Value, isPivot func(r int) builder.Pred) {
	holds := kernels.Unroll(len(s.row), isPivot)
	holdsAny := holds[0]
	for _, p := range holds[1:] {
		holdsAny = holdsAny.Or(p)
	}
	s.If(s.Any(holdsAny), func() {
		n, buffer := kernels.VectorLength(s.t), s.pivotRow(step)
		for r, row := range s.elements {
			for j := 0; j < s.width; j += n {
				buffer.When(holds[r]).StoreVec(j, kernels.Unroll(n, func(i int) builder.Value { return row[j+i].Get() })...)
			}
			s.pivotPlaces.When(holds[r]).Store(step.And(1), s.place[r])
		}
	})
}

func (s *strip) readPivotRow(step builder.Value) (u []builder.Value) {
	for n, buffer := kernels.VectorLength(s.t), s.pivotRow(step); len(u) < s.width; {
		u = append(u, buffer.LoadVec(len(u), n)...)
	}
	return u
}

// eliminate subtracts multiples of the pivot row u, and moves the results shift columns to the left.
func (s *strip) eliminate(multipliers, u []builder.Value, shift int) {
	for j := shift; j < s.width; j++ {
		for r, row := range s.elements {
			row[j-shift].Set(multipliers[r].Neg().MulAdd(u[j], row[j]))
		}
	}
}

// finishStep swaps the places, and stores the pivot row. The next one will start shift columns further right.
func (s *strip) finishStep(step, pivotPlace builder.Value, shift int) {
	for _, place := range s.place {
		place.Set(afterSwap(place.Get(), step, pivotPlace))
	}
	inStrip := s.ThreadID().Lt(s.colsLeft)
	s.upper.Get().When(inStrip).Store(0, s.pivotRow(step).Load(s.ThreadID().And(s.width-1)))
	s.upper.Set(kernels.View{First: s.upper.Get(), Row: s.a.Row, Col: s.a.Col}.At(1, shift))
	s.colsLeft.Set(s.colsLeft.Get().Sub(shift))
}
