package tile

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Loader copies tiles of a matrix with any strides to shared memory. Threads
// next to each other take elements that are next to each other in the layout:
// 16 bytes at a time if the matrix turns out to allow it, and otherwise one element.
type Loader struct {
	k          *builder.Kernel
	async      bool
	threads    int
	transposed bool // the fields below describe the transpose, so that layout is row-major

	layout   Layout
	wide     builder.Pred
	row, col builder.Value  // of the thread's first element in a tile
	from     builder.PtrVar // that element in the matrix
	stride   builder.Value  // elements from it to the thread's next
	src      kernels.View
}

// NewLoader returns a loader for a block of the given number of threads, at the
// first element of src. A contiguous line of the layout has a power of two of
// elements, and no more than there are threads.
func NewLoader(k *builder.Kernel, target ptx.Target, threads int, layout Layout, src kernels.View) *Loader {
	l := &Loader{k: k, async: target >= ptx.SM80, threads: threads, transposed: layout.Col != 1}
	if l.transposed {
		layout, src = layout.T(), src.T()
	}
	vector := kernels.VectorLength(src.First.Elem())
	l.layout, l.src, l.wide = layout, src, Aligned(k, src, vector)

	width := l.wide.Select(vector, 1)
	first := k.ThreadID().Mul(width).Bitcast(ptx.U32)
	l.row, l.col = first.Div(layout.Cols).Bitcast(ptx.S32), first.Rem(layout.Cols).Bitcast(ptx.S32)
	l.from = k.PtrVar(src.At(l.row, l.col))
	l.stride = width.Mul(threads / layout.Cols).Convert(ptx.S64).Mul(src.Row)
	return l
}

// Move moves the loader down and to the right, by multiples of 16 bytes.
func (l *Loader) Move(rows, cols builder.Operand) {
	if l.transposed {
		rows, cols = cols, rows
	}
	l.from.Set(l.from.Get().Offset(rows, l.src.Row).Offset(cols, l.src.Col))
}

// Load starts to copy the tile at the loader's position to dst. The matrix ends
// after the given numbers of rows and columns, and zeros take its place beyond.
// A [Pipeline] says when the tile has arrived.
func (l *Loader) Load(dst builder.Ptr, rows, cols builder.Value) {
	if l.transposed {
		rows, cols = cols, rows
	}
	dst, rows, cols = l.layout.In(dst).At(l.row, l.col), rows.Sub(l.row), cols.Sub(l.col)
	l.k.IfElse(l.wide,
		func() { l.copy(dst, rows, cols, kernels.VectorLength(dst.Elem())) },
		func() { l.copy(dst, rows, cols, 1) })
}

// copy moves the thread's share of a tile in pieces of width elements.
func (l *Loader) copy(dst builder.Ptr, rows, cols builder.Value, width int) {
	const unrolled = 4
	k, step := l.k, l.threads*width/l.layout.Cols
	count := min(unrolled, l.layout.Rows/step)
	from, valid := k.PtrVar(l.from.Get()), cols.Max(0).Min(width)
	rows = valid.Gt(0).Select(rows, 0)
	pieces := func(dst builder.Ptr, rows builder.Value) {
		loaded := make([][]builder.Value, count)
		for i := range count {
			src := from.Get().When(rows.Gt(i * step))
			switch {
			case !l.async:
				loaded[i] = kernels.Unroll(width, func(j int) builder.Value { return src.When(valid.Gt(j)).Load(j) })
			case width == 1:
				k.CopyAsync(dst.At(i*step*l.layout.Row), src, 1, 1)
			default:
				k.CopyAsync(dst.At(i*step*l.layout.Row), src, width, valid)
			}
			from.Advance(l.stride)
		}
		for i := 0; i < count && !l.async; i++ {
			dst.StoreVec(i*step*l.layout.Row, loaded[i]...)
		}
	}
	if count*step == l.layout.Rows {
		pieces(dst, rows)
		return
	}
	k.For(0, l.layout.Rows, count*step, func(row builder.Value) { pieces(dst.Offset(row, l.layout.Row), rows.Sub(row)) })
}

// Pipeline orders the work of loaders where it is asynchronous.
type Pipeline struct {
	K      *builder.Kernel
	Target ptx.Target
}

// Commit makes a group of the loads since the last group.
func (p Pipeline) Commit() {
	if p.Target >= ptx.SM80 {
		p.K.CommitAsync()
	}
}

// Await is a barrier, after which the block may read all groups but the latest pending.
func (p Pipeline) Await(pending int) {
	if p.Target >= ptx.SM80 {
		p.K.WaitAsync(pending)
	}
	p.K.Barrier()
}
