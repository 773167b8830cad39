// Package choleskytest makes positive definite matrices for tests, and judges their Cholesky factors on the host.
package choleskytest

import (
	"math"
	"math/cmplx"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// Definite returns the lower triangles of random Hermitian matrices that are well-conditioned and positive definite.
// What a routine must ignore is NaN: all above the diagonal, and the imaginary parts on it.
func Definite[T dt.Number](seed uint64, batch, n int) dt.Host[T] {
	shape := dt.Shape{batch, n, n}
	random := dt.Host[T]{Shape: shape, Data: dt.Random[T](seed, shape.Len())}
	return dt.Tabulate(shape, func(member, i, j int) T {
		switch x := random.At(member, i, j); {
		case i < j:
			return dt.As[T](cmplx.NaN())
		case i == j: // beyond the spectrum of the rest
			return dt.As[T](complex(3*math.Sqrt(float64(n))+dt.Abs(x), math.NaN()))
		default:
			return x
		}
	})
}

// Above returns the elements above the diagonals.
func Above[T dt.Number](h dt.Host[T]) (above []T) {
	n := h.Shape[1]
	for row := range h.Shape[0] * n {
		above = append(above, h.Data[row*n+row%n+1:(row+1)*n]...)
	}
	return above
}

// FactorError returns the largest |A - L·Lᴴ| / (ε·√(aᵢᵢ·aⱼⱼ)) in the lower triangles, which no scaling of rows
// and columns changes. It is not finite if L's diagonal is not real and positive.
func FactorError[T dt.Number](a, l dt.Host[T]) (worst float64) {
	n := a.Shape[1]
	for member := range a.Shape[0] {
		want, factor := dt.Convert[complex128](a.Member(member)), dt.Convert[complex128](l.Member(member))
		for i := range n {
			if root := factor[i*n+i]; real(root) <= 0 || imag(root) != 0 {
				return math.Inf(1)
			}
			want[i*n+i] = complex(real(want[i*n+i]), 0)
			for j := range i + 1 {
				rest := want[i*n+j]
				for k := j; k >= 0; k-- {
					rest -= factor[i*n+k] * cmplx.Conj(factor[j*n+k])
				}
				worst = max(worst, cmplx.Abs(rest)/math.Sqrt(real(want[i*n+i]))/math.Sqrt(real(want[j*n+j])))
			}
		}
	}
	return worst / dt.Epsilon[T]()
}

// Whole returns the Hermitian matrices of the given lower triangles.
func Whole[T dt.Number](lower dt.Host[T]) dt.Host[T] {
	return dt.Tabulate(lower.Shape, func(member, i, j int) T {
		switch x := lower.At(member, max(i, j), min(i, j)); {
		case i == j:
			return dt.As[T](real(dt.As[complex128](x)))
		case i < j:
			return dt.Conj(x)
		default:
			return x
		}
	})
}

// Norms returns the 1-norm of each member.
func Norms[T dt.Number](h dt.Host[T]) []float64 {
	norms := make([]float64, h.Shape[0])
	for member := range norms {
		for j := range h.Shape[2] {
			sum := 0.0
			for i := range h.Shape[1] {
				sum += dt.Abs(h.At(member, i, j))
			}
			norms[member] = max(norms[member], sum)
		}
	}
	return norms
}

// SolveError returns the largest ‖B - A·X‖ / (ε·‖A‖·‖X‖) in the 1-norm, where A is given by its lower triangle.
func SolveError[T dt.Number](lower, x, b dt.Host[T]) (worst float64) {
	a := Whole(lower)
	residuals := Norms(dt.Tabulate(x.Shape, func(member, i, j int) complex128 {
		rest := dt.As[complex128](b.At(member, i, j))
		for k := range x.Shape[1] {
			rest -= dt.As[complex128](a.At(member, i, k)) * dt.As[complex128](x.At(member, k, j))
		}
		return rest
	}))
	ofA, ofX := Norms(a), Norms(x)
	for member, residual := range residuals {
		if residual != 0 {
			worst = max(worst, residual/(ofA[member%len(ofA)]*ofX[member]))
		}
	}
	return worst / dt.Epsilon[T]()
}

// InverseError is [SolveError] for a B that is the identity.
func InverseError[T dt.Number](lower, inv dt.Host[T]) float64 {
	return SolveError(lower, inv, dt.Tabulate(inv.Shape, func(_, i, j int) (x T) {
		if i == j {
			x = 1
		}
		return x
	}))
}
