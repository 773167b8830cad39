package gonumgpu

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// herk is [blas.Herk] as a [rankUpdate], whose alpha and beta are real.
func herk[T device.Complex](s *device.Stream, uplo blas.Uplo, t blas.Transpose, alpha T, a device.Matrix[T], beta T, c device.Matrix[T]) error {
	return blas.Herk(s, uplo, t, real(complex128(alpha)), a, real(complex128(beta)), c)
}

// Zgemm is [blas.Gemm] on the host's complex128 data.
func (impl Implementation) Zgemm(tA, tB blas.Transpose, m, n, k int, alpha complex128, a []complex128, lda int, b []complex128, ldb int, beta complex128, c []complex128, ldc int) {
	if !gemm(impl, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.cpuBLAS.Zgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Cgemm is [blas.Gemm] on the host's complex64 data.
func (impl Implementation) Cgemm(tA, tB blas.Transpose, m, n, k int, alpha complex64, a []complex64, lda int, b []complex64, ldb int, beta complex64, c []complex64, ldc int) {
	if !gemm(impl, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.cpuBLAS.Cgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Zsyrk is [blas.Syrk] on the host's complex128 data.
func (impl Implementation) Zsyrk(uplo blas.Uplo, tA blas.Transpose, n, k int, alpha complex128, a []complex128, lda int, beta complex128, c []complex128, ldc int) {
	if tA == blas.ConjTrans || !syrk(impl, blas.Syrk[complex128], uplo, tA, n, k, alpha, a, lda, beta, c, ldc) {
		impl.cpuBLAS.Zsyrk(uplo, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Zherk is [blas.Herk] on the host's complex128 data.
func (impl Implementation) Zherk(uplo blas.Uplo, tA blas.Transpose, n, k int, alpha float64, a []complex128, lda int, beta float64, c []complex128, ldc int) {
	if tA == blas.Trans || !syrk(impl, herk[complex128], uplo, tA, n, k, complex(alpha, 0), a, lda, complex(beta, 0), c, ldc) {
		impl.cpuBLAS.Zherk(uplo, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Csyrk is [blas.Syrk] on the host's complex64 data.
func (impl Implementation) Csyrk(uplo blas.Uplo, tA blas.Transpose, n, k int, alpha complex64, a []complex64, lda int, beta complex64, c []complex64, ldc int) {
	if tA == blas.ConjTrans || !syrk(impl, blas.Syrk[complex64], uplo, tA, n, k, alpha, a, lda, beta, c, ldc) {
		impl.cpuBLAS.Csyrk(uplo, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Cherk is [blas.Herk] on the host's complex64 data.
func (impl Implementation) Cherk(uplo blas.Uplo, tA blas.Transpose, n, k int, alpha float32, a []complex64, lda int, beta float32, c []complex64, ldc int) {
	if tA == blas.Trans || !syrk(impl, herk[complex64], uplo, tA, n, k, complex(alpha, 0), a, lda, complex(beta, 0), c, ldc) {
		impl.cpuBLAS.Cherk(uplo, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Ztrsm is [blas.Trsm] on the host's complex128 data.
func (impl Implementation) Ztrsm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha complex128, a []complex128, lda int, b []complex128, ldb int) {
	if !applyTriangle(impl, blas.Trsm[complex128], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Ztrsm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Ctrsm is [blas.Trsm] on the host's complex64 data.
func (impl Implementation) Ctrsm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha complex64, a []complex64, lda int, b []complex64, ldb int) {
	if !applyTriangle(impl, blas.Trsm[complex64], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Ctrsm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Ztrmm is [blas.Trmm] on the host's complex128 data.
func (impl Implementation) Ztrmm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha complex128, a []complex128, lda int, b []complex128, ldb int) {
	if !applyTriangle(impl, blas.Trmm[complex128], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Ztrmm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Ctrmm is [blas.Trmm] on the host's complex64 data.
func (impl Implementation) Ctrmm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha complex64, a []complex64, lda int, b []complex64, ldb int) {
	if !applyTriangle(impl, blas.Trmm[complex64], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Ctrmm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Zgemv is [blas.Gemv] on the host's complex128 data. It uses the device only with [MinSize].
func (impl Implementation) Zgemv(tA blas.Transpose, m, n int, alpha complex128, a []complex128, lda int, x []complex128, incX int, beta complex128, y []complex128, incY int) {
	if !gemv(impl, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		impl.cpuBLAS.Zgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Cgemv is [blas.Gemv] on the host's complex64 data. It uses the device only with [MinSize].
func (impl Implementation) Cgemv(tA blas.Transpose, m, n int, alpha complex64, a []complex64, lda int, x []complex64, incX int, beta complex64, y []complex64, incY int) {
	if !gemv(impl, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		impl.cpuBLAS.Cgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Ztrsv is [blas.Trsv] on the host's complex128 data. It uses the device only with [MinSize].
func (impl Implementation) Ztrsv(uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, n int, a []complex128, lda int, x []complex128, incX int) {
	if !trsv(impl, uplo, tA, diag, n, a, lda, x, incX) {
		impl.cpuBLAS.Ztrsv(uplo, tA, diag, n, a, lda, x, incX)
	}
}

// Ctrsv is [blas.Trsv] on the host's complex64 data. It uses the device only with [MinSize].
func (impl Implementation) Ctrsv(uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, n int, a []complex64, lda int, x []complex64, incX int) {
	if !trsv(impl, uplo, tA, diag, n, a, lda, x, incX) {
		impl.cpuBLAS.Ctrsv(uplo, tA, diag, n, a, lda, x, incX)
	}
}
