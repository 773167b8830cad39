package tile_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// copyBatch copies a batch, and reports the shape that the launch gave it.
func copyBatch() *builder.Kernel {
	k := builder.New("copy")
	src, shape, dst := tile.DeclareMatrix(k, "src", ptx.F32), k.Ptr("shape", ptx.S32), tile.DeclareView(k, "dst", ptx.F32)
	part := src.From(1, k.Const(ptx.S64, 2)).T()
	for i, size := range []builder.Operand{src.Batch, src.Rows, src.Cols, part.Rows, part.Cols} {
		shape.Store(i, size)
	}
	k.For(0, src.Batch, 1, func(member builder.Value) {
		k.For(0, src.Rows, 1, func(i builder.Value) {
			k.For(0, src.Cols, 1, func(j builder.Value) { dst.Member(member).At(i, j).Store(0, src.Member(member).T().At(j, i).Load(0)) })
		})
	})
	return k
}

func TestLaunchFillsViews(t *testing.T) {
	s, k, data := dt.Stream(t), copyBatch(), dt.Random[float32](1, 2*3*7)
	shape, grid := dt.Must(device.New[int32](s, 5))(t), device.Grid{X: 1, Threads: 1}
	for i, layout := range dt.Layouts {
		src, dst := dt.Place(t, s, layout, data, 2, 3, 7), dt.Place(t, s, dt.Layouts[(i+1)%len(dt.Layouts)], make([]float32, len(data)), 2, 3, 7)
		dt.Check(t, s.Launch(k, grid, src.Matrix, shape, dst.Matrix))
		dt.WantClose(t, dst.Result(t), data, 0)
		dt.WantClose(t, dt.Must(device.Download(s, shape))(t), []int32{2, 3, 7, 5, 2}, 0)
	}
	dt.Check(t, s.Launch(k, grid, nil, shape, nil))
	dt.WantClose(t, dt.Must(device.Download(s, shape))(t), []int32{0, 0, 0, -2, -1}, 0)

	one := dt.Must(device.New[float32](s, 1))(t)
	dt.WantError(t, s.Launch(k, grid, one, shape), "takes 3 arguments (src, shape, dst), not 2")
	dt.WantError(t, s.Launch(k, grid, one, shape, shape), "argument 3 (dst)", "f32")
}

func TestEvery(t *testing.T) {
	onEachClass(t, 8, func(r *rig[float32]) {
		h, thread, own := integers[float32](6, 9, 7), tile.Lanes(r.Kernel, r.class, 1), tile.Blocked(tile.Spread{Size: 4}, tile.Spread{Size: 4})
		for _, layout := range dt.Layouts {
			// A grid of 4×2 threads holds 16×8 elements, which reach past both edges.
			cyclic := func(v tile.View) tile.View {
				return v.From(r.ThreadID().Shr(1), r.ThreadID().And(1)).Every(r.Kernel, r.Const(ptx.S32, 4), 2)
			}
			x := thread.Load(cyclic(r.input(h, layout)), own)
			x.Store(cyclic(expectOf(r, "copy", h, layout)))
			x.Store(cyclic(r.expect("padded", window(h, 0, 0, 16, 8, 0)).AssumeAligned(4)))
			x.Store(r.expect("thread by thread", matrixOf(32, 4, func(i, j int) float32 {
				return window(h, i/8+i%4*4, i/4%2+j*2, 1, 1, 0).Data[0]
			})).From(r.ThreadID().Mul(4), 0))
		}
	})
}
