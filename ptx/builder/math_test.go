package builder_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// elementary is a function under test. All but Pow ignore their second argument.
type elementary struct {
	name   string
	ulps   float64 // that its doc comment promises
	write  func(x, y builder.Value) builder.Value
	math   func(x, y float64) float64
	exact  func(x, y float64) *big.Float // for finite arguments other than 0, where math gives a finite number other than 0
	sample func(d sampler) (x, y float64)
}

func ofOne(name string, ulps float64, write func(builder.Value) builder.Value, f func(float64) float64, exact func(float64) *big.Float, sample func(sampler) float64) elementary {
	return elementary{
		name, ulps, func(x, _ builder.Value) builder.Value { return write(x) }, func(x, _ float64) float64 { return f(x) },
		func(x, _ float64) *big.Float { return exact(x) }, func(d sampler) (x, y float64) { return sample(d), 1 },
	}
}

var elementaries = []elementary{
	ofOne("Floor", 0, builder.Value.Floor, math.Floor, func(x float64) *big.Float { return big.NewFloat(math.Floor(x)) }, sampler.nearAHalf),
	ofOne("Round", 0, builder.Value.Round, math.Round, func(x float64) *big.Float { return big.NewFloat(math.Round(x)) }, sampler.nearAHalf),
	ofOne("Exp", 1.5, builder.Value.Exp, safeExp, func(x float64) *big.Float { return bigExp(big.NewFloat(x)) }, sampler.exponent),
	ofOne("Log", 2, builder.Value.Log, math.Log, bigLog, sampler.base),
	ofOne("Tanh", 3, builder.Value.Tanh, math.Tanh, bigTanh, sampler.moderate),
	ofOne("Sin", 2, builder.Value.Sin, math.Sin, func(x float64) *big.Float { return taylor(withinATurn(x), 1, 2, -1) }, sampler.angle),
	ofOne("Cos", 2, builder.Value.Cos, math.Cos, func(x float64) *big.Float { return taylor(withinATurn(x), 0, 2, -1) }, sampler.angle),
	{"Pow", 2, func(x, y builder.Value) builder.Value { return x.Pow(y) }, math.Pow, bigPow, sampler.power},
}

// safeExp is math.Exp, which on amd64 overflows a little early.
func safeExp(x float64) float64 {
	if x > 709 {
		return math.Exp(x/2) * math.Exp(x/2)
	}
	return math.Exp(x)
}

func bigPow(x, y float64) *big.Float {
	power := bigExp(newReference().Mul(bigLog(math.Abs(x)), big.NewFloat(y)))
	if x < 0 && math.Mod(y, 2) != 0 {
		power.Neg(power)
	}
	return power
}

// sampler draws arguments of one type, often where a function is hard to get right.
type sampler struct {
	*rand.Rand
	t ptx.Type
}

func (d sampler) signed() float64 { return 2*d.Float64() - 1 }

// exponents returns the magnitude of the type's lowest power of two.
func (d sampler) exponents() int { return d.t.ExponentBias() + d.t.FractionBits() - 1 }

func (d sampler) anySize() float64 {
	return math.Ldexp(d.signed(), d.t.ExponentBias()+1-d.IntN(d.exponents()+d.t.ExponentBias()))
}

func (d sampler) oneOf(choices ...float64) float64 { return choices[d.IntN(len(choices))] }

func (d sampler) moderate() float64 {
	return d.oneOf(d.anySize(), d.signed(), math.Ldexp(d.signed(), d.IntN(12)-6))
}

func (d sampler) nearOne() float64 { return 1 + math.Ldexp(d.signed(), -d.IntN(d.t.FractionBits())) }

func (d sampler) nearAHalf() float64 {
	halves := math.Trunc(math.Ldexp(d.signed(), d.IntN(d.t.FractionBits()+4)))
	return halves / 2 * (1 + math.Ldexp(float64(d.IntN(3)-1), -d.t.FractionBits()-d.IntN(2)))
}

func (d sampler) exponent() float64 {
	return d.oneOf(d.moderate(), 0.7*float64(d.exponents())*d.signed())
}

func (d sampler) base() float64 {
	return d.oneOf(math.Abs(d.anySize()), d.nearOne(), 3*d.Float64(), math.Sqrt2*d.nearOne())
}

func (d sampler) angle() float64 {
	large := math.Ldexp(d.signed(), d.IntN(d.t.FractionBits()+4))
	return d.oneOf(d.moderate(), d.anySize(), large, math.Round(large)*math.Pi/2)
}

// power has results of every size, since the error of the logarithm grows with theirs.
func (d sampler) power() (x, y float64) {
	x = d.base()
	if y = d.exponent() / math.Log(x); d.IntN(4) == 0 {
		return -x, math.Round(y)
	}
	return x, y
}

// edges are the special cases of package math, the ends of both types, and the two types' nearest approaches to a multiple of π/2.
var edges = []float64{
	0, 0.5, 1, 2, 3, 2.5, 1000, 0x1p24 - 1, 0x1p53 - 1, 88.72, 103.9, 709.78, 745.1, math.Inf(1), math.NaN(),
	0x1p-149, 0x1p-126, math.MaxFloat32, 0x1p-1074, 0x1p-1022, math.MaxFloat64, 16367173 * 0x1p72, 6381956970095103 * 0x1p797,
}

