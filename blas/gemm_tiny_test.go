package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

func TestGemmOfTinyMembers(t *testing.T) {
	dt.Four(t, testGemmOfTinyMembers[float32], testGemmOfTinyMembers[float64], testGemmOfTinyMembers[complex64], testGemmOfTinyMembers[complex128])
}

// stagedBatch returns a batch of m×n×k products that is just long enough to be staged through shared memory.
func stagedBatch(s *device.Stream, m, n, k int) int {
	card := launch.Card(s)
	return tuning.Gemm.For(card).TinyElements*card.Multiprocessors/(max(m, n)*(min(m, n)+k)) + 1
}

// Wide products are transposed, and vectors that meet one matrix are joined.
func testGemmOfTinyMembers[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range []struct {
		m, n, k    int
		oneA, oneB bool
	}{{6, 6, 6, false, false}, {5, 13, 7, true, false}, {3, 1001, 3, false, true}, {13, 1, 16, true, false}, {1, 9, 12, false, true}} {
		layout := func(step int) dt.Layout { return factorLayouts[i*step%len(factorLayouts)] }
		g := gemmCase{stagedBatch(s, c.m, c.n, c.k), c.m, c.n, c.k, layout(2), layout(3), layout(1), -1.5 + 1i, complex(float64(i%3), 0)}
		members := map[bool]int{true: 1, false: g.batch}
		checkGemmOfBatches[T](t, s, g, members[c.oneA], members[c.oneB])
	}
}

// Here the batch has the shortest stride, as in a structure of arrays.
func TestGemmOfInterleavedMembers(t *testing.T) {
	const n = 5
	s := dt.Stream(t)
	batch := stagedBatch(s, n, n, n)
	interleaved := func(seed uint64) (dt.Host[float64], device.Matrix[float64]) {
		h := randomHost[float64](seed, dt.Shape{batch, n, n})
		m := dt.Must(device.New[float64](s, len(h.Data)))(t).Strided(0, h.Shape, [3]int{1, n * batch, batch})
		dt.Check(t, device.UploadTo(s, h.Data, m))
		return h, m
	}
	a, left := interleaved(1)
	b, right := interleaved(2)
	c, out := interleaved(3)
	dt.Check(t, blas.Gemm(s, blas.NoTrans, blas.NoTrans, 2, left, right, 1, out))
	dt.WantSmall(t, "C", dt.ProductError(dt.Host[float64]{Shape: c.Shape, Data: dt.Must(device.Download(s, out))(t)}, 2, a, b, 1, c))
}
