package builder

import "github.com/ptxla/ptxla/ptx"

// Pred is a condition that each thread has computed. Comparisons treat NaN as Go does.
type Pred struct{ value Value }

func (v Value) compare(op ptx.Op, w Operand) Pred { return Pred{v.apply(op, ptx.Pred, w)} }

// Eq returns v == w.
func (v Value) Eq(w Operand) Pred { return v.compare(ptx.OpEq, w) }

// Ne returns v != w.
func (v Value) Ne(w Operand) Pred { return v.compare(ptx.OpNe, w) }

// Lt returns v < w.
func (v Value) Lt(w Operand) Pred { return v.compare(ptx.OpLt, w) }

// Le returns v <= w.
func (v Value) Le(w Operand) Pred { return v.compare(ptx.OpLe, w) }

// Gt returns v > w.
func (v Value) Gt(w Operand) Pred { return v.compare(ptx.OpGt, w) }

// Ge returns v >= w.
func (v Value) Ge(w Operand) Pred { return v.compare(ptx.OpGe, w) }

// IsNaN returns whether v, or either part of a complex v, is not a number.
func (v Value) IsNaN() Pred { return v.Ne(v) }

// And returns p && q.
func (p Pred) And(q Pred) Pred { return Pred{p.value.apply(ptx.OpAnd, ptx.Pred, q.value)} }

// Or returns p || q.
func (p Pred) Or(q Pred) Pred { return Pred{p.value.apply(ptx.OpOr, ptx.Pred, q.value)} }

// Xor returns p != q.
func (p Pred) Xor(q Pred) Pred { return Pred{p.value.apply(ptx.OpXor, ptx.Pred, q.value)} }

// Not returns !p.
func (p Pred) Not() Pred { return Pred{p.value.apply(ptx.OpNot, ptx.Pred)} }

// Select returns a where p holds and b elsewhere, without branching. Two
// integer constants give an S32; of two others, one must get a type from [Kernel.Const].
func (p Pred) Select(a, b Operand) Value {
	k, t := kernelOf(p.value, a, b), typeOf(ptx.S32, a, b)
	switch {
	case isConstant(a) && isConstant(b) && (isFractional(a) || isFractional(b)):
		k.Fail("Select of two constants has no type: write Select(k.Const(t, %v), %v), where t is a type such as ptx.F32", a, b)
		return k.Const(ptx.F32, 0)
	case isComplex(a) || isComplex(b):
		aRe, aIm := bothParts(a)
		bRe, bIm := bothParts(b)
		return k.Complex(p.selectAs(k, t.Real(), aRe, bRe), p.selectAs(k, t.Real(), aIm, bIm))
	}
	return p.selectAs(k, t, a, b)
}

func (p Pred) selectAs(k *Kernel, t ptx.Type, a, b Operand) Value {
	return k.op(ptx.OpSelect, t, t, k.operand(a, t), k.operand(b, t), k.use(p.value))
}
