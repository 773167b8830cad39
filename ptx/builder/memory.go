package builder

import "github.com/ptxla/ptxla/ptx"

// access starts the instruction for op on what p points at. It sees complex elements as vectors of their parts.
func (p Ptr) access(op ptx.Op, values ...Operand) (*Kernel, ptx.Instr) {
	k := kernelOf(p.base, values...)
	if k.root == nil && op != ptx.OpLoad {
		k = writerOf(p.guard.value)
	}
	in := ptx.Instr{Op: op, Type: p.elem.Real(), Space: p.space, Order: p.order, Scope: p.scope, Cache: p.cache, Offset: p.offset}
	in.Src = []ptx.Operand{k.use(p.base)}
	for _, v := range values {
		in.Src = append(in.Src, k.operands(in.Type, p.stored(v)...)...)
	}
	if p.guarded {
		in.Guard = k.use(p.guard.value)
	}
	switch {
	case op == ptx.OpLoad && in.Order == ptx.AcquireRelease:
		in.Order = ptx.Acquire
	case op == ptx.OpStore && in.Order == ptx.AcquireRelease:
		in.Order = ptx.Release
	}
	return k, in
}

// stored returns the real numbers that v is in memory, as an element of p.
func (p Ptr) stored(v Operand) []Operand {
	if !p.elem.IsComplex() {
		return []Operand{v}
	}
	re, im := bothParts(v)
	return []Operand{re, im}
}

// checkVector reports a bad length of a complex vector, for which the verifier would count parts.
func (p Ptr) checkVector(k *Kernel, n int) {
	if p.elem.IsComplex() && (n < 1 || n*p.elem.Size() > 16) {
		k.Fail("a vector has at least one element and at most 16 bytes, not %d of %v", n, p.elem)
	}
}

// read appends an access with n results of type t, which are fallback in threads that skip it.
func (k *Kernel) read(in ptx.Instr, t ptx.Type, n int, fallback Operand) []Value {
	values := make([]Value, n)
	for i := range values {
		switch {
		case in.Guard != (ptx.Operand{}):
			values[i] = k.Const(t, fallback)
		case t.IsComplex():
			values[i] = pair(k.fresh(t.Real(), k.current), k.fresh(t.Real(), k.current), k.current)
		default:
			values[i] = k.fresh(t, k.current)
		}
		for _, part := range values[i].Parts() {
			in.Dst = append(in.Dst, part.reg)
		}
	}
	k.emit(in)
	return values
}

// Load returns element i.
func (p Ptr) Load(i Operand) Value { return p.LoadOr(i, 0) }

// LoadOr returns element i, or fallback in the threads that [Ptr.When] excludes.
func (p Ptr) LoadOr(i, fallback Operand) Value {
	k, in := p.At(i).access(ptx.OpLoad)
	return k.read(in, p.elem, 1, fallback)[0]
}

// LoadVec returns n elements from i on in one access. n is 1, 2 or 4, they take
// at most 16 bytes, and their address is a multiple of their total size.
func (p Ptr) LoadVec(i Operand, n int) []Value {
	k, in := p.At(i).access(ptx.OpLoad)
	p.checkVector(k, n)
	return k.read(in, p.elem, max(n, 0), 0)
}

// Store sets element i to v.
func (p Ptr) Store(i, v Operand) {
	k, in := p.At(i).access(ptx.OpStore, v)
	k.emit(in)
}

// StoreVec sets the elements from i on in one access, under the rules of [Ptr.LoadVec].
func (p Ptr) StoreVec(i Operand, values ...Value) {
	operands := make([]Operand, len(values))
	for j, v := range values {
		operands[j] = v
	}
	k, in := p.At(i).access(ptx.OpStore, operands...)
	p.checkVector(k, len(values))
	k.emit(in)
}

// Prefetch asks for element i of global memory to be brought into the L2 cache.
func (p Ptr) Prefetch(i Operand) {
	k, in := p.At(i).access(ptx.OpPrefetch)
	in.Type = 0
	k.emit(in)
}

