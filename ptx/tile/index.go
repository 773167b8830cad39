package tile

import (
	"math/bits"
	"reflect"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The functions here compute with indices that may be constants, and keep them constant where they can.

// valueOf returns o's value, unless it is a constant.
func valueOf(o builder.Operand) (builder.Value, bool) {
	if variable, ok := o.(builder.Var); ok {
		return variable.Get(), true
	}
	value, ok := o.(builder.Value)
	return value, ok
}

// constant returns o as an int, if it is a Go integer of any type.
func constant(o builder.Operand) (int, bool) {
	switch v := reflect.ValueOf(o); {
	case v.CanInt():
		return int(v.Int()), true
	case v.CanUint():
		return int(v.Uint()), true
	}
	return 0, false
}

func isIndex(o builder.Operand) bool {
	_, isConstant := constant(o)
	v, _ := valueOf(o)
	return isConstant || v.Type().IsInt()
}

func isOne(o builder.Operand) bool {
	c, _ := constant(o)
	return c == 1
}

// narrow returns an index as an S32 or as a constant.
func narrow(o builder.Operand) builder.Operand {
	if v, ok := valueOf(o); ok && v.Type().IsInt() {
		return v.Convert(ptx.S32)
	}
	return o
}

// indexAs returns an index of any integer type, or a constant, as a value of type t.
func indexAs(k *builder.Kernel, t ptx.Type, o builder.Operand) builder.Value {
	if v, ok := valueOf(o); ok && v.Type().IsInt() {
		return v.Convert(t)
	}
	return k.Const(t, o)
}

// times returns i·n. Like minus and least, it passes on what is no index, for the builder to refuse.
func times(i builder.Operand, n int) builder.Operand {
	if v, ok := valueOf(i); ok {
		return v.Mul(n)
	} else if c, ok := constant(i); ok {
		return c * n
	}
	return i
}

// minus returns a - b, or nil if a is nil, which stands for no limit.
func minus(a, b builder.Operand) builder.Operand {
	if a == nil {
		return nil
	}
	a, b = narrow(a), narrow(b)
	if v, ok := a.(builder.Value); ok {
		return v.Sub(b)
	} else if v, ok := b.(builder.Value); ok {
		return v.Neg().Add(a)
	}
	x, isConstant := constant(a)
	if y, ok := constant(b); ok && isConstant {
		return x - y
	}
	return a
}

// least returns the lesser of a limit, which may be nil, and b.
func least(limit, b builder.Operand) builder.Operand {
	if limit == nil {
		return b
	}
	limit, b = narrow(limit), narrow(b)
	if v, ok := limit.(builder.Value); ok {
		return v.Min(b)
	} else if v, ok := b.(builder.Value); ok {
		return v.Min(limit)
	}
	x, isConstant := constant(limit)
	if y, ok := constant(b); ok && isConstant {
		return min(x, y)
	}
	return limit
}

// divMod returns i / d and i % d for an i that is not negative.
func divMod(i builder.Value, d int) (quotient, remainder builder.Value) {
	if isPow2(d) {
		return i.Shr(log2(d)), i.And(d - 1)
	}
	quotient = i.Bitcast(ptx.U32).Div(d).Bitcast(ptx.S32)
	return quotient, i.Sub(quotient.Mul(d))
}

func isPow2(n int) bool { return n > 0 && n&(n-1) == 0 }

// log2 returns the exponent of the least power of two that is at least n.
func log2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// lowestBit returns the greatest power of two that divides n.
func lowestBit(n int) int { return n & -n }

func roundUp(n, size int) int { return (n + size - 1) / size * size }

// vectorLength returns how many elements of t the widest access moves.
func vectorLength(t ptx.Type) int { return 16 / max(t.Size(), 4) }

// unroll returns f(0), ..., f(n-1).
func unroll[T any](n int, f func(i int) T) []T {
	results := make([]T, n)
	for i := range results {
		results[i] = f(i)
	}
	return results
}

// tabulate returns the rows×cols table of f.
func tabulate[T any](rows, cols int, f func(i, j int) T) [][]T {
	return unroll(rows, func(i int) []T { return unroll(cols, func(j int) T { return f(i, j) }) })
}

func transposed[T any](table [][]T) [][]T {
	if len(table) == 0 {
		return nil
	}
	return tabulate(len(table[0]), len(table), func(i, j int) T { return table[j][i] })
}

// fold combines one or more items pairwise, which keeps the chain of dependent steps short.
func fold[T any](items []T, combine func(a, b T) T) T {
	if half := len(items) / 2; half > 0 {
		return combine(fold(items[:half], combine), fold(items[half:], combine))
	}
	return items[0]
}

// once returns f with its results remembered. Code that asks for the same address or condition
// for many elements then computes it once, which keeps the PTX short and quick to compile.
func once[K comparable, V any](f func(K) V) func(K) V {
	known := map[K]V{}
	return func(key K) V {
		if _, ok := known[key]; !ok {
			known[key] = f(key)
		}
		return known[key]
	}
}
