package builder_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func asReal(x float64) complex128 { return complex(x, 0) }

// complexProbe has a thread for each pair of some numbers, and takes what to expect from Go's complex128.
type complexProbe[T dt.Number] struct {
	*probe[T]
	a, b builder.Value
	x, y func(thread int) T
}

func complexPairs[T dt.Number](values []T) (p complexProbe[T]) {
	p.probe, p.a, p.b, p.x, p.y = pairs(values)
	return p
}

func (p complexProbe[T]) want(name string, v builder.Value, f func(x, y complex128) complex128) {
	p.expect(name, v, func(i int) T { return dt.As[T](f(dt.As[complex128](p.x(i)), dt.As[complex128](p.y(i)))) })
}

func TestOneGeneratorServesFourTypes(t *testing.T) {
	dt.Four(t, testExactArithmetic[float32], testExactArithmetic[float64], testExactArithmetic[complex64], testExactArithmetic[complex128])
}

func testExactArithmetic[T dt.Number](t *testing.T) {
	type c = complex128
	values := dt.Convert[T]([]c{0, 1, 1i, 2 + 3i, 2 - 3i, -5 + 0.5i, -0.25 - 7i, 11 + 3i})
	p, constant := complexPairs(values), dt.As[T](3-2i)
	a, b, r, k := p.a, p.b, p.b.Real(), dt.As[c](constant)
	p.want("Add", a.Add(b), func(x, y c) c { return x + y })
	p.want("Sub", a.Sub(b), func(x, y c) c { return x - y })
	p.want("Neg", a.Neg(), func(x, _ c) c { return -x })
	p.want("Mul", a.Mul(b), func(x, y c) c { return x * y })
	p.want("MulAdd", a.MulAdd(b, a), func(x, y c) c { return x*y + x })
	p.want("MulSub", a.MulSub(b, b), func(x, y c) c { return y - x*y })
	p.want("Conj", a.Conj().Mul(b), func(x, y c) c { return cmplx.Conj(x) * y })
	p.want("Real", a.Real(), func(x, _ c) c { return asReal(real(x)) })
	p.want("Imag", a.Imag(), func(x, _ c) c { return asReal(imag(x)) })
	p.want("AbsSq", a.AbsSq(), func(x, _ c) c { return x * cmplx.Conj(x) })
	p.want("Abs1", a.Abs1(), func(x, _ c) c { return asReal(math.Abs(real(x)) + math.Abs(imag(x))) })
	p.want("Parts", builder.FromParts(a.Parts()...), func(x, _ c) c { return x })
	p.want("constants", a.MulAdd(constant, 2).Sub(p.Const(a.Type(), constant)).Mul(0.5), func(x, _ c) c { return (x*k + 2 - k) / 2 })
	p.want("with a real", a.Add(r).Mul(r).Sub(r).Div(4), func(x, y c) c { r := asReal(real(y)); return ((x+r)*r - r) / 4 })
	p.want("of a real", r.Mul(r.Sub(r.Add(a).Mul(a))), func(x, y c) c { r := asReal(real(y)); return r * (r - (r+x)*x) })
	p.want("real MulAdd", r.MulAdd(r, r.MulAdd(a, a.MulAdd(a, r))), func(x, y c) c { r := asReal(real(y)); return r*r + r*x + x*x + r })
	p.want("Select", a.Eq(b).Select(r, r.Gt(0).Select(constant, a)), func(x, y c) c {
		if x == y {
			return asReal(real(y))
		} else if real(y) > 0 {
			return k
		}
		return x
	})
	p.want("Convert", a.Convert(a.Type().Double()).Mul(3).Convert(a.Type()), func(x, _ c) c { return 3 * x })
	p.expect("Convert an integer", p.ThreadID().Convert(a.Type()), func(i int) T { return dt.As[T](int32(i)) })
	p.expectPred("Ne", a.Ne(b), func(i int) bool { return p.x(i) != p.y(i) })
	p.expectPred("Eq to a real", a.Eq(r), func(i int) bool { return dt.As[c](p.x(i)) == asReal(dt.As[float64](p.y(i))) })
	p.expect("ShuffleXor", b.ShuffleXor(5), func(i int) T { return p.y(i ^ 5) })
	p.expect("Shuffle", a.Shuffle(9, 32), func(i int) T { return p.x(i&^31 + 9) })
	p.expect("WarpSum", p.WarpSum(a.Mul(b)), func(i int) (sum T) {
		for lane := range builder.WarpSize {
			sum += p.x(i&^31+lane) * p.y(i&^31+lane)
		}
		return sum
	})

	horner := p.Var(a.Type(), 1)
	p.For(0, 3, 1, func(builder.Value) { horner.Set(b.Add(a.Conj().Mul(horner))) })
	p.want("Var", horner.Get(), func(x, y c) c { x = cmplx.Conj(x); return y + x*(y+x*(y+x)) })
	p.run(t, ptx.SM75, values, 0)
}

