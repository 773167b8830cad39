package builder_test

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func expectCommon[T device.Elem](p *probe[T], a, b builder.Value, x, y func(int) T) {
	p.expect("add", a.Add(b), func(i int) T { return x(i) + y(i) })
	p.expect("sub", a.Sub(b), func(i int) T { return x(i) - y(i) })
	p.expect("mul", a.Mul(b), func(i int) T { return x(i) * y(i) })
	p.expect("unfused", a.Mul(b).Add(a), func(i int) T { return T(x(i)*y(i)) + x(i) }) //nolint:unconvert // keeps Go from fusing them
	p.expectPred("eq", a.Eq(b), func(i int) bool { return x(i) == y(i) })
	p.expectPred("ne", a.Ne(b), func(i int) bool { return x(i) != y(i) })
	p.expectPred("lt", a.Lt(b), func(i int) bool { return x(i) < y(i) })
	p.expectPred("le", a.Le(b), func(i int) bool { return x(i) <= y(i) })
	p.expectPred("gt", a.Gt(b), func(i int) bool { return x(i) > y(i) })
	p.expectPred("ge", a.Ge(b), func(i int) bool { return x(i) >= y(i) })
	p.expectPred("logic", a.Gt(1).And(b.Gt(1).Not()).Or(a.Eq(0).Xor(b.Eq(0))), func(i int) bool {
		big := y(i) > 1
		return x(i) > 1 && !big || (x(i) == 0) != (y(i) == 0)
	})
}

func TestIntegers(t *testing.T) {
	t.Run("s32", testIntegers[int32])
	t.Run("u32", testIntegers[uint32])
	t.Run("s64", testIntegers[int64])
	t.Run("u64", testIntegers[uint64])
}

func testIntegers[T int32 | uint32 | int64 | uint64](t *testing.T) {
	typ, ones := device.TypeOf[T](), ^T(0)
	width := 8 * typ.Size()
	values := []T{0, 1, 2, 7, 31, 123456789, ones, ones - 6, T(1)<<(width-1) + 1, T(1)<<(width-1) - 1}
	p, a, b, x, y := pairs(values)
	unsigned := func(v T) uint64 { return uint64(v) << (64 - width) >> (64 - width) }

	expectCommon(p, a, b, x, y)
	p.expect("muladd", a.MulAdd(b, 5), func(i int) T { return x(i)*y(i) + 5 })
	p.expect("mulsub", a.MulSub(b, 5), func(i int) T { return 5 - x(i)*y(i) })
	p.expect("div", a.Div(b.Or(1)), func(i int) T { return x(i) / (y(i) | 1) })
	p.expect("rem", a.Rem(b.Or(1)), func(i int) T { return x(i) % (y(i) | 1) })
	for _, d := range []T{1, 2, 3, 7, 32, 641, 1 << 30, 1<<30 + 1, 1<<31 - 1} {
		p.expect(fmt.Sprint("div by ", d), a.Mul(b).Div(d), func(i int) T { return x(i) * y(i) / d })
		p.expect(fmt.Sprint("rem by ", d), a.Add(b).Rem(d), func(i int) T { return (x(i) + y(i)) % d })
	}
	p.expect("min", a.Min(b), func(i int) T { return min(x(i), y(i)) })
	p.expect("max", a.Max(b), func(i int) T { return max(x(i), y(i)) })
	p.expect("bits", a.And(b).Xor(a.Not()), func(i int) T { return x(i)&y(i) ^ ^x(i) })
	p.expect("shl", a.Shl(b.Convert(ptx.U32).And(127)), func(i int) T { return x(i) << (y(i) & 127) })
	p.expect("shr", a.Shr(b.Convert(ptx.U32).And(127)), func(i int) T { return x(i) >> (y(i) & 127) })
	p.expect("ones", a.OnesCount().Convert(typ), func(i int) T { return T(bits.OnesCount64(unsigned(x(i)))) })
	p.expect("leading", a.LeadingZeros().Convert(typ), func(i int) T { return T(width - bits.Len64(unsigned(x(i)))) })
	p.expect("trailing", a.TrailingZeros().Convert(typ), func(i int) T { return T(min(width, bits.TrailingZeros64(unsigned(x(i))))) })
	p.expect("widen", a.Convert(ptx.S64).Shr(7).Convert(typ), func(i int) T { return T(int64(x(i)) >> 7) })
	p.expect("via f32", a.Shr(2).Convert(ptx.F32).Convert(typ), func(i int) T { return T(float32(x(i) >> 2)) })
	if typ == ptx.S32 || typ == ptx.S64 {
		p.expect("neg abs", a.Abs().Neg(), func(i int) T { return min(x(i), -x(i)) })
	}
	if high := func(i int) T { return T(uint64(int64(x(i))*int64(y(i))) >> 32) }; width == 32 {
		p.expect("mulhigh", a.MulHigh(b), high)
		p.expect("wide", a.MulAddWide(b, 0).Shr(32).Convert(typ), high)
	} else {
		low, high := a.Split()
		p.expect("halves", p.Join(typ, high, low), func(i int) T { return T(bits.RotateLeft64(uint64(x(i)), 32)) })
	}
	p.run(t, ptx.SM75, values, 0)
}

