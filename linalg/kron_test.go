package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

// kronResidual returns ‖B − A·X‖ / (ε·‖A‖·‖X‖) in the maximum norm, of the worst member.
func kronResidual[T dt.Number](factors []dt.Host[T], x, b dt.Host[T]) (worst float64) {
	for member := range x.Shape[0] {
		y, scale, after := dt.Convert[complex128](x.Member(member)), 0.0, len(x.Member(member))
		for _, v := range y {
			scale = max(scale, dt.Abs(v))
		}
		for _, a := range factors {
			n, next, norm := a.Shape[1], make([]complex128, len(y)), 0.0
			after /= n
			elements := a.Member(member % a.Shape[0])
			for at := range y {
				i, sum := at/after%n, 0.0
				for j, v := range elements[i*n:][:n] {
					next[at], sum = next[at]+dt.As[complex128](v)*y[at+(j-i)*after], sum+dt.Abs(v)
				}
				norm = max(norm, sum)
			}
			y, scale = next, scale*norm
		}
		for at, v := range b.Member(member) {
			worst = max(worst, dt.Abs(y[at]-dt.As[complex128](v))/scale/dt.Epsilon[T]())
		}
	}
	return worst
}

func kronSolve[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, factors []dt.Host[T], b dt.Host[T]) (dt.Host[T], error) {
	t.Helper()
	x, err := linalg.KronSolve(s, dt.PlaceAll(t, s, layout, factors...), dt.PlaceAll(t, s, layout, b)[0])
	return dt.Host[T]{Shape: b.Shape, Data: dt.Must(device.Download(s, x))(t)}, err
}

type kronSystem struct {
	orders      []int
	batch, cols int
}

func checkKronSolve[T dt.Number](t *testing.T, s *device.Stream, layout dt.Layout, c kronSystem) {
	t.Helper()
	var factors []dt.Host[T]
	rows := 1
	for i, n := range c.orders {
		factors, rows = append(factors, dt.RandomHost[T](uint64(i+2), dt.Shape{[]int{1, c.batch}[i%2], n, n})), rows*n
	}
	b := dt.RandomHost[T](1, dt.Shape{c.batch, rows, c.cols})
	x, err := kronSolve(t, s, layout, factors, b)
	if dt.Check(t, err); rows > 0 {
		dt.WantSmall(t, fmt.Sprint(c, layout), kronResidual(factors, x, b))
	}
}

func TestKronSolve(t *testing.T) {
	dt.Four(t, testKronSolve[float32], testKronSolve[float64], testKronSolve[complex64], testKronSolve[complex128])
}

func testKronSolve[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, c := range dt.Sizes([]kronSystem{
		{[]int{8, 9}, 1, 5}, {[]int{2, 3, 1, 2, 4, 2}, 3, 1}, {[]int{64, 3}, 1, 2}, {[]int{2, 65, 2}, 2, 2}, {[]int{7, 17}, 2, 1},
		{nil, 1, 2}, {[]int{3, 0}, 1, 2}, {[]int{3, 2}, 0, 2}, {[]int{3, 2}, 1, 0},
	}, kronSystem{[]int{64, 64, 64}, 1, 1}, kronSystem{[]int{13, 200, 31}, 2, 3}, kronSystem{[]int{2, 3}, 65537, 1}) {
		checkKronSolve[T](t, s, dt.Packed, c)
		checkKronSolve[T](t, s, dt.Layouts[1+i%4], c)
	}
}

func TestKronSolveOnEachTarget(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkKronSolve[float64](t, s, dt.Padded, kronSystem{[]int{3, 11}, 1, 3})
	})
}