func (p Ptr) atomic(op ptx.Op, i Operand, values ...Operand) Value {
	k, in := p.At(i).access(op, values...)
	if p.elem.IsComplex() {
		k.Fail("of the atomics, only AtomicAdd is defined on %v", p.elem)
	}
	in.Order = max(in.Order, ptx.Relaxed)
	return k.read(in, p.elem, 1, 0)[0]
}

// AtomicAdd adds v to element i and returns what it held. Like the other
// atomics it is relaxed, across the GPU, unless p is [Ptr.Ordered]. On an F32
// in global memory, subnormal inputs and results count as zero. The parts of
// a complex element are added one after the other, each atomically.
func (p Ptr) AtomicAdd(i, v Operand) Value {
	if p.elem.IsComplex() {
		parts := p.At(i).As(p.elem.Real())
		re, im := bothParts(v)
		return FromParts(parts.AtomicAdd(0, re), parts.AtomicAdd(1, im))
	}
	return p.atomic(ptx.OpAtomicAdd, i, v)
}

// AtomicMin lowers integer element i to v, if that is less, and returns what it held.
func (p Ptr) AtomicMin(i, v Operand) Value { return p.atomic(ptx.OpAtomicMin, i, v) }

// AtomicMax raises integer element i to v, if that is more, and returns what it held.
func (p Ptr) AtomicMax(i, v Operand) Value { return p.atomic(ptx.OpAtomicMax, i, v) }

// AtomicAnd clears the bits of element i that v lacks, and returns what it held.
func (p Ptr) AtomicAnd(i, v Operand) Value { return p.atomic(ptx.OpAtomicAnd, i, v) }

// AtomicOr sets the bits of v in element i, and returns what it held.
func (p Ptr) AtomicOr(i, v Operand) Value { return p.atomic(ptx.OpAtomicOr, i, v) }

// AtomicSwap sets element i to v and returns what it held.
func (p Ptr) AtomicSwap(i, v Operand) Value { return p.atomic(ptx.OpAtomicSwap, i, v) }

// AtomicCAS sets element i to v if it has the bits of old, and returns what it held.
func (p Ptr) AtomicCAS(i, old, v Operand) Value { return p.atomic(ptx.OpAtomicCAS, i, old, v) }

// Fence orders the thread's accesses before it ahead of those after it, as seen from scope.
func (k *Kernel) Fence(scope ptx.Scope) { k.emit(ptx.Instr{Op: ptx.OpFence, Scope: scope}) }

// CopyAsync starts to fill n elements at dst, in shared memory, with the first
// valid elements at src, in global memory, and zeros after them. They take 4, 8
// or 16 bytes, to which both addresses are aligned. Where src's [Ptr.When]
// fails all are zero; where dst's fails nothing is written. It needs sm_80.
//
// The thread may read them after [Kernel.CommitAsync] and [Kernel.WaitAsync];
// other threads need a barrier after that.
func (k *Kernel) CopyAsync(dst, src Ptr, n int, valid Operand) {
	if dst.space != ptx.Shared || src.space != ptx.Global || dst.elem != src.elem {
		k.Fail("CopyAsync copies one type from global to shared memory, not %v %v to %v %v", src.space, src.elem, dst.space, dst.elem)
	}
	var bytes Operand
	if c, ok := integer(valid); !ok {
		bytes = k.index(valid).Mul(dst.elem.Size())
	} else if bytes = int(c) * dst.elem.Size(); c < 0 || c > int64(n) {
		k.Fail("CopyAsync of %d elements cannot have %d valid", n, c)
	}
	if src.guarded {
		bytes = src.guard.Select(bytes, 0)
	}
	_, in := dst.access(ptx.OpCopyAsync)
	in.Type, in.Index = 0, n*dst.elem.Size()
	in.Src = append(in.Src, k.use(src.Address()), k.operand(bytes, ptx.S32))
	k.emit(in)
}

// CommitAsync makes a group of the thread's copies since the last group.
func (k *Kernel) CommitAsync() { k.emit(ptx.Instr{Op: ptx.OpCommitAsync}) }

// WaitAsync waits for all the thread's groups of copies but the latest pending.
func (k *Kernel) WaitAsync(pending int) { k.emit(ptx.Instr{Op: ptx.OpWaitAsync, Index: pending}) }
