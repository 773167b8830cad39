package fuse_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestMistakesInAMapNameTheirLine(t *testing.T) {
	s := dt.Stream(t)
	want := func(message string, define func(e *fuse.Element, x builder.Value)) {
		t.Helper()
		_, _, line, _ := runtime.Caller(1)
		m := fuse.NewMap("test", func(e *fuse.Element) { define(e, e.In("x", ptx.F32)) })
		_, printErr := m.PTX(s.Device().Info().Class())
		for _, err := range []error{m.Err(), printErr, m.Run(s)} {
			dt.WantError(t, err, message, fmt.Sprintf("map_mistakes_test.go:%d", line))
		}
	}
	want("mixed types", func(e *fuse.Element, x builder.Value) { e.Out("y", x.Add(e.Row())) })
	want("a zero Value", func(e *fuse.Element, _ builder.Value) { e.Out("y", builder.Value{}) })
	want("p cannot have type pred", func(e *fuse.Element, _ builder.Value) { e.Out("y", e.In("p", ptx.Pred)) })
	want("n cannot reduce s32", func(e *fuse.Element, _ builder.Value) { e.Sum("n", e.Col()) })
	want("have no order", func(e *fuse.Element, x builder.Value) { e.ArgMax("n", x.Convert(ptx.C64)) })
	want("b is a second reduction", func(e *fuse.Element, x builder.Value) { e.Sum("a", x); e.Max("b", x) })
	want("cannot end its thread", func(e *fuse.Element, x builder.Value) { e.Kernel().ReturnIf(x.Lt(0)); e.Out("y", x) })
	want("cannot have a barrier", func(e *fuse.Element, x builder.Value) { e.Kernel().Barrier(); e.Out("y", x) })
	want("a warp operation", func(e *fuse.Element, x builder.Value) { e.Out("y", e.Kernel().WarpSum(x)) })

	// These show only when the function has ended, and name the line of NewMap.
	for message, define := range map[string]func(e *fuse.Element){
		"no Out and no reduction": func(*fuse.Element) {},
		"to give it a shape":      func(e *fuse.Element) { e.Sum("y", e.Const(ptx.F32, 1)) },
		"outside the block":       func(e *fuse.Element) { e.Kernel().If(e.Row().Gt(0), func() { e.Out("y", e.Col()) }) },
	} {
		_, _, line, _ := runtime.Caller(0)
		dt.WantError(t, fuse.NewMap("test", define).Err(), message, fmt.Sprintf("map_mistakes_test.go:%d", line+1))
	}
	dt.WantError(t, fuse.NewMap("test", nil).Run(s), "the function is nil")
	dt.WantError(t, fuse.NewMap("two words", func(e *fuse.Element) { e.Out("y", e.Row()) }).Err(), `"two words"`)
	dt.WantError(t, new(fuse.Map).Run(s), "not made by NewMap")
	dt.WantError(t, (*fuse.Map)(nil).Run(s), "not made by NewMap")
}

func TestMapRefusesBadOperands(t *testing.T) {
	s := dt.Stream(t)
	zeros := func(shape ...int) device.Matrix[float32] { return dt.Must(device.Zeros[float32](s, shape...))(t) }
	m := fuse.NewMap("test", func(e *fuse.Element) {
		v := e.In("x", ptx.F32).MulAdd(e.Scalar("alpha", ptx.F32), e.Scalar("n", ptx.U32).Convert(ptx.F32))
		e.Out("y", v)
		e.Sum("sum", v)
	})
	search := fuse.NewMap("search", func(e *fuse.Element) { e.ArgMax("where", e.In("x", ptx.F32)) })
	x, y, one, freed, where := zeros(2, 3), zeros(2, 3), zeros(1), zeros(2, 3), dt.Must(device.New[int32](s, 1))(t)
	dt.Check(t, freed.Free())
	for want, err := range map[string]error{
		`fuse: map "test": takes 5 operands (x, alpha, n, y, sum), not 1`: m.Run(s, x),

		"x must be a Matrix of f32, not device.Matrix[int32]": m.Run(s, where, 1, 1, y, one),
		"sum must be a Matrix of f32, not <nil>":              m.Run(s, x, 1, 1, y, nil),
		"alpha must be a number, not string":                  m.Run(s, x, "1", 1, y, one),
		"alpha is 1e+39, which is too large for float32":      m.Run(s, x, 1e39, 1, y, one),
		"alpha is (0+1i), whose imaginary part does not fit":  m.Run(s, x, 1i, 1, y, one),
		"n must be an integer, not float64":                   m.Run(s, x, 1, 1.5, y, one),
		"n is -1, which does not fit in uint32":               m.Run(s, x, 1, -1, y, one),
		"x: the matrix has been freed":                        m.Run(s, freed, 1, 1, y, one),
		"sum: the Matrix is the zero value":                   m.Run(s, x, 1, 1, y, device.Matrix[float32]{}),
		"the stream is nil":                                   m.Run(nil, x, 1, 1, y, one),
		"x (3×2) and y (2×3) do not broadcast":                m.Run(s, x.T(), 1, 1, y, one),
		"x (2×3) and y (2×1) do not broadcast":                m.Run(s, x, 1, 1, y.Col(0), one),
		"y (2×3) is written, and overlaps x (1×3)":            m.Run(s, y.Row(0), 1, 1, y, one),
		"sum (1×3) is written, and overlaps x":                m.Run(s, x, 1, 1, y, x.Row(0)),
		"sum (3×1) must have size 1 or that of the map":       m.Run(s, x, 1, 1, y, zeros(3)),
		"must have size 1 along the axes to reduce":           m.Run(s, x, 1, 1, zeros(2, 2, 3), zeros(2, 2, 3)),
		"more elements to choose from than an int32":          search.Run(s, one.Broadcast(1<<16, 1<<15), where),
	} {
		dt.WantError(t, err, want)
	}
	if n := s.Device().Stats().Launches; n != 0 {
		t.Errorf("%d kernels were launched", n)
	}
}

func TestMapPrintsItsPTX(t *testing.T) {
	const name = "count\n.entry */ é" // a name is only text
	for _, declare := range []func(*fuse.Element, string, builder.Value){(*fuse.Element).Out, (*fuse.Element).ArgMin} {
		m := fuse.NewMap("test", func(e *fuse.Element) { declare(e, name, e.In(name, ptx.F32).Add(e.Scalar(name, ptx.F32)).Exp()) })
		text := dt.Must(m.PTX(ptx.Classes()[0]))(t)
		if !strings.Contains(text, ".entry test(") || strings.Contains(text, "\n.entry */") {
			t.Errorf("the PTX is\n%s", text)
		}
		_, err := m.PTX(ptx.Class{})
		dt.WantError(t, err, `fuse: map "test"`)
		t.Run("assembles", func(t *testing.T) {
			ptxas.Need(t)
			dt.Must(ptxas.Assemble(t, text, ptx.Classes()[0].Target))(t)
		})
	}
}
