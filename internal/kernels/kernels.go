// Package kernels holds what all kernel generators share. Each family of
// generators is a package below it, and package catalogue lists them all.
//
// Generators know nothing of devices: they turn a variant and a class into a
// kernel, which states its grid in the formulas of package geometry. A family's Variants
// lists it for a class. Its choosers take the card, if they need it, then the element type
// and the shapes, and return a [Plan]. Their measured constants are in package tuning.
//
// Packages mailbox and ieee are further shared parts, and list no variants.
package kernels

import (
	"fmt"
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
	Write(k *builder.Kernel, class ptx.Class)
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

// New writes v's kernel for class, to be printed.
func New(v Variant, class ptx.Class) *builder.Kernel { return write(v, Build{Class: class}) }

// Build is what a kernel is written for.
type Build struct {
	Class ptx.Class
	Lines bool // of Go source, which only the emulator reports
	Sheds bool // its instructions once printed, which suits a GPU: a process seldom opens many
}

func write(v Variant, b Build) *builder.Kernel {
	k := builder.New(Symbol(v))
	if !b.Lines {
		k.OmitLines()
	}
	v.Write(k, b.Class)
	if b.Sheds {
		k.Shed(func() *builder.Kernel { return write(v, b) })
	}
	return k
}

var generated sync.Map // generatedKey → func() *builder.Kernel

type generatedKey struct {
	variant Variant
	build   Build
}

// Generate writes each kernel only once. It must not be changed.
func Generate(v Variant, b Build) *builder.Kernel {
	key := generatedKey{v, b}
	k, ok := generated.Load(key)
	if !ok {
		k, _ = generated.LoadOrStore(key, sync.OnceValue(func() *builder.Kernel { return write(v, b) }))
	}
	return k.(func() *builder.Kernel)()
}
