package smalllu_test

import (
	"fmt"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// factorInRegisters writes a kernel for one warp, which has a member in each group of lanes.
func factorInRegisters(class ptx.Class, t ptx.Type, lanes, n int) *builder.Kernel {
	k := builder.New("factor")
	g := tile.Lanes(k, class, lanes)
	a, det, info := tile.DeclareView(k, "a", t).Member(g.Index()), k.Ptr("det", t), k.Ptr("info", ptx.S32)
	f := smalllu.FactorRegisters(k, class, lanes, kernels.Unroll(kernels.CeilDiv(n, lanes), func(r int) []builder.Value {
		row := g.Rank().Add(r * lanes)
		return kernels.Unroll(n, func(j int) builder.Value { return a.At(row, j).When(row.Lt(n)).LoadOr(0, 100) })
	}))
	k.SyncWarp()
	for r, row := range f.Rows {
		for j, v := range row {
			a.At(f.Positions[r], j).When(f.Positions[r].Ge(0)).Store(0, v)
		}
	}
	last := g.Rank().Eq(lanes - 1)
	det.When(last).Store(g.Index(), f.Det())
	info.When(last).Store(g.Index(), f.Info)
	return k
}

func TestRegistersHaveTheFactorsOfGetrf(t *testing.T) {
	dt.Four(t, testRegisters[float32], testRegisters[float64], testRegisters[complex64], testRegisters[complex128])
}

func testRegisters[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, c := range [][2]int{{1, 1}, {1, 5}, {8, 3}, {4, 11}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			lanes, n := c[0], c[1]
			batch := builder.WarpSize / lanes
			data := dt.Random[T](1, batch*n*n)
			for i := range n {
				data[n*n+i*n+n/2] = 0
			}
			var lu, det [2]device.Matrix[T]
			var info [2]device.Matrix[int32]
			for i := range 2 {
				lu[i], det[i], info[i] = dt.Must(device.Upload(s, data, batch, n, n))(t), dt.Must(device.New[T](s, batch))(t), dt.Must(device.New[int32](s, batch))(t)
			}
			piv := dt.Must(device.New[int32](s, batch, n, 1))(t)
			dt.Check(t, s.Launch(factorInRegisters(s.Device().Info().Class(), device.TypeOf[T](), lanes, n), device.Grid{X: 1, Threads: builder.WarpSize}, lu[0], det[0], info[0]))
			dt.Check(t, lapack.Getrf(s, lu[1], piv, info[1]))
			dt.Check(t, lapack.Det(s, lu[1], piv, det[1]))
			dt.WantClose(t, dt.Must(device.Download(s, lu[0]))(t), dt.Must(device.Download(s, lu[1]))(t), 0)
			dt.WantClose(t, dt.Must(device.Download(s, info[0]))(t), dt.Must(device.Download(s, info[1]))(t), 0)
			dt.WantClose(t, dt.Must(device.Download(s, det[0]))(t), dt.Must(device.Download(s, det[1]))(t), 8*dt.Epsilon[T]())
		})
	}
}
