package builder

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// Operand is a [Value], a [Var], or a Go number, which takes the type
// that its place calls for if it fits. Go has no way to write that union for a
// method's argument, so anything else is reported by [Kernel.Build].
type Operand any

// use returns v's register, having checked that v can be used here.
func (k *Kernel) use(v Value) ptx.Operand {
	switch {
	case v.owner == nil:
		k.Fail("a zero Value, Pred, Var or Ptr is used")
	case v.owner.kernel != k:
		k.Fail("a value of kernel %q is used in another kernel", v.owner.kernel.Name())
	case v.owner.closed:
		k.Fail("a value is used outside the block that computed it; carry it out in a Var")
	}
	return v.reg
}

// register returns the register behind o, unless o is a constant.
func register(o Operand) (Value, bool) {
	switch o := o.(type) {
	case Value:
		return o, true
	case Var:
		return o.storage, true
	}
	return Value{}, false
}

func isConstant(o Operand) bool {
	_, ok := register(o)
	return !ok
}

// kernelOf returns the kernel that the first of the operands belongs to. If they
// all are zero, so is the result: a kernel that nothing builds takes the
// instruction, and the mistake is reported where its result meets a real one.
// For an instruction without a result, see [writerOf].
func kernelOf(first Value, rest ...Operand) *Kernel {
	if first.owner != nil {
		return first.owner.kernel
	}
	for _, o := range rest {
		if v, ok := register(o); ok && v.owner != nil {
			return v.owner.kernel
		}
	}
	return &Kernel{}
}

// typeOf returns the type of the first operand that has one, or else fallback.
func typeOf(fallback ptx.Type, operands ...Operand) ptx.Type {
	for _, o := range operands {
		if v, ok := register(o); ok {
			return v.Type()
		}
	}
	return fallback
}

// operand resolves o, giving type t to a constant.
func (k *Kernel) operand(o Operand, t ptx.Type) ptx.Operand {
	if v, ok := register(o); ok {
		return k.use(v)
	}
	bits, ok := constantBits(o, t)
	if !ok {
		k.Fail("%T %v cannot be used as %v", o, describe(o), t)
	}
	return ptx.Operand{Type: t, Bits: bits}
}

func (k *Kernel) operands(t ptx.Type, operands ...Operand) []ptx.Operand {
	resolved := make([]ptx.Operand, len(operands))
	for i, o := range operands {
		resolved[i] = k.operand(o, t)
	}
	return resolved
}

// describe keeps the insides of this package's types out of messages.
func describe(o Operand) Operand {
	switch o.(type) {
	case Pred, Ptr, PtrVar:
		return "value"
	}
	return o
}

func integer(o Operand) (int64, bool) {
	switch c := o.(type) {
	case int:
		return int64(c), true
	case int32:
		return int64(c), true
	case int64:
		return c, true
	case uint32:
		return int64(c), true
	case uint:
		return int64(c), uint64(c) <= math.MaxInt64
	case uint64:
		return int64(c), c <= math.MaxInt64
	}
	return 0, false
}

// isFractional reports whether o is a Go constant that needs a floating-point type.
func isFractional(o Operand) bool {
	switch o.(type) {
	case float32, float64, complex64, complex128:
		return true
	}
	return false
}

func constantBits(o Operand, t ptx.Type) (bits uint64, fits bool) {
	switch c := o.(type) {
	case float32:
		return floatBits(float64(c), t)
	case float64:
		return floatBits(c, t)
	case uint64:
		if t == ptx.U64 {
			return c, true
		}
	}
	c, ok := integer(o)
	switch t {
	case ptx.S32:
		return uint64(uint32(c)), ok && c == int64(int32(c))
	case ptx.U32:
		return uint64(c), ok && c == int64(uint32(c))
	case ptx.S64:
		return uint64(c), ok
	case ptx.U64:
		return uint64(c), ok && c >= 0
	}
	bits, fits = floatBits(float64(c), t)
	return bits, ok && fits
}

func floatBits(c float64, t ptx.Type) (bits uint64, fits bool) {
	if t == ptx.F32 {
		overflows := math.IsInf(float64(float32(c)), 0) && !math.IsInf(c, 0)
		return uint64(math.Float32bits(float32(c))), !overflows
	}
	return math.Float64bits(c), t == ptx.F64
}
