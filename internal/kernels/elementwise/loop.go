package elementwise

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	threads   = 256
	perThread = 8 // elements, whose loads are all in flight at once
	bandLanes = 4 // rows of a band that a warp takes at once
)

// index is a position (i, j, k) in a [Space], in U32.
type index [3]builder.Value

// walk is a [Walk] as a kernel sees it.
type walk struct {
	start   builder.Value
	strides [3]builder.Value
}

func declareWalk(k *builder.Kernel, name string) walk {
	w := walk{start: k.Param(name+"_start", ptx.S64, "offset in "+name+" of index (0, 0, 0)")}
	for axis, letter := range []string{"i", "j", "k"} {
		w.strides[axis] = k.Param(name+"_"+letter, ptx.S64, "what a step in "+letter+" adds to it")
	}
	return w
}

// add returns from plus what the walk gains on the way from (0, 0, 0) to at.
func (w walk) add(from builder.Value, at index) builder.Value {
	for axis, stride := range w.strides {
		from = at[axis].Convert(ptx.S64).MulAdd(stride, from)
	}
	return from
}

// operand is a matrix or a bare coordinate of a [loop].
type operand struct {
	name     string
	isMatrix bool
	memory   builder.Ptr
	walk     walk
}

// element is an index that a thread visits. Those past the end are not active.
type element struct {
	index  index
	active builder.Pred
}

func (e element) number(o *operand) builder.Value { return o.walk.add(o.walk.start, e.index) }

func (e element) in(o *operand) builder.Ptr { return o.memory.At(e.number(o)).When(e.active) }

// loop visits every index of a [Space]. Neighbouring threads take neighbouring
// indices. One thread makes all the accesses for an index, its loads first, so
// an output may be one of the inputs.
type loop struct {
	k        *builder.Kernel
	operands []*operand
	depth    int  // elements of a thread
	mayBand  bool // a launch may ask for bands: see [loop.band]

	count, bandRows builder.Value
	middle, inner   kernels.Divisor
}

func newLoop(k *builder.Kernel, summary string) *loop {
	l := &loop{k: k, depth: perThread}
	l.describe(summary)
	return l
}

func (l *loop) describe(summary string) {
	grid := fmt.Sprintf("ceil(count / %d) x 1 x 1 blocks", threads*l.depth)
	if l.mayBand {
		grid += fmt.Sprintf(", or ceil(count / %d) with bands", threads/bandLanes)
	}
	l.k.Doc(summary+"\nIndices (i, j, k) run over count / (size_j * size_k) x size_j x size_k.", grid)
	l.k.RequireThreads(threads)
}

func (l *loop) coordinate(name string) *operand {
	o := &operand{name: name}
	l.operands = append(l.operands, o)
	return o
}

func (l *loop) matrix(name string, t ptx.Type, doc string) *operand {
	o := l.coordinate(name)
	o.isMatrix, o.memory = true, l.k.Ptr(name, t, doc)
	return o
}

// declare declares the geometry, which follows the scalars and the matrices.
func (l *loop) declare() {
	k := l.k
	l.count = k.Param("count", ptx.U32, "number of indices, from 1 to 2^30")
	l.middle, l.inner = kernels.DeclareDivisor(k, "size_j", "values of j"), kernels.DeclareDivisor(k, "size_k", "values of k")
	if l.mayBand {
		l.bandRows = k.Param("band_rows", ptx.U32, fmt.Sprintf("0, or the values of j if count and size_j take each band of %d of them as one", bandLanes*l.depth))
	}
	for _, o := range l.operands {
		o.walk = declareWalk(k, o.name)
	}
}

// first returns the number, in row-major order, of the block's first index plus an offset.
func (l *loop) first(offset builder.Operand) builder.Value {
	return l.k.BlockID(builder.X).MulAdd(threads*l.depth, offset).Convert(ptx.U32)
}

// locate finds the index of a number by division.
func (l *loop) locate(flat builder.Value) element {
	line, kIndex := l.inner.Divide(flat)
	iIndex, jIndex := l.middle.Divide(line)
	return element{index: index{iIndex, jIndex, kIndex}, active: flat.Lt(l.count)}
}

// run declares the geometry, calls load for each of a thread's elements, and then what those calls returned.
func (l *loop) run(load func(e element) (store func())) {
	l.declare()
	first := l.first(l.k.ThreadID())
	l.k.ReturnIf(first.Ge(l.count))
	l.k.Comment("Load.")
	stores := kernels.Unroll(l.depth, func(turn int) func() { return load(l.locate(first.Add(turn * threads))) })
	l.k.Comment("Store.")
	for _, store := range stores {
		store()
	}
}

// assign declares dst, and sets each of its elements to a function of the elements or numbers of the sources.
func (l *loop) assign(t ptx.Type, sources []*operand, f func(x []value) value) {
	dst := l.matrix("dst", t, "receives the results; may be the same view as an input")
	l.apply(sources, []*operand{dst}, func(_ builder.Pred, x []value) []value { return []value{f(x)} })
}
