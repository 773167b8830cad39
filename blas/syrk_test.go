package blas_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func inTriangle(uplo blas.Uplo, i, j int) bool { return i == j || (i > j) == (uplo == blas.Lower) }

// rankK is a call of Syrk or Herk, in which op(A) is n×k.
type rankK struct {
	uplo                  blas.Uplo
	transposed, hermitian bool
	alpha, beta           complex128
}

// checkRankK has place put each operand on the device. C gets NaN wherever it must not be read, and a marker beyond its triangle at times.
func checkRankK[T blas.Number](t testing.TB, s *device.Stream, r rankK, a, c dt.Host[T], placeA func(dt.Host[T]) device.Matrix[T], placeC func(dt.Host[T]) dt.Placed[T]) {
	t.Helper()
	trans, right := blas.NoTrans, a.T()
	if r.hermitian {
		r.alpha, r.beta, right = complex(real(r.alpha), 0), complex(real(r.beta), 0), dt.ConjAll(right)
	}
	if r.transposed {
		if trans = blas.Trans; r.hermitian {
			trans = blas.ConjTrans
		}
	}
	alpha, beta, nan := dt.As[T](r.alpha), dt.As[T](r.beta), dt.As[T](complex(math.NaN(), math.NaN()))
	withDiagonal := func(h dt.Host[T], imaginary float64) dt.Host[T] {
		return dt.Tabulate(h.Shape, func(member, i, j int) T {
			if i == j && r.hermitian {
				return dt.As[T](complex(dt.As[float64](h.At(member, i, j)), imaginary))
			}
			return h.At(member, i, j)
		})
	}
	given := withDiagonal(dt.ReadUnlessZero(beta, c), math.NaN())
	before := dt.Tabulate(c.Shape, func(member, i, j int) T {
		if inTriangle(r.uplo, i, j) {
			return given.At(member, i, j)
		}
		return []T{nan, 7}[(i+j/2)%2]
	})
	in, out := placeA(stored(trans, dt.ReadUnlessZero(alpha, a))), placeC(before)
	if r.hermitian {
		dt.Check(t, blas.Herk(s, r.uplo, trans, real(r.alpha), in, real(r.beta), out.Matrix))
	} else {
		dt.Check(t, blas.Syrk(s, r.uplo, trans, alpha, in, beta, out.Matrix))
	}

	// The other triangle is checked, and then replaced by the mirror image, which the whole product has too.
	got := dt.Host[T]{Shape: c.Shape, Data: out.Result(t)}
	mirrored := func(h dt.Host[T]) dt.Host[T] {
		return dt.Tabulate(h.Shape, func(member, i, j int) T {
			switch {
			case inTriangle(r.uplo, i, j):
				return h.At(member, i, j)
			case r.hermitian:
				return dt.Conj(h.At(member, j, i))
			}
			return h.At(member, j, i)
		})
	}
	for e, v := range got.Data {
		i, j := e/c.Shape[2]%c.Shape[1], e%c.Shape[2]
		if kept := v == before.Data[e] || math.IsNaN(dt.Abs(v)) && math.IsNaN(dt.Abs(before.Data[e])); !inTriangle(r.uplo, i, j) && !kept {
			t.Fatalf("%+v of %v: element (%d, %d) beyond the triangle became %v", r, a.Shape, i, j, v)
		} else if i == j && r.hermitian && imag(dt.As[complex128](v)) != 0 {
			t.Fatalf("%+v of %v: element %d of the diagonal is %v", r, a.Shape, i, v)
		}
	}
	dt.WantSmall(t, fmt.Sprintf("%+v of %v", r, a.Shape), dt.ProductError(mirrored(got), alpha, a, right, beta, mirrored(withDiagonal(c, 0))))
}

func TestSyrkAndHerk(t *testing.T) {
	dt.Four(t, testRankK[float32], testRankK[float64], testRankK[complex64], testRankK[complex128])
}

// The shapes reach every kernel, with and without split-K. The flags and layouts take turns, differently for each type.
func testRankK[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([]dt.Shape{
		{1, 1, 1}, {300, 5, 3}, {3, 20, 20}, {2, 21, 4}, {2, 4, 21}, {1, 3, 3000}, {2, 33, 35}, {1, 97, 9}, {1, 24, 1400},
		{2, 9, 0}, {0, 3, 3}, {2, 0, 3},
	}, dt.Shape{1, 1000, 515}, dt.Shape{1, 2112, 96}, dt.Shape{1, 130, 50_000}, dt.Shape{65537, 3, 2}, dt.Shape{65537, 5, 21}, dt.Shape{500, 65, 40}) {
		for way := range 2 {
			turn := i + way + device.TypeOf[T]().Size()/8
			r := rankK{[]blas.Uplo{blas.Lower, blas.Upper}[turn%2], turn/2%2 == 1, way == 1, -1.5 + 0.5i, []complex128{0.5 - 2i, 0, 1}[turn%3]}
			a, c := dt.RandomHost[T](1, shape), dt.RandomHost[T](2, dt.Shape{shape[0], shape[1], shape[1]})
			checkRankK(t, s, r, a, c,
				func(h dt.Host[T]) device.Matrix[T] { return dt.PlaceAll(t, s, dt.Layouts[way*turn%5], h)[0] },
				func(h dt.Host[T]) dt.Placed[T] {
					return dt.Place(t, s, dt.Layouts[way*(turn+2)%5], h.Data, h.Shape[0], h.Shape[1], h.Shape[2])
				})
		}
	}
}

