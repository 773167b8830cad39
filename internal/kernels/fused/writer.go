package fused

import (
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// writer is a kernel being written. Groups past the end of the batch compute like the others, since they must stay
// for the warp's shuffles, but touch no global memory.
type writer struct {
	*Plan
	k           *builder.Kernel
	group, warp tile.Group
	next        int // the node to write

	steps   builder.Value
	globals map[*Operand]tile.View // from the warp's first member on
	members builder.Value          // that the warp has

	warpArena, ownArena builder.Ptr // of the warp's first member, and of the group's
	homes               map[*value]home
	held                map[*value]elements
	loops               map[*Loop]*loopWriter

	code builder.Var // of the member's first failure, or 0
}

// Write writes the kernel. Its arguments are the batch, the steps, the operands in their order, an info and a status.
func (p *Plan) Write(k *builder.Kernel) {
	perBlock := p.warps * p.perWarp()
	k.Doc(fmt.Sprintf("Runs a small-matrix program on each member of a batch. Lanes for each member: %d.", p.lanes), fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", perBlock))
	block := tile.Block(k, p.class, p.warps*builder.WarpSize)
	w := &writer{
		Plan: p, k: k, group: tile.Lanes(k, p.class, p.lanes), warp: block.Warp(), code: k.Var(ptx.S32, 0),
		globals: map[*Operand]tile.View{}, homes: map[*value]home{}, held: map[*value]elements{}, loops: map[*Loop]*loopWriter{},
	}
	batch := k.Param("batch", ptx.S32, "number of members")
	w.steps = k.Param("steps", ptx.S32, "rows of each sequence")
	first := k.BlockID(builder.X).MulAdd(perBlock, k.Warp().Mul(p.perWarp()))
	for i, o := range p.Operands {
		w.globals[o] = tile.DeclareView(k, fmt.Sprint("operand", i), p.Type, o.describe()).Member(first)
	}
	info := tile.DeclareView(k, "info", ptx.S32, "receives the code of each member's failure, or 0; it may be null")
	status := failure.DeclareOptional(k)

	arenas := k.Shared("arenas", p.Type, perBlock*p.arena)
	w.warpArena, w.ownArena = arenas.Offset(k.Warp(), p.perWarp()*p.arena), arenas.Offset(w.group.Index(), p.arena)
	w.members = batch.Sub(first).Min(p.perWarp())
	w.loadInputs(block)
	k.ReturnIf(w.members.Le(0))
	w.writeUntil(nil)

	member := k.BlockID(builder.X).MulAdd(perBlock, w.group.Index())
	leads := member.Lt(batch).And(w.group.Rank().Eq(0))
	info.Member(member).First.When(leads.And(kernels.Given(info))).Store(0, w.code)
	if p.CanFail() {
		k.If(leads.And(status.Given()).And(w.code.Get().Ne(0)), func() { status.Raise(member, w.code.Get()) })
	}
}

func (o *Operand) describe() string {
	return fmt.Sprintf([...]string{
		Input:          "%q, %d x %d",
		Common:         "%q, one %d x %d matrix for all members",
		Output:         "receives %q, %d x %d",
		InputSequence:  "%q, with a %d x %d matrix in the row of each step",
		OutputSequence: "receives %q, with a %d x %d matrix in the row of each step",
	}[o.Role], o.Name, o.Rows, o.Cols)
}

// writeUntil writes the nodes up to and including last, or with nil all that remain.
func (w *writer) writeUntil(last *node) {
	for w.next < len(w.nodes) {
		n := w.nodes[w.next]
		w.next++
		w.k.Comment(fmt.Sprintf("Line %d: %s.", n.pos.Line, n.name))
		if n.write(w); n == last {
			return
		}
	}
}

// homeIn returns the place of v in an arena.
func (w *writer) homeIn(arena builder.Ptr, v *value) home {
	return home{arena.At(w.offsets[v]), w.pitch(v), 1}
}

// reader returns a function that gives the lane's elements of v. It loads each when it is first asked for.
func (w *writer) reader(v View, l layout) func(i, j int) builder.Value {
	element := func(i, j int) builder.Value {
		at := v.at(i, j) // a group holds a value only for a node that takes it whole
		return w.held[v.value][at.row][at.col]
	}
	if !w.inRegisters(v.value) && l.count() > 0 {
		place := w.homes[v.value].seenAs(v).places(w.k, l)
		element = func(i, j int) builder.Value { return place(i, j).Load(0) }
	}
	known := map[position]builder.Value{}
	return func(i, j int) builder.Value {
		x, ok := known[position{i, j}]
		if !ok {
			if x = element(i, j); v.conjugated {
				x = x.Conj()
			}
			known[position{i, j}] = x
		}
		return x
	}
}

// load returns all the lane's elements of v.
func (w *writer) load(v View, l layout) elements { return tabulate(l, w.reader(v, l)) }

// part is some of a value: the lane's elements of the matrix that starts at a corner of it.
type part struct {
	layout
	elements elements
	corner   position
}

// keep makes x the lane's elements of v. Real ones may stand for complex.
func (w *writer) keep(v *value, l layout, x elements) { w.keepParts(v, part{layout: l, elements: x}) }

func (w *writer) keepParts(v *value, parts ...part) {
	switch {
	case v.uses == 0:
	case w.inRegisters(v):
		w.held[v] = tabulate(w.standard(v.rows, v.cols), func(int, int) builder.Value { return builder.Value{} })
		for _, p := range parts {
			for i := range p.rows.count() {
				for j := range p.cols.count() {
					w.held[v][p.corner.row+i][p.corner.col+j] = p.elements[i][j].Convert(w.Type)
				}
			}
		}
	default:
		w.fill(v, func(h home) {
			for _, p := range parts {
				w.store(home{h.first.At(h.offset(p.corner)), h.rowStride, h.colStride}, p.layout, p.elements)
			}
		})
	}
}

// fill has store write v to its home. The first wait is for the lanes that still read what lay there.
func (w *writer) fill(v *value, store func(home)) {
	w.homes[v] = w.homeIn(w.ownArena, v)
	w.syncGroup()
	store(w.homes[v])
	w.syncGroup()
}

func (w *writer) syncGroup() {
	if w.lanes > 1 {
		w.group.Sync()
	}
}

func (w *writer) store(h home, l layout, x elements) {
	w.storeAt(h.places(w.k, l), l, x)
}

// storeAt stores each element from the one lane that owns it.
func (w *writer) storeAt(place func(i, j int) builder.Ptr, l layout, x elements) {
	guards := func(s spread, i int) []builder.Pred {
		if !s.isRagged(i) {
			return nil
		}
		return []builder.Pred{s.index(w.k, i).Lt(s.size)}
	}
	var original []builder.Pred
	if grid := l.rows.lanes * l.cols.lanes; grid < w.lanes {
		original = append(original, w.group.Rank().Lt(grid))
	}
	for i := range l.rows.count() {
		for j := range l.cols.count() {
			at := place(i, j)
			for _, guard := range slices.Concat(original, guards(l.rows, i), guards(l.cols, j)) {
				at = at.When(guard)
			}
			at.Store(0, x[i][j].Convert(w.Type))
		}
	}
}

// fail notes a failure where failed holds, which must be in all lanes of a group or in none. Only the
// first counts, since later ones follow from it. The pivot is 0 for a cause that has none.
func (w *writer) fail(failed builder.Pred, cause failure.Cause, pivot builder.Operand) {
	code := failure.Code(w.k.Const(ptx.S32, int32(cause)), w.k.Const(ptx.S32, pivot))
	w.code.Set(failed.And(w.code.Get().Eq(0)).Select(code, w.code))
}

// failUnlessFinite notes a failure if any lane of the group has an infinity or a NaN in x.
func (w *writer) failUnlessFinite(x elements, cause failure.Cause) {
	failed := ieee.AllFinite(slices.Concat(x...)).Not()
	if w.lanes > 1 {
		own := w.k.Ballot(failed).Shr(w.k.Lane().And(-w.lanes))
		failed = own.And(uint32(1<<w.lanes - 1)).Ne(0)
	}
	w.fail(failed, cause, 0)
}

// unlessFailed returns x, or NaN for a member that has failed.
func (w *writer) unlessFailed(l layout, x elements) elements {
	if !w.CanFail() {
		return x
	}
	failed, nan := w.code.Get().Ne(0), w.k.Const(w.Type.Real(), math.NaN())
	nan = builder.FromParts(slices.Repeat([]builder.Value{nan}, w.Type.Parts())...)
	return tabulate(l, func(i, j int) builder.Value { return failed.Select(nan, x[i][j]) })
}
