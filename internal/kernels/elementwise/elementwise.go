// Package elementwise generates the kernels that treat each element on its own:
// copies, arithmetic, masks, gathers and scatters.
//
// They share one loop over three axes, in which every operand has strides of
// its own, so views and broadcasting need no variants. [Space.Run] orders the axes to suit memory.
//
// A broadcast is a stride of 0. The host sorts the axes by the output's strides, and joins those that it can. A thread has
// several elements. It finds their indices by multiplying with precomputed reciprocals, or only the first where they are
// equally spaced, and loads them all before it stores. A scatter first records the last position that names each row, so
// that every row has one writer.
package elementwise

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Op is what a [Map] does.
type Op string

// The operations on any type, each with its operands.
const (
	Copy     Op = "copy"     // a, dst
	Fill     Op = "fill"     // dst, after the scalar alpha
	Identity Op = "identity" // the coordinate distance, dst
	Triangle Op = "triangle" // the coordinate distance, src, dst
	Gather   Op = "gather"   // index, src, dst, after the scalars limit and pitch
	Scatter  Op = "scatter"  // the coordinate position, index, owner, dst, src, after limit and pitch
)

// The operations on floats and complex numbers. [formulas] has their inputs, and dst follows those.
const (
	Scale     Op = "scale"
	AddScalar Op = "addscalar"
	DivScalar Op = "divscalar"
	Axpy      Op = "axpy"
	Add       Op = "add"
	Sub       Op = "sub"
	Mul       Op = "mul"
	Div       Op = "div"
	AddMul    Op = "addmul"
	SubMul    Op = "submul"

	// These two are only for complex numbers.
	Conj    Op = "conj"
	DivReal Op = "divreal"
)

// formula computes an element from the scalar alpha, if it has one, and from the inputs a, b and c.
type formula struct {
	text     string
	hasAlpha bool
	inputs   int
	value    func(alpha value, x []value) value
}

type value = builder.Value

var formulas = map[Op]formula{
	Copy:      {"a", false, 1, func(_ value, x []value) value { return x[0] }},
	Fill:      {"alpha", true, 0, func(alpha value, _ []value) value { return alpha }},
	Scale:     {"alpha a", true, 1, func(alpha value, x []value) value { return alpha.Mul(x[0]) }},
	AddScalar: {"a + alpha", true, 1, func(alpha value, x []value) value { return x[0].Add(alpha) }},
	DivScalar: {"a / alpha", true, 1, func(alpha value, x []value) value { return x[0].Div(alpha) }},
	Axpy:      {"alpha a + b", true, 2, func(alpha value, x []value) value { return alpha.MulAdd(x[0], x[1]) }},
	Add:       {"a + b", false, 2, func(_ value, x []value) value { return x[0].Add(x[1]) }},
	Sub:       {"a - b", false, 2, func(_ value, x []value) value { return x[0].Sub(x[1]) }},
	Mul:       {"a b", false, 2, func(_ value, x []value) value { return x[0].Mul(x[1]) }},
	Div:       {"a / b", false, 2, func(_ value, x []value) value { return x[0].Div(x[1]) }},
	AddMul:    {"a + b c", false, 3, func(_ value, x []value) value { return x[1].MulAdd(x[2], x[0]) }},
	SubMul:    {"a - b c", false, 3, func(_ value, x []value) value { return x[1].Neg().MulAdd(x[2], x[0]) }},
	Conj:      {"the conjugate of a", false, 1, func(_ value, x []value) value { return x[0].Conj() }},
	DivReal:   {"a over the real part of alpha", true, 1, func(alpha value, x []value) value { return x[0].Div(alpha.Real()) }},
}

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant {
	all := []kernels.Variant{CheckIndex{Claim: false}, CheckIndex{Claim: true}}
	elems := []ptx.Type{ptx.F32, ptx.F64, ptx.S32, ptx.S64, ptx.U32, ptx.U64, ptx.C64, ptx.C128}
	for _, t := range elems {
		ops := []Op{Copy, Fill, Identity, Triangle, Gather, Scatter}
		if !t.IsInt() {
			ops = append(ops, Scale, AddScalar, DivScalar, Axpy, Add, Sub, Mul, Div, AddMul, SubMul, Uniform, Normal)
			all = append(all, Inspect{t}, Unscale{t})
		}
		if t.IsComplex() {
			ops = append(ops, Conj, DivReal)
			all = append(all, ConjTranspose{t})
		}
		for _, op := range ops {
			all = append(all, Map{op, t})
		}
		all = append(all, Transpose{t})
		for _, to := range elems {
			if to != t && (to.IsComplex() || !t.IsComplex()) {
				all = append(all, Convert{t, to})
			}
		}
	}
	return all
}

// Map applies an operation to every element.
type Map struct {
	Op    Op
	DType ptx.Type
}

// Name implements [kernels.Variant].
func (Map) Name() string { return "elementwise" }

// Write implements [kernels.Variant].
func (v Map) Write(k *builder.Kernel, _ ptx.Class) {
	switch v.Op {
	case Identity:
		writeIdentity(k, v.DType)
	case Triangle:
		writeTriangle(k, v.DType)
	case Gather:
		writeGather(k, v.DType)
	case Scatter:
		writeScatter(k, v.DType)
	case Uniform, Normal:
		writeRandom(k, v.Op, v.DType)
	default:
		formulas[v.Op].write(k, v.DType)
	}
}

func (f formula) write(k *builder.Kernel, t ptx.Type) {
	l := newLoop(k, "Sets each element of dst to "+f.text+".")
	var alpha value
	if f.hasAlpha {
		alpha = k.Param("alpha", t, "a scalar")
	}
	inputs := kernels.Unroll(f.inputs, func(i int) *operand { return l.matrix("abc"[i:i+1], t, "an input") })
	l.assign(t, inputs, func(x []value) value { return f.value(alpha, x) })
}

func writeIdentity(k *builder.Kernel, t ptx.Type) {
	l := newLoop(k, "Sets dst to 1 where the offset called distance is 0, and to 0 elsewhere.")
	distance := l.coordinate("distance")
	l.assign(t, []*operand{distance}, func(x []value) value { return x[0].Eq(0).Select(k.Const(t, 1), 0) })
}

func writeTriangle(k *builder.Kernel, t ptx.Type) {
	l := newLoop(k, "Sets dst to 0 where the offset called distance is negative, and to src elsewhere.")
	distance, src := l.coordinate("distance"), l.matrix("src", t, "read only where it is kept")
	dst := l.matrix("dst", t, "receives the triangle; may be the same view as src")
	l.run(func(e element) func() {
		kept, to := e.in(src).When(e.number(distance).Ge(0)).Load(0), e.in(dst)
		return func() { to.Store(0, kept) }
	})
}

// Convert copies a matrix into one of another type. Its operands are src and dst.
type Convert struct{ From, To ptx.Type }

// Name implements [kernels.Variant].
func (Convert) Name() string { return "elementwise-convert" }

// Write implements [kernels.Variant].
func (v Convert) Write(k *builder.Kernel, _ ptx.Class) {
	l := newLoop(k, "Sets each element of dst to that of src. Floats become integers by rounding towards zero and saturating.")
	src := l.matrix("src", v.From, "the input")
	l.assign(v.To, []*operand{src}, func(x []value) value { return x[0].Convert(v.To) })
}
