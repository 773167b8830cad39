package builder_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	drawnPrograms = 30
	drawnThreads  = 128 // in the one block
	drawnRules    = 54  // that a program applies at random

	entryWords = 2 // of 64 bits: a result, and its statement
	cellBytes  = 16
	cellWords  = int(ptx.F64+1) * drawnThreads * cellBytes / 8
)

// drawnProgram is a random kernel that does nothing undefined, and whose results
// depend on no schedule. Each thread logs the result of every statement, so the
// first entry in which two runs differ is the instruction at fault.
type drawnProgram struct {
	*builder.Kernel
	statements  []statement // by id, which is 0 for the end of a log
	inputs      []uint64    // a row for each load, with a word for each thread
	mostEntries int         // that a thread can log

	random *rand.Rand
	rules  []rule
	left   int    // rules to apply
	rule   string // that is being applied
	scope

	in    builder.Ptr
	cells [2]builder.Ptr // by space: for each type, 16 bytes for each thread
	log   builder.PtrVar
	vars  map[ptx.Type]builder.Var
}

type statement struct {
	text     string
	result   ptx.Type
	operands []int
}

// scope is what holds in the block that is being written.
type scope struct {
	visible   []term
	depth     int
	turns     int  // the most times that a thread runs it
	divergent bool // not all threads are here
	breakable bool
}

// term is a statement's result, or with an id of 0 a constant.
type term struct {
	builder.Value
	pred    builder.Pred
	operand builder.Operand
	id      int
}

func (x term) String() string {
	if x.id == 0 {
		return fmt.Sprint(x.operand)
	}
	return fmt.Sprint("#", x.id)
}

// drawProgram returns the same program for the same arguments.
func drawProgram(seed uint64, target ptx.Target) *drawnProgram {
	k := builder.New("drawn")
	k.RequireThreads(drawnThreads)
	p := &drawnProgram{
		Kernel: k, statements: make([]statement, 1), random: rand.New(rand.NewPCG(seed, 0)),
		rules: rulesFor(target), left: drawnRules, scope: scope{turns: 1}, vars: map[ptx.Type]builder.Var{},
		in:    k.Ptr("in", ptx.U64).At(k.ThreadID()),
		cells: [2]builder.Ptr{ptx.Global: k.Ptr("cells", ptx.U64), ptx.Shared: k.Shared("cells", ptx.U64, cellWords)},
	}
	p.log = k.PtrVar(k.Ptr("log", ptx.U64).Offset(k.ThreadID(), k.Param("pitch", ptx.S32)))
	for _, t := range numberTypes {
		p.cell(ptx.Shared, t, k.ThreadID()).As(ptx.U64).StoreVec(0, k.Const(ptx.U64, 0), k.Const(ptx.U64, 0))
		p.vars[t] = k.Var(t, p.input(t).Value)
	}
	p.applyRules(drawnRules)
	for i := int(seed % drawnPrograms); i < len(p.rules); i += drawnPrograms { // so that chance leaves no rule out
		p.apply(p.rules[i])
	}

	k.ReturnIf(p.condition().pred)
	for _, t := range numberTypes {
		p.define("variable", p.vars[t].Get())
	}
	return p
}

func choose[T any](p *drawnProgram, choices ...T) T { return choices[p.random.IntN(len(choices))] }

func (p *drawnProgram) oneIn(n int) bool { return p.random.IntN(n) == 0 }

func (p *drawnProgram) apply(r rule) {
	p.rule = fmt.Sprintf("%s.%v", r.name, r.t)
	r.apply(p, r.t)
}

func (p *drawnProgram) applyRules(count int) {
	const deepest = 2
	for ; count > 0 && p.left > 0; count-- {
		p.left--
		r := choose(p, p.rules...)
		for r.needsAll && p.divergent {
			r = choose(p, p.rules...)
		}
		switch {
		case p.depth < deepest && p.oneIn(10):
			p.control()
		case p.breakable && p.oneIn(4):
			choose(p, p.BreakIf, p.ContinueIf)(p.condition().pred)
		}
		p.apply(r)
		if last := p.visible[len(p.visible)-1]; p.depth > 0 && p.oneIn(2) && last.Value != (builder.Value{}) {
			p.vars[last.Type()].Set(last.Value)
		}
	}
}

// nest writes a block, with the scope as enter changes it.
func (p *drawnProgram) nest(enter func()) {
	outer := p.scope
	p.depth++
	enter()
	p.applyRules(1 + p.random.IntN(4))
	p.scope = outer
}

// control writes a branch or a loop of at most four turns.
func (p *drawnProgram) control() {
	const turns = 4
	branch := func() { p.nest(func() { p.divergent = true }) }
	loop := func(counter builder.Value) {
		p.nest(func() {
			p.turns, p.divergent, p.breakable = turns*p.turns, true, true
			p.define("counter", counter)
		})
	}
	small := func(t ptx.Type) builder.Value {
		x := p.value(t)
		return p.define("bound", x.And(turns-1), x).Value
	}
	switch t := choose(p, intTypes...); p.random.IntN(7) {
	case 0:
		p.If(p.condition().pred, branch)
	case 1:
		p.IfElse(p.condition().pred, branch, branch)
	case 2:
		p.For(small(t), turns, 1+p.random.IntN(2), loop)
	case 3:
		p.For(small(choose(p, ptx.S32, ptx.S64)), -1, -1, loop)
	case 4:
		count, limit := p.Var(t, 0), small(t)
		p.While(func() builder.Pred { return count.Get().Le(limit) }, func() {
			count.Set(count.Get().Add(1))
			loop(count.Get())
		})
	case 5:
		count, limit := p.Var(t, 0), small(t)
		p.Loop(func() {
			p.BreakIf(count.Get().Gt(limit))
			count.Set(count.Get().Add(1))
			loop(count.Get())
		})
	default: // threads stay together, so this one may hold barriers
		p.For(0, 2, 1, func(builder.Value) { p.nest(func() { p.turns, p.breakable = 2*p.turns, false }) })
	}
}