// B is in the range of A's large singular values, where a product with the inverses leaves a large residual.
func TestKronSolveIsStableForIllConditionedFactors(t *testing.T) {
	s := dt.Stream(t)
	hilbert := func(n int) dt.Host[float64] {
		return dt.Tabulate(dt.Shape{1, n, n}, func(_, i, j int) float64 { return 1 / float64(i+j+1) })
	}
	hosts, shape := []dt.Host[float64]{hilbert(10), hilbert(9)}, dt.Shape{1, 90, 2}
	factors := dt.PlaceAll(t, s, dt.Packed, hosts...)
	b := dt.Must(linalg.KronMul(s, factors, dt.PlaceAll(t, s, dt.Packed, dt.RandomHost[float64](1, shape))[0]))(t)
	host := func(m device.Matrix[float64]) dt.Host[float64] {
		return dt.Host[float64]{Shape: shape, Data: dt.Must(device.Download(s, m))(t)}
	}
	dt.WantSmall(t, "residual", kronResidual(hosts, host(dt.Must(linalg.KronSolve(s, factors, b))(t)), host(b)))

	inverses := []device.Matrix[float64]{dt.Must(linalg.Inv(s, factors[0]))(t), dt.Must(linalg.Inv(s, factors[1]))(t)}
	if r := kronResidual(hosts, host(dt.Must(linalg.KronMul(s, inverses, b))(t)), host(b)); r < 10*dt.Threshold {
		t.Errorf("the inverses leave a residual of only %g, so the case is too easy", r)
	}
}

func TestKronSolveDividesByAPivotWhoseReciprocalOverflows(t *testing.T) {
	const tiny = 0x1p-1030
	factors := []dt.Host[float64]{{Shape: dt.Shape{1, 2, 2}, Data: []float64{1, 1, 0, tiny}}}
	x, err := kronSolve(t, dt.Stream(t), dt.Packed, factors, dt.Host[float64]{Shape: dt.Shape{1, 2, 1}, Data: []float64{5, 3 * tiny}})
	dt.Check(t, err)
	dt.WantClose(t, x.Data, []float64{2, 3}, 0)
}

func TestKronSolveNamesTheFactorThatFails(t *testing.T) {
	s, nan := dt.Stream(t), math.NaN()
	factors := []dt.Host[float64]{
		{Shape: dt.Shape{4, 2, 2}, Data: []float64{2, 0, 0, 2, 2, 0, 0, 2, 1e200, 0, 0, 1e200, 1, nan, 0, 1}},
		{Shape: dt.Shape{4, 2, 2}, Data: []float64{0, 1, 1, 0, 1, 2, 2, 4, 0, 1e-200, 1e-200, 0, 0, 0, 0, 0}},
	}
	x, err := kronSolve(t, s, dt.Packed, factors, dt.Tabulate(dt.Shape{4, 4, 1}, func(_, i, _ int) float64 { return float64(2 * i) }))
	var failed linalg.BatchError
	if !errors.As(err, &failed) || len(failed) != 2 || !errors.Is(failed[0], linalg.ErrSingular) || !errors.Is(failed[1], linalg.ErrNotFinite) {
		t.Fatalf("got %v", err)
	}
	dt.WantError(t, failed[0], "member 1: factors[1]: the matrix is singular at pivot 1")
	dt.WantError(t, failed[1], "member 3: factors[0]")
	dt.WantClose(t, x.Member(0), []float64{1, 0, 3, 2}, 0)
	dt.WantClose(t, x.Member(2), []float64{2, 0, 6, 4}, 1e-15)
}

func TestKronFunctionsCheckShapes(t *testing.T) {
	s := dt.Stream(t)
	m := func(shape ...int) device.Matrix[float32] { return dt.Must(linalg.Full[float32](s, 1, shape...))(t) }
	factors := []device.Matrix[float32]{m(2, 2), m(3, 2)}
	carried := func(m device.Matrix[float32], _ error) error { return m.Err() }
	for want, err := range map[string]error{
		"linalg.KronSolve: factors[1] (3×2) is not square":                        carried(linalg.KronSolve(s, factors, m(4))),
		"linalg.KronSolve: b (4×1) must have 2 rows to go with the factors (2×2)": carried(linalg.KronSolve(s, factors[:1], m(4))),
		"linalg.KronMul: x (6×1) must have 4 rows":                                carried(linalg.KronMul(s, factors, m(6))),
		"linalg.MTTKRP: tensor (4×1)":                                             carried(linalg.MTTKRP(s, m(4), factors, 0)),
	} {
		if dt.WantError(t, err, want); !errors.Is(err, device.ErrShape) {
			t.Errorf("%v is no ErrShape", err)
		}
	}
	dt.WantClose(t, dt.Must(device.Download(s, dt.Must(linalg.MTTKRP(s, m(2, 2, 3), factors, 0))(t)))(t), []float32{3, 3, 3, 3, 3, 3, 3, 3}, 0)
}
