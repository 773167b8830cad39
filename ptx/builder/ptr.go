package builder

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// Ptr points at an element in global or shared memory. Indices count elements,
// may be negative and may have any integer type; offsets into global memory
// are computed in 64 bits, and constant ones cost nothing.
//
// A Ptr also says how its accesses are made: see [Ptr.Ordered], [Ptr.Cached]
// and [Ptr.When]. Pointers derived from it inherit that.
type Ptr struct {
	base   Value
	offset int // bytes
	elem   ptx.Type
	space  ptx.Space
	order  ptx.Order
	scope  ptx.Scope
	cache  ptx.Cache

	guarded bool
	guard   Pred
}

// Elem returns the type that p points at.
func (p Ptr) Elem() ptx.Type { return p.elem }

// As returns p as a pointer to elements of type t.
func (p Ptr) As(t ptx.Type) Ptr {
	p.elem = t
	return p
}

// Ordered returns p with accesses that may race with other threads of scope.
// Under [ptx.AcquireRelease], loads acquire and stores release.
func (p Ptr) Ordered(order ptx.Order, scope ptx.Scope) Ptr {
	p.order, p.scope = order, scope
	return p
}

// Cached returns p with the given cache policy.
func (p Ptr) Cached(policy ptx.Cache) Ptr {
	p.cache = policy
	return p
}

// When returns p with accesses that only the threads where cond holds make. The
// others read zero and write nothing, wherever p points.
func (p Ptr) When(cond Pred) Ptr {
	if p.guarded {
		cond = cond.And(p.guard)
	}
	p.guarded, p.guard = true, cond
	return p
}

// At returns the pointer to element i.
func (p Ptr) At(i Operand) Ptr {
	k, size := kernelOf(p.base, i), p.elem.Size()
	if c, ok := integer(i); ok {
		if bytes := float64(p.offset) + float64(c)*float64(size); math.Abs(bytes) <= math.MaxInt32 {
			p.offset = int(bytes)
			return p
		}
	}
	index := k.index(i)
	if p.space == ptx.Global && index.Type() == ptx.S32 {
		p.base = index.MulAddWide(size, p.base)
	} else {
		p.base = index.Convert(p.base.Type()).MulAdd(size, p.base)
	}
	return p
}

// Offset returns the pointer to element i·stride, whose product cannot overflow 32 bits.
func (p Ptr) Offset(i, stride Operand) Ptr {
	a, constantIndex := integer(i)
	b, constantStride := integer(stride)
	k, t := kernelOf(p.base, i, stride), p.base.Type()
	switch {
	case constantIndex && (constantStride || a == 0):
		return p.At(a * b)
	case constantIndex:
		return p.At(k.index(stride).Convert(t).Mul(a))
	case constantStride && b == 1:
		return p.At(i)
	case constantStride:
		return p.At(k.index(i).Convert(t).Mul(b))
	}
	return p.At(k.index(i).Convert(t).Mul(k.index(stride).Convert(t)))
}

func (k *Kernel) index(i Operand) Value {
	v, ok := register(i)
	if !ok {
		return k.Const(ptx.S64, i)
	}
	if k.use(v); v.owner != nil && !v.Type().IsInt() {
		k.Fail("an index must be an integer, not %v", v.Type())
	}
	return v
}

// Address returns the address in bytes: an S64 in global memory and an S32 in shared.
func (p Ptr) Address() Value { return p.base.Add(p.offset) }

// PtrVar is a [Var] that holds a pointer.
type PtrVar struct {
	address Var
	like    Ptr
}

// PtrVar declares a variable that starts as p, and keeps p's way of access.
func (k *Kernel) PtrVar(p Ptr) PtrVar {
	return PtrVar{k.Var(p.base.Type(), p.Address()), p}
}

// Get returns the variable's present value.
func (v PtrVar) Get() Ptr {
	p := v.like
	p.base, p.offset = v.address.Get(), 0
	return p
}

// Set points the variable where p points, which is to the same type in the same space.
func (v PtrVar) Set(p Ptr) {
	if p.elem != v.like.elem || p.space != v.like.space {
		kernelOf(v.address.storage, p.base).Fail("mixed types: a pointer to %v %v is set to one to %v %v", v.like.space, v.like.elem, p.space, p.elem)
	}
	v.address.Set(p.Address())
}

// Advance moves the variable on by n elements.
func (v PtrVar) Advance(n Operand) { v.Set(v.Get().At(n)) }
