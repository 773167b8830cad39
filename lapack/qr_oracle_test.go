package lapack_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/cmplxs"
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
type factoredQR[T blas.Number] struct {
	qrShape
	a, tau          device.Matrix[T]
	packed, factors []T
}

func geqrf[T blas.Number](t *testing.T, s *device.Stream, layout dt.Layout, shape qrShape, data []T) factoredQR[T] {
	t.Helper()
	a := dt.Place(t, s, layout, data, shape.batch, shape.m, shape.n)
	tau := dt.Place(t, s, layout, make([]T, shape.batch*shape.count()), shape.batch, shape.count(), 1)
	dt.Check(t, lapack.Geqrf(s, a.Matrix, tau.Matrix))
	return factoredQR[T]{shape, a.Matrix, tau.Matrix, a.Result(t), tau.Result(t)}
}

// hostGeqrf factors a row-major matrix by the textbook formulas, with LAPACK's conventions and no care for the range.
func hostGeqrf(m, n int, a, tau []complex128) {
	for j := range min(m, n) {
		v := make([]complex128, m-j)
		for i := range v {
			v[i] = a[(j+i)*n+j]
		}
		alpha, beta := v[0], complex(-math.Copysign(cmplxs.Norm(v, 2), real(v[0])), 0)
		if tau[j] = 0; imag(alpha) == 0 && cmplxs.Norm(v[1:], 2) == 0 {
			continue
		}
		cmplxs.Scale(1/(alpha-beta), v)
		v[0], tau[j] = 1, (beta-alpha)/beta
		for col := j + 1; col < n; col++ {
			var product complex128
			for i, element := range v {
				product += cmplx.Conj(element*tau[j]) * a[(j+i)*n+col]
			}
			for i, element := range v {
				a[(j+i)*n+col] -= element * product
			}
		}
		for i, element := range v {
			a[(j+i)*n+j] = element
		}
		a[j*n+j] = beta
	}
}

// reflector returns v from its leading 1 on, and tau.
func (f factoredQR[T]) reflector(member, j int) (v []complex128, tau complex128) {
	v = make([]complex128, f.m-j)
	for i := range v {
		v[i] = dt.As[complex128](f.packed[(member*f.m+j+i)*f.n+j])
	}
	v[0] = 1
	return v, dt.As[complex128](f.factors[member*f.count()+j])
}

// times returns op(Q)·x. Unlike a caller's flags, op may conjugate without transposing.
func (f factoredQR[T]) times(member int, op qrOp, x []complex128) []complex128 {
	x = slices.Clone(x)
	for j := range f.count() {
		if !op.transposed {
			j = f.count() - 1 - j
		}
		v, tau := f.reflector(member, j)
		if op.conjugated {
			tau = cmplx.Conj(tau)
		}
		for i := range v {
			if op.conjugated != op.transposed {
				v[i] = cmplx.Conj(v[i])
			}
		}
		cmplxs.AddScaled(x[j:], -tau*cmplxs.Dot(v, x[j:]), v)
	}
	return x
}

// qrOp says what is done to Q before it multiplies from the left.
type qrOp struct{ transposed, conjugated bool }

// opOf returns what Ormqr multiplies C by on the left, or Cᵀ if side is Right.
func opOf(side blas.Side, trans blas.Transpose) qrOp {
	return qrOp{(trans != blas.NoTrans) != (side == blas.Right), trans == blas.ConjTrans}
}

// probe returns M·x for a member of a row-major batch with rows×len(x) members, or with only its upper triangle.
func probe[T blas.Number](data []T, member, rows int, x []float64, upper bool) []complex128 {
	y := make([]complex128, rows)
	for i := range y {
		for j, weight := range x {
			if !upper || j >= i {
				y[i] += dt.As[complex128](data[(member*rows+i)*len(x)+j]) * complex(weight, 0)
			}
		}
	}
	return y
}

// qrUnit is the unit of error for m rows. It is stricter than LAPACK's m·ε.
func qrUnit[T blas.Number](m int) float64 { return math.Sqrt(float64(m)) * dt.Epsilon[T]() }

// memberError returns the worse of the reflectors' distance from being unitary, and the residual on a vector
// that weighs all of the original's columns alike. It is infinite if the diagonal of R is not real.
func (f factoredQR[T]) memberError(member int, original []T, weights []float64) (worst float64) {
	x, column := slices.Clone(weights), make([]complex128, f.m)
	for j := range x {
		for i := range column {
			column[i] = dt.As[complex128](original[(member*f.m+i)*f.n+j])
		}
		if norm := cmplxs.Norm(column, 2); norm > 0 {
			x[j] /= norm
		}
	}
	got := f.times(member, qrOp{}, probe(f.packed, member, f.m, x, true))
	worst = cmplxs.Distance(got, probe(original, member, f.m, x, false), 2) / floats.Norm(weights, 2)
	for j := range f.count() {
		if v, tau := f.reflector(member, j); tau != 0 {
			worst = max(worst, math.Abs(real(cmplxs.Dot(v, v))/real(2/tau)-1))
		}
		if imag(dt.As[complex128](f.packed[(member*f.m+j)*f.n+j])) != 0 {
			return math.Inf(1)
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
