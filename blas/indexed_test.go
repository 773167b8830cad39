package blas_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestGatherAndScatter(t *testing.T) {
	dt.Both(t, testGatherAndScatter[float32], testGatherAndScatter[float64])
	t.Run("s32", testGatherAndScatter[int32])
}

func testGatherAndScatter[T device.Elem](t *testing.T) {
	s, draw := dt.Stream(t), rand.New(rand.NewPCG(2, 0))
	sizes := []int{0, 1, 2, 7, 50, 90}
	for trial := range 150 {
		batch, count, limit, cols := 1+draw.IntN(3), sizes[draw.IntN(6)], sizes[draw.IntN(6)], sizes[draw.IntN(5)]
		perhapsShared := func() int { return []int{1, batch}[draw.IntN(2)] }
		layout := func() dt.Layout { return dt.Layouts[draw.IntN(5)] }
		list := extent{perhapsShared(), count, 1}
		indices := tabulate(list, func(_, _, _ int) int32 {
			if limit == 0 || trial%3 == 0 && draw.IntN(8) == 0 {
				return []int32{-1, int32(limit), math.MaxInt32, math.MinInt32}[draw.IntN(4)]
			}
			return draw.Int32N(int32(limit))
		})

		routine, from, to := blas.Gather[T], extent{perhapsShared(), limit, cols}, extent{batch, count, cols}
		scatters := trial%2 == 1
		if scatters {
			routine, from[1], to[1] = blas.Scatter[T], count, limit
		}
		want, wantInfo := slices.Repeat([]T{stale}, to.count()), make([]int32, batch)
		for n := range batch * count {
			m, i := n/count, n%count
			source, target := int(indices[list.at(m, i, 0)]), i
			if source < 0 || source >= limit {
				wantInfo[m] = cmp.Or(wantInfo[m], int32(1+i))
				continue
			}
			if scatters {
				source, target = target, source
			}
			for j := range cols {
				want[to.at(m, target, j)] = T(1 + from.at(m, source, j))
			}
		}

		index, src := placeAs(t, s, layout(), list, indices), placeAs(t, s, layout(), from, counting[T](from))
		dst, info := placeStale[T](t, s, layout(), to), placeStale[int32](t, s, layout(), extent{1, batch, 1})
		dt.Check(t, routine(s, index.Matrix, src.Matrix, dst.Matrix, info.Matrix))
		dt.WantClose(t, dst.Result(t), want, 0)
		dt.WantClose(t, info.Result(t), wantInfo, 0)
	}
}
