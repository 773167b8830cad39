package lapack_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

type qrShape struct{ batch, m, n int }

func (q qrShape) String() string { return fmt.Sprintf("%d×%d×%d", q.batch, q.m, q.n) }
func (q qrShape) size() int      { return q.batch * q.m * q.n }
func (q qrShape) count() int     { return min(q.m, q.n) }

// factoredQR is what Geqrf left, on the device and on the host.
type factoredQR[T lapack.Float] struct {
	qrShape
	a, tau          device.Matrix[T]
	packed, factors []T
}

func geqrf[T lapack.Float](t *testing.T, s *device.Stream, layout dt.Layout, shape qrShape, data []T) factoredQR[T] {
	t.Helper()
	a := dt.Place(t, s, layout, data, shape.batch, shape.m, shape.n)
	tau := dt.Place(t, s, layout, make([]T, shape.batch*shape.count()), shape.batch, shape.count(), 1)
	dt.Check(t, lapack.Geqrf(s, a.Matrix, tau.Matrix))
	return factoredQR[T]{shape, a.Matrix, tau.Matrix, a.Result(t), tau.Result(t)}
}

// reflector returns v from its leading 1 on, and tau.
func (f factoredQR[T]) reflector(member, j int) (v []float64, tau float64) {
	v = make([]float64, f.m-j)
	for i := range v {
		v[i] = float64(f.packed[(member*f.m+j+i)*f.n+j])
	}
	v[0] = 1
	return v, float64(f.factors[member*f.count()+j])
}

// times returns op(Q)·x.
func (f factoredQR[T]) times(member int, trans blas.Transpose, x []float64) []float64 {
	x = slices.Clone(x)
	for j := range f.count() {
		if trans == blas.NoTrans {
			j = f.count() - 1 - j
		}
		v, tau := f.reflector(member, j)
		floats.AddScaled(x[j:], -tau*floats.Dot(v, x[j:]), v)
	}
	return x
}

// probe returns M·x for a member of a row-major batch with rows×len(x) members, or with only its upper triangle.
func probe[T lapack.Float](data []T, member, rows int, x []float64, upper bool) []float64 {
	y := make([]float64, rows)
	for i := range y {
		for j, weight := range x {
			if !upper || j >= i {
				y[i] += float64(data[(member*rows+i)*len(x)+j]) * weight
			}
		}
	}
	return y
}

// qrUnit is the unit of error for m rows. It is stricter than LAPACK's m·ε.
func qrUnit[T lapack.Float](m int) float64 { return math.Sqrt(float64(m)) * dt.Epsilon[T]() }

// memberError returns the worse of the reflectors' distance from orthogonality,
// and the residual on a vector that weighs all of the original's columns alike.
func (f factoredQR[T]) memberError(member int, original []T, weights []float64) (worst float64) {
	x, column := slices.Clone(weights), make([]float64, f.m)
	for j := range x {
		for i := range column {
			column[i] = float64(original[(member*f.m+i)*f.n+j])
		}
		if norm := floats.Norm(column, 2); norm > 0 {
			x[j] /= norm
		}
	}
	got := f.times(member, blas.NoTrans, probe(f.packed, member, f.m, x, true))
	worst = floats.Distance(got, probe(original, member, f.m, x, false), 2) / floats.Norm(weights, 2)
	for j := range f.count() {
		if v, tau := f.reflector(member, j); tau != 0 {
			worst = max(worst, math.Abs(tau*floats.Dot(v, v)/2-1))
		}
	}
	return worst / qrUnit[T](f.m)
}

// check judges every member but those listed.
func (f factoredQR[T]) check(t testing.TB, what string, original []T, except ...int) {
	t.Helper()
	worst, weights := 0.0, dt.Random[float64](99, f.n)
	for member := range f.batch {
		if !slices.Contains(except, member) {
			worst = max(worst, f.memberError(member, original, weights))
		}
	}
	dt.WantSmall(t, fmt.Sprintf("%v, %s", f.qrShape, what), worst)
}
