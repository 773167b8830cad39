package builder_test

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

var (
	ints32      = []ptx.Type{ptx.S32, ptx.U32}
	intTypes    = []ptx.Type{ptx.S32, ptx.U32, ptx.S64, ptx.U64}
	floatTypes  = []ptx.Type{ptx.F32, ptx.F64}
	numberTypes = slices.Concat(intTypes, floatTypes)
	signedTypes = []ptx.Type{ptx.S32, ptx.S64, ptx.F32, ptx.F64}
	types64     = []ptx.Type{ptx.S64, ptx.U64, ptx.F64}
	predType    = []ptx.Type{ptx.Pred}
)

// rule writes one operation on one type into a [drawnProgram].
type rule struct {
	name     string
	t        ptx.Type
	needsAll bool // threads, as barriers and warp operations do
	apply    func(p *drawnProgram, t ptx.Type)
}

type ruleBook []rule

func (b *ruleBook) add(name string, types []ptx.Type, apply func(*drawnProgram, ptx.Type)) {
	for _, t := range types {
		*b = append(*b, rule{name: name, t: t, apply: apply})
	}
}

// rulesFor has all that the builder can write but for the approximations, the clock, and MMA in F64, whose order of additions is open.
func rulesFor(target ptx.Target) []rule {
	var alone, together ruleBook
	alone.addArithmetic()
	alone.addComplex()
	alone.addRetyping()
	alone.addNarrowing(target)
	alone.addPredicates()
	alone.addOwnMemory(target)
	together.addWarps(target)
	together.addOthersMemory()
	for i := range together {
		together[i].needsAll = true
	}
	return append(alone, together...)
}

func (b *ruleBook) unary(name string, types []ptx.Type, op func(builder.Value) builder.Value) {
	b.add(name, types, func(p *drawnProgram, t ptx.Type) {
		x := p.value(t)
		p.define(p.rule, op(x.Value), x)
	})
}

func (b *ruleBook) binary(name string, types []ptx.Type, op func(builder.Value, builder.Operand) builder.Value, second func(*drawnProgram, term) term) {
	b.add(name, types, func(p *drawnProgram, t ptx.Type) {
		x := p.value(t)
		y := second(p, x)
		p.define(p.rule, op(x.Value, y.operand), x, y)
	})
}

func anyAlike(p *drawnProgram, x term) term { return p.valueOrConstant(x.Type()) }

func anyCount(p *drawnProgram, _ term) term { return p.valueOrConstant(ptx.U32) }

// divisor avoids the integer quotients that are undefined: by 0, and the one that overflows.
func divisor(p *drawnProgram, x term) term {
	t := x.Type()
	if p.oneIn(3) {
		return term{operand: choose(p, 1, 2, 3, 7, 10, 64, 641, 1<<30, 1<<30+1, 1<<31-1)}
	}
	y := p.value(t)
	overflows := x.Eq(constantOf(t, 1<<(8*t.Size()-1))).And(y.Not().Eq(0))
	return p.define("divisor", y.Eq(0).Or(overflows).Select(1, y.Value), x, y)
}

// withoutPayload returns a value whose bits are all defined, which a NaN's are not.
func (p *drawnProgram) withoutPayload(t ptx.Type) term {
	x := p.value(t)
	if t.IsInt() {
		return x
	}
	return p.define("-7 for NaN", x.IsNaN().Select(-7, x.Value), x)
}

