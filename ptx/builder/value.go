package builder

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// Value is a number that each thread has computed. It never changes, and lives
// until the end of the block that computed it.
//
// Both sides of an operation have one type: nothing converts by itself.
// Integers wrap. Floats round to nearest, and only [Value.MulAdd] is fused.
//
// A complex value is two floats, and has no order. A float of its precision can
// stand wherever it can, and saves the work of an imaginary part.
type Value struct {
	reg   ptx.Operand
	imag  int // the second register of a complex value
	owner *block
}

// Const returns the Go constant c as a Value of type t.
func (k *Kernel) Const(t ptx.Type, c Operand) Value {
	if t.IsComplex() {
		re, im := bothParts(c)
		return pair(k.Const(t.Real(), re), k.Const(t.Real(), im), k.current)
	}
	return k.op(ptx.OpMove, t, t, k.operand(c, t))
}

// value is [Kernel.Const] without the copy of what is a Value of type t already.
func (k *Kernel) value(t ptx.Type, o Operand) Value {
	if v, ok := o.(Value); ok && v.Type() == t {
		k.use(v)
		return v
	}
	return k.Const(t, o)
}

// Type returns the type of v.
func (v Value) Type() ptx.Type { return v.reg.Type }

// apply computes op on v and others of its type.
func (v Value) apply(op ptx.Op, result ptx.Type, others ...Operand) Value {
	k := kernelOf(v, others...)
	if v.Type().IsComplex() || v.Type().IsFloat() && slices.ContainsFunc(others, isComplex) {
		return k.applyComplex(op, v, others)
	}
	src := make([]ptx.Operand, 1, 1+len(others))
	src[0] = k.use(v)
	for _, o := range others {
		src = append(src, k.operand(o, v.Type()))
	}
	return k.op(op, v.Type(), result, src...)
}

// unless is apply, but for the integer constant that would leave v as it is.
// Unrolled loops make many of those.
func (v Value) unless(identity int64, op ptx.Op, w Operand) Value {
	if c, ok := integer(w); ok && c == identity && v.Type().IsInt() {
		return v
	}
	return v.apply(op, v.Type(), w)
}

// Add returns v + w.
func (v Value) Add(w Operand) Value { return v.unless(0, ptx.OpAdd, w) }

// Sub returns v - w.
func (v Value) Sub(w Operand) Value { return v.unless(0, ptx.OpSub, w) }

// Mul returns v · w.
func (v Value) Mul(w Operand) Value { return v.unless(1, ptx.OpMul, w) }

// MulAdd returns v·w + c, rounded once, or for complex values once for each product of parts.
func (v Value) MulAdd(w, c Operand) Value { return v.apply(ptx.OpMulAdd, v.Type(), w, c) }

// MulSub returns c - v·w, rounded as [Value.MulAdd] is, and at its cost.
func (v Value) MulSub(w, c Operand) Value {
	if v.isUnsigned() {
		return kernelOf(v).value(v.Type(), c).Sub(v.Mul(w))
	}
	return v.Neg().MulAdd(w, c)
}

// MulHigh returns the upper half of the integer product v · w. It is not defined on S64.
func (v Value) MulHigh(w Operand) Value { return v.apply(ptx.OpMulHigh, v.Type(), w) }

// MulAddWide returns v·w + c for 32-bit integers v and w, with c and the result of 64 bits.
func (v Value) MulAddWide(w, c Operand) Value {
	k, wide := kernelOf(v, w, c), ptx.S64
	if v.Type() == ptx.U32 {
		wide = ptx.U64
	}
	return k.op(ptx.OpMulAddWide, v.Type(), wide, k.use(v), k.operand(w, v.Type()), k.operand(c, wide))
}

// Neg returns -v.
func (v Value) Neg() Value { return v.apply(ptx.OpNeg, v.Type()) }

// Abs returns |v|. That of a complex value is real, and overflows or underflows only if the result does.
func (v Value) Abs() Value { return v.apply(ptx.OpAbs, v.Type()) }

// Min returns the lesser of v and w. If one is NaN it returns the other.
func (v Value) Min(w Operand) Value { return v.apply(ptx.OpMin, v.Type(), w) }

// Max returns the greater of v and w. If one is NaN it returns the other.
func (v Value) Max(w Operand) Value { return v.apply(ptx.OpMax, v.Type(), w) }

// Sqrt returns √v. That of a complex value has no negative real part.
func (v Value) Sqrt() Value { return v.apply(ptx.OpSqrt, v.Type()) }

// Recip returns 1/v, over the same range as [Value.Div].
func (v Value) Recip() Value { return v.apply(ptx.OpRecip, v.Type()) }

