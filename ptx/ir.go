package ptx

import (
	"fmt"
	"strings"
)

// Kernel is one entry point and the module that holds it.
type Kernel struct {
	Name    string
	Doc     string // opens the header comment
	Target  Target
	Version Version // the target's own is used if it is later
	Pos     Pos

	Params []Param
	Shared []SharedArray
	Labels []string // a hint of each label's purpose; need not be unique
	Body   []Instr

	Threads     int    // the required block size, or 0 for any
	BlocksPerSM int    // limits registers so that this many blocks fit, or 0
	Registers   int    // the most that a thread may have, or 0 to leave that to the compiler
	Grid        string // the header comment's account of the grid
}

// Param is a kernel argument: a scalar of Type, or a pointer to such in global memory.
type Param struct {
	Name    string
	Doc     string
	Type    Type
	Pointer bool
	Field   MatrixField // if not 0, a launch fills it in
	Part    ComplexPart // if not 0, it is half of a complex scalar
	Pos     Pos
}

// MatrixField is a stride or a size of a matrix. A launch takes no argument for a parameter
// that has one: it fills it in from the matrix that it is given for the pointer before.
type MatrixField uint8

// The strides are S64, and count elements. The sizes are S32.
const (
	BatchStride MatrixField = iota + 1 // 0 for a batch of one
	RowStride
	ColStride
	Batch
	Rows
	Cols
)

// ComplexPart is one of the two neighbouring Params that take a complex argument.
type ComplexPart uint8

// The parts, in their order.
const (
	RealPart ComplexPart = iota + 1
	ImagPart
)

// Argument returns the name and type of the argument that a launch takes for p.
// ok is false if p is filled from the argument of an earlier Param.
func (p Param) Argument() (name string, t Type, ok bool) {
	if p.Part == RealPart {
		return strings.TrimSuffix(p.Name, "_re"), p.Type.Complex(), true
	}
	return p.Name, p.Type, p.Field == 0 && p.Part == 0
}

// SharedArray is a 16-byte aligned array in shared memory.
type SharedArray struct {
	Name  string
	Bytes int // 0 for the one array whose size is given at launch
	Pos   Pos
}

// Pos is the place in Go source that made a part of a kernel.
type Pos struct {
	File    string
	Line    int
	Callers string // if that line is in a helper, the lines that called it, innermost first
}

// String returns "file:line".
func (p Pos) String() string {
	if p == (Pos{}) {
		return "unknown line"
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Errorf returns an error that begins with p, and ends with its callers.
func (p Pos) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if p.Callers == "" {
		return fmt.Errorf("%v: %w", p, err)
	}
	return fmt.Errorf("%v: %w (called from %s)", p, err, p.Callers)
}

// Operand is a register or, when Reg is 0, the constant with the given Bits.
// The zero Operand is absent.
type Operand struct {
	Type Type
	Reg  int
	Bits uint64
}

// Instr is an instruction, a label or a comment.
type Instr struct {
	Op       Op
	Type     Type
	Dst, Src []Operand
	Guard    Operand // if present, only threads where it holds execute
	Negated  bool    // ... or only those where it does not

	// The address of a memory access is Src[0] + Offset.
	Space  Space
	Order  Order
	Scope  Scope
	Cache  Cache
	Offset int

	// Index selects from Kernel.Labels, Params or Shared, or is the constant
	// that the Op documents.
	Index int
	Text  string
	Pos   Pos
}

const (
	maxStaticShared = 48 << 10
	sharedAlignment = 16
)

// SharedLayout says where a kernel's shared arrays lie.
type SharedLayout struct {
	Offsets []int // of each array from the start of shared memory
	Static  int   // bytes declared in the PTX
	Dynamic int   // bytes that each launch must ask for, before those of the array that it sizes
}

// SharedLayout places the fixed-size arrays in order, and the launch-sized
// one after them. Past the 48 KiB that PTX can declare, they all move to
// dynamic shared memory.
func (k *Kernel) SharedLayout() SharedLayout {
	layout := SharedLayout{Offsets: make([]int, len(k.Shared))}
	end := 0
	for i, array := range k.Shared {
		layout.Offsets[i] = end
		end += (array.Bytes + sharedAlignment - 1) / sharedAlignment * sharedAlignment
	}
	for i, array := range k.Shared {
		if array.Bytes == 0 {
			layout.Offsets[i] = end
		}
	}
	if end > maxStaticShared {
		layout.Dynamic = end
	} else {
		layout.Static = end
	}
	return layout
}
