package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// Each of these calls has a kernel of its own for each element type.
func TestStructureInEveryElementType(t *testing.T) {
	t.Parallel()
	t.Run("f32", testElementType[float32])
	t.Run("f64", testElementType[float64])
	t.Run("s32", testElementType[int32])
	t.Run("s64", testElementType[int64])
	t.Run("u32", testElementType[uint32])
	t.Run("u64", testElementType[uint64])
	t.Run("c64", testElementType[complex64])
	t.Run("c128", testElementType[complex128])
}

func testElementType[T device.Scalar](t *testing.T) {
	s, values := dt.Stream(t), []T{1, 2, 3, 4, 5, 6}
	src, dst := dt.Must(device.Upload(s, values, 3, 2))(t), dt.Must(device.New[T](s, 3, 2))(t)
	index := dt.Must(device.Upload(s, []int32{2, 0, 1}))(t)
	want := func(err error, elements ...T) {
		t.Helper()
		dt.Check(t, err)
		dt.WantClose(t, fetch(t, s, dst), elements, 0)
	}
	want(blas.Fill(s, 7, dst), 7, 7, 7, 7, 7, 7)
	want(blas.Identity(s, dst), 1, 0, 0, 1, 0, 0)
	want(blas.Triu(s, 0, src, dst), 1, 2, 0, 4, 0, 0)
	want(blas.Gather(s, index, src, dst, device.Matrix[int32]{}), 5, 6, 1, 2, 3, 4)
	want(blas.Scatter(s, index, src, dst, device.Matrix[int32]{}), 3, 4, 5, 6, 1, 2)

	wantConverted(t, s, values, []complex64{1, 2, 3, 4, 5, 6})
	wantConverted(t, s, values, []complex128{1, 2, 3, 4, 5, 6})
	if !dt.IsComplex[T]() {
		wantConverted(t, s, values, []float32{1, 2, 3, 4, 5, 6})
		wantConverted(t, s, values, []float64{1, 2, 3, 4, 5, 6})
		wantConverted(t, s, values, []int32{1, 2, 3, 4, 5, 6})
		wantConverted(t, s, values, []int64{1, 2, 3, 4, 5, 6})
		wantConverted(t, s, values, []uint32{1, 2, 3, 4, 5, 6})
		wantConverted(t, s, values, []uint64{1, 2, 3, 4, 5, 6})
	}

	const n = 40 // which goes through tiles
	elements := counting[T](dt.Shape{1, n, n})
	square, transposed := dt.Must(device.Upload(s, elements, n, n))(t), dt.Must(device.New[T](s, n, n))(t)
	dt.Check(t, blas.Copy(s, square.T(), transposed))
	for i, got := range fetch(t, s, transposed) {
		if want := elements[i%n*n+i/n]; got != want {
			t.Fatalf("element %d of the transpose is %v, want %v", i, got, want)
		}
	}
}