// ApproxRecip returns about 20 bits of 1/v, in one instruction, as a seed to
// refine. Subnormal inputs and results count as zero.
func (v Value) ApproxRecip() Value { return v.apply(ptx.OpApproxRecip, v.Type()) }

// ApproxRsqrt returns 1/√v as roughly as [Value.ApproxRecip] returns 1/v.
func (v Value) ApproxRsqrt() Value { return v.apply(ptx.OpApproxRsqrt, v.Type()) }

// CopySign returns the magnitude of v with the sign of w.
func (v Value) CopySign(w Value) Value { return w.apply(ptx.OpCopySign, v.Type(), v) }

// And returns v & w.
func (v Value) And(w Operand) Value { return v.apply(ptx.OpAnd, v.Type(), w) }

// Or returns v | w.
func (v Value) Or(w Operand) Value { return v.unless(0, ptx.OpOr, w) }

// Xor returns v ^ w.
func (v Value) Xor(w Operand) Value { return v.unless(0, ptx.OpXor, w) }

// Not returns ^v.
func (v Value) Not() Value { return v.apply(ptx.OpNot, v.Type()) }

// Shl returns v << n, for a 32-bit n.
func (v Value) Shl(n Operand) Value { return v.shift(ptx.OpShl, n) }

// Shr returns v >> n, for a 32-bit n. Signed types keep their sign.
func (v Value) Shr(n Operand) Value { return v.shift(ptx.OpShr, n) }

func (v Value) shift(op ptx.Op, n Operand) Value {
	k := kernelOf(v, n)
	return k.op(op, v.Type(), v.Type(), k.use(v), k.operand(n, ptx.U32))
}

// OnesCount returns the number of bits set in v, as an S32.
func (v Value) OnesCount() Value { return v.apply(ptx.OpOnesCount, ptx.S32) }

// LeadingZeros returns the number of zero bits above v's highest one, as an S32.
func (v Value) LeadingZeros() Value { return v.apply(ptx.OpLeadingZeros, ptx.S32) }

// TrailingZeros returns the number of zero bits below v's lowest one, as an S32.
func (v Value) TrailingZeros() Value { return v.apply(ptx.OpReverseBits, v.Type()).LeadingZeros() }

// Convert returns v's value in type t. Floats become integers by rounding
// towards zero and saturating; integers convert as they do in Go. A complex
// value converts only to a complex type.
func (v Value) Convert(t ptx.Type) Value { return v.retype(ptx.OpConvert, t) }

// Bitcast returns v's bits as a value of type t, which has the same size.
func (v Value) Bitcast(t ptx.Type) Value { return v.retype(ptx.OpBitcast, t) }

func (v Value) retype(op ptx.Op, t ptx.Type) Value {
	if v.Type() == t {
		return v
	}
	k := kernelOf(v)
	if v.Type().IsComplex() || t.IsComplex() {
		return k.retypeComplex(op, v, t)
	}
	return k.op(op, t, t, k.use(v))
}

// Split returns the halves of a 64-bit value's bits, each a U32.
func (v Value) Split() (low, high Value) {
	k := kernelOf(v)
	halves := k.compute(ptx.Instr{Op: ptx.OpSplit, Type: v.Type(), Src: []ptx.Operand{k.use(v)}}, ptx.U32, ptx.U32)
	return halves[0], halves[1]
}

// Join returns the value of the 64-bit type t whose bits have the given 32-bit halves.
func (k *Kernel) Join(t ptx.Type, low, high Operand) Value {
	return k.op(ptx.OpJoin, t, t, k.operands(ptx.U32, low, high)...)
}

// Var is a variable of each thread: the way to carry a value around a loop or
// out of a block. As an [Operand] it stands for its value at that moment.
type Var struct{ storage Value }

// Var declares a variable of type t in the current block.
func (k *Kernel) Var(t ptx.Type, initial Operand) Var { return Var{k.Const(t, initial)} }

// Get returns the variable's present value.
func (v Var) Get() Value { return v.storage.apply(ptx.OpMove, v.storage.Type()) }

// Set changes the variable to w.
func (v Var) Set(w Operand) {
	k, t := writerOf(v.storage, w), v.storage.Type()
	if t.IsComplex() {
		re, im := bothParts(w)
		Var{v.storage.Real()}.Set(re)
		Var{v.storage.Imag()}.Set(im)
		return
	}
	k.emit(ptx.Instr{Op: ptx.OpMove, Type: t, Dst: []ptx.Operand{k.use(v.storage)}, Src: k.operands(t, w)})
}
