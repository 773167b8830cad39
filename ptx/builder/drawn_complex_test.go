package builder_test

import (
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// complexOp is an operation on up to three values, each real or complex, and what Go makes of it.
type complexOp struct {
	name  string
	write func(a, b, c builder.Value) builder.Value
	want  func(a, b, c complex128) complex128 // nil if it rounds whole numbers
}

var complexOps = func() []complexOp {
	type (
		v = builder.Value
		z = complex128
	)
	return []complexOp{
		{"Add", func(a, b, _ v) v { return a.Add(b) }, func(a, b, _ z) z { return a + b }},
		{"Sub", func(a, b, _ v) v { return a.Sub(b) }, func(a, b, _ z) z { return a - b }},
		{"Mul", func(a, b, _ v) v { return a.Mul(b) }, func(a, b, _ z) z { return a * b }},
		{"MulAdd", func(a, b, c v) v { return a.MulAdd(b, c) }, func(a, b, c z) z { return a*b + c }},
		{"MulSub", func(a, b, c v) v { return a.MulSub(b, c) }, func(a, b, c z) z { return c - a*b }},
		{"Conj", func(a, _, _ v) v { return a.Conj() }, func(a, _, _ z) z { return cmplx.Conj(a) }},
		{"Imag", func(a, _, _ v) v { return a.Imag() }, func(a, _, _ z) z { return asReal(imag(a)) }},
		{"AbsSq", func(a, _, _ v) v { return a.AbsSq() }, func(a, _, _ z) z { return a * cmplx.Conj(a) }},
		{"Select", func(a, b, c v) v { return a.Real().Gt(0).Select(b, c) }, func(a, b, c z) z { return map[bool]z{true: b, false: c}[real(a) > 0] }},
		{"Div", func(a, b, _ v) v { return a.Div(b) }, nil},
		{"Recip", func(a, _, _ v) v { return a.Recip() }, nil},
		{"Abs", func(a, _, _ v) v { return a.Abs() }, nil},
	}
}()

// addComplex adds rules that make complex values of a program's floats, and log the parts of the result.
func (b *ruleBook) addComplex() {
	for _, op := range complexOps {
		b.add("complex "+op.name, floatTypes, func(p *drawnProgram, t ptx.Type) {
			parts := kernels.Unroll(5, func(int) term { return p.value(t) })
			result := op.write(p.Complex(parts[0].Value, parts[1].Value), p.Complex(parts[2].Value, parts[3].Value), parts[4].Value)
			for i, part := range result.Parts() {
				p.define(fmt.Sprintf("part %d of %s", i, p.rule), part, parts...)
			}
		})
	}
}

func TestDrawnComplexProgramsAgreeWithGo(t *testing.T) {
	dt.Both(t, testDrawnComplexProgram[complex64], testDrawnComplexProgram[complex128])
}

// The parts stay small whole numbers, so every step is exact. Results pass through
// variables, which the builder's tidying must keep apart part by part.
func testDrawnComplexProgram[T device.Complex](t *testing.T) {
	const threads, variables, steps, largest = 32, 4, 300, 1 << 10
	elem := device.TypeOf[T]()
	p, random := newProbe[T](threads), rand.New(rand.NewPCG(uint64(elem.Size()), 0))
	inputs := kernels.Unroll(variables*threads, func(int) complex128 { return complex(float64(random.IntN(7)-3), float64(random.IntN(7)-3)) })
	load := func(i int) (builder.Value, []complex128) {
		return p.in.At(i * threads).Load(p.ThreadID()), inputs[i*threads:][:threads]
	}
	vars, held := make([]builder.Var, variables), make([][]complex128, variables)
	for i := range vars {
		v, values := load(i)
		vars[i], held[i] = p.Var(elem, v), values
	}
	operand := func() (builder.Value, []complex128) {
		switch i := random.IntN(variables); random.IntN(4) {
		case 0:
			return load(i)
		case 1:
			return vars[i].Get().Real(), kernels.Unroll(threads, func(j int) complex128 { return asReal(real(held[i][j])) })
		default:
			return vars[i].Get(), held[i]
		}
	}
	exact := slices.DeleteFunc(slices.Clone(complexOps), func(op complexOp) bool { return op.want == nil })
	for step := range steps {
		op, target := exact[random.IntN(len(exact))], random.IntN(variables)
		a, x := operand()
		b, y := operand()
		c, z := operand()
		want := kernels.Unroll(threads, func(i int) complex128 { return op.want(x[i], y[i], z[i]) })
		if !slices.ContainsFunc(want, func(z complex128) bool { return cmplx.Abs(z) > largest }) {
			vars[target].Set(op.write(a, b, c))
			held[target] = want
			p.expect(fmt.Sprint(step, " ", op.name), vars[target].Get(), func(i int) T { return T(want[i]) })
		}
	}
	p.run(t, ptx.SM75, dt.Convert[T](inputs), 0)
}