func (b *ruleBook) addArithmetic() {
	type value = builder.Value
	b.unary("Neg", signedTypes, value.Neg)
	b.unary("Abs", signedTypes, value.Abs)
	b.unary("Sqrt", floatTypes, value.Sqrt)
	b.unary("Recip", floatTypes, value.Recip)
	b.unary("Floor", floatTypes, value.Floor)
	b.unary("Round", floatTypes, value.Round)
	b.unary("Exp", floatTypes, value.Exp)
	b.unary("Log", floatTypes, value.Log)
	b.unary("Tanh", floatTypes, value.Tanh)
	b.unary("Sin", floatTypes, value.Sin)
	b.unary("Cos", floatTypes, value.Cos)
	b.binary("Pow", floatTypes, value.Pow, anyAlike)
	b.unary("Not", intTypes, value.Not)
	b.unary("OnesCount", intTypes, value.OnesCount)
	b.unary("LeadingZeros", intTypes, value.LeadingZeros)
	b.unary("TrailingZeros", intTypes, value.TrailingZeros)
	b.binary("Add", numberTypes, value.Add, anyAlike)
	b.binary("Sub", numberTypes, value.Sub, anyAlike)
	b.binary("Mul", numberTypes, value.Mul, anyAlike)
	b.binary("MulHigh", []ptx.Type{ptx.S32, ptx.U32, ptx.U64}, value.MulHigh, anyAlike)
	b.binary("Div", floatTypes, value.Div, anyAlike)
	b.binary("Div", intTypes, value.Div, divisor)
	b.binary("Rem", intTypes, value.Rem, divisor)
	b.binary("Min", numberTypes, value.Min, anyAlike)
	b.binary("Max", numberTypes, value.Max, anyAlike)
	b.binary("And", intTypes, value.And, anyAlike)
	b.binary("Or", intTypes, value.Or, anyAlike)
	b.binary("Xor", intTypes, value.Xor, anyAlike)
	b.binary("Shl", intTypes, value.Shl, anyCount)
	b.binary("Shr", intTypes, value.Shr, anyCount)
	b.add("MulAdd", numberTypes, func(p *drawnProgram, t ptx.Type) {
		x, y, z := p.value(t), p.valueOrConstant(t), p.valueOrConstant(t)
		p.define(p.rule, x.MulAdd(y.operand, z.operand), x, y, z)
	})
	b.add("MulSub", numberTypes, func(p *drawnProgram, t ptx.Type) {
		x, y, z := p.value(t), p.valueOrConstant(t), p.valueOrConstant(t)
		p.define(p.rule, x.MulSub(y.operand, z.operand), x, y, z)
	})
	b.add("Mul and then Add", floatTypes, func(p *drawnProgram, t ptx.Type) { // with no other use for the product, which invites fusing
		x, y, z := p.value(t), p.value(t), p.value(t)
		p.define(p.rule, x.Mul(y.Value).Add(z.Value), x, y, z)
	})
	b.add("MulAddWide", ints32, func(p *drawnProgram, t ptx.Type) {
		x, y, z := p.value(t), p.valueOrConstant(t), p.valueOrConstant(map[ptx.Type]ptx.Type{ptx.S32: ptx.S64, ptx.U32: ptx.U64}[t])
		p.define(p.rule, x.MulAddWide(y.operand, z.operand), x, y, z)
	})
	b.add("CopySign", floatTypes, func(p *drawnProgram, t ptx.Type) {
		x, y := p.value(t), p.withoutPayload(t)
		p.define(p.rule, x.CopySign(y.Value), x, y)
	})
}

func (b *ruleBook) addRetyping() {
	for _, to := range numberTypes {
		others := slices.DeleteFunc(slices.Clone(numberTypes), func(t ptx.Type) bool { return t == to })
		b.unary("Convert."+to.String(), others, func(v builder.Value) builder.Value { return v.Convert(to) })
	}
	b.add("Bitcast", numberTypes, func(p *drawnProgram, t ptx.Type) {
		x, sameSize := p.withoutPayload(t), slices.DeleteFunc(slices.Clone(numberTypes), func(to ptx.Type) bool { return to == t || to.Size() != t.Size() })
		p.define(p.rule, x.Bitcast(choose(p, sameSize...)), x)
	})
	b.add("Split", types64, func(p *drawnProgram, t ptx.Type) {
		x := p.withoutPayload(t)
		low, high := x.Split()
		p.define("low of "+p.rule, low, x)
		p.define("high of "+p.rule, high, x)
	})
	b.add("Join", types64, func(p *drawnProgram, t ptx.Type) {
		low, high := p.value(ptx.U32), p.valueOrConstant(ptx.U32)
		p.define(p.rule, p.Join(t, low.Value, high.operand), low, high)
	})
}

func (b *ruleBook) addNarrowing(target ptx.Target) {
	for _, format := range formats {
		if format == builder.BF16 && target < ptx.SM80 {
			continue
		}
		b.add("Pack "+format.String(), []ptx.Type{ptx.F32}, func(p *drawnProgram, t ptx.Type) {
			x, y := p.value(t), p.value(t)
			for i, word := range p.Pack(format, x.Value, y.Value) {
				p.define(fmt.Sprintf("word %d of %s", i, p.rule), word, x, y)
			}
		})
		b.add("Unpack "+format.String(), []ptx.Type{ptx.U32}, func(p *drawnProgram, t ptx.Type) {
			x := p.value(t)
			for i, v := range p.Unpack(format, x.Value) {
				p.define(fmt.Sprintf("number %d of %s", i, p.rule), v, x)
			}
		})
	}
}

