package builder_test

import (
	"fmt"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestBlockReduce(t *testing.T) {
	for _, c := range []struct {
		threads int
		fixed   bool
	}{{1, false}, {32, true}, {45, true}, {96, true}, {100, false}, {1024, false}, {1024, true}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			p := newProbe[complex64](c.threads)
			if c.fixed {
				p.RequireThreads(c.threads)
			}
			values := kernels.Unroll(c.threads, func(i int) complex64 { return complex(float32(i*37%101), float32(i%7)) })
			var sum complex64
			for _, v := range values {
				sum += v
			}
			own := p.in.Load(p.ThreadID())
			p.expect("sum", p.BlockSum(own), func(int) complex64 { return sum })
			largest := slices.Max(dt.Convert[float32](values))
			p.expect("maximum", p.BlockReduce(own.Real(), tile.Max), func(int) complex64 { return complex(largest, 0) })
			total := p.Var(ptx.C64, 0)
			p.For(1, 4, 1, func(turn builder.Value) { total.Set(p.BlockSum(own.Mul(turn.Convert(ptx.F32))).Add(total)) })
			p.expect("in a loop", total.Get(), func(int) complex64 { return 6 * sum })
			p.run(t, ptx.SM75, values, 0)
		})
	}
}
