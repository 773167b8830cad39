package linalg_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

// expect returns a function that checks a result's shape and elements, and frees it.
func expect[T dt.Number](t *testing.T, s *device.Stream, shape [3]int, want ...T) func(device.Matrix[T], error) {
	return func(m device.Matrix[T], err error) {
		t.Helper()
		dt.Check(t, err)
		if got := [3]int{m.Batch(), m.Rows(), m.Cols()}; got != shape {
			t.Fatalf("the shape is %v, want %v", got, shape)
		}
		dt.WantClose(t, dt.Must(device.Download(s, m))(t), want, 0)
		dt.Check(t, m.Free())
	}
}

func TestStructure(t *testing.T) {
	dt.Four(t, testStructure[float32], testStructure[float64], testStructure[complex64], testStructure[complex128])
}

func testStructure[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	expect[T](t, s, [3]int{1, 2, 2}, 1, 0, 0, 1)(linalg.Eye[T](s, 2))
	expect[T](t, s, [3]int{1, 0, 0})(linalg.Eye[T](s, 0))
	for _, layout := range dt.Layouts {
		values := []T{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
		a := dt.Place(t, s, layout, values, 2, 2, 3)
		before := s.Device().Stats().BytesInUse
		expect[T](t, s, [3]int{2, 2, 1}, 2, 6, 8, 12)(linalg.Diag(s, a.Matrix, 1))
		expect[T](t, s, [3]int{2, 0, 1})(linalg.Diag(s, a.Matrix, -2))
		expect[T](t, s, [3]int{2, 2, 3}, 0, 2, 3, 0, 0, 6, 0, 8, 9, 0, 0, 12)(linalg.Triu(s, a.Matrix, 1))
		expect[T](t, s, [3]int{2, 2, 3}, 1, 0, 0, 4, 5, 0, 7, 0, 0, 10, 11, 0)(linalg.Tril(s, a.Matrix, 0))
		expect[T](t, s, [3]int{2, 3, 3}, 0, 0, 0, 1, 0, 0, 0, 4, 0, 0, 0, 0, 7, 0, 0, 0, 10, 0)(linalg.DiagFlat(s, a.Col(0), -1))
		expect[T](t, s, [3]int{1, 4, 4}, 1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 4, 0, 0, 0, 0, 5)(linalg.DiagFlat(s, a.Member(0).Slice(0, 2, 0, 2), 0))
		expect[T](t, s, [3]int{2, 1, 1}, 0, 0)(linalg.DiagFlat(s, a.Slice(0, 0, 0, 3), 1))
		dt.WantClose(t, dt.Must(linalg.Trace(s, a.Matrix))(t), []T{6, 18}, 0)
		dt.WantClose(t, dt.Must(linalg.Trace(s, a.Slice(0, 0, 0, 0)))(t), []T{0, 0}, 0)
		dt.WantClose(t, dt.Must(linalg.Trace(s, a.Members(0, 0)))(t), nil, 0)
		dt.WantClose(t, a.Result(t), values, 0)
		if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
			t.Errorf("%d bytes were not freed", leaked)
		}
	}
}

func TestProducts(t *testing.T) {
	dt.Four(t, testProducts[float32], testProducts[float64], testProducts[complex64], testProducts[complex128])
}

func testProducts[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, layout := range dt.Layouts {
		a, rows := dt.Place(t, s, layout, []T{1, 2, 3, 4}, 1, 2, 2).Matrix, dt.Place(t, s, layout, []T{1, 10, -1, 0}, 2, 1, 2).Matrix
		expect[T](t, s, [3]int{2, 1, 2}, 31, 42, -1, -2)(linalg.MatMul(s, rows, a))
		expect[T](t, s, [3]int{1, 2, 2}, 0, 0, 0, 0)(linalg.MatMul(s, a.Slice(0, 2, 0, 0), a.Slice(0, 0, 0, 2)))
		expect[T](t, s, [3]int{2, 2, 4}, 1, 10, 2, 20, 3, 30, 4, 40, -1, 0, -2, 0, -3, 0, -4, 0)(linalg.Kron(s, a, rows))
		expect[T](t, s, [3]int{0, 2, 4})(linalg.Kron(s, a, rows.Members(0, 0)))
		expect[T](t, s, [3]int{1, 4, 2}, 1, 6, 2, 8, 3, 12, 6, 16)(linalg.KhatriRao(s, a, a.T()))
	}
}

func TestMatMulOfComplexMatrices(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	a := dt.Must(device.Upload(s, []complex64{1i, 2, 0, 1 + 1i}, 2, 2))(t)
	product := dt.Must(linalg.MatMul(s, a, a.T()))(t)
	dt.WantClose(t, dt.Must(device.Download(s, product))(t), []complex64{3, 2 + 2i, 2 + 2i, 2i}, 0)
}

func TestStructureAndProductErrors(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	a := dt.Must(device.Zeros[float64](s, 2, 3))(t)
	huge, before := a.Slice(0, 1, 0, 1).Broadcast(math.MaxInt32, math.MaxInt32>>8), s.Device().Stats().BytesInUse
	refused := func(part string) func(device.Matrix[float64], error) {
		return func(m device.Matrix[float64], err error) {
			t.Helper()
			dt.WantError(t, err, part)
			if m.Err() == nil || s.Device().Stats().BytesInUse != before {
				t.Errorf("%v came with a matrix, or left one allocated", err)
			}
		}
	}
	refused("linalg.MatMul: a (2×3) must have as many columns as b (2×3) has rows")(linalg.MatMul(s, a, a))
	refused("linalg.KhatriRao: a (2×3) and b (3×2) have different numbers of columns")(linalg.KhatriRao(s, a, a.T()))
	refused("a (2×2×3) and b (3×2×3) have different batch sizes")(linalg.Kron(s, a.Broadcast(2, 2, 3), a.Broadcast(3, 2, 3)))
	refused("a (2147483647×8388607) and b (2×3) would be 4294967294×25165821")(linalg.Kron(s, huge, a))
	refused("a (2147483647×2) would be 4294967294×4294967294")(linalg.DiagFlat(s, huge.Slice(0, huge.Rows(), 0, 2), 0))
	refused("linalg.Eye")(linalg.Eye[float64](s, -1))
	refused("offset")(linalg.DiagFlat(s, a, math.MinInt))
	refused("linalg.Triu: a: bad view")(linalg.Triu(s, a.Row(2), 0))
	refused("the stream is nil")(linalg.Diag(nil, a, 0))
}