func (b *ruleBook) addPredicates() {
	type value = builder.Value
	for i, compare := range []func(value, builder.Operand) builder.Pred{value.Eq, value.Ne, value.Lt, value.Le, value.Gt, value.Ge} {
		b.add([]string{"Eq", "Ne", "Lt", "Le", "Gt", "Ge"}[i], numberTypes, func(p *drawnProgram, t ptx.Type) {
			x, y := p.value(t), p.valueOrConstant(t)
			p.definePred(p.rule, compare(x.Value, y.operand), x, y)
		})
	}
	for i, combine := range []func(a, b builder.Pred) builder.Pred{builder.Pred.And, builder.Pred.Or, builder.Pred.Xor} {
		b.add([]string{"And not", "Or not", "Xor not"}[i], predType, func(p *drawnProgram, _ ptx.Type) {
			x, y := p.condition(), p.condition()
			p.definePred(p.rule, combine(x.pred, y.pred.Not()), x, y)
		})
	}
	b.add("Select", numberTypes, func(p *drawnProgram, t ptx.Type) {
		c, x, y := p.condition(), p.value(t), p.valueOrConstant(t)
		p.define(p.rule, c.pred.Select(x.Value, y.operand), c, x, y)
	})
}

// atomicOp is an atomic whose final result is the same in any order, on integers.
type atomicOp struct {
	name  string
	apply func(p builder.Ptr, i, v builder.Operand) builder.Value
}

var commutingAtomics = []atomicOp{
	{"AtomicAdd", builder.Ptr.AtomicAdd}, {"AtomicMin", builder.Ptr.AtomicMin}, {"AtomicMax", builder.Ptr.AtomicMax},
	{"AtomicAnd", builder.Ptr.AtomicAnd}, {"AtomicOr", builder.Ptr.AtomicOr},
}

// ownCell returns the thread's cell in either space, and the name of the rule with that of the space.
func (p *drawnProgram) ownCell(t ptx.Type) (own builder.Ptr, space ptx.Space, name string) {
	space = choose(p, ptx.Global, ptx.Shared)
	return p.cell(space, t, p.ThreadID()), space, fmt.Sprintf("%s in %v", p.rule, space)
}

func (b *ruleBook) addOwnMemory(target ptx.Target) {
	b.add("guarded LoadOr", numberTypes, func(p *drawnProgram, t ptx.Type) {
		c, fallback := p.condition(), p.valueOrConstant(t)
		row := p.inputRow(t).Cached(choose(p, ptx.CacheAll, ptx.CacheL2, ptx.CacheStreaming, ptx.CacheReadOnly))
		p.define(p.rule, row.When(c.pred).LoadOr(0, fallback.operand), c, fallback)
	})
	b.add("guarded Store", numberTypes, func(p *drawnProgram, t ptx.Type) {
		own, _, name := p.ownCell(t)
		c, x, i := p.condition(), p.valueOrConstant(t), p.random.IntN(cellBytes/t.Size())
		own.When(c.pred).Store(i, x.operand)
		p.define(name, own.Load(i), c, x)
	})
	b.add("guarded StoreVec and LoadVec", numberTypes, func(p *drawnProgram, t ptx.Type) {
		own, _, name := p.ownCell(t)
		stores, loads, x, y := p.condition(), p.condition(), p.value(t), p.value(t)
		own.When(stores.pred).StoreVec(0, []builder.Value{x.Value, y.Value, y.Value, x.Value}[:choose(p, 2, cellBytes/t.Size())]...)
		for i, v := range own.When(loads.pred).LoadVec(0, choose(p, 2, cellBytes/t.Size())) {
			p.define(fmt.Sprintf("element %d of %s", i, name), v, stores, loads, x, y)
		}
	})
	uncontended := func(name string, types []ptx.Type, apply func(own builder.Ptr, x, y term) builder.Value) {
		b.add(name, types, func(p *drawnProgram, t ptx.Type) {
			own, _, name := p.ownCell(t)
			c, before, x, y := p.condition(), p.value(t), p.value(t), p.value(t)
			own.Store(0, before.Value)
			p.define("result of "+name, apply(own.When(c.pred), x, y), c, before, x, y)
			p.define("cell after "+name, own.Load(0), c, before, x, y)
		})
	}
	uncontended("AtomicAdd", floatTypes, func(own builder.Ptr, x, _ term) builder.Value { return own.AtomicAdd(0, x.Value) })
	uncontended("AtomicSwap", numberTypes, func(own builder.Ptr, x, _ term) builder.Value { return own.AtomicSwap(0, x.Value) })
	uncontended("AtomicCAS", intTypes, func(own builder.Ptr, x, y term) builder.Value { return own.AtomicCAS(0, x.Value, y.Value) })
	if target >= ptx.SM80 {
		b.add("guarded CopyAsync", numberTypes, func(p *drawnProgram, t ptx.Type) {
			own, c := p.cell(ptx.Shared, t, p.ThreadID()), p.condition()
			p.CopyAsync(own, p.inputRow(t).When(c.pred), 1, 1)
			p.CommitAsync()
			p.WaitAsync(0)
			p.define(p.rule, own.Load(0), c)
		})
	}
}

