// Package builder writes GPU kernels as Go code.
//
// Each call on a [Kernel], [Value], [Pred], [Var] or [Ptr] appends to the
// kernel. Go's own loops and conditions run while it is built, and so unroll
// and specialise it; closures given to [Kernel.If], [Kernel.For] and their
// like become control flow on the device. Element types are run-time values,
// so one function can generate a kernel for each of them.
//
// No call returns an error. [Kernel.Build] reports mistakes, each with the Go
// file and line that made it: mixed types, an instruction that the target
// lacks, or a value used outside the block that computed it.
//
// One goroutine writes a Kernel. Once written, any number may build and launch it.
package builder

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"weak"

	"github.com/ptxla/ptxla/internal/callers"
	"github.com/ptxla/ptxla/ptx"
)

// WarpSize is the number of lanes in a warp.
const WarpSize = 32

// Kernel is a kernel under construction.
type Kernel struct {
	ir       ptx.Kernel    // without a body
	prologue []ptx.Instr   // parameters and special registers, valid in every block
	chunks   [][]ptx.Instr // the rest of the body, which in one slice would be copied again and again as it grew
	specials map[special]Value
	root     *block
	current  *block
	loops    []loop
	regs     int

	function *Function // that is being recorded, if k is for that

	mistakes []mistake
	draft    draft
	lines    callers.Tracer
	untraced bool

	rewrite func() *Kernel // see Shed
	hasShed bool           // its chunks

	mu      sync.Mutex
	printed map[ptx.Target]string
	spare   weak.Pointer[ptx.Kernel] // the IR that was printed last, for the next Build: a device asks for both
}

// block is a stretch of code whose values die with it.
type block struct {
	kernel *Kernel
	closed bool
}

// New starts a kernel. Its name, like those of its parameters and arrays, is
// an ASCII letter followed by letters, digits and underscores.
func New(name string) *Kernel {
	k := &Kernel{ir: ptx.Kernel{Name: name}, draft: newDraft(), lines: callers.Tracer{Author: callers.Function(1)}}
	k.ir.Pos = k.lines.Caller()
	k.root = &block{kernel: k}
	k.current = k.root
	return k
}

// Name returns the name given to [New].
func (k *Kernel) Name() string { return k.ir.Name }

// Doc says in the header comment what the kernel computes and what grid it expects.
func (k *Kernel) Doc(summary, grid string) {
	k.edit().Doc, k.ir.Grid = summary, grid
}

// Comment puts text, which may be anything, into the PTX as a comment.
func (k *Kernel) Comment(text string) { k.emit(ptx.Instr{Op: ptx.OpComment, Text: text}) }

// RequireThreads fixes the number of threads in a block. Launches then need not give it.
func (k *Kernel) RequireThreads(threads int) { k.edit().Threads = threads }

// FitBlocks limits the kernel's registers so that the given number of blocks
// fit on one multiprocessor. It needs [Kernel.RequireThreads].
func (k *Kernel) FitBlocks(blocks int) { k.edit().BlocksPerSM = blocks }

// LimitRegisters is [Kernel.FitBlocks] for a kernel whose launches choose the size of a block:
// a thread gets at most so many registers, from 24 to 255. With 0 the compiler decides.
func (k *Kernel) LimitRegisters(registers int) { k.edit().Registers = registers }

// OmitLines stops k from noting the Go line of each instruction, which is half
// the time of writing a kernel. It suits one that is known to be right: the
// verifier's errors and the emulator's faults no longer say where they are.
func (k *Kernel) OmitLines() { k.untraced = true }

// position returns the line that is adding an instruction.
func (k *Kernel) position() ptx.Pos {
	if k.untraced {
		return ptx.Pos{}
	}
	return k.lines.Caller()
}

// Declarations returns what k has declared so far, as IR without a body or a target. Unlike [Kernel.Build] it checks nothing.
func (k *Kernel) Declarations() ptx.Kernel {
	if k == nil {
		return ptx.Kernel{}
	}
	ir := k.ir
	ir.Params, ir.Shared, ir.Labels = slices.Clone(ir.Params), slices.Clone(ir.Shared), slices.Clone(ir.Labels)
	return ir
}

// body returns the instructions, after the given prologue, in a new slice.
func (k *Kernel) body(prologue []ptx.Instr) []ptx.Instr {
	return slices.Concat(slices.Insert(slices.Clone(k.allChunks()), 0, prologue)...)
}

var errNotMade = errors.New("builder: the Kernel was not made by New")

