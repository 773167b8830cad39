package builder

import "github.com/ptxla/ptxla/ptx"

// Shuffle returns v as the given lane has it. The warp is divided into groups
// of width lanes, a power of two, and lane counts from the start of the group.
//
// Like all warp operations, every lane that has not ended must make this call.
func (v Value) Shuffle(lane Operand, width int) Value { return v.shuffle(ptx.OpShuffle, lane, width) }

// ShuffleUp returns v from delta lanes lower in the group, or the lane's own if there is none.
func (v Value) ShuffleUp(delta Operand, width int) Value {
	return v.shuffle(ptx.OpShuffleUp, delta, width)
}

// ShuffleDown returns v from delta lanes higher in the group, or the lane's own if there is none.
func (v Value) ShuffleDown(delta Operand, width int) Value {
	return v.shuffle(ptx.OpShuffleDown, delta, width)
}

// ShuffleXor returns v from the lane whose index differs in the bits of mask.
func (v Value) ShuffleXor(mask Operand) Value { return v.shuffle(ptx.OpShuffleXor, mask, WarpSize) }

// Uniform returns v, which must be the same in every lane of the warp, in a form that shows the
// compiler so. Branches and loops on it then need no care for divergence. It costs one shuffle.
func (v Value) Uniform() Value { return v.Shuffle(0, WarpSize) }

func (v Value) shuffle(op ptx.Op, lane Operand, width int) Value {
	k := kernelOf(v, lane)
	if v.Type().IsComplex() {
		return v.eachPart(func(part Value) Value { return part.shuffle(op, lane, width) })
	}
	if v.Type().Size() == 8 {
		low, high := v.Split()
		return k.Join(v.Type(), low.shuffle(op, lane, width), high.shuffle(op, lane, width))
	}
	src := []ptx.Operand{k.use(v), k.operand(lane, ptx.S32)}
	return k.compute(ptx.Instr{Op: op, Type: v.Type(), Src: src, Index: width}, v.Type())[0]
}

// Reduce combines v over each group of width lanes, a power of two, and gives
// every lane the result. They get the same bits if combine is commutative.
func (k *Kernel) Reduce(v Value, width int, combine func(a, b Value) Value) Value {
	if width < 1 || width > WarpSize || width&(width-1) != 0 {
		k.Fail("a group has 1, 2, 4, 8, 16 or 32 lanes, not %d", width)
		return v
	}
	if !k.given(combine == nil) {
		return v
	}
	for mask := width / 2; mask > 0; mask /= 2 {
		v = combine(v, v.ShuffleXor(mask))
	}
	return v
}

// WarpSum returns the sum of v over a whole warp to each of its lanes.
func (k *Kernel) WarpSum(v Value) Value {
	return k.Reduce(v, WarpSize, func(a, b Value) Value { return a.Add(b) })
}

// WarpAddInt returns the warp's sum of a 32-bit integer in one instruction. It needs sm_80.
func (k *Kernel) WarpAddInt(v Value) Value { return k.op(ptx.OpWarpAdd, v.Type(), v.Type(), k.use(v)) }

// WarpMinInt is [Kernel.WarpAddInt] for the minimum.
func (k *Kernel) WarpMinInt(v Value) Value { return k.op(ptx.OpWarpMin, v.Type(), v.Type(), k.use(v)) }

// WarpMaxInt is [Kernel.WarpAddInt] for the maximum.
func (k *Kernel) WarpMaxInt(v Value) Value { return k.op(ptx.OpWarpMax, v.Type(), v.Type(), k.use(v)) }

// All returns whether p holds in every lane of the warp.
func (k *Kernel) All(p Pred) Pred {
	return Pred{k.op(ptx.OpVoteAll, ptx.Pred, ptx.Pred, k.use(p.value))}
}

// Any returns whether p holds in some lane of the warp.
func (k *Kernel) Any(p Pred) Pred {
	return Pred{k.op(ptx.OpVoteAny, ptx.Pred, ptx.Pred, k.use(p.value))}
}

// Ballot returns a U32 with a bit for each lane of the warp where p holds.
func (k *Kernel) Ballot(p Pred) Value { return k.op(ptx.OpBallot, ptx.U32, ptx.U32, k.use(p.value)) }

// Match returns a U32 with a bit for each lane whose integer v equals this lane's.
func (k *Kernel) Match(v Value) Value { return k.op(ptx.OpMatch, v.Type(), ptx.U32, k.use(v)) }
