package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestGemmOfTinyMembers(t *testing.T) {
	dt.Both(t, testGemmOfTinyMembers[float32], testGemmOfTinyMembers[float64])
}

// The batches are just long enough to be staged through shared memory, and end within a block.
func testGemmOfTinyMembers[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	enough := 1024 * s.Device().Info().Multiprocessors
	for i, shape := range [][3]int{{3, 3, 3}, {16, 16, 16}, {5, 13, 7}, {13, 1, 16}, {1, 9, 2}, {1, 1, 5}, {70, 4, 9}, {3, 1001, 3}, {enough/5 + 7, 2, 3}} {
		m, n, k := shape[0], shape[1], shape[2]
		batch := enough/(max(m, n)*(min(m, n)+k)) + 1
		for j := range 3 {
			layout := func(step int) dt.Layout { return factorLayouts[(i+step*j)%len(factorLayouts)] }
			checkSharedFactor[T](t, s, gemmCase{batch, m, n, k, layout(1), layout(2), layout(5), -1.5, float64((i + j) % 3)}, j == 1, j == 2)
		}
	}
}

// checkSharedFactor is checkGemm where one A, or one B, may serve all members.
func checkSharedFactor[T blas.Float](t *testing.T, s *device.Stream, g gemmCase, oneA, oneB bool) {
	t.Helper()
	factor := func(seed uint64, layout dt.Layout, one bool, rows, cols int) ([]T, device.Matrix[T]) {
		members := g.batch
		if one {
			members = 1
		}
		data := dt.Random[T](seed, members*rows*cols)
		return slices.Repeat(data, g.batch/members), dt.Place(t, s, layout, data, members, rows, cols).Matrix
	}
	a, left := factor(1, g.a, oneA, g.m, g.k)
	b, right := factor(2, g.b, oneB, g.k, g.n)
	c := dt.Random[T](3, g.batch*g.m*g.n)
	before := c
	if g.beta == 0 {
		before = slices.Repeat([]T{T(math.NaN())}, len(c))
	}
	out := dt.Place(t, s, g.c, before, g.batch, g.m, g.n)
	dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, T(g.alpha), left, right, T(g.beta), out.Matrix))
	dt.WantSmall(t, fmt.Sprintf("%+v, one A %v, one B %v", g, oneA, oneB), gemmError(g, a, b, c, out.Result(t)))
}

// Here the batch has the shortest stride, as in a structure of arrays.
func TestGemmOfInterleavedMembers(t *testing.T) {
	const n = 5
	s := dt.Stream(t)
	batch := 40*s.Device().Info().Multiprocessors + 3
	interleaved := func(data []float64) device.Matrix[float64] {
		m := dt.Must(device.New[float64](s, n*n*batch))(t).Strided(0, [3]int{batch, n, n}, [3]int{1, n * batch, batch})
		dt.Check(t, device.UploadTo(s, data, m))
		return m
	}
	a, b, c := dt.Random[float64](1, batch*n*n), dt.Random[float64](2, batch*n*n), dt.Random[float64](3, batch*n*n)
	out := interleaved(c)
	dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 2, interleaved(a), interleaved(b), 1, out))
	dt.WantSmall(t, "C", gemmError(gemmCase{batch: batch, m: n, n: n, k: n, alpha: 2, beta: 1}, a, b, c, dt.Must(device.Download(s, out))(t)))
}