func TestFloats(t *testing.T) { dt.Both(t, testFloats[float32], testFloats[float64]) }

func testFloats[T dt.Float](t *testing.T) {
	values := []T{0, 1, -2.75, 1.0 / 3, 3, 1e-40, 3e38, T(math.Inf(-1)), T(math.NaN())}
	p, a, b, x, y := pairs(values)
	number := func(v, other T) T {
		if math.IsNaN(float64(v)) {
			return other
		}
		return v
	}

	expectCommon(p, a, b, x, y)
	p.expect("div", a.Div(b), func(i int) T { return x(i) / y(i) })
	p.expect("recip", a.Recip(), func(i int) T { return 1 / x(i) })
	p.expect("sqrt", a.Sqrt(), func(i int) T { return T(math.Sqrt(float64(x(i)))) })
	p.expect("neg abs", a.Abs().Neg(), func(i int) T { return -T(math.Abs(float64(x(i)))) })
	p.expect("copysign", a.CopySign(b), func(i int) T { return T(math.Copysign(float64(x(i)), float64(y(i)))) })
	p.expect("min", a.Min(b), func(i int) T { return min(number(x(i), y(i)), number(y(i), x(i))) })
	p.expect("max", a.Max(b), func(i int) T { return max(number(x(i), y(i)), number(y(i), x(i))) })
	p.expect("narrow", a.Convert(ptx.F32).Convert(a.Type()), func(i int) T { return T(float32(x(i))) })
	p.expect("saturate", a.Max(-1e30).Convert(ptx.S32).Convert(a.Type()), func(i int) T {
		return T(int32(min(max(float64(number(x(i), -1e30)), math.MinInt32), math.MaxInt32)))
	})
	p.run(t, ptx.SM75, values, 0)
}

func TestApproximations(t *testing.T) {
	dt.Both(t, testApproximations[float32], testApproximations[float64])
}

func testApproximations[T dt.Float](t *testing.T) {
	values := []T{0, 1, 1.0 / 3, 7e-20, 5e30}
	p, a, _, x, _ := pairs(values)
	p.expect("recip", a.ApproxRecip(), func(i int) T { return 1 / x(i) })
	p.expect("rsqrt", a.ApproxRsqrt(), func(i int) T { return T(1 / math.Sqrt(float64(x(i)))) })
	p.run(t, ptx.SM75, values, 0x1p-18)
}

// The first triple is rounded wrongly by a float64 multiply-add that is then narrowed.
func TestMulAddRoundsOnce(t *testing.T) {
	values := append([]float32{1 + 0x1p-12, 1 + 0x1p-12, 0x1p-80}, dt.Random[float32](1, 3*63)...)
	p := newProbe[float32](64)
	own := p.in.At(p.ThreadID().Mul(3))
	p.expect("fma", own.Load(0).MulAdd(own.Load(1), own.Load(2)), func(i int) float32 {
		exact := func(j int) *big.Float { return big.NewFloat(float64(values[3*i+j])).SetPrec(400) }
		product := exact(0).Mul(exact(0), exact(1))
		rounded, _ := product.Add(product, exact(2)).Float32()
		return rounded
	})
	p.run(t, ptx.SM75, values, 0)
}

func TestRaw(t *testing.T) {
	p := newProbe[float32](4)
	power := p.Raw(builder.Asm{Text: "ex2.approx.f32 $0, $1;", Results: []ptx.Type{ptx.F32}, Version: 70}, p.in.Load(p.ThreadID()))[0]
	p.expect("ex2", power, func(i int) float32 { return float32(int(1) << i) })
	if dt.OnGPU() {
		p.run(t, ptx.SM75, []float32{0, 1, 2, 3}, 1e-6)
	} else {
		dt.WantError(t, dt.Stream(t).Device().Compile(p.Kernel), "arithmetic_test.go:", "cannot run raw PTX")
	}
}
