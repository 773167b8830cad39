package builder

import "github.com/ptxla/ptxla/ptx"

// Complex returns re + im·i, for two floats of one type. One may be a Go constant.
func (k *Kernel) Complex(re, im Operand) Value {
	t := typeOf(0, re, im)
	if isConstant(re) && isConstant(im) {
		k.Fail("Complex of two constants has no type: write k.Const(ptx.C64, complex(%v, %v)), or ptx.C128", re, im)
		return k.Const(ptx.C64, 0)
	}
	if other := typeOf(0, im, re); !t.IsFloat() || other != t {
		k.operands(t, re, im) // reports a zero Value as what it is
		k.Fail("mixed types: the parts of a complex value are two f32 or two f64, not %v and %v", t, other)
		return k.Const(ptx.C64, 0)
	}
	return pair(k.value(t, re), k.value(t, im), k.current)
}

// pair returns the complex value that lives in the registers of re and im.
func pair(re, im Value, owner *block) Value {
	return Value{reg: ptx.Operand{Type: re.Type().Complex(), Reg: re.reg.Reg}, imag: im.reg.Reg, owner: owner}
}

// Parts returns the real and the imaginary part of a complex value, and any other value alone.
func (v Value) Parts() []Value {
	if !v.Type().IsComplex() {
		return []Value{v}
	}
	return []Value{v.Real(), v.Imag()}
}

// FromParts is the inverse of [Value.Parts]: it returns one value as it is, and makes a complex one of two.
func FromParts(parts ...Value) Value {
	switch len(parts) {
	case 1:
		return parts[0]
	case 2:
		return kernelOf(parts[0], parts[1]).Complex(parts[0], parts[1])
	}
	var first Value
	if len(parts) > 0 {
		first = parts[0]
	}
	kernelOf(first).Fail("a value has 1 or 2 parts, not %d", len(parts))
	return first
}

// Real returns the real part of v, which is all of a real value.
func (v Value) Real() Value {
	return Value{reg: ptx.Operand{Type: v.Type().Real(), Reg: v.reg.Reg}, owner: v.owner}
}

// Imag returns the imaginary part of v, which is 0 for a real value.
func (v Value) Imag() Value {
	if !v.Type().IsComplex() {
		return kernelOf(v).Const(v.Type(), 0)
	}
	return Value{reg: ptx.Operand{Type: v.Type().Real(), Reg: v.imag}, owner: v.owner}
}

// Conj returns the complex conjugate of v, and a real value as it is.
func (v Value) Conj() Value {
	if !v.Type().IsComplex() {
		return v
	}
	return FromParts(v.Real(), v.Imag().Neg())
}

// AbsSq returns |v|², a real value. Unlike [Value.Abs], it does not scale v first.
func (v Value) AbsSq() Value {
	square := v.Real().Mul(v.Real())
	if !v.Type().IsComplex() {
		return square
	}
	return v.Imag().MulAdd(v.Imag(), square)
}

// Abs1 returns |re| + |im|, the cheap magnitude by which LAPACK chooses pivots. It is |v| for a real value.
func (v Value) Abs1() Value {
	if !v.Type().IsComplex() {
		return v.Abs()
	}
	return v.Real().Abs().Add(v.Imag().Abs())
}

// eachPart applies f to both parts of a complex value.
func (v Value) eachPart(f func(Value) Value) Value { return FromParts(f(v.Real()), f(v.Imag())) }

func isComplex(o Operand) bool {
	switch o.(type) {
	case complex64, complex128:
		return true
	}
	return typeOf(0, o).IsComplex()
}

// partsOf takes an operand apart. im is nil if it is real, so that no arithmetic is spent on a zero.
func partsOf(o Operand) (re, im Operand) {
	if !isComplex(o) {
		return o, nil
	}
	switch o := o.(type) {
	case complex64:
		return real(o), imag(o)
	case complex128:
		return real(o), imag(o)
	case Var:
		return Var{o.storage.Real()}, Var{o.storage.Imag()}
	}
	v, _ := register(o)
	return v.Real(), v.Imag()
}

