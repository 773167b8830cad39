package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// gemmCase is a batch of m×k by k×n products, and how its operands lie in memory.
type gemmCase struct {
	batch, m, n, k int
	a, b, c        dt.Layout
	alpha, beta    float64
}

// transposedPacked is column-major and aligned, and reaches Gemm through its flags.
const transposedPacked dt.Layout = "transposed"

func placeFactor[T blas.Float](t *testing.T, s *device.Stream, layout dt.Layout, data []T, batch, rows, cols int) (device.Matrix[T], blas.Transpose) {
	t.Helper()
	if layout != transposedPacked {
		return dt.Place(t, s, layout, data, batch, rows, cols).Matrix, blas.NoTrans
	}
	m := dt.Must(device.New[T](s, batch, cols, rows))(t)
	dt.Check(t, device.UploadTo(s, m.T(), data))
	return m, blas.Trans
}

// checkGemm compares every element, or in a large product a sample that reaches every row and column.
func checkGemm[T blas.Float](t *testing.T, s *device.Stream, g gemmCase) {
	t.Helper()
	a, b, c := dt.Random[T](1, g.batch*g.m*g.k), dt.Random[T](2, g.batch*g.k*g.n), dt.Random[T](3, g.batch*g.m*g.n)
	before := c
	if g.beta == 0 {
		before = slices.Repeat([]T{T(math.NaN())}, len(c))
	}
	left, transA := placeFactor(t, s, g.a, a, g.batch, g.m, g.k)
	right, transB := placeFactor(t, s, g.b, b, g.batch, g.k, g.n)
	out := dt.Place(t, s, g.c, before, g.batch, g.m, g.n)
	dt.Check(t, blas.Gemm(s, transA, transB, T(g.alpha), left, right, T(g.beta), out.Matrix))

	got, step, worst := out.Result(t), 1, 0.0
	if len(c)*g.k > 1<<26 {
		step = 61
	}
	for e := 0; e < len(got); e += step {
		member, i, j := e/(g.m*g.n), e/g.n%g.m, e%g.n
		want := g.beta * float64(c[e])
		size := math.Abs(want) + math.SmallestNonzeroFloat64
		for l := range g.k {
			term := g.alpha * float64(a[(member*g.m+i)*g.k+l]) * float64(b[(member*g.k+l)*g.n+j])
			want, size = want+term, size+math.Abs(term)
		}
		worst = max(worst, math.Abs(float64(got[e])-want)/size/dt.Epsilon[T]())
	}
	dt.WantSmall(t, fmt.Sprintf("%+v", g), worst)
}

var factorLayouts = append([]dt.Layout{transposedPacked}, dt.Layouts...)

func TestGemm(t *testing.T) { dt.Both(t, testGemm[float32], testGemm[float64]) }

func testGemm[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	shapes := dt.Sizes([][4]int{
		{1, 1, 1, 1}, {70, 3, 3, 3}, {3, 16, 16, 16}, {2, 4, 2, 700}, {1, 1, 1, 20000}, {2, 1, 70, 40}, {2, 70, 1, 40},
		{1, 32, 32, 32}, {2, 33, 31, 17}, {1, 40, 36, 100}, {1, 300, 20, 1}, {1, 20, 24, 2100},
	}, [4]int{1, 1500, 1400, 300}, [4]int{1, 32, 32, 70000}, [4]int{300, 65, 70, 90}, [4]int{1, 260, 250, 5000})
	for i, shape := range shapes {
		for j, layout := range factorLayouts {
			checkGemm[T](t, s, gemmCase{
				shape[0], shape[1], shape[2], shape[3], layout, factorLayouts[(i+j)%len(factorLayouts)], dt.Layouts[(i+2*j)%len(dt.Layouts)],
				-1.5, float64(j % 3),
			})
		}
	}
}

func TestGemmTiles(t *testing.T) { dt.Both(t, testGemmTiles[float32], testGemmTiles[float64]) }

// The batch fills the device, so that each tile size is the best for the matrices that it just covers.
func testGemmTiles[T blas.Float](t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		batch, turn := s.Device().Info().Multiprocessors, int(s.Device().Info().Target)
		for i, size := range []int{32, 64, 128} {
			a, b := factorLayouts[(turn+i)%4], factorLayouts[(turn/4+i)%4]
			checkGemm[T](t, s, gemmCase{batch, size - 4, size - 1, 100, a, b, dt.Packed, 1, 1})
		}
	})
}

func TestGemmOfAnyShape(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	size, factorLayout := rapid.IntRange(0, 70), rapid.SampledFrom(factorLayouts)
	scalar := rapid.SampledFrom([]float64{0, 1, -1, 0.375})
	cases := rapid.Custom(func(r *rapid.T) gemmCase {
		return gemmCase{
			rapid.IntRange(0, 3).Draw(r, "batch"), size.Draw(r, "m"), size.Draw(r, "n"), size.Draw(r, "k"),
			factorLayout.Draw(r, "a"), factorLayout.Draw(r, "b"), rapid.SampledFrom(dt.Layouts).Draw(r, "c"),
			scalar.Draw(r, "alpha"), scalar.Draw(r, "beta"),
		}
	})
	for seed := range 100 {
		checkGemm[float64](t, s, cases.Example(seed))
	}
}
