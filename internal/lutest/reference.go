package lutest

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// What is here comes from gonum in float64, or for complex types from plain loops in complex128. It does take O(n³).

// Factor returns LAPACK's factors, rounded to T, and its pivots.
func Factor[T dt.Number](a dt.Host[T]) (lu dt.Host[T], piv dt.Host[int32]) {
	batch, m, n := a.Shape[0], a.Shape[1], a.Shape[2]
	lu.Shape, piv.Shape = a.Shape, dt.Shape{batch, min(m, n), 1}
	for member := range batch {
		pivots := make([]int, min(m, n))
		if dt.IsComplex[T]() {
			factors := dt.Convert[complex128](a.Member(member))
			factorComplex(m, n, factors, pivots)
			lu.Data = append(lu.Data, dt.Convert[T](factors)...)
		} else {
			factors := dt.Convert[float64](a.Member(member))
			gonum.Implementation{}.Dgetrf(m, n, factors, max(n, 1), pivots)
			lu.Data = append(lu.Data, dt.Convert[T](factors)...)
		}
		for _, p := range pivots {
			piv.Data = append(piv.Data, int32(p))
		}
	}
	return lu, piv
}

// factorComplex chooses its pivots by |re| + |im|, as zgetrf does.
func factorComplex(m, n int, a []complex128, pivots []int) {
	for step := range pivots {
		size := func(i int) float64 { return math.Abs(real(a[i*n+step])) + math.Abs(imag(a[i*n+step])) }
		best := step
		for i := step + 1; i < m; i++ {
			if size(i) > size(best) {
				best = i
			}
		}
		pivots[step] = best
		for j := range n {
			a[step*n+j], a[best*n+j] = a[best*n+j], a[step*n+j]
		}
		for i := step + 1; i < m && size(step) != 0; i++ {
			a[i*n+step] /= a[step*n+step]
			for j := step + 1; j < n; j++ {
				a[i*n+j] -= a[i*n+step] * a[step*n+j]
			}
		}
	}
}

// Pivots returns the pivots of [Factor] for m×n members.
func Pivots[T dt.Number](m, n int, a []T) []int32 {
	_, piv := Factor(dt.Host[T]{Shape: dt.Shape{len(a) / (m * n), m, n}, Data: a})
	return piv.Data
}

// Norms returns the norm of each member.
func Norms[T dt.Number](kind lapack.MatrixNorm, a dt.Host[T]) dt.Host[T] {
	return dt.Tabulate(dt.Shape{a.Shape[0], 1, 1}, func(member, _, _ int) T { return dt.As[T](normOf(kind, a.Shape[1], a.Shape[2], a.Member(member))) })
}

func normOf[T dt.Number](kind lapack.MatrixNorm, m, n int, a []T) float64 {
	sizes := make([]float64, len(a))
	for i, v := range a {
		sizes[i] = dt.Abs(v)
	}
	return gonum.Implementation{}.Dlange(kind, m, n, sizes, max(n, 1), make([]float64, n))
}

// WantDeterminants checks both forms of the determinant of each member of a, which is well conditioned.
func WantDeterminants[T, R dt.Number](t testing.TB, a dt.Host[T], det, sign []T, logAbs []R) {
	t.Helper()
	lu, piv := Factor(a)
	n, signs := a.Shape[1], make([]T, a.Shape[0])
	unit := float64(n+1) * dt.Epsilon[T]()
	for member := range signs {
		phase, fraction, exponent := 1+0i, 1.0, 0
		for i, p := range piv.Member(member) {
			pivot := wide(lu.At(member, i, i))
			if phase *= direction(pivot); int(p) != i {
				phase = -phase
			}
			next, shift := math.Frexp(fraction * cmplx.Abs(pivot))
			fraction, exponent = next, exponent+shift
		}
		signs[member] = dt.As[T](phase)
		wantLog := math.Log(fraction) + float64(exponent)*math.Ln2
		dt.WantSmall(t, "logAbs", cmplx.Abs(wide(logAbs[member])-complex(wantLog, 0))/(unit+math.Abs(wantLog)*dt.Epsilon[T]()))
		dt.WantSmall(t, "the modulus of the sign", math.Abs(dt.Abs(sign[member])-1)/dt.Epsilon[T]()*10)

		// Out of range, it is enough for each part to lie between what the ends of the tolerance round to.
		got := wide(det[member])
		for _, part := range [][2]float64{{real(got), real(phase)}, {imag(got), imag(phase)}} {
			end := func(side float64) float64 {
				return real(wide(dt.As[T](math.Ldexp(fraction*(part[1]+side*dt.Threshold*unit), exponent))))
			}
			if within := end(-1) <= part[0] && part[0] <= end(1); !within {
				t.Fatalf("determinant %d is %v, and a part should be from %v to %v", member, got, end(-1), end(1))
			}
		}
	}
	dt.WantClose(t, sign, signs, ByType[T](0, dt.Threshold*unit))
}

// Inverse returns that of a regular n×n matrix.
func Inverse(n int, a []complex128) []complex128 {
	lu, x, pivots := slices.Clone(a), Identity[complex128](n), make([]int, n)
	factorComplex(n, n, lu, pivots)
	subtract := func(i, from int) {
		for j := range n {
			x[i*n+j] -= lu[i*n+from] * x[from*n+j]
		}
	}
	for i, p := range pivots {
		for j := range n {
			x[i*n+j], x[p*n+j] = x[p*n+j], x[i*n+j]
		}
		for from := range i {
			subtract(i, from)
		}
	}
	for i := n - 1; i >= 0; i-- {
		for from := i + 1; from < n; from++ {
			subtract(i, from)
		}
		for j := range n {
			x[i*n+j] /= lu[i*n+i]
		}
	}
	return x
}

// rcond returns 1 / (‖A‖·‖A⁻¹‖) for a regular n×n matrix.
func rcond[T dt.Number](kind lapack.MatrixNorm, n int, a []T) float64 {
	return 1 / (normOf(kind, n, n, a) * normOf(kind, n, n, Inverse(n, dt.Convert[complex128](a))))
}

// WantRconds checks estimates of 1 / (‖A‖·‖A⁻¹‖) for each member of a, which is well conditioned.
// They may be too large by the factor that LAPACK's tests allow, but not too small.
func WantRconds[T, R dt.Number](t testing.TB, kind lapack.MatrixNorm, a dt.Host[T], rconds []R) {
	t.Helper()
	n := a.Shape[1]
	if n == 0 {
		dt.WantClose(t, rconds, slices.Repeat([]R{1}, a.Shape[0]), 0)
		return
	}
	for member := range a.Shape[0] {
		got, exact := wide(rconds[member]), rcond(kind, n, a.Member(member))
		if ratio := real(got) / exact; ratio < 0.999 || ratio >= dt.Threshold || math.IsNaN(ratio) || imag(got) != 0 {
			t.Fatalf("rcond %d is %v, and the truth is %v", member, rconds[member], exact)
		}
	}
}