// Build checks the kernel against target and returns its IR.
func (k *Kernel) Build(target ptx.Target) (*ptx.Kernel, error) {
	if k == nil {
		return nil, errNotMade
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	spare := k.spare.Value()
	k.spare = weak.Pointer[ptx.Kernel]{}
	if spare != nil && spare.Target == target {
		return spare, nil
	}
	return k.build(target)
}

func (k *Kernel) build(target ptx.Target) (*ptx.Kernel, error) {
	if k.root == nil {
		return nil, errNotMade
	}
	ir := k.Declarations()
	ir.Target, ir.Body = target, k.body(k.prologue)
	err := errors.Join(k.finish()...)
	if err == nil {
		err = ir.Verify()
	}
	if err != nil {
		return nil, fmt.Errorf("kernel %q: %w", k.ir.Name, err)
	}
	ir.Body = tidy(ir.Body, k.regs)
	return &ir, nil
}

// PTX builds the kernel for target and prints it. Asking again costs nothing.
func (k *Kernel) PTX(target ptx.Target) (string, error) {
	if k == nil {
		return "", errNotMade
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if text, ok := k.printed[target]; ok {
		return text, nil
	}
	ir, err := k.build(target)
	if err != nil {
		return "", err
	}
	text, err := ir.Print()
	if err != nil {
		return "", err
	}
	if k.printed == nil {
		k.printed = map[ptx.Target]string{}
	}
	k.printed[target], k.spare = text, weak.Make(ir)
	if k.rewrite != nil {
		k.chunks, k.hasShed = nil, k.hasShed || k.chunks != nil
	}
	return text, nil
}

// Asm is PTX for an instruction that the builder lacks. The emulator cannot run it.
type Asm struct {
	// Text is printed as it is, but for $0, $1, ..., which stand for the
	// results and then the arguments: "ex2.approx.f32 $0, $1;".
	Text    string
	Results []ptx.Type
	Version ptx.Version // the PTX version that Text needs, if later than the target's
}

// Raw appends asm and returns its results.
func (k *Kernel) Raw(asm Asm, args ...Value) []Value {
	k.edit().Version = max(k.ir.Version, asm.Version)
	in := ptx.Instr{Op: ptx.OpRaw, Text: asm.Text}
	for _, arg := range args {
		in.Src = append(in.Src, k.use(arg))
	}
	return k.compute(in, asm.Results...)
}

// edit returns the IR for a change, and forgets what was printed from it.
func (k *Kernel) edit() *ptx.Kernel {
	if k.draft.built {
		k.draft = newDraft()
	}
	if k.rewrite != nil { // which would not write the change
		k.Shed(nil)
	}
	k.printed, k.spare = nil, weak.Pointer[ptx.Kernel]{}
	return &k.ir
}

func (k *Kernel) emit(in ptx.Instr) {
	in.Pos = k.position()
	k.add(in)
}

func (k *Kernel) add(in ptx.Instr) {
	const chunkLength = 128
	k.edit()
	if n := len(k.chunks); n == 0 || len(k.chunks[n-1]) == chunkLength {
		k.chunks = append(k.chunks, make([]ptx.Instr, 0, chunkLength))
	}
	last := &k.chunks[len(k.chunks)-1]
	*last = append(*last, in)
}

func (k *Kernel) fresh(t ptx.Type, owner *block) Value {
	k.regs++
	return Value{reg: ptx.Operand{Type: t, Reg: k.regs}, owner: owner}
}

// compute appends in with a new register for each result.
func (k *Kernel) compute(in ptx.Instr, results ...ptx.Type) []Value {
	values := make([]Value, len(results))
	in.Dst = make([]ptx.Operand, len(results))
	for i, t := range results {
		values[i] = k.fresh(t, k.current)
		in.Dst[i] = values[i].reg
	}
	k.emit(in)
	return values
}

// op appends an instruction of type t that has one result.
func (k *Kernel) op(op ptx.Op, t, result ptx.Type, src ...ptx.Operand) Value {
	return k.compute(ptx.Instr{Op: op, Type: t, Src: src}, result)[0]
}

// atEntry computes a value in the prologue, whatever block is being written.
func (k *Kernel) atEntry(op ptx.Op, t ptx.Type, index int, src ...ptx.Operand) Value {
	k.edit()
	v := k.fresh(t, k.root)
	k.prologue = append(k.prologue, ptx.Instr{Op: op, Type: t, Dst: []ptx.Operand{v.reg}, Src: src, Index: index, Pos: k.position()})
	return v
}