func TestElementaryFunctions(t *testing.T) {
	dt.Both(t, testElementaryFunctions[float32], testElementaryFunctions[float64])
}

func testElementaryFunctions[T dt.Float](t *testing.T) {
	samples, s := 2000, dt.Stream(t)
	if dt.Large() {
		samples = 20_000
	}
	for _, f := range elementaries {
		t.Run(f.name, func(t *testing.T) {
			xs, ys := argumentsOf[T](f, samples)
			got, emulated, worst := evaluate(t, s, f, xs, ys), evaluate(t, device.Emulate(ptx.SM75).Stream(), f, xs, ys), 0.0
			for i := range got {
				off := ulpsOff(f, got[i], float64(xs[i]), float64(ys[i]))
				if worst = max(worst, off); !(off <= f.ulps) || !identical(float64(got[i]), float64(emulated[i])) {
					t.Fatalf("%s(%v, %v) is %v, which is off by %.2f ulp, and %v on the emulator", f.name, xs[i], ys[i], got[i], off, emulated[i])
				}
			}
			t.Logf("the worst is off by %.2f ulp", worst)
		})
	}
}

func argumentsOf[T dt.Float](f elementary, samples int) (xs, ys []T) {
	seconds := []float64{1}
	if f.name == "Pow" {
		seconds = edges
	}
	for _, x := range edges {
		for _, y := range seconds {
			xs, ys = append(xs, T(x), T(x), T(-x), T(-x)), append(ys, T(y), T(-y), T(y), T(-y))
		}
	}
	d := sampler{rand.New(rand.NewPCG(1, 2)), device.TypeOf[T]()}
	for range samples {
		x, y := f.sample(d)
		xs, ys = append(xs, T(x)), append(ys, T(y))
	}
	return xs, ys
}

func (f elementary) kernel(t ptx.Type) *builder.Kernel {
	k := builder.New("elementary")
	n, x, y, i := k.Param("n", ptx.S32), k.Ptr("x", t), k.Ptr("y", t), k.GlobalID()
	k.ReturnIf(i.Ge(n))
	x.Store(i, f.write(x.Load(i), y.Load(i)))
	return k
}

func evaluate[T dt.Float](t *testing.T, s *device.Stream, f elementary, xs, ys []T) []T {
	t.Helper()
	x, y := dt.Must(device.Upload(s, xs))(t), dt.Must(device.Upload(s, ys))(t)
	dt.Check(t, s.Launch(f.kernel(device.TypeOf[T]()), device.Grid{X: len(xs)/128 + 1, Threads: 128}, len(xs), x, y))
	return dt.Must(device.Download(s, x))(t)
}

// identical tells the two zeros apart, but not NaNs.
func identical(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// ulpsOff returns the error of a result. In a special case any difference from package math is infinite.
func ulpsOff[T dt.Float](f elementary, result T, x, y float64) float64 {
	isSpecial := func(v float64) bool { return v == 0 || math.IsInf(v, 0) || math.IsNaN(v) }
	got, want, t := float64(result), f.math(x, y), device.TypeOf[T]()
	if rounded := float64(T(want)); isSpecial(x) || isSpecial(y) || isSpecial(want) || math.IsInf(rounded, 0) || math.IsNaN(got) {
		if identical(got, rounded) {
			return 0
		}
		return math.Inf(1)
	}
	exact := f.exact(x, y)
	ulp := max(exact.MantExp(nil)-1, 1-t.ExponentBias()) - t.FractionBits()
	off, _ := exact.SetMantExp(newReference().Sub(exact, big.NewFloat(got)), -ulp).Float64()
	return math.Abs(off)
}

func TestElementaryFunctionsAssemble(t *testing.T) {
	ptxas.Need(t)
	t.Parallel()
	all := elementary{write: func(x, y builder.Value) builder.Value {
		for _, f := range elementaries {
			x = f.write(x, y)
		}
		return x
	}}
	for _, elem := range floatTypes {
		if spilled := dt.Must(ptxas.Assemble(t, dt.Must(all.kernel(elem).PTX(ptx.SM75))(t), ptx.SM75))(t); spilled > 0 {
			t.Errorf("%v spills %d bytes", elem, spilled)
		}
	}
}

func TestElementaryFunctionsRefuseOtherTypes(t *testing.T) {
	for _, f := range elementaries {
		refused := []ptx.Type{ptx.S32}
		if f.name == "Floor" || f.name == "Round" {
			refused = append(refused, ptx.C64, ptx.C128)
		}
		for _, elem := range refused {
			_, err := f.kernel(elem).PTX(ptx.SM90)
			dt.WantError(t, err, "math_test.go:", fmt.Sprintf("%s is defined on f32 and f64, not on %v", f.name, elem))
		}
	}
	mixed := elementary{write: func(x, y builder.Value) builder.Value { return x.Pow(y.Convert(ptx.F64)) }}
	_, err := mixed.kernel(ptx.F32).PTX(ptx.SM90)
	dt.WantError(t, err, "Pow of f32 has an exponent of type f64")
}
