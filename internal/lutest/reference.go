package lutest

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// What is here comes from gonum in float64, and does take O(n³).

// Factor returns LAPACK's factors, rounded to T, and its pivots.
func Factor[T dt.Float](a dt.Host[T]) (lu dt.Host[T], piv dt.Host[int32]) {
	batch, m, n := a.Shape[0], a.Shape[1], a.Shape[2]
	lu.Shape, piv.Shape = a.Shape, dt.Shape{batch, min(m, n), 1}
	for member := range batch {
		factors, pivots := dt.Convert[float64](a.Member(member)), make([]int, min(m, n))
		gonum.Implementation{}.Dgetrf(m, n, factors, max(n, 1), pivots)
		lu.Data = append(lu.Data, dt.Convert[T](factors)...)
		for _, p := range pivots {
			piv.Data = append(piv.Data, int32(p))
		}
	}
	return lu, piv
}

// Pivots returns the pivots of [Factor] for m×n members.
func Pivots[T dt.Float](m, n int, a []T) []int32 {
	_, piv := Factor(dt.Host[T]{Shape: dt.Shape{len(a) / (m * n), m, n}, Data: a})
	return piv.Data
}

// Norms returns the norm of each member.
func Norms[T dt.Float](kind lapack.MatrixNorm, a dt.Host[T]) dt.Host[T] {
	m, n := a.Shape[1], a.Shape[2]
	return dt.Tabulate(dt.Shape{a.Shape[0], 1, 1}, func(member, _, _ int) T {
		return T(gonum.Implementation{}.Dlange(kind, m, n, dt.Convert[float64](a.Member(member)), max(n, 1), make([]float64, n)))
	})
}

// WantDeterminants checks both forms of the determinant of each member of a, which is well conditioned.
func WantDeterminants[T dt.Float](t testing.TB, a dt.Host[T], det, sign, logAbs []T) {
	t.Helper()
	lu, piv := Factor(a)
	n, signs := a.Shape[1], make([]T, a.Shape[0])
	unit := float64(n+1) * dt.Epsilon[T]()
	for member := range signs {
		fraction, exponent := 1.0, 0
		for i, p := range piv.Member(member) {
			if int(p) != i {
				fraction = -fraction
			}
			next, shift := math.Frexp(fraction * float64(lu.At(member, i, i)))
			fraction, exponent = next, exponent+shift
		}
		signs[member] = T(math.Copysign(1, fraction))
		wantLog := math.Log(math.Abs(fraction)) + float64(exponent)*math.Ln2
		dt.WantSmall(t, "logAbs", math.Abs(float64(logAbs[member])-wantLog)/(unit+math.Abs(wantLog)*dt.Epsilon[T]()))

		// Out of range, it is enough to lie between what the ends of the tolerance round to.
		ends := []T{T(math.Ldexp(fraction*(1-dt.Threshold*unit), exponent)), T(math.Ldexp(fraction*(1+dt.Threshold*unit), exponent))}
		if within := slices.Min(ends) <= det[member] && det[member] <= slices.Max(ends); !within {
			t.Fatalf("determinant %d is %v, want within %v", member, det[member], ends)
		}
	}
	dt.WantClose(t, sign, signs, 0)
}

// WantRconds checks estimates of 1 / (‖A‖·‖A⁻¹‖) for each member of a, which is well
// conditioned. They may be too large by the factor that LAPACK's tests allow, but not too small.
func WantRconds[T dt.Float](t testing.TB, kind lapack.MatrixNorm, a dt.Host[T], rconds []T) {
	t.Helper()
	n, host := a.Shape[1], gonum.Implementation{}
	if n == 0 {
		dt.WantClose(t, rconds, slices.Repeat([]T{1}, a.Shape[0]), 0)
		return
	}
	for member := range a.Shape[0] {
		x, piv, work := dt.Convert[float64](a.Member(member)), make([]int, n), make([]float64, n)
		size := host.Dlange(kind, n, n, x, n, work)
		host.Dgetrf(n, n, x, n, piv)
		host.Dgetri(n, x, n, piv, work, n)
		exact := 1 / (size * host.Dlange(kind, n, n, x, n, work))
		if ratio := float64(rconds[member]) / exact; ratio < 0.999 || ratio >= dt.Threshold || math.IsNaN(ratio) {
			t.Fatalf("rcond %d is %v, and the truth is %v", member, rconds[member], exact)
		}
	}
}
