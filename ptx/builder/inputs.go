package builder

import (
	"fmt"
	"math"
	"strings"

	"github.com/ptxla/ptxla/ptx"
)

// Param declares the next argument, a scalar. Lines of doc go into the header comment.
// A complex one is one argument of a launch, and in the PTX two: name_re and name_im.
func (k *Kernel) Param(name string, t ptx.Type, doc ...string) Value {
	if t.IsComplex() {
		re := k.atEntry(ptx.OpParam, t.Real(), k.declare(ptx.Param{Name: name + "_re", Type: t.Real(), Part: ptx.RealPart}, doc))
		im := k.atEntry(ptx.OpParam, t.Real(), k.declare(ptx.Param{Name: name + "_im", Type: t.Real(), Part: ptx.ImagPart}, []string{"its imaginary part"}))
		return pair(re, im, k.root)
	}
	return k.atEntry(ptx.OpParam, t, k.declare(ptx.Param{Name: name, Type: t}, doc))
}

// Ptr declares the next argument, a pointer to elements of type t in global memory. A launch
// gives it a matrix's first element and nothing of its strides: tile.DeclareMatrix has those too.
func (k *Kernel) Ptr(name string, t ptx.Type, doc ...string) Ptr {
	generic := k.atEntry(ptx.OpParam, ptx.S64, k.declare(ptx.Param{Name: name, Type: t, Pointer: true}, doc))
	return Ptr{base: k.atEntry(ptx.OpToGlobal, ptx.S64, 0, generic.reg), elem: t}
}

// MatrixParam declares a stride or a size of the matrix whose pointer was declared just
// before, which a launch fills in. Package tile declares whole views with it.
func (k *Kernel) MatrixParam(name string, field ptx.MatrixField, doc ...string) Value {
	if n := len(k.ir.Params); n == 0 || !k.ir.Params[n-1].Pointer && k.ir.Params[n-1].Field == 0 {
		k.Fail("parameter %q must follow the pointer to its matrix", name)
	}
	t := ptx.S64
	if field < ptx.BatchStride || field > ptx.Cols {
		k.Fail("a matrix has no field %d", field)
	} else if field >= ptx.Batch {
		t = ptx.S32
	}
	return k.atEntry(ptx.OpParam, t, k.declare(ptx.Param{Name: name, Type: t, Field: field}, doc))
}

func (k *Kernel) declare(p ptx.Param, doc []string) int {
	p.Doc, p.Pos = strings.Join(doc, "\n"), k.lines.Caller()
	k.edit().Params = append(k.ir.Params, p)
	return len(k.ir.Params) - 1
}

// Shared declares a 16-byte aligned array of count elements in shared memory.
// Arrays may total as much as the target has: launches ask for what is past 48 KiB.
func (k *Kernel) Shared(name string, t ptx.Type, count int) Ptr {
	if count <= 0 || count > math.MaxInt32 {
		k.Fail("shared array %q cannot have %d elements", name, count)
	}
	return k.shared(name, t, count*t.Size())
}

// Scratch is [Kernel.Shared] with a name of its own, for a helper that a kernel may call many times.
func (k *Kernel) Scratch(t ptx.Type, count int) Ptr {
	return k.Shared(fmt.Sprint("builder_scratch", len(k.ir.Shared)), t, count)
}

// DynamicShared declares the one shared array whose size each launch gives.
func (k *Kernel) DynamicShared(name string, t ptx.Type) Ptr { return k.shared(name, t, 0) }

func (k *Kernel) shared(name string, t ptx.Type, bytes int) Ptr {
	if t.Size() == 0 {
		k.Fail("shared array %q cannot have type %v", name, t)
	}
	k.edit().Shared = append(k.ir.Shared, ptx.SharedArray{Name: name, Bytes: bytes, Pos: k.lines.Caller()})
	return Ptr{base: k.atEntry(ptx.OpSharedAddress, ptx.S32, len(k.ir.Shared)-1), elem: t, space: ptx.Shared}
}

// Axis is a dimension of the grid. Blocks themselves have one dimension.
type Axis int

// The axes.
const (
	X Axis = iota
	Y
	Z
)

type special struct {
	op   ptx.Op
	axis Axis
}

func (k *Kernel) special(op ptx.Op, axis Axis) Value {
	v, ok := k.specials[special{op, axis}]
	if !ok {
		if k.specials == nil {
			k.specials = map[special]Value{}
		}
		v = k.atEntry(op, ptx.S32, int(axis))
		k.specials[special{op, axis}] = v
	}
	return v
}

// ThreadID returns the thread's index in its block, an S32 like all the indices here.
func (k *Kernel) ThreadID() Value { return k.special(ptx.OpThreadID, X) }

// Lane returns the thread's index in its warp.
func (k *Kernel) Lane() Value { return k.ThreadID().And(WarpSize - 1) }

// Warp returns the warp's index in its block.
func (k *Kernel) Warp() Value { return k.ThreadID().Shr(5) }

// BlockSize returns the number of threads in a block.
func (k *Kernel) BlockSize() Value { return k.special(ptx.OpBlockSize, X) }

// BlockID returns the block's index along an axis of the grid.
func (k *Kernel) BlockID(axis Axis) Value { return k.special(ptx.OpBlockID, axis) }

// GridSize returns the number of blocks along an axis of the grid.
func (k *Kernel) GridSize(axis Axis) Value { return k.special(ptx.OpGridSize, axis) }

// GlobalID returns the thread's index along X in the whole grid, for grids of fewer than 2³¹ threads.
func (k *Kernel) GlobalID() Value { return k.BlockID(X).MulAdd(k.BlockSize(), k.ThreadID()) }

// GlobalID64 is [Kernel.GlobalID] as an S64, for a grid of any size.
func (k *Kernel) GlobalID64() Value {
	return k.BlockID(X).MulAddWide(k.BlockSize(), k.ThreadID().Convert(ptx.S64))
}

// Clock returns the multiprocessor's cycle count, an S64.
func (k *Kernel) Clock() Value { return k.op(ptx.OpClock, ptx.S64, ptx.S64) }
