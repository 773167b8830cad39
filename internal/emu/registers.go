package emu

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

const (
	warpSize = 32
	allLanes = 1<<warpSize - 1
)

// slot is the offset in bytes of a register in a warp's register file. A
// predicate is a mask with a bit a lane; any other register is an array.
type slot uint32

// scratch holds results before they are blended into some lanes of a register.
const scratch slot = 0

func lanesOf[T any](w *warp, s slot) *[warpSize]T { return (*[warpSize]T)(unsafe.Add(w.file, s)) }

func (w *warp) pred(s slot) *uint32 { return (*uint32)(unsafe.Add(w.file, s)) }

func (w *warp) setPred(s slot, mask, value uint32) {
	p := w.pred(s)
	*p = *p&^mask | value&mask
}

func eachLane(mask uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for m := mask; m != 0 && yield(bits.TrailingZeros32(m)%warpSize); {
			m &= m - 1
		}
	}
}

// blend copies the lanes of mask from src to the register dst.
func blend[T any](w *warp, dst slot, mask uint32, src *[warpSize]T) {
	d := lanesOf[T](w, dst)
	if mask == w.live {
		*d = *src
		return
	}
	for lane := range eachLane(mask) {
		d[lane] = src[lane]
	}
}

// fileLayout gives every register and constant of a kernel a slot. Registers
// whose lives do not overlap share one, which keeps a warp in the CPU's cache.
type fileLayout struct {
	initial   []uint64 // a register file with the constants in place
	registers map[int]slot
	constants map[ptx.Operand]slot
}

func (f *fileLayout) grow(t ptx.Type) slot {
	s := slot(8 * len(f.initial))
	f.initial = append(f.initial, make([]uint64, max(1, t.Size()*warpSize/8))...)
	return s
}

func (f *fileLayout) slot(o ptx.Operand) slot {
	if o.Reg != 0 {
		return f.registers[o.Reg]
	}
	s, ok := f.constants[o]
	if !ok {
		s = f.grow(o.Type)
		f.constants[o] = s
		word := o.Bits
		if o.Type.Size() == 4 {
			word = word<<32 | word&(1<<32-1)
		}
		fill(f.initial[s/8:], word)
	}
	return s
}

func (f *fileLayout) slots(operands []ptx.Operand) []slot {
	slots := make([]slot, len(operands))
	for i, o := range operands {
		slots[i] = f.slot(o)
	}
	return slots
}

func layOut(body []ptx.Instr) *fileLayout {
	f := &fileLayout{registers: map[int]slot{}, constants: map[ptx.Operand]slot{}}
	f.grow(ptx.U64) // scratch

	// Only registers of one size share a slot: lanes at different places in the
	// program use it at the same time, and must not overlap.
	free := map[int][]slot{}
	dying := make([][]ptx.Operand, len(body))
	last := lastUses(body)
	for pc := range body {
		for _, dst := range body[pc].Dst {
			if _, ok := f.registers[dst.Reg]; ok {
				continue
			}
			if pool := free[dst.Type.Size()]; len(pool) > 0 {
				f.registers[dst.Reg], free[dst.Type.Size()] = pool[len(pool)-1], pool[:len(pool)-1]
			} else {
				f.registers[dst.Reg] = f.grow(dst.Type)
			}
			dying[last[dst.Reg]] = append(dying[last[dst.Reg]], dst)
		}
		for _, o := range dying[pc] {
			free[o.Type.Size()] = append(free[o.Type.Size()], f.registers[o.Reg])
		}
	}
	return f
}

// lastUses returns where each register's life ends. One that a loop uses but
// did not make lives to the loop's end.
func lastUses(body []ptx.Instr) map[int]int {
	first, last, labels := map[int]int{}, map[int]int{}, map[int]int{}
	for pc := range body {
		in := &body[pc]
		last[in.Guard.Reg] = pc
		for _, src := range in.Src {
			last[src.Reg] = pc
		}
		for _, dst := range in.Dst {
			if _, ok := first[dst.Reg]; !ok {
				first[dst.Reg] = pc
			}
			last[dst.Reg] = pc
		}
		if in.Op == ptx.OpLabel {
			labels[in.Index] = pc
		}
		if top, backward := labels[in.Index]; backward && in.Op == ptx.OpBranch {
			for reg, born := range first {
				if born < top && last[reg] > top {
					last[reg] = pc
				}
			}
		}
	}
	return last
}
