package emu

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
)

// action carries out an instruction for the lanes of mask.
type action func(w *warp, mask uint32)

// step is an instruction made ready to run.
type step struct {
	act        action // nil for control flow, which the warp itself handles
	guard      slot   // scratch if there is none
	flip       uint32 // all ones if the guard is negated
	collective bool   // waits for all of the warp's lanes
	heeded     bool   // its result may decide where a thread goes, so it may be a poll
	target     int    // of a branch

	outer, nested span // the two outermost loops around it
	*ptx.Instr
}

// program is a kernel made ready to run.
type program struct {
	kernel *ptx.Kernel
	shared ptx.SharedLayout
	steps  []step
	file   *fileLayout
}

func compile(k *ptx.Kernel) (*program, error) {
	p := &program{kernel: k, shared: k.SharedLayout(), file: layOut(k.Body)}
	labels, steering := map[int]int{}, steeringRegisters(k.Body)
	for pc := range k.Body {
		if k.Body[pc].Op == ptx.OpLabel {
			labels[k.Body[pc].Index] = pc
		}
	}
	for pc := range k.Body {
		in := &k.Body[pc]
		s := step{Instr: in, heeded: writesAny(in, steering)}
		if in.Guard.Reg != 0 {
			s.guard = p.file.slot(in.Guard)
		}
		if in.Negated {
			s.flip = allLanes
		}
		switch in.Op {
		case ptx.OpComment, ptx.OpLabel, ptx.OpReturn:
		case ptx.OpBranch:
			s.target = labels[in.Index]
		case ptx.OpRaw:
			return nil, fmt.Errorf("%v: the emulator cannot run raw PTX", in.Pos)
		default:
			if s.act, s.collective = p.translate(operation{in, p.file.slots(in.Dst), p.file.slots(in.Src)}); s.act == nil {
				return nil, fmt.Errorf("%v: the emulator lacks operation %d on %v", in.Pos, in.Op, in.Type)
			}
		}
		p.steps = append(p.steps, s)
	}
	p.steps = append(p.steps, step{Instr: &ptx.Instr{Op: ptx.OpReturn, Pos: k.Pos}})
	markLoops(p.steps)
	return p, nil
}

// operation is an instruction with the slots of its results and operands.
type operation struct {
	*ptx.Instr
	dst, src []slot
}

// translate asks each family of operations in turn.
func (p *program) translate(o operation) (act action, collective bool) {
	for _, family := range []func(operation) action{barrierAction, warpAction} {
		if act := family(o); act != nil {
			return act, true
		}
	}
	for _, family := range []func(operation) action{p.inputAction, memoryAction, moveAction, narrowAction, arithmeticAction} {
		if act := family(o); act != nil {
			return act, false
		}
	}
	return nil, false
}

// inputAction reads what the launch and the hardware tell a thread.
func (p *program) inputAction(o operation) action {
	var read func(w *warp) uint64
	switch o.Op {
	case ptx.OpThreadID:
		return func(w *warp, mask uint32) {
			ids := lanesOf[uint32](w, o.dst[0])
			for lane := range eachLane(mask) {
				ids[lane] = uint32(w.thread(lane))
			}
		}
	case ptx.OpParam:
		read = func(w *warp) uint64 { return w.launch.args[o.Index] }
	case ptx.OpSharedAddress:
		read = func(*warp) uint64 { return sharedStart(o.Index) }
	case ptx.OpBlockSize:
		read = func(w *warp) uint64 { return uint64(w.launch.Threads) }
	case ptx.OpBlockID:
		read = func(w *warp) uint64 { return uint64(w.block.id[o.Index]) }
	case ptx.OpGridSize:
		read = func(w *warp) uint64 { return uint64(w.launch.Blocks[o.Index]) }
	case ptx.OpClock:
		read = func(w *warp) uint64 { return w.launch.clock }
	default:
		return nil
	}
	if o.Type.Size() == 4 {
		return func(w *warp, mask uint32) { broadcast(w, o.dst[0], mask, uint32(read(w))) }
	}
	return func(w *warp, mask uint32) { broadcast(w, o.dst[0], mask, read(w)) }
}

func broadcast[T any](w *warp, dst slot, mask uint32, v T) {
	values := lanesOf[T](w, scratch)
	fill(values[:], v)
	blend(w, dst, mask, values)
}
