package builder_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestMMA(t *testing.T) {
	const side = 16 // of A, B and C in memory; a shape uses their corners
	data := dt.Random[float64](1, 3*side*side)
	for i := range data {
		data[i] = float64(int(100 * data[i])) // exact in any order
	}
	for _, shape := range []struct {
		m, k   int
		target ptx.Target
	}{{8, 4, ptx.SM80}, {16, 4, ptx.SM90}, {16, 8, ptx.SM90}, {16, 16, ptx.SM90}} {
		p := newProbe[float64](32)
		g, q, halves := p.Lane().Shr(2), p.Lane().And(3), shape.m/8
		var a, b, c []builder.Value
		for i := range halves * shape.k / 4 {
			a = append(a, p.in.At(g.MulAdd(side, q)).Load(8*(i%halves)*side+4*(i/halves)))
		}
		for i := range shape.k / 4 {
			b = append(b, p.in.At(q.MulAdd(side, g)).Load((side+4*i)*side))
		}
		for i := range 2 * halves {
			c = append(c, p.in.At(g.MulAdd(side, q.Mul(2))).Load((2*side+8*(i/2))*side+i%2))
		}
		for i, d := range p.MMA(a, b, c) {
			p.expect(fmt.Sprintf("m%dn8k%d %d", shape.m, shape.k, i), d, func(lane int) float64 {
				row, col := lane/4+8*(i/2), lane%4*2+i%2
				sum := data[(2*side+row)*side+col]
				for k := range shape.k {
					sum += data[row*side+k] * data[(side+k)*side+col]
				}
				return sum
			})
		}
		p.run(t, shape.target, data, 0)
	}
}

var formats = []builder.Format{builder.F16, builder.BF16, builder.TF32}

type mixedShape struct {
	format builder.Format
	k      int
	target ptx.Target // the oldest that has it
}

var mixedShapes = []mixedShape{
	{builder.F16, 8, ptx.SM75}, {builder.F16, 16, ptx.SM80},
	{builder.BF16, 8, ptx.SM80}, {builder.BF16, 16, ptx.SM80},
	{builder.TF32, 4, ptx.SM80}, {builder.TF32, 8, ptx.SM80},
}

// rounded returns the number of a format that is nearest to x.
func rounded(format builder.Format, x float32) float32 {
	digits, lowest, beyond, round := 11, -125, 0x1p128, math.RoundToEven
	switch format {
	case builder.F16:
		lowest, beyond = -13, 0x1p16
	case builder.BF16:
		digits = 8
	case builder.TF32:
		round = math.Round
	}
	_, exponent := math.Frexp(float64(x))
	unit := math.Ldexp(1, max(exponent, lowest)-digits)
	nearest := round(float64(x)/unit) * unit
	if math.Abs(nearest) >= beyond {
		nearest *= math.Inf(1)
	}
	return float32(nearest)
}

func TestPackRoundsToNearest(t *testing.T) {
	data := []float32{
		0, 1, 1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-11 + 0x1p-23, 1 + 0x1p-8, 1 + 0x3p-8, 2 - 0x1p-23, 65504, 65519.99, 65520, math.MaxFloat32,
		0x1p-14, 0x1p-14 - 0x1p-26, 0x1p-24, 0x1p-25, 0x3p-25, 0x1.1p-25, 0x1p-126, 0x1p-133, 0x3p-134, 0x1p-137, 0x1p-149,
		float32(math.Inf(1)), math.Float32frombits(0x7f800001), math.Float32frombits(math.MaxUint32),
	}
	for i, x := range dt.Random[float32](1, 128-len(data)) {
		data = append(data, float32(math.Ldexp(float64(x), i/2-28)))
	}
	for _, shape := range mixedShapes {
		p, format := newProbe[float32](len(data)), shape.format
		x := p.in.Load(p.ThreadID())
		back := p.Unpack(format, p.Pack(format, x, x.Neg())...)
		p.expect(fmt.Sprint(format, " first"), back[0], func(i int) float32 { return rounded(format, data[i]) })
		p.expect(fmt.Sprint(format, " second"), back[1], func(i int) float32 { return -rounded(format, data[i]) })
		p.run(t, shape.target, data, 0)
	}
}