// bothParts is partsOf with a zero for the imaginary part of a real operand.
func bothParts(o Operand) (re, im Operand) {
	if re, im = partsOf(o); im == nil {
		im = 0
	}
	return re, im
}

// applyComplex is [Value.apply] where some operand is complex, in terms of real instructions.
func (k *Kernel) applyComplex(op ptx.Op, v Value, others []Operand) Value {
	switch op {
	case ptx.OpMove, ptx.OpNeg:
		return v.eachPart(func(part Value) Value { return part.apply(op, part.Type()) })
	case ptx.OpAdd, ptx.OpSub:
		return k.complexSum(op, v, others[0])
	case ptx.OpMul:
		return k.complexProduct(v, others[0], nil, nil)
	case ptx.OpMulAdd:
		re, im := partsOf(others[1])
		return k.complexProduct(v, others[0], k.value(v.Type().Real(), re), im)
	case ptx.OpDiv:
		return k.complexQuotient(v, others[0])
	case ptx.OpRecip:
		return k.complexRecip(v)
	case ptx.OpAbs:
		return k.complexAbs(v)
	case ptx.OpSqrt:
		return k.complexSqrt(v)
	case ptx.OpEq:
		re, im := bothParts(others[0])
		return v.Real().Eq(re).And(v.Imag().Eq(im)).value
	case ptx.OpNe:
		re, im := bothParts(others[0])
		return v.Real().Ne(re).Or(v.Imag().Ne(im)).value
	case ptx.OpLt, ptx.OpLe, ptx.OpGt, ptx.OpGe:
		k.Fail(unordered)
		return v.Real().Eq(0).value
	case ptx.OpMin, ptx.OpMax:
		k.Fail(unordered)
	default:
		k.Fail("this operation is not defined on complex values: apply it to Real, Imag or Abs")
	}
	return v
}

const unordered = "complex values have no order: compare their Abs, Abs1, AbsSq or Real"

// complexSum returns v + w or v - w.
func (k *Kernel) complexSum(op ptx.Op, v Value, w Operand) Value {
	t := v.Type().Real()
	re, im := partsOf(w)
	sum := v.Real().apply(op, t, re)
	switch {
	case im == nil:
		im = v.Imag()
	case v.Type().IsComplex():
		im = v.Imag().apply(op, t, im)
	case op == ptx.OpSub:
		im = k.value(t, im).Neg()
	}
	return k.Complex(sum, im)
}

// complexProduct returns v·w + re + im·i, in one instruction for each product of two parts. re and im may be nil.
func (k *Kernel) complexProduct(v Value, w, re, im Operand) Value {
	addProduct := func(sum Operand, a Value, b Operand) Operand {
		if sum == nil {
			return a.Mul(b)
		}
		return a.MulAdd(b, sum)
	}
	wRe, wIm := partsOf(w)
	re = addProduct(re, v.Real(), wRe)
	if wIm != nil {
		im = addProduct(im, v.Real(), wIm)
	}
	if v.Type().IsComplex() {
		if wIm != nil {
			re = addProduct(re, v.Imag().Neg(), wIm)
		}
		im = addProduct(im, v.Imag(), wRe)
	}
	return k.Complex(re, im)
}

// retypeComplex is [Value.retype] from or to a complex type.
func (k *Kernel) retypeComplex(op ptx.Op, v Value, t ptx.Type) Value {
	switch from := v.Type(); {
	case op == ptx.OpConvert && !t.IsComplex():
		k.Fail("converting %v to %v would drop the imaginary part: take Real or Abs first", from, t)
	case op == ptx.OpConvert && !from.IsComplex():
		return k.Complex(v.Convert(t.Real()), 0)
	case op == ptx.OpConvert:
		return v.eachPart(func(part Value) Value { return part.Convert(t.Real()) })
	case from.Size() != t.Size():
		k.Fail("mixed types: %v does not have the size of %v", from, t)
	case from == ptx.C64:
		return k.Join(t, v.Real().Bitcast(ptx.U32), v.Imag().Bitcast(ptx.U32))
	default:
		low, high := v.Split()
		return k.Complex(low.Bitcast(ptx.F32), high.Bitcast(ptx.F32))
	}
	return k.Const(t, 0)
}
