package builder_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// wantOfEach checks f at each of the arguments, to so many ulp of the modulus.
func wantOfEach[T device.Complex](t *testing.T, ulps float64, f func(builder.Value) builder.Value, arguments, want []complex128) {
	t.Helper()
	s, k := dt.Stream(t), builder.New("each")
	z := k.Ptr("z", device.TypeOf[T]()).At(k.ThreadID())
	z.Store(0, f(z.Load(0)))
	m := dt.Must(device.Upload(s, dt.Convert[T](arguments)))(t)
	dt.Check(t, s.Launch(k, device.Grid{X: 1, Threads: len(arguments)}, m))
	dt.WantClose(t, dt.Must(device.Download(s, m))(t), dt.Convert[T](want), ulps*dt.Epsilon[T]())
}

func TestComplexFunctionsAgreeWithCmplx(t *testing.T) {
	dt.Both(t, testComplexFunctions[complex64], testComplexFunctions[complex128])
}

func testComplexFunctions[T device.Complex](t *testing.T) {
	random, arguments := rand.New(rand.NewPCG(1, 2)), []complex128{1, -1, 2i, -2i, complex(-4, math.Copysign(0, -1)), 1 + 1i, -3 + 3i}
	for len(arguments) < 512 {
		arguments = append(arguments, complex128(T(cmplx.Rect(math.Exp(6*random.Float64()-3), 2*math.Pi*random.Float64()))))
	}
	// cmplx.Log and cmplx.Tanh lose digits near 1 and near the poles.
	log := func(z complex128) complex128 {
		if x, y := real(z), imag(z); cmplx.Abs(z-1) < 0.5 {
			return complex(math.Log1p((x-1)*(x+1)+y*y)/2, cmplx.Phase(z))
		}
		return cmplx.Log(z)
	}
	tanh := func(z complex128) complex128 { return cmplx.Sinh(z) / cmplx.Cosh(z) }
	for name, f := range map[string]struct {
		write func(builder.Value) builder.Value
		want  func(complex128) complex128
	}{
		"Exp": {builder.Value.Exp, cmplx.Exp}, "Log": {builder.Value.Log, log}, "Sqrt": {builder.Value.Sqrt, cmplx.Sqrt},
		"Sin": {builder.Value.Sin, cmplx.Sin}, "Cos": {builder.Value.Cos, cmplx.Cos}, "Tanh": {builder.Value.Tanh, tanh},
		"Pow":        {func(z builder.Value) builder.Value { return z.Pow(-0.5) }, func(z complex128) complex128 { return 1 / cmplx.Sqrt(z) }},
		"Pow of abs": {func(z builder.Value) builder.Value { return z.Abs().Pow(1i) }, func(z complex128) complex128 { return cmplx.Rect(1, math.Log(cmplx.Abs(z))) }},
	} {
		t.Run(name, func(t *testing.T) {
			wantOfEach[T](t, 6, f.write, arguments, dt.Tabulate(dt.Shape{1, len(arguments), 1}, func(_, i, _ int) complex128 { return f.want(arguments[i]) }).Data)
		})
	}
}

func TestComplexFunctionsAtTheEndsOfTheRange(t *testing.T) {
	dt.Both(t, testComplexFunctionsAtTheEnds[complex64], testComplexFunctionsAtTheEnds[complex128])
}

func testComplexFunctionsAtTheEnds[T device.Complex](t *testing.T) {
	elem := device.TypeOf[T]().Real()
	top, bottom := elem.ExponentBias()-1, 2-elem.ExponentBias()-elem.FractionBits()
	bottom += bottom & 1
	times := func(z complex128, exponent int) complex128 {
		return complex(math.Ldexp(real(z), exponent), math.Ldexp(imag(z), exponent))
	}
	type list = []complex128

	// The modulus of the first overflows, and the second is subnormal.
	wantOfEach[T](t, 4, builder.Value.Sqrt, list{times(3.75+3i, top), times(-3+4i, bottom), 0}, list{times(cmplx.Sqrt(3.75+3i), top/2), times(1+2i, bottom/2), 0})
	log := func(z complex128, exponent int) complex128 {
		return cmplx.Log(z) + complex(float64(exponent)*math.Ln2, 0)
	}
	wantOfEach[T](t, 4, builder.Value.Log, list{times(3.75+3i, top), times(-3+4i, bottom), 0, 1 + 0x1p-30i},
		list{log(3.75+3i, top), log(-3+4i, bottom), complex(math.Inf(-1), 0), 0x1p-61 + 0x1p-30i})

	// exp(x) overflows, but not its product with the sine or cosine of 0.75.
	x := math.Ceil(float64(top+2)*math.Ln2*16) / 16
	half, inf := complex(math.Exp(x/2), 0), complex(math.Inf(1), 0)
	wantOfEach[T](t, 6, builder.Value.Exp, list{complex(x, 0.75), 1e4, -1e4 + 1i}, list{cmplx.Rect(1, 0.75) * half * half, inf, 0})
	wantOfEach[T](t, 6, builder.Value.Cos, list{complex(0.75, x), 1e4i}, list{cmplx.Rect(0.5, -0.75) * half * half, inf})
	wantOfEach[T](t, 6, builder.Value.Sin, list{complex(0.75, -x), 0x1p-60i}, list{cmplx.Rect(0.5, 0.75) * -1i * half * half, 0x1p-60i})
	wantOfEach[T](t, 2, builder.Value.Tanh, list{1e4 + 1i, -1e4, 0}, list{1, -1, 0})
	wantOfEach[T](t, 0, func(z builder.Value) builder.Value { return z.Pow(z.Imag()).Add(z.Real().Convert(z.Type()).Pow(2)) }, list{0}, list{1})
}

func TestAtan2(t *testing.T) { dt.Both(t, testAtan2[float32], testAtan2[float64]) }

func testAtan2[T dt.Float](t *testing.T) {
	values := dt.Convert[T]([]float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), 1, -1, 1e-40, 3e38, -3e38, 0.41, 0.42})
	values = append(values, dt.Random[T](1, 12)...)
	p, y, x, hostY, hostX := pairs(values)
	p.expect("Atan2", y.Atan2(x), func(i int) T { return T(math.Atan2(float64(hostY(i)), float64(hostX(i)))) })
	p.run(t, ptx.SM75, values, 2*dt.Epsilon[T]())
}
