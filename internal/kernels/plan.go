package kernels

import (
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

// Plan is what a chooser decides about a launch: the variant, and integers by name. Those
// are the kernel's arguments that follow from the shapes, and the free variables of its
// formulas, so they settle the grid, the shared memory and the mailbox: see package geometry.
// The launcher adds the operands. Making a plan allocates nothing.
type Plan struct {
	entry   *entry
	count   int
	numbers [16]number
}

type number struct {
	name  string
	value int
}

// NewPlan plans a launch of v. After it come names, each followed by an int, or by a bool for 1 or 0:
//
//	kernels.NewPlan(v, "batch", batch, "n", n, "unit", diag == kernels.Unit)
//
// Any other value is a mistake in the library, and panics.
func NewPlan[V Variant](v V, named ...any) (p Plan) {
	p.entry = entryOf(v)
	p.add(named)
	return p
}

// With returns p with further integers, given as to [NewPlan].
func (p Plan) With(named ...any) Plan {
	p.add(named)
	return p
}

func (p *Plan) add(named []any) {
	for i := 0; i < len(named); i += 2 {
		name := named[i].(string)
		value, ok := asInt(named[i+1])
		if !ok {
			panic(fmt.Sprintf("a plan's %s is neither an int nor a bool", name))
		}
		p.numbers[p.count] = number{name, value}
		p.count++
	}
}

func asInt(value any) (int, bool) {
	if flag, ok := value.(bool); ok {
		if flag {
			return 1, true
		}
		return 0, true
	}
	n, ok := value.(int)
	return n, ok
}

// Variant returns the variant that p launches.
func (p *Plan) Variant() Variant { return p.entry.variant }

// Int returns the integer of that name, or 0 if p has none.
func (p *Plan) Int(name string) int {
	if i := slices.IndexFunc(p.numbers[:p.count], func(n number) bool { return n.name == name }); i >= 0 {
		return p.numbers[i].value
	}
	return 0
}

// entry is what all plans of a variant share.
type entry struct {
	variant  Variant
	programs atomic.Pointer[Program] // a list, with one for each build so far
}

var entries sync.Map // Variant → *entry

// recentEntries is indexed by a hash of a variant's type and bytes, which takes a third of the time of
// hashing its fields. Equal variants may differ in their bytes, and then only take two slots.
var (
	recentEntries [1024]atomic.Pointer[entry]
	recentSeed    = maphash.MakeSeed()
)

func entryOf[V Variant](v V) *entry {
	hash := maphash.Bytes(recentSeed, unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v))) + uint64(reflect.ValueOf(reflect.TypeFor[V]()).Pointer()/32)
	slot := &recentEntries[hash%uint64(len(recentEntries))]
	if e := slot.Load(); e != nil && e.variant == Variant(v) {
		return e
	}
	known, ok := entries.Load(v)
	if !ok { // only here does v go to the heap
		known, _ = entries.LoadOrStore(v, &entry{variant: v})
	}
	slot.Store(known.(*entry))
	return known.(*entry)
}

// Program returns the program of p's variant for a build. The first time, it asks
// check whether the variant may be written for that class.
func (p *Plan) Program(b Build, check func(Variant, ptx.Class) error) (*Program, error) {
	head := p.entry.programs.Load()
	for program := head; program != nil; program = program.next {
		if program.build == b {
			return program, nil
		}
	}
	if err := check(p.entry.variant, b.Class); err != nil {
		return nil, err
	}
	program, err := NewProgram(p.entry.variant, b)
	if err == nil {
		program.next = head
		p.entry.programs.CompareAndSwap(head, program) // if another came first, a later launch adds this one
	}
	return program, err
}
