package lapack

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// tridiagonalKinds give the diagonal and off-diagonal elements at i, from two random numbers and the precision.
var tridiagonalKinds = []struct {
	name string
	at   func(i, n int, x, y, eps float64) (d, e float64)
}{
	{"random", func(_, _ int, x, y, _ float64) (float64, float64) { return x, y }},
	{"zero", func(_, _ int, _, _, _ float64) (float64, float64) { return 0, 0 }},
	{"Toeplitz", func(_, _ int, _, _, _ float64) (float64, float64) { return 2, -1 }},
	{"Clement", func(i, n int, _, _, _ float64) (float64, float64) {
		return 0, math.Sqrt(float64((i + 1) * (n - i - 1)))
	}},
	{"Wilkinson", func(i, n int, _, _, _ float64) (float64, float64) { return math.Abs(float64(i) - float64(n-1)/2), 1 }},
	{"glued", func(i, _ int, _, _, eps float64) (float64, float64) {
		if i%11 == 10 {
			return 5, math.Sqrt(eps)
		}
		return math.Abs(float64(i%11 - 5)), 1
	}},
	{"clustered", func(i, _ int, x, y, eps float64) (float64, float64) { return float64(i%2) + 4*eps*x, 4 * eps * y }},
	{"nearly the identity", func(_, _ int, _, _, eps float64) (float64, float64) { return 1, eps }},
	{"graded", func(i, n int, x, y, eps float64) (float64, float64) {
		size := math.Pow(eps, 1.5*float64(i)/float64(n))
		return x * size, y * size
	}},
	{"any magnitude", func(_, _ int, x, y, eps float64) (float64, float64) {
		return math.Copysign(math.Pow(eps, math.Abs(x)), y), math.Pow(eps, math.Abs(y))
	}},
}

func TestTridiagonalEigen(t *testing.T) {
	dt.Both(t, func(t *testing.T) { testTridiagonalEigen[float32](t, 1, 3, 32, 70) }, func(t *testing.T) { testTridiagonalEigen[float64](t, 2, 17, 33, 66) })
}

func testTridiagonalEigen[R Float](t *testing.T, orders ...int) {
	s, batch, eps := dt.Stream(t), len(tridiagonalKinds), dt.Epsilon[R]()
	for _, n := range dt.Sizes(orders, 129, 256, 700) {
		random := dt.Random[float64](uint64(n), 2*n)
		both := dt.Tabulate(dt.Shape{batch, n, 2}, func(member, i, j int) R {
			d, e := tridiagonalKinds[member].at(i, n, random[2*i], random[2*i+1], eps)
			return R([]float64{d, e}[j])
		})
		input := dt.Place(t, s, dt.Padded, both.Data, batch, n, 2)
		solve := func(first, count int, vectors bool) (values, columns []R) {
			w := dt.Place(t, s, dt.Scattered, make([]R, batch*count), batch, count, 1)
			z := dt.Place(t, s, dt.ColumnMajor, make([]R, batch*n*count), batch, n, count)
			if !vectors {
				z.Matrix = device.Matrix[R]{}
			}
			dt.Check(t, tridiagonalEigen(s, input.Col(0), input.Slice(0, n-1, 1, 2), w.Matrix, z.Matrix, first))
			if vectors {
				columns = z.Result(t)
			}
			return w.Result(t), columns
		}

		w, z := solve(0, n, true)
		for member, kind := range tridiagonalKinds {
			wantTridiagonalEigen(t, fmt.Sprintf("%s, order %d", kind.name, n), eps, dt.Convert[float64](both.Member(member)),
				dt.Convert[float64](w[member*n:][:n]), dt.Convert[float64](z[member*n*n:][:n*n]))
		}
		if n%2 == 1 {
			alone, _ := solve(0, n, false)
			dt.WantClose(t, alone, w, 0)
			continue
		}
		first, count := n/3, n/2
		someValues, someVectors := solve(first, count, true)
		for member := range batch {
			dt.WantClose(t, someValues[member*count:][:count], w[member*n+first:][:count], 0)
		}
		worst := 0.0
		for i, x := range someVectors {
			worst = max(worst, math.Abs(float64(x-z[i/count*n+first+i%count])))
		}
		dt.WantSmall(t, "a range of the vectors", worst/eps)
	}
}

// wantTridiagonalEigen scales its errors by √n, which asks for more than LAPACK's tests do.
func wantTridiagonalEigen(t *testing.T, name string, eps float64, elements, w, z []float64) {
	t.Helper()
	n := len(w)
	d, e := make([]float64, n), make([]float64, n)
	for i := range n {
		d[i], e[i] = elements[2*i], elements[2*i+1]
	}
	want := slices.Clone(d)
	if !(gonum.Implementation{}).Dsterf(n, want, slices.Clone(e)) || !slices.IsSorted(w) {
		t.Fatalf("%s: the reference failed, or the values do not ascend: %v", name, w)
	}
	gram, vectors := make([]float64, n*n), blas64.General{Rows: n, Cols: n, Stride: n, Data: z}
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, vectors, vectors, 0, blas64.General{Rows: n, Cols: n, Stride: n, Data: gram})
	var values, residual, orthogonality float64
	for i := range n {
		values = max(values, math.Abs(w[i]-want[i]))
		gram[i*n+i]--
		for j := range n {
			r := (d[i] - w[j]) * z[i*n+j]
			if i > 0 {
				r += e[i-1] * z[(i-1)*n+j]
			}
			if i < n-1 {
				r += e[i] * z[(i+1)*n+j]
			}
			residual, orthogonality = max(residual, math.Abs(r)), max(orthogonality, math.Abs(gram[i*n+j]))
		}
	}
	unit := eps * math.Sqrt(float64(n))
	norm := max(-want[0], want[n-1], 1e-200)
	dt.WantSmall(t, name+": values", values/norm/unit)
	dt.WantSmall(t, name+": residual", residual/norm/unit)
	dt.WantSmall(t, name+": orthogonality", orthogonality/unit)
}

func TestTridiagonalEigenOfADiagonalIsExact(t *testing.T) {
	const n = 40
	s := dt.Stream(t)
	d := dt.Tabulate(dt.Shape{2, n, 1}, func(_, i, _ int) float32 { return float32(math.Pow(-3, float64(i/2-10))) })
	d.Data[n+7] = float32(math.NaN()) // which must not harm the first member
	w, z := dt.Must(device.New[float32](s, 2, n, 1))(t), dt.Must(device.New[float32](s, 2, n, n))(t)
	dt.Check(t, tridiagonalEigen(s, dt.Must(device.Upload(s, d.Data, 2, n, 1))(t), dt.Must(device.Zeros[float32](s, 2, n-1, 1))(t), w, z, 0))
	dt.WantClose(t, dt.Must(device.Download(s, w.Member(0)))(t), slices.Sorted(slices.Values(d.Member(0))), 0)
	for _, x := range dt.Must(device.Download(s, z.Member(0)))(t) {
		if x != 0 && x != 1 {
			t.Fatalf("a vector has the element %v", x)
		}
	}
}
