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
	Wide builder.Pred // whether it takes 16 bytes at a time

	k          *builder.Kernel
	async      bool
	threads    int
	transposed bool // the fields below describe the transpose, so that layout is row-major

	layout   Layout
	row, col builder.Value  // of the thread's first element in a tile
	from     builder.PtrVar // that element in the matrix
	stride   builder.Value  // elements from it to the thread's next
	next     builder.PtrVar // where the next part of a tile starts
	src      View
}

// NewLoader returns a loader for a block of the given number of threads, at the first
// element of src. Its tiles have rows×cols elements inside src, but for one that
// [Loader.Load] takes. A contiguous line of the layout has a power of two of
// elements, and no more than there are threads.
func NewLoader(k *builder.Kernel, class ptx.Class, threads int, layout Layout, src View, rows, cols builder.Operand) *Loader {
	l := &Loader{k: k, async: class.HasAsyncCopy(), threads: threads, transposed: layout.Col != 1}
	if l.transposed {
		layout, src, cols = layout.T(), src.T(), rows
	}
	vector := kernels.VectorLength(src.First.Elem())
	l.layout, l.src, l.Wide = layout, src, src.Aligned(k, vector).And(k.Const(ptx.S32, cols).And(vector-1).Eq(0))

	width := l.Wide.Select(vector, 1)
	l.row, l.col = kernels.Coordinates(k.ThreadID().Mul(width), layout.Cols)
	l.from = k.PtrVar(src.At(l.row, l.col))
	l.stride = width.Mul(threads / layout.Cols).Convert(ptx.S64).Mul(src.RowStride)
	return l
}

// Move moves the loader down and to the right, by multiples of 16 bytes.
func (l *Loader) Move(rows, cols builder.Operand) {
	if l.transposed {
		rows, cols = cols, rows
	}
	l.from.Set(l.from.Get().Offset(rows, l.src.RowStride).Offset(cols, l.src.ColStride))
}

// Load starts to copy the tile at the loader's position. The matrix ends
// after the given numbers of rows and columns, and zeros take its place beyond.
// A [Pipeline] says when the tile has arrived.
func (l *Loader) Load(to builder.Ptr, rows, cols builder.Value) {
	if l.transposed {
		rows, cols = cols, rows
	}
	k, vector := l.k, kernels.VectorLength(to.Elem())
	dst := l.layout.In(to, l.row, l.col)
	k.IfElse(l.Wide.And(rows.Ge(l.layout.Rows)).And(cols.Ge(l.layout.Cols)), func() {
		l.copy(dst, k.PtrVar(l.from.Get()), vector, 0, l.layout.Rows, unguarded, vector)
	}, func() {
		rows, cols := cols.Gt(l.col).Select(rows.Sub(l.row), 0), cols.Sub(l.col)
		k.IfElse(l.Wide,
			func() { l.copyInside(dst, rows, vector, cols.Min(vector)) },
			func() { l.copyInside(dst, rows, 1, 1) })
	})
}

// LoadPart does one of several parts of [Loader.Load], so that arithmetic can come between
// them. Write them in order. The loader must be Wide, and the tile inside the matrix.
func (l *Loader) LoadPart(to builder.Ptr, part, parts int) {
	vector := kernels.VectorLength(to.Elem())
	first, end := l.startPart(vector, part, parts)
	l.copy(l.layout.In(to, l.row, l.col), l.next, vector, first*l.step(vector), end*l.step(vector), unguarded, vector)
}

// LoadPartInside is [Loader.LoadPart] for any loader, and a matrix that ends after the given numbers
// of rows and columns. What lies beyond is left as it is. It has guards for both widths, and no branch.
func (l *Loader) LoadPartInside(to builder.Ptr, rows, cols builder.Value, part, parts int) {
	if l.transposed {
		rows, cols = cols, rows
	}
	dst, vector := l.layout.In(to, l.row, l.col), kernels.VectorLength(to.Elem())
	rows = cols.Gt(l.col).Select(rows.Sub(l.row), 0)
	first, end := l.startPart(1, part, parts)
	for i := first; i < end; i++ {
		if row := i * l.step(vector); row < l.layout.Rows {
			l.copyNext(dst.At(row, 0), vector, l.Wide.Select(rows, 0).Gt(row))
		}
		l.copyNext(dst.At(i*l.step(1), 0), 1, l.Wide.Select(0, rows).Gt(i*l.step(1)))
		l.next.Advance(l.stride)
	}
}

// startPart returns which of a thread's pieces of the given width fall to a part.
func (l *Loader) startPart(width, part, parts int) (first, end int) {
	if part == 0 {
		l.next = l.k.PtrVar(l.from.Get())
	}
	pieces := l.layout.Rows / l.step(width)
	return kernels.CeilDiv(part*pieces, parts), kernels.CeilDiv((part+1)*pieces, parts)
}

// copyNext copies the thread's next piece of a part, if it is wanted.
func (l *Loader) copyNext(to builder.Ptr, width int, wanted builder.Pred) {
	if l.async {
		l.k.CopyAsync(to.When(wanted), l.next.Get(), width, width)
	} else {
		to.When(wanted).StoreVec(0, l.next.Get().When(wanted).LoadVec(0, width)...)
	}
}

func unguarded(src builder.Ptr, _ int) builder.Ptr { return src }

// step returns the number of rows from one of a thread's pieces to the next.
func (l *Loader) step(width int) int { return l.threads * width / l.layout.Cols }

// copyInside copies the thread's pieces in the first rows, and zeros for the rest.
func (l *Loader) copyInside(dst Tile, rows builder.Value, width int, valid builder.Operand) {
	const unrolled = 4
	from, turn := l.k.PtrVar(l.from.Get()), min(unrolled*l.step(width), l.layout.Rows)
	l.k.For(0, l.layout.Rows, turn, func(first builder.Value) {
		left := rows.Sub(first)
		inside := func(src builder.Ptr, row int) builder.Ptr { return src.When(left.Gt(row)) }
		l.copy(dst.From(first, 0), from, width, 0, turn, inside, valid)
	})
}

// copy copies the thread's pieces in rows first to end. Each has width elements, of
// which the first valid come from the matrix if guard lets them.
func (l *Loader) copy(dst Tile, from builder.PtrVar, width, first, end int, guard func(src builder.Ptr, row int) builder.Ptr, valid builder.Operand) {
	step := l.step(width)
	sources := kernels.Unroll((end-first)/step, func(i int) builder.Ptr {
		src := from.Get()
		from.Set(src.At(l.stride))
		return guard(src, first+i*step)
	})
	if l.async {
		for i, src := range sources {
			l.k.CopyAsync(dst.At(first+i*step, 0), src, width, valid)
		}
		return
	}
	loaded := kernels.Unroll(len(sources), func(i int) []builder.Value {
		if valid == width {
			return sources[i].LoadVec(0, width)
		}
		return kernels.Unroll(width, func(j int) builder.Value { return sources[i].When(l.k.Const(ptx.S32, valid).Gt(j)).Load(j) })
	})
	for i, piece := range loaded {
		dst.At(first+i*step, 0).StoreVec(0, piece...)
	}
}