func TestTriangleProductProperties(t *testing.T) {
	t.Parallel()
	dt.Properties{"Syrk f32": anyRankK[float32], "Syrk and Herk c128": anyRankK[complex128], "Trmm f64": anyTrmm[float64], "Trmm c64": anyTrmm[complex64]}.Check(t)
}

func anyRankK[T blas.Number](c *dt.Case) {
	batch, n := c.Square("c", 5000)
	k, scale := c.Size("k", 100_000, batch, max(n, 8), max(n, 8)), dt.DrawScale[T](c, "scale", 2)
	r := rankK{dt.OneOf(c, "uplo", blas.Lower, blas.Upper), c.Bool("transposed"), c.Bool("hermitian"), drawCoefficient[complex128](c, "alpha"), drawCoefficient[complex128](c, "beta")}
	checkRankK(c, c.Stream, r, dt.Values[T](c, "a", dt.Shape{batch, n, k}).Scaled(scale), dt.Values[T](c, "c", dt.Shape{batch, n, n}).Scaled(scale.Times(scale)),
		func(h dt.Host[T]) device.Matrix[T] { return dt.Input(c, "a", h) }, func(h dt.Host[T]) dt.Placed[T] { return dt.InOut(c, "c", h).Placed })
}

func TestHerkThatAddsNothingLeavesARealDiagonal(t *testing.T) {
	s := dt.Stream(t)
	c := dt.Must(device.Upload(s, []complex64{1 + 2i, 3i, 4i, 5 - 1i}, 2, 2))(t)
	dt.Check(t, blas.Herk(s, blas.Lower, blas.NoTrans, 0, dt.Must(device.New[complex64](s, 2, 3))(t), 1, c))
	dt.WantClose(t, dt.Must(device.Download(s, c))(t), []complex64{1, 3i, 4i, 5}, 0)
}

// The rows of A are all one vector, so only C is large. Trmm then takes it as pairs of neighbours.
func TestSyrkAndTrmmOfOver2To31Elements(t *testing.T) {
	dt.NeedLarge(t)
	const n = 46_400
	s := dt.Stream(t)
	a, c := dt.Must(device.Upload(s, []float32{1, 2}, 1, 2))(t), dt.Must(device.Zeros[float32](s, n, n))(t)
	dt.Check(t, blas.Syrk(s, blas.Lower, blas.NoTrans, 1, a.Broadcast(n, 2), 0, c))
	dt.WantClose(t, dt.Must(device.Download(s, c.Slice(n-2, n, n-2, n)))(t), []float32{5, 0, 5, 5}, 0)
	upper := dt.Must(device.Upload(s, []float32{2, 1, 0, 3}, 2, 2))(t)
	dt.Check(t, blas.Trmm(s, blas.Right, blas.Upper, blas.NoTrans, blas.NonUnit, 1, upper, c.Reshape(n*n/2, 2)))
	dt.WantClose(t, dt.Must(device.Download(s, c.Slice(n-2, n, n-2, n)))(t), []float32{10, 5, 10, 20}, 0)
}

func TestSyrkAndHerkRefuse(t *testing.T) {
	s := dt.Stream(t)
	m := func(shape ...int) device.Matrix[complex64] { return dt.Must(device.New[complex64](s, shape...))(t) }
	a, c := m(3, 4), m(3, 3)
	for want, err := range map[string]error{
		"blas.Syrk: c (3×3) must be 4×4 to go with aᵀ (4×3)": blas.Syrk(s, blas.Lower, blas.Trans, 1, a, 0, c),
		"blas.Herk: c (3×4) must be 3×3 to go with a (3×4)":  blas.Herk(s, blas.Lower, blas.NoTrans, 1, a, 0, m(3, 4)),
		"use Trans, or Herk":     blas.Syrk(s, blas.Lower, blas.ConjTrans, 1, a.T(), 0, c),
		"use ConjTrans, or Syrk": blas.Herk(s, blas.Lower, blas.Trans, 1, a.T(), 0, c),
		"not Lower or Upper":     blas.Syrk(s, 'A', blas.NoTrans, 1, a, 0, c),
		"not NoTrans":            blas.Herk(s, blas.Upper, 0, 1, a, 0, c),
		"overlaps a":             blas.Syrk(s, blas.Upper, blas.NoTrans, 1, c, 0, c),
		"different batch sizes":  blas.Syrk(s, blas.Upper, blas.NoTrans, 1, m(2, 3, 4), 0, c),
	} {
		dt.WantError(t, err, want)
	}
}