func TestComplexPartsAreCopies(t *testing.T) {
	values := []complex64{1 + 2i, -3 + 4i}
	p := complexPairs(values)
	v := p.Var(ptx.C64, p.a)
	sum := p.b.Real().Add(v) // whose imaginary part needs no instruction
	v.Set(p.Complex(v.Get().Imag(), v.Get().Real()))
	p.want("before Set", sum, func(x, y complex128) complex128 { return x + asReal(real(y)) })
	p.want("swapped", v.Get(), func(x, _ complex128) complex128 { return complex(imag(x), real(x)) })
	p.want("Bitcast", p.a.Bitcast(ptx.U64).Shr(32).Bitcast(ptx.C64), func(x, _ complex128) complex128 { return asReal(imag(x)) })
	nan := p.Const(ptx.F32, math.NaN())
	p.expectPred("IsNaN", p.Complex(nan, 0).IsNaN().And(p.Complex(0, nan).IsNaN()).And(p.a.IsNaN().Not()), func(int) bool { return true })
	p.run(t, ptx.SM75, values, 0)
}

func TestComplexMemory(t *testing.T) {
	dt.Both(t, testComplexMemory[complex64], testComplexMemory[complex128])
}

func testComplexMemory[T device.Complex](t *testing.T) {
	const threads = 32
	elem := device.TypeOf[T]()
	n := 16 / elem.Size()
	p, values := newProbe[T](threads), dt.Random[T](1, threads*n)
	own, odd := p.ThreadID().Mul(n), p.ThreadID().And(1).Eq(1)
	ifOdd := func(i int, v, otherwise T) T { return [2]T{otherwise, v}[i%2] }
	p.expect("LoadOr", p.in.When(odd).LoadOr(own, 1-2i), func(i int) T { return ifOdd(i, values[i*n], 1-2i) })

	stored, copied := p.Shared("stored", elem, threads*n).At(own), p.Shared("copied", elem, threads*n).At(own)
	stored.StoreVec(0, p.in.LoadVec(own, n)...)
	stored.When(odd).Store(0, 3i)
	p.expect("StoreVec", stored.Load(n-1), func(i int) T { return ifOdd(i*(2-n), 3i, values[i*n+n-1]) })
	p.expect("AtomicAdd", stored.AtomicAdd(0, 2+1i), func(i int) T { return ifOdd(i, 3i, values[i*n]) })
	p.expect("after AtomicAdd", stored.Load(0), func(i int) T { return ifOdd(i, 3i, values[i*n]) + 2 + 1i })
	p.CopyAsync(copied, p.in.At(own).When(odd), n, n)
	p.CommitAsync()
	p.WaitAsync(0)
	p.expect("CopyAsync", copied.Load(n-1), func(i int) T { return ifOdd(i, values[i*n+n-1], 0) })
	p.run(t, ptx.SM80, values, 0)
}

func TestComplexDivisionKeepsItsRange(t *testing.T) {
	dt.Both(t, testComplexRange[complex64], testComplexRange[complex128])
}

