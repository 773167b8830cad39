package kernels

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Unroll returns f(0), ..., f(n-1): an array of registers, when f computes values.
func Unroll[T any](n int, f func(i int) T) []T {
	results := make([]T, n)
	for i := range results {
		results[i] = f(i)
	}
	return results
}

// Vars declares an array of variables that start as values.
func Vars(k *builder.Kernel, values []builder.Value) []builder.Var {
	return Unroll(len(values), func(i int) builder.Var { return k.Var(values[i].Type(), values[i]) })
}

// Filled declares an array of n variables of type t that all start as initial.
func Filled(k *builder.Kernel, t ptx.Type, n int, initial builder.Operand) []builder.Var {
	return Unroll(n, func(int) builder.Var { return k.Var(t, initial) })
}

// Get returns the values of an array of variables.
func Get(vars []builder.Var) []builder.Value {
	return Unroll(len(vars), func(i int) builder.Value { return vars[i].Get() })
}

// Set sets the first variables of an array, one for each value.
func Set(vars []builder.Var, values []builder.Value) {
	for i, v := range values {
		vars[i].Set(v)
	}
}

// Times returns each value times factor.
func Times(values []builder.Value, factor builder.Value) []builder.Value {
	return Unroll(len(values), func(i int) builder.Value { return values[i].Mul(factor) })
}

// LoadRun loads n elements with the widest accesses, for which first must be
// aligned. It reads a fourth where it would end with three.
func LoadRun(first builder.Ptr, n int) (run []builder.Value) {
	for len(run) < n {
		width := min(CeilPow2(n-len(run)), VectorLength(first.Elem()))
		run = append(run, first.LoadVec(len(run), width)...)
	}
	return run[:n]
}

// StoreRun stores whole vectors of 16 bytes, for which first must be aligned. It
// starts with the last, since the first values tend to be the latest to be ready.
func StoreRun(first builder.Ptr, values []builder.Value) {
	vector := VectorLength(first.Elem())
	for i := len(values) - vector; i >= 0; i -= vector {
		first.StoreVec(i, values[i:i+vector]...)
	}
}
