package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
)

// Kron returns the Kronecker product of a and b, as [blas.Kron] defines it.
func Kron[T blas.Number](s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.Kron", a, b, nil, a.Rows()*b.Rows(), a.Cols()*b.Cols(),
		func(dst device.Matrix[T]) error { return blas.Kron(s, a, b, dst) })
}

// KhatriRao returns the column-wise Kronecker product of a and b, as [blas.KhatriRao] defines it.
func KhatriRao[T blas.Number](s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.KhatriRao", a, b, check.SameCols(check.In("a", a), check.In("b", b)), a.Rows()*b.Rows(), a.Cols(),
		func(dst device.Matrix[T]) error { return blas.KhatriRao(s, a, b, dst) })
}

// MatMul returns the m×n product A·B, where a is m×k and b is k×n.
func MatMul[T blas.Number](s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.MatMul", a, b, check.Product(check.In("a", a), check.In("b", b)), a.Rows(), b.Cols(),
		func(dst device.Matrix[T]) error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, a, b, 0, dst) })
}