func (b *ruleBook) addWarps(target ptx.Target) {
	type value = builder.Value
	for i, shuffle := range []func(value, builder.Operand, int) value{value.Shuffle, value.ShuffleUp, value.ShuffleDown} {
		b.add([]string{"Shuffle", "ShuffleUp", "ShuffleDown"}[i], []ptx.Type{ptx.S32, ptx.F32, ptx.U64}, func(p *drawnProgram, t ptx.Type) {
			x, width := p.value(t), 1<<p.random.IntN(6)
			lane := anyLane(p, x)
			p.define(p.rule, shuffle(x.Value, lane.operand, width), x, lane, term{operand: width})
		})
	}
	b.binary("ShuffleXor", []ptx.Type{ptx.U32, ptx.F64}, value.ShuffleXor, anyLane)
	b.add("votes", predType, func(p *drawnProgram, _ ptx.Type) {
		c := p.condition()
		p.define("Ballot", p.Ballot(c.pred), c)
		p.define("BarrierCount", p.BarrierCount(c.pred), c)
		// With few lanes to decide them, votes go both ways.
		p.definePred("All of lanes 0 and 1", p.All(c.pred.Or(p.Lane().Gt(1))), c)
		p.definePred("Any of lanes 30 and 31", p.Any(c.pred.And(p.Lane().Ge(30))), c)
	})
	collective := func(name string, types []ptx.Type, op func(*builder.Kernel, value) value) {
		b.add(name, types, func(p *drawnProgram, t ptx.Type) {
			x := p.value(t)
			p.define(p.rule, op(p.Kernel, x.Value), x)
		})
	}
	collective("Match", intTypes, (*builder.Kernel).Match)
	for _, shape := range mixedShapes {
		if shape.target <= target {
			b.add(fmt.Sprint("MixedMMA ", shape), []ptx.Type{ptx.S32}, shape.multiplySmallIntegers)
		}
	}
	if target >= ptx.SM80 {
		collective("WarpAddInt", ints32, (*builder.Kernel).WarpAddInt)
		collective("WarpMinInt", ints32, (*builder.Kernel).WarpMinInt)
		collective("WarpMaxInt", ints32, (*builder.Kernel).WarpMaxInt)
	}
}

// multiplySmallIntegers takes factors whose products add up exactly in any order.
func (shape mixedShape) multiplySmallIntegers(p *drawnProgram, t ptx.Type) {
	x, y := p.value(t), p.value(t)
	digits := func(of term, count int) (values []builder.Value) {
		for i := range count {
			values = append(values, of.Shr(3*i).And(7).Sub(3).Convert(ptx.F32))
		}
		return values
	}
	a, b := p.Pack(shape.format, digits(x, shape.k/2)...), p.Pack(shape.format, digits(y, shape.k/4)...)
	for i, v := range p.MixedMMA(shape.format, a, b, digits(x, 4)) {
		p.define(fmt.Sprintf("element %d of %s", i, p.rule), v.Convert(t), x, y)
	}
}

func anyLane(p *drawnProgram, _ term) term {
	if p.oneIn(2) {
		return term{operand: p.random.IntN(builder.WarpSize)}
	}
	x := p.value(ptx.S32)
	return p.define("lane", x.And(builder.WarpSize-1), x)
}

// addOthersMemory adds rules that touch other threads' cells, between two barriers.
func (b *ruleBook) addOthersMemory() {
	b.add("exchange", numberTypes, func(p *drawnProgram, t ptx.Type) {
		own, space, name := p.ownCell(t)
		x, offset, group, barrier := p.value(t), p.value(ptx.S32), drawnThreads, p.anyBarrier()
		if p.oneIn(3) {
			group, barrier = builder.WarpSize, p.SyncWarp
		}
		own.Store(0, x.Value)
		barrier()
		p.define(name, p.cell(space, t, offset.And(group-1).Xor(p.ThreadID())).Load(0), x, offset, term{operand: group})
		barrier()
	})
	for _, op := range commutingAtomics {
		b.add(op.name, intTypes, func(p *drawnProgram, t ptx.Type) {
			own, space, name := p.ownCell(t)
			c, before, x, barrier := p.condition(), p.value(t), p.value(t), p.anyBarrier()
			own.Store(0, before.Value)
			barrier()
			op.apply(p.cell(space, t, p.ThreadID().And(0x2f)).When(c.pred), 0, x.Value) // four threads a cell, of two warps
			barrier()
			p.define("cell after "+name, own.Load(0), c, before, x)
		})
	}
}

func (p *drawnProgram) anyBarrier() func() {
	return choose(p, p.Barrier, func() { p.NamedBarrier(1, drawnThreads) })
}
