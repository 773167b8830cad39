package lapack

import (
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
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
	plan := f.planSlabs(p)
	for from := p.from; from < p.to; from += plan.Width {
		part := span{from, min(p.to, from+plan.Width)}
		f.factorSlabs(s, part, plan)
		f.update(s, part, p, part)
	}
}

// reserveStrips allocates what the largest panel of strips needs, with every slot for a multiplier empty.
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

// allOnes returns what an empty slot holds: see package mailbox.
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
	f.run(s, strips, device.Grid{X: strips.Blocks(batch, cols)},
		rows, cols, a, p.from, f.piv, f.multipliers, f.places, launch.Mailbox(mailbox.TicketBytes))
	f.run(s, collect, device.Grid{X: batch, Y: collect.Blocks(rows), Z: collect.Blocks(cols)},
		rows, cols, a, f.multipliers, f.places)
}

func (f *blockedLU[T]) planSlabs(p span) panel.SlabPlan {
	return panel.SlabPlanFor(device.TypeOf[T](), f.gpu.Class(), f.a.Batch(), f.a.Rows()-p.from, p.len(), f.gpu.Multiprocessors)
}

// reserveSlabs allocates a workspace if the first panel, which is the largest, needs one.
func (f *blockedLU[T]) reserveSlabs(first span) {
	if f.fitsStrips(first) {
		return
	}
	if plan := f.planSlabs(first); !plan.Variant.OnChip {
		rows, cols := plan.Workspace(f.a.Batch(), f.gpu.Multiprocessors)
		f.slabs = launch.Temporary[T](&f.Scratch, rows, cols)
	}
}

// factorSlabs launches as many members at a time as can be resident.
func (f *blockedLU[T]) factorSlabs(s *device.Stream, p span, plan panel.SlabPlan) {
	a := f.panel(p)
	batch, rows, cols := a.Shape()
	grid := device.Grid{X: plan.Blocks(rows), SharedBytes: plan.SharedBytes(cols), Cooperative: true}
	group := min(batch, f.gpu.Multiprocessors/grid.X)
	memory := []device.Arg{launch.Mailbox(plan.MailboxBytes(f.gpu.Class(), group, rows))}
	if !plan.Variant.OnChip {
		memory = append(memory, f.slabs)
	}
	for from := 0; from < batch; from += group {
		to := min(batch, from+group)
		grid.Y = to - from
		args := []device.Arg{rows, cols, a.Members(from, to), p.from, f.piv.Members(from, to), plan.Height}
		f.run(s, plan.Variant, grid, append(args, memory...)...)
	}
}
