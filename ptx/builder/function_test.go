package builder_test

import (
	"fmt"
	"runtime"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestInlineRepeatsWhatWasRecorded(t *testing.T) {
	turn := 1i
	power := builder.Record([]ptx.Type{ptx.C128, ptx.S32}, func(k *builder.Kernel, args []builder.Value) []builder.Value {
		z := k.Var(ptx.C128, turn)
		k.For(0, args[1].Add(k.ThreadID()), 1, func(builder.Value) { z.Set(args[0].Mul(z)) })
		return []builder.Value{z.Get(), args[0]}
	})
	turn = 0
	p := newProbe[complex128](4)
	first := p.Inline(power, p.in.Load(0), p.Const(ptx.S32, 0))
	p.expect("first", first[0], func(i int) complex128 { return complex(0, float64(int(1)<<i)) })
	p.If(p.ThreadID().Ge(0), func() {
		p.expect("second", p.Inline(power, first[1].Neg(), p.ThreadID())[0], func(i int) complex128 { return complex(0, float64(int(1)<<(2*i))) })
	})
	p.run(t, ptx.SM75, []complex128{2}, 0)
}

func TestMistakesInFunctions(t *testing.T) {
	other := builder.New("other").Param("x", ptx.F32)
	want := func(message string, body func(k *builder.Kernel, x builder.Value) builder.Value) {
		t.Helper()
		_, _, line, _ := runtime.Caller(1)
		f := builder.Record([]ptx.Type{ptx.F32}, func(k *builder.Kernel, args []builder.Value) []builder.Value {
			return []builder.Value{body(k, args[0])}
		})
		k := builder.New("k")
		k.Inline(f, k.Const(ptx.F32, 1))
		_, err := k.PTX(ptx.SM90)
		dt.WantError(t, f.Err(), message)
		dt.WantError(t, err, message)
		if message == "mixed types" {
			dt.WantError(t, f.Err(), fmt.Sprintf("function_test.go:%d: ", line))
		}
	}
	want("mixed types", func(k *builder.Kernel, x builder.Value) builder.Value { return x.Add(k.Lane()) })
	want("cannot declare", func(k *builder.Kernel, _ builder.Value) builder.Value { return k.Param("y", ptx.F32) })
	want("another kernel", func(*builder.Kernel, builder.Value) builder.Value { return other })
	want("a zero Value", func(*builder.Kernel, builder.Value) (none builder.Value) { return none })

	dt.WantError(t, builder.Record(nil, nil).Err(), "nil")
	for message, f := range map[string]*builder.Function{
		"not made by Record":  nil,
		"takes [f32], not []": builder.Record([]ptx.Type{ptx.F32}, func(*builder.Kernel, []builder.Value) []builder.Value { return nil }),
	} {
		k := builder.New("k")
		k.Inline(f)
		_, err := k.PTX(ptx.SM90)
		dt.WantError(t, err, message)
	}
}