func TestPackPutsTheFirstNumberLow(t *testing.T) {
	p := newProbe[uint32](1)
	for format, want := range map[builder.Format]uint32{builder.F16: 0xc000_3c00, builder.BF16: 0xc000_3f80, builder.TF32: 0x3f80_0000} {
		p.expect(format.String(), p.Pack(format, p.Const(ptx.F32, 1), p.Const(ptx.F32, -2))[0], func(int) uint32 { return want })
	}
	p.run(t, ptx.SM80, nil, 0)
}

func TestMixedMMA(t *testing.T) {
	const side = 16 // of A, B and C in memory; a shape uses their corners
	data := dt.Random[float32](1, 3*side*side)
	for i := 2 * side * side; i < len(data); i++ {
		data[i] += side // so that no result cancels
	}
	for _, shape := range mixedShapes {
		p, n := newProbe[float32](32), shape.format.PerWord()
		g, q := p.Lane().Shr(2), p.Lane().And(3)
		var a, b, c []builder.Value
		for at := range shape.k / 2 {
			i, e := at/n, at%n
			a = append(a, p.in.At(g.MulAdd(side, q.Mul(n))).Load(8*(i%2)*side+n*4*(i/2)+e))
		}
		for at := range shape.k / 4 {
			i, e := at/n, at%n
			b = append(b, p.in.At(q.MulAdd(n*side, g)).Load((side+n*4*i+e)*side))
		}
		for i := range 4 {
			c = append(c, p.in.At(g.MulAdd(side, q.Mul(2))).Load((2*side+8*(i/2))*side+i%2))
		}
		for i, d := range p.MixedMMA(shape.format, p.Pack(shape.format, a...), p.Pack(shape.format, b...), c) {
			p.expect(fmt.Sprintf("%v k%d %d", shape.format, shape.k, i), d, func(lane int) float32 {
				row, col := lane/4+8*(i/2), lane%4*2+i%2
				sum := float64(data[(2*side+row)*side+col])
				for k := range shape.k {
					sum += float64(rounded(shape.format, data[row*side+k])) * float64(rounded(shape.format, data[(side+k)*side+col]))
				}
				return float32(sum)
			})
		}
		p.run(t, shape.target, data, float64(shape.k)*ptx.F32.Epsilon()) // a GPU cuts off each term
	}
}

func TestMixedMMAMistakes(t *testing.T) {
	want := func(message string, mistake func(k *builder.Kernel, words, floats []builder.Value)) {
		t.Helper()
		k := builder.New("k")
		mistake(k, slices.Repeat([]builder.Value{k.Param("w", ptx.U32)}, 4), slices.Repeat([]builder.Value{k.Param("f", ptx.F32)}, 4))
		_, err := k.PTX(ptx.SM75)
		dt.WantError(t, err, "mma_test.go:", message)
	}
	type values = []builder.Value
	want("an even number of values for f16, not 3", func(k *builder.Kernel, _, f values) { k.Pack(builder.F16, f[:3]...) })
	want("Pack takes values of type f32, not u32", func(k *builder.Kernel, w, _ values) { k.Pack(builder.TF32, w...) })
	want("Unpack takes values of type u32, not f32", func(k *builder.Kernel, _, f values) { k.Unpack(builder.BF16, f...) })
	want("not Format(0)", func(k *builder.Kernel, _, f values) { k.Pack(0, f...) })
	want("needs sm_80", func(k *builder.Kernel, _, f values) { k.Pack(builder.BF16, f...) })
	want("MixedMMA takes values of type u32, not f32", func(k *builder.Kernel, _, f values) { k.MixedMMA(builder.F16, f[:2], f[:1], f) })
	want("mixed types", func(k *builder.Kernel, w, _ values) { k.MixedMMA(builder.F16, w[:2], w[:1], w) })
	want("no shape with fragments of 4 words, 1 words and 4 values", func(k *builder.Kernel, w, f values) { k.MixedMMA(builder.F16, w, w[:1], f) })
	for _, shape := range mixedShapes[1:] {
		b := shape.k / 4 / shape.format.PerWord()
		want("needs sm_80", func(k *builder.Kernel, w, f values) { k.MixedMMA(shape.format, w[:2*b], w[:b], f) })
	}
}
