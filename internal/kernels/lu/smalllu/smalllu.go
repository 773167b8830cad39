package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// MaxBlock is the most rows and columns that [Block] takes in any type.
const MaxBlock = 256

// MaxWarp returns the most rows and columns that [Warp] takes: what fits in a warp's registers.
func MaxWarp(t ptx.Type) int {
	switch {
	case t == ptx.C128:
		return 36
	case t == ptx.C64:
		return 40
	case !t.IsDouble():
		return 72
	}
	return 48
}

// Job is what a kernel makes of a matrix.
type Job string

// The jobs.
const (
	Factor         Job = "factor"
	Invert         Job = "invert"
	InvertByPanels Job = "invertpanels" // for what is too large for a block's registers
)

// The size classes. Neighbours are close, since a matrix pays for all the rows of its class.
var (
	factorSizes = map[ptx.Type][]int{
		ptx.F32:  {4, 8, 12, 16, 24, 32, 40, 48, 64, 72, 96, 128, 160, 192, MaxBlock},
		ptx.F64:  {4, 8, 12, 16, 24, 32, 40, 48, 64, 96, 128, 160, 192, MaxBlock},
		ptx.C64:  {4, 8, 12, 16, 24, 32, 40, 64, 128},
		ptx.C128: {4, 8, 12, 16, 24, 32, 36, 64, 128},
	}
	invertSizes = map[ptx.Type][]int{
		ptx.F32:  {4, 8, 12, 16, 24, 32, 40, 48, 64, 72, 80, 96, 128},
		ptx.F64:  {4, 8, 12, 16, 24, 32, 40, 48, 64, 72, 96},
		ptx.C64:  {4, 8, 12, 16, 24, 32, 40, 64},
		ptx.C128: {4, 8, 12, 16, 24, 32, 36, 64},
	}
	invertByPanelsSizes = map[ptx.Type][]int{
		ptx.F32:  {160, 192, MaxBlock},
		ptx.F64:  {128, 160, 192, MaxBlock},
		ptx.C64:  {128},
		ptx.C128: {128},
	}
)

func (job Job) sizes(t ptx.Type) []int {
	switch job {
	case Factor:
		return factorSizes[t]
	case Invert:
		return invertSizes[t]
	}
	return invertByPanelsSizes[t]
}

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for _, job := range []Job{Factor, Invert, InvertByPanels} {
			for _, size := range job.sizes(t) {
				if size <= MaxWarp(t) {
					all = append(all, Warp{t, job, size}, CheckedWarp{t, job, size})
				} else if hasBlock(class, t) {
					all = append(all, Block{t, job, size})
				}
			}
		}
		if HasTiled(class) {
			all = append(all, Tiled{t, Factor}, Tiled{t, Invert}, CheckedTiled{t, Factor}, CheckedTiled{t, Invert})
		}
	}
	return all
}

// hasBlock reports whether [Block] exists for the class and type. Where there is [Tiled], that takes all complex members.
func hasBlock(class ptx.Class, t ptx.Type) bool { return !t.IsComplex() || !HasTiled(class) }

// sizeClass returns the first of the sizes that holds n, or n if none does, which is in no variant.
func (job Job) sizeClass(t ptx.Type, n int) int {
	for _, size := range job.sizes(t) {
		if n <= size {
			return size
		}
	}
	return n
}

// operands are the arguments that all kernels have.
type operands struct {
	rows, cols, steps builder.Value
	a, out, piv, info tile.View
	checks            *checks // in place of info, in the kernels of checked.go
}

// ofMember returns the operands of one member. It leaves alone the views that the kernel lacks.
func (op operands) ofMember(i builder.Value) operands {
	for _, v := range []*tile.View{&op.a, &op.out, &op.piv, &op.info} {
		if v.BatchStride != nil {
			*v = v.Member(i)
		}
	}
	return op
}

// declarer declares a kernel's operands.
type declarer func(k *builder.Kernel, t ptx.Type, job Job) operands

func declareOperands(k *builder.Kernel, t ptx.Type, job Job) (op operands) {
	if job != Factor {
		n := k.Param("n", ptx.S32, "order of A, at least 1")
		op.rows, op.cols, op.steps = n, n, n
		op.a = tile.DeclareView(k, "a", t, "A")
		op.out = tile.DeclareView(k, "inv", t, "receives the inverse, or NaN if there is none; may be a")
	} else {
		op.rows, op.cols = k.Param("m", ptx.S32, "rows of A, at least 1"), k.Param("n", ptx.S32, "columns of A, at least 1")
		op.a = tile.DeclareView(k, "a", t, "A on entry; L below the diagonal and U on return")
		op.piv = tile.DeclareView(k, "piv", ptx.S32, "receives the row, from 0, that each of the first min(m, n) was swapped with")
		op.out, op.steps = op.a, op.rows.Min(op.cols)
	}
	op.info = tile.DeclareView(k, "info", ptx.S32, "receives 0, or 1 + the first step whose pivot is zero")
	return op
}

func (job Job) summary() string {
	if job != Factor {
		return "Inverts each member of a batch by Gauss-Jordan elimination with partial pivoting."
	}
	return "Factors each member of a batch as P A = L U, with partial pivoting."
}

// walk returns n pointers a stride apart.
func walk(first builder.Ptr, stride builder.Operand, n int) []builder.Ptr {
	all := []builder.Ptr{first}
	for len(all) < n {
		all = append(all, all[len(all)-1].At(stride))
	}
	return all
}