// The oracle works on numbers near 1, and scales its results exactly.
func testComplexRange[T device.Complex](t *testing.T) {
	elem := device.TypeOf[T]()
	top, lowest := elem.ExponentBias(), 1-elem.ExponentBias()-elem.FractionBits()
	scaled := func(z complex128, exponent int) T {
		return T(complex(math.Ldexp(real(z), exponent), math.Ldexp(imag(z), exponent)))
	}
	units := []complex128{1.25 - 0.75i, -0.125 + 1.375i, 1}
	exponents := []int{0, top, top/2 + 1, -top/2 - 9, 1 - top, lowest + 3}
	var values []T
	for _, exponent := range exponents {
		for _, unit := range units {
			values = append(values, scaled(unit, exponent))
		}
	}
	p := complexPairs(values)
	first := func(i int) (complex128, int) { i /= len(values); return units[i%len(units)], exponents[i/len(units)] }
	second := func(i int) (complex128, int) { return first(i % len(values) * len(values)) }
	// A subnormal result has too few digits for a relative test, so those count as 0.
	normal := func(name string, v builder.Value, want func(i int) T) {
		least := 1.0001 * elem.SmallestNormal()
		p.expect(name, v.Abs1().Lt(least).Select(0, v), func(i int) T {
			if z := complex128(want(i)); math.Abs(real(z))+math.Abs(imag(z)) < least {
				return 0
			}
			return want(i)
		})
	}
	normal("Div", p.a.Div(p.b), func(i int) T {
		x, xExponent := first(i)
		y, yExponent := second(i)
		return scaled(x/y, xExponent-yExponent)
	})
	normal("Div of a real", p.a.Real().Div(p.b), func(i int) T {
		x, xExponent := first(i)
		y, yExponent := second(i)
		return scaled(asReal(real(x))/y, xExponent-yExponent)
	})
	normal("Recip", p.a.Recip(), func(i int) T { x, exponent := first(i); return scaled(1/x, -exponent) })
	normal("Abs", p.a.Abs(), func(i int) T { x, exponent := first(i); return scaled(asReal(cmplx.Abs(x)), exponent) })
	p.run(t, ptx.SM75, values, 3*elem.Epsilon())
}

func TestComplexDivisionAtTheEdges(t *testing.T) {
	dt.Both(t, testComplexEdges[complex64], testComplexEdges[complex128])
}

func testComplexEdges[T device.Complex](t *testing.T) {
	elem, inf := device.TypeOf[T](), math.Inf(1)
	values := dt.Random[T](2, 32)
	p := newProbe[T](len(values))
	z, largest := p.in.Load(p.ThreadID()), asReal(elem.Largest())
	constant := func(z complex128) builder.Value { return p.Const(elem, z) }
	want := func(name string, v builder.Value, z complex128) { p.expect(name, v, func(int) T { return T(z) }) }
	want("near the largest", constant(largest/32*17*(1+1i)).Div(largest/2*(-1-1i)), -1.0625)
	p.expectPred("by itself", z.Div(z).Eq(1), func(int) bool { return true })
	want("by zero", constant(1-2i).Div(constant(0)), complex(inf, -inf))
	want("by infinity", z.Div(complex(1, -inf)), 0)
	want("of zero", constant(0).Div(z), 0)
	want("Recip of zero", constant(0).Recip(), asReal(inf))
	want("Recip of infinity", constant(complex(inf, inf)).Recip(), 0)
	want("Abs of zero", constant(0).Abs(), 0)
	want("Abs of infinity", constant(complex(1, -inf)).Abs(), asReal(inf))
	nan := constant(complex(math.NaN(), 0))
	p.expectPred("NaN", z.Div(nan).IsNaN().And(nan.Div(z).IsNaN()).And(nan.Recip().IsNaN()).And(nan.Abs().IsNaN()), func(int) bool { return true })
	p.run(t, ptx.SM75, values, 2*elem.Epsilon())
}

func TestComplexVerbsAreFreeOnReals(t *testing.T) {
	write := func(f func(x builder.Value) builder.Value) string {
		k := builder.New("k")
		p := k.Ptr("p", ptx.F32)
		p.Store(0, f(p.Load(0)))
		return dt.Must(k.PTX(ptx.SM90))(t)
	}
	got := write(func(x builder.Value) builder.Value {
		return builder.FromParts(x.Conj().Real().AbsSq().Abs1().Parts()...)
	})
	if want := write(func(x builder.Value) builder.Value { return x.Mul(x).Abs() }); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
