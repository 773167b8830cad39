// Package kernels holds what all kernel generators share. Each family of
// generators is a package below it, and package catalogue lists them all.
//
// Generators know nothing of devices: they turn a variant and a target into a
// kernel, and say what grid it needs.
package kernels

import (
	"fmt"
	"math/bits"
	"reflect"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Variant is one kernel of the catalogue: a comparable struct whose fields are
// its parameters. Their names, in lower case, are ptxgen's flags, and their
// values print as lower-case letters and digits.
type Variant interface {
	// Name is the kernel's name in the catalogue, such as "trsv-small".
	Name() string
	// Write writes the kernel into k, which is new.
	Write(k *builder.Kernel, target ptx.Target)
}

// Param is a parameter of a variant with its value.
type Param struct{ Name, Value string }

// Params returns v's parameters in the order of its fields.
func Params(v Variant) []Param {
	fields := reflect.ValueOf(v)
	params := make([]Param, fields.NumField())
	for i := range params {
		params[i] = Param{strings.ToLower(fields.Type().Field(i).Name), fmt.Sprint(fields.Field(i))}
	}
	return params
}

// Symbol returns the name of v's entry point and of its file, such as "trsv_f64_lower_n_unit".
func Symbol(v Variant) string {
	parts := []string{strings.ReplaceAll(v.Name(), "-", "_")}
	for _, p := range Params(v) {
		switch {
		case p.Value == "true":
			parts = append(parts, p.Name)
		case p.Value == "false":
		case strings.Trim(p.Value, "0123456789") == "":
			parts = append(parts, p.Name+p.Value)
		default:
			parts = append(parts, p.Value)
		}
	}
	return strings.Join(parts, "_")
}

// New writes v's kernel for target.
func New(v Variant, target ptx.Target) *builder.Kernel {
	k := builder.New(Symbol(v))
	v.Write(k, target)
	return k
}

var generated sync.Map // generatedKey → *builder.Kernel

type generatedKey struct {
	variant Variant
	target  ptx.Target
}

// Generate is [New] with each kernel written only once. It must not be changed.
func Generate(v Variant, target ptx.Target) *builder.Kernel {
	key := generatedKey{v, target}
	k, ok := generated.Load(key)
	if !ok {
		k, _ = generated.LoadOrStore(key, New(v, target))
	}
	return k.(*builder.Kernel)
}

// CeilDiv returns how many pieces of the given size cover n.
func CeilDiv(n, size int) int { return (n + size - 1) / size }

// RoundUp returns the least multiple of size that is at least n.
func RoundUp(n, size int) int { return CeilDiv(n, size) * size }

// CeilLog2 returns the exponent of the least power of two that is at least n.
func CeilLog2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// Unroll returns f(0), ..., f(n-1): an array of registers, when f computes values.
func Unroll[T any](n int, f func(i int) T) []T {
	results := make([]T, n)
	for i := range results {
		results[i] = f(i)
	}
	return results
}

// Fold combines one or more items pairwise, which keeps the chain of dependent steps short.
func Fold[T any](items []T, combine func(a, b T) T) T {
	if half := len(items) / 2; half > 0 {
		return combine(Fold(items[:half], combine), Fold(items[half:], combine))
	}
	return items[0]
}

// Sum adds values as [Fold] combines them.
func Sum(values ...builder.Value) builder.Value {
	return Fold(values, func(a, b builder.Value) builder.Value { return a.Add(b) })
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
