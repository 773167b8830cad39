package kronecker_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kronecker"
)

func TestSolveWithGivenFactors(t *testing.T) {
	dt.Four(t, testSolve[float32], testSolve[float64], testSolve[complex64], testSolve[complex128])
}

// testSolve makes up L, U and the interchanges, so that it needs no Getrf.
func testSolve[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	var op kronecker.Operator[T]
	var factors []dt.Host[T]
	for _, n := range []int{3, 11} {
		shape, piv := dt.Shape{1, n, n}, make([]int32, n)
		random := dt.RandomHost[T](uint64(n), shape)
		lu := dt.Tabulate(shape, func(_, i, j int) T {
			if i == j {
				return dt.As[T](2 + 1i)
			}
			return random.At(0, i, j) / 4
		})
		a := dt.Tabulate(shape, func(_, i, j int) (sum T) {
			for k := range min(i, j+1) {
				sum += lu.At(0, i, k) * lu.At(0, k, j)
			}
			if i <= j {
				sum += lu.At(0, i, j)
			}
			return sum
		})
		for i := n - 1; i >= 0; i-- {
			other := min(2*i+1, n-1)
			piv[i] = int32(other)
			for j := range n {
				a.Data[i*n+j], a.Data[other*n+j] = a.Data[other*n+j], a.Data[i*n+j]
			}
		}
		factors, op.Factors = append(factors, a), append(op.Factors, dt.PlaceAll(t, s, dt.Padded, lu)...)
		op.Pivots = append(op.Pivots, dt.Must(device.Upload(s, piv, n))(t))
	}
	b := dt.RandomHost[T](1, dt.Shape{2, 33, 3})
	x := dt.Place(t, s, dt.ColumnMajor, b.Data, 2, 33, 3)
	dt.Check(t, op.Apply(s, x.Matrix, x.Matrix))
	dt.WantSmall(t, "residual", dt.KronError(b, factors, dt.Host[T]{Shape: b.Shape, Data: x.Result(t)}))
}