// record logs a statement's result, and returns its id.
func (p *drawnProgram) record(name string, result ptx.Type, logged builder.Value, operands []term) int {
	s, id := statement{result: result}, len(p.statements)
	var names []string
	for _, x := range operands {
		if names = append(names, x.String()); x.id != 0 {
			s.operands = append(s.operands, x.id)
		}
	}
	s.text = fmt.Sprintf("%s(%s)", name, strings.Join(names, ", "))
	p.statements, p.mostEntries = append(p.statements, s), p.mostEntries+p.turns

	p.Comment(fmt.Sprintf("That was #%d = %s.", id, s.text))
	entry := p.log.Get()
	entry.As(logged.Type()).Store(0, logged)
	entry.At(1).As(ptx.U32).Store(0, id)
	p.log.Advance(entryWords)
	return id
}

func (p *drawnProgram) define(name string, v builder.Value, operands ...term) term {
	x := term{Value: v, operand: v, id: p.record(name, v.Type(), v, operands)}
	p.visible = append(slices.Clip(p.visible), x)
	return x
}

func (p *drawnProgram) definePred(name string, holds builder.Pred, operands ...term) term {
	x := term{pred: holds, id: p.record(name, ptx.Pred, holds.Select(1, 0), operands)}
	p.visible = append(slices.Clip(p.visible), x)
	return x
}

// earlier returns a recent result of type t, if there is one and chance wills it.
// Long chains of operations end in NaN or zero, so callers need new inputs often.
func (p *drawnProgram) earlier(t ptx.Type) (term, bool) {
	for _, x := range slices.Backward(p.visible) {
		if p.statements[x.id].result == t && p.oneIn(2) {
			return x, !p.oneIn(5)
		}
	}
	return term{}, false
}

func (p *drawnProgram) value(t ptx.Type) term {
	if x, ok := p.earlier(t); ok {
		return x
	} else if p.oneIn(4) {
		return p.define("variable", p.vars[t].Get())
	}
	return p.input(t)
}

func (p *drawnProgram) valueOrConstant(t ptx.Type) term {
	if p.oneIn(4) {
		return term{operand: constantOf(t, p.bits(t))}
	}
	return p.value(t)
}

// condition tends to hold in about half the threads, so that both ways of a branch are taken.
func (p *drawnProgram) condition() term {
	if x, ok := p.earlier(ptx.Pred); ok && p.oneIn(2) {
		return x
	}
	x := p.value(choose(p, intTypes...))
	return p.definePred("parity with the thread", x.OnesCount().Add(p.ThreadID()).And(1).Eq(0), x)
}

// inputRow returns the thread's word of a new row of inputs.
func (p *drawnProgram) inputRow(t ptx.Type) builder.Ptr {
	row := p.in.At(len(p.inputs)).As(t)
	for range drawnThreads {
		p.inputs = append(p.inputs, p.bits(t))
	}
	return row
}

func (p *drawnProgram) input(t ptx.Type) term { return p.define("input", p.inputRow(t).Load(0)) }

// cell returns a thread's cell. Types have cells of their own, so that no NaN is read as an integer.
func (p *drawnProgram) cell(space ptx.Space, t ptx.Type, thread builder.Value) builder.Ptr {
	const words = cellBytes / 8
	return p.cells[space].At(int(t)*drawnThreads*words).Offset(thread, words).As(t)
}

// bits draws a t: often one at an edge, or beside it.
func (p *drawnProgram) bits(t ptx.Type) uint64 {
	width := 8 * t.Size()
	var bits uint64
	switch kind := p.random.IntN(4); {
	case kind == 0:
		bits = p.random.Uint64()
	case t.IsInt() && kind == 1:
		bits = uint64(p.random.IntN(80) - 8)
	case t.IsInt(): // powers of two are also where conversions to floats meet ties
		bits = choose(p, 0, 1<<(width-1), uint64(1)<<p.random.IntN(width)) + uint64(p.random.IntN(3)-1)
	default:
		bits = p.floatBits(t, kind == 1)
	}
	return bits << (64 - width) >> (64 - width)
}

func (p *drawnProgram) floatBits(t ptx.Type, moderate bool) uint64 {
	x := choose(p, 0, 0, 0.5, 1, 1.5, 3, 0x1p-24, 0x1p-53, 0x1p24, 0x1p31, 0x1p32, 0x1p53, 0x1p63, 0x1p64,
		0x1p-150, 0x1p-149, 0x1p-126, math.MaxFloat32, 0x1p-1074, 0x1p-1022, math.MaxFloat64, math.Inf(1), math.NaN())
	if moderate {
		x = math.Ldexp(p.random.Float64(), p.random.IntN(40)-10)
	}
	bits := math.Float64bits(x)
	if t == ptx.F32 {
		bits = uint64(math.Float32bits(float32(x)))
	}
	return (bits + uint64(choose(p, 0, 0, 0, 1, -1))) ^ p.random.Uint64N(2)<<(8*t.Size()-1)
}
