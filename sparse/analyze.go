package sparse

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/sptrsv"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Analyze prepares to solve with op(A), where A is the uplo triangle of the n×n
// matrix a, and op(A) is A, Aᵀ or Aᴴ. The other triangle is ignored, and with Unit
// so is the diagonal: one matrix can hold both factors of [ILU0].
//
// It waits for the device. With NonUnit, a zero or missing diagonal is a [*DiagonalError].
// The plan takes memory in proportion to the triangle's rows and entries.
func Analyze[T Number](s *device.Stream, uplo Uplo, trans Transpose, diag Diag, a *CSR[T]) (*Plan[T], error) {
	p, err := analyze(s, uplo, trans, diag, a)
	return p, check.Named("sparse.Analyze", err)
}

func analyze[T Number](s *device.Stream, uplo Uplo, trans Transpose, diag Diag, a *CSR[T]) (*Plan[T], error) {
	triangle, uploErr := launch.Uplo(uplo)
	op, transErr := launch.Trans(trans)
	diagonal, diagErr := launch.Diag(diag)
	if err := cmp.Or(uploErr, transErr, diagErr, a.usable(s), a.square()); err != nil {
		return nil, err
	}

	j := newJob(s)
	an := analysis{job: j, schedule: schedule{direction: 1}, n: a.rows, pattern: a.pattern, origin: j.temporary(0)}
	if op == kernels.Transposed {
		an.pattern, an.origin = a.transposeInto(j, j.temporary(a.cols+1), j.temporary(a.colIdx.Len()))
	}
	if (triangle == kernels.Upper) != (op == kernels.Transposed) {
		an.direction = -1
	}
	an.findLevels(device.TypeOf[T]())
	an.assignSlots()
	an.link(device.TypeOf[T](), diagonal)

	p := &Plan[T]{
		schedule: an.schedule, coefficients: result[T](j, an.layout.Entries+1, an.slots), fault: result[int32](j, 1),
		n: a.rows, entries: a.values.Len(), profile: a.profile, conjugate: trans == ConjTrans, factors: triangle == kernels.Lower && op == kernels.NoTrans,
	}
	p.gather(j, a)
	if diagonal == kernels.NonUnit {
		p.checkDiagonal(j)
	}
	return finished(j, p)
}

// schedule is the part of a plan that depends on the pattern alone. Package
// sptrsv explains steps, positions, slots and their records.
type schedule struct {
	layout                        sptrsv.Layout
	levelCount, slots             int
	offDiagonal                   int // entries of the triangle
	direction                     int // of the substitution through the rows
	links, sources, pieces, gates indices
	homes                         indices // of the steps, if a solve for one right-hand side collects its solution
}

// analysis builds a schedule.
type analysis struct {
	*job
	schedule
	n       int
	pattern pattern // of op(a)
	origin  indices // the entry of a that each of its entries is
	longest int     // the most entries that a row has off the diagonal

	spans, levels indices // by step, until levels is sorted
	order, starts indices // by position
}

// findLevels waits for the device, since the layout depends on what it finds.
func (an *analysis) findLevels(t ptx.Type) {
	an.spans, an.levels = an.temporary(an.n, sptrsv.SpanWords), an.fill(an.temporary(an.n), -1)
	summary := an.fill(an.temporary(3), 0)
	an.Queue(kernels.NewPlan(sptrsv.Levels{}, "n", an.n, "direction", an.direction),
		"row_ptr", an.pattern.rowPtr, "col_idx", an.pattern.colIdx, "spans", an.spans, "levels", an.levels, "summary", summary)
	found := an.download(summary, 3)
	an.levelCount, an.offDiagonal, an.longest = min(int(found[0])+1, an.n), int(found[1]), int(found[2])
	an.layout = sptrsv.LayoutFor(launch.Card(an.Stream), t, an.n, an.offDiagonal)
}

// assignSlots waits for the device to learn how many there are, unless each row has one.
func (an *analysis) assignSlots() {
	an.levels, an.order = an.sort(an.levels, max(0, an.levelCount-1), an.layout.BandBits)
	an.starts = an.temporary(0)
	used := an.n
	if an.longest > an.layout.Entries {
		an.starts = an.temporary(an.n + 1)
		an.Queue(kernels.NewPlan(sptrsv.Widths{}, "count", an.n, "entries", an.layout.Entries, "multiple", an.layout.Multiple),
			"order", an.order, "spans", an.spans, "widths", an.starts)
		an.scan(an.starts)
		used = int(an.download(an.starts.Slice(an.n, an.n+1, 0, 1), 1)[0])
	}
	an.slots = kernels.RoundUp(used, builder.WarpSize)
}

func (an *analysis) link(t ptx.Type, diagonal kernels.Diag) {
	var homes indices
	if sptrsv.RepaysCollect(launch.Card(an.Stream), t, an.n, an.levelCount) {
		an.homes = result[int32](an.job, an.n)
		homes = an.homes
	} else {
		homes = an.temporary(an.n)
	}
	l := an.layout
	an.links, an.sources = result[int32](an.job, l.Entries+1, an.slots), result[int32](an.job, l.Entries+1, an.slots)
	an.pieces, an.gates = result[int32](an.job, an.slots/builder.WarpSize), result[int32](an.job, sptrsv.GateCount(an.slots))
	an.Queue(kernels.NewPlan(sptrsv.Homes{}, "count", an.n), "order", an.order, "starts", an.starts, "homes", homes)
	an.Queue(kernels.NewPlan(sptrsv.Gates{}, "count", an.gates.Len(), "n", an.n, "band_bits", l.BandBits), "levels", an.levels, "starts", an.starts, "gates", an.gates)
	an.Queue(kernels.NewPlan(sptrsv.Link{}, "count", an.slots, "n", an.n, "direction", an.direction, "entries", l.Entries, "unit", diagonal == kernels.Unit),
		"col_idx", an.pattern.colIdx, "origin", an.origin, "order", an.order, "spans", an.spans, "starts", an.starts, "homes", homes,
		"links", an.links, "sources", an.sources, "pieces", an.pieces)
}
