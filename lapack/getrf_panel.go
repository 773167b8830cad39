package lapack

import (
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/internal/kernels/panel"
	"github.com/ptxla/ptxla/internal/launch"
)

// panel returns the columns p from the diagonal down.
func (f *blockedLU[T]) panel(p span) device.Matrix[T] { return f.block(span{p.from, f.a.Rows()}, p) }

func (f *blockedLU[T]) fitsStrips(p span) bool {
	return f.a.Rows()-p.from <= panel.MaxStripHeight(device.TypeOf[T]())
}

// factorPanel factors the columns p, and swaps rows in those alone.
func (f *blockedLU[T]) factorPanel(s *device.Stream, p span) {
	if f.fitsStrips(p) {
		f.factorStrips(s, p)
		return
	}
	plan := f.planSlabs(f.a.Rows()-p.from, p.len())
	for from := p.from; from < p.to; from += plan.width {
		part := span{from, min(p.to, from+plan.width)}
		f.factorSlabs(s, part, plan)
		f.update(s, part, p, part)
	}
}

// reserveStrips allocates what the largest panel of strips needs, with every slot of the mail empty.
func (f *blockedLU[T]) reserveStrips(panels []span) {
	pitch, slots := 0, 0
	for _, p := range panels {
		if own := panel.Pitch(f.a.Rows() - p.from); f.fitsStrips(p) {
			pitch, slots = max(pitch, own), max(slots, own*p.len())
		}
	}
	if slots > 0 {
		f.multipliers = launch.Temporary[T](&f.Scratch, f.a.Batch(), slots)
		f.Do(func() error { return blas.Fill(f.Stream, allOnes[T](), f.multipliers) })
		f.places = launch.Temporary[int32](&f.Scratch, f.a.Batch(), pitch)
	}
}

func allOnes[T Float]() T {
	if device.TypeOf[T]().Size() == 4 {
		return T(math.Float32frombits(math.MaxUint32))
	}
	return T(math.Float64frombits(math.MaxUint64))
}

func (f *blockedLU[T]) factorStrips(s *device.Stream, p span) {
	t, a := device.TypeOf[T](), f.panel(p)
	batch, rows, cols := a.Shape()
	strips, collect := panel.StripsFor(t, rows), panel.Collect{DType: t}
	f.run(s, strips, device.Grid{X: batch * kernels.CeilDiv(cols, strips.Width())},
		rows, cols, launch.View(a), p.from, launch.View(f.piv), f.multipliers, f.places, launch.Mailbox(mailbox.TicketBytes))
	f.run(s, collect, device.Grid{X: batch, Y: collect.Tiles(rows), Z: collect.Tiles(cols)},
		rows, cols, launch.View(a), f.multipliers, f.places)
}

// slabPlan is how a tall panel is divided for panel.Slabs.
type slabPlan struct {
	height, width int // of a slab
	onChip        bool
}

// planSlabs takes the widest slabs that fit in shared memory, a block to a
// multiprocessor. If only narrow ones would, they go to a workspace instead.
func (f *blockedLU[T]) planSlabs(rows, cols int) slabPlan {
	const narrowest = 16
	room, most := panel.SlabRoom(device.TypeOf[T](), f.gpu.Target), min(f.gpu.Multiprocessors, panel.MaxSlabs)
	// Lower slabs are faster, but members of a batch have to share the multiprocessors.
	wanted := max(panel.SlabWorkers, kernels.CeilDiv(rows, max(1, most/f.a.Batch())))
	for limit := panel.MaxSlabWidth(f.gpu.Target); limit >= narrowest; limit /= 2 {
		width := min(cols, limit)
		height := min(wanted, room/panel.SlabElements(1, width)-1)
		if kernels.CeilDiv(rows, height) <= most {
			return slabPlan{height, width, true}
		}
	}
	return slabPlan{wanted, min(cols, narrowest), false}
}

// reserveSlabs allocates a workspace if the first panel, which is the largest, needs one.
func (f *blockedLU[T]) reserveSlabs(first span) {
	if f.fitsStrips(first) {
		return
	}
	if plan := f.planSlabs(f.a.Rows(), first.len()); !plan.onChip {
		atOnce := min(f.gpu.Multiprocessors, f.a.Batch()*panel.MaxSlabs)
		f.slabs = launch.Temporary[T](&f.Scratch, atOnce, panel.SlabElements(plan.height, plan.width))
	}
}

// factorSlabs launches as many members at a time as can be resident.
func (f *blockedLU[T]) factorSlabs(s *device.Stream, p span, plan slabPlan) {
	t, a := device.TypeOf[T](), f.panel(p)
	batch, rows, cols := a.Shape()
	blocks := kernels.CeilDiv(rows, plan.height)
	group := min(batch, f.gpu.Multiprocessors/blocks)

	grid := device.Grid{X: blocks, Cooperative: true}
	memory := []device.Arg{launch.Mailbox(group * panel.SlabMailboxBytes(t, f.gpu.Target, blocks))}
	if plan.onChip {
		grid.SharedBytes = panel.SlabElements(plan.height, cols) * t.Size()
	} else {
		memory = append(memory, f.slabs)
	}
	for from := 0; from < batch; from += group {
		to := min(batch, from+group)
		grid.Y = to - from
		args := []device.Arg{rows, cols, launch.View(a.Members(from, to)), p.from, launch.View(f.piv.Members(from, to)), plan.height}
		f.run(s, panel.Slabs{DType: t, OnChip: plan.onChip}, grid, append(args, memory...)...)
	}
}
