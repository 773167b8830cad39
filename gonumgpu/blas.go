package gonumgpu

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

func soundTrans(t blas.Transpose) bool {
	return t == blas.NoTrans || t == blas.Trans || t == blas.ConjTrans
}

func soundUplo(uplo blas.Uplo) bool { return uplo == blas.Lower || uplo == blas.Upper }

func soundTriangle(uplo blas.Uplo, t blas.Transpose, diag blas.Diag) bool {
	return soundUplo(uplo) && soundTrans(t) && (diag == blas.Unit || diag == blas.NonUnit)
}

// transposed returns rows and cols, swapped if t says so.
func transposed(t blas.Transpose, rows, cols int) (int, int) {
	if t == blas.NoTrans {
		return rows, cols
	}
	return cols, rows
}

// order returns the size of the square matrix that multiplies an m×n one from the side, or 0 for a bad side.
func order(side blas.Side, m, n int) int {
	switch side {
	case blas.Left:
		return m
	case blas.Right:
		return n
	}
	return 0
}

// uploadScaled uploads a result that is multiplied by beta, unless that is 0.
func uploadScaled[T blas.Number](c *call, beta T, h host[T]) device.Matrix[T] {
	if beta == 0 {
		return allocate(c, h)
	}
	return upload(c, h)
}

func gemm[T blas.Number](impl Implementation, tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int) bool {
	aRows, aCols := transposed(tA, m, k)
	bRows, bCols := transposed(tB, k, n)
	left, right, sum := general(aRows, aCols, a, lda), general(bRows, bCols, b, ldb), general(m, n, c, ldc)
	sound := soundTrans(tA) && soundTrans(tB) && left.sound() && right.sound() && sum.sound()
	return impl.offload(sound, gemmFrom, [3]int{m, n, k}, func(w *call) {
		a, b, c := upload(w, left), upload(w, right), uploadScaled(w, beta, sum)
		w.Do(func() error { return blas.Gemm(w.Stream, tA, tB, alpha, a, b, beta, c) })
		download(w, sum, c)
	})
}

// Dgemm is [blas.Gemm] on the host's float64 data.
func (impl Implementation) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if !gemm(impl, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.cpuBLAS.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// Sgemm is [blas.Gemm] on the host's float32 data.
func (impl Implementation) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	if !gemm(impl, tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc) {
		impl.cpuBLAS.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
	}
}

// rankUpdate is [blas.Syrk], or Herk in its form.
type rankUpdate[T blas.Number] func(*device.Stream, blas.Uplo, blas.Transpose, T, device.Matrix[T], T, device.Matrix[T]) error

func syrk[T blas.Number](impl Implementation, routine rankUpdate[T], uplo blas.Uplo, tA blas.Transpose, n, k int, alpha T, a []T, lda int, beta T, c []T, ldc int) bool {
	aRows, aCols := transposed(tA, n, k)
	factor, sum := general(aRows, aCols, a, lda), general(n, n, c, ldc)
	return impl.offload(soundUplo(uplo) && soundTrans(tA) && factor.sound() && sum.sound(), trsmFrom, [3]int{n, n, k}, func(w *call) {
		a, c := upload(w, factor), uploadScaled(w, beta, sum)
		w.Do(func() error { return routine(w.Stream, uplo, tA, alpha, a, beta, c) })
		downloadTriangle(w, uplo, sum, c)
	})
}

// Dsyrk is [blas.Syrk] on the host's float64 data.
func (impl Implementation) Dsyrk(uplo blas.Uplo, tA blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	if !syrk(impl, blas.Syrk[float64], uplo, tA, n, k, alpha, a, lda, beta, c, ldc) {
		impl.cpuBLAS.Dsyrk(uplo, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// Ssyrk is [blas.Syrk] on the host's float32 data.
func (impl Implementation) Ssyrk(uplo blas.Uplo, tA blas.Transpose, n, k int, alpha float32, a []float32, lda int, beta float32, c []float32, ldc int) {
	if !syrk(impl, blas.Syrk[float32], uplo, tA, n, k, alpha, a, lda, beta, c, ldc) {
		impl.cpuBLAS.Ssyrk(uplo, tA, n, k, alpha, a, lda, beta, c, ldc)
	}
}

// triangularRoutine is [blas.Trsm] or [blas.Trmm].
type triangularRoutine[T blas.Number] func(*device.Stream, blas.Side, blas.Uplo, blas.Transpose, blas.Diag, T, device.Matrix[T], device.Matrix[T]) error

func applyTriangle[T blas.Number](impl Implementation, routine triangularRoutine[T], side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int) bool {
	k := order(side, m, n)
	triangle, rhs := general(k, k, a, lda), general(m, n, b, ldb)
	return impl.offload(soundTriangle(uplo, tA, diag) && triangle.sound() && rhs.sound(), trsmFrom, [3]int{m, n, k}, func(w *call) {
		a, b := upload(w, triangle), upload(w, rhs)
		w.Do(func() error { return routine(w.Stream, side, uplo, tA, diag, alpha, a, b) })
		download(w, rhs, b)
	})
}

// Dtrsm is [blas.Trsm] on the host's float64 data.
func (impl Implementation) Dtrsm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !applyTriangle(impl, blas.Trsm[float64], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Dtrsm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Strsm is [blas.Trsm] on the host's float32 data.
func (impl Implementation) Strsm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int) {
	if !applyTriangle(impl, blas.Trsm[float32], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Strsm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Dtrmm is [blas.Trmm] on the host's float64 data.
func (impl Implementation) Dtrmm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	if !applyTriangle(impl, blas.Trmm[float64], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Dtrmm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

// Strmm is [blas.Trmm] on the host's float32 data.
func (impl Implementation) Strmm(side blas.Side, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, m, n int, alpha float32, a []float32, lda int, b []float32, ldb int) {
	if !applyTriangle(impl, blas.Trmm[float32], side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb) {
		impl.cpuBLAS.Strmm(side, uplo, tA, diag, m, n, alpha, a, lda, b, ldb)
	}
}

func gemv[T blas.Number](impl Implementation, tA blas.Transpose, m, n int, alpha T, a []T, lda int, x []T, incX int, beta T, y []T, incY int) bool {
	yLen, xLen := transposed(tA, m, n)
	matrix, in, out := general(m, n, a, lda), vector(xLen, x, incX), vector(yLen, y, incY)
	return impl.offload(soundTrans(tA) && matrix.sound() && in.sound() && out.sound(), neverPays, [3]int{m, n, min(m, n)}, func(w *call) {
		a, x, y := upload(w, matrix), upload(w, in), uploadScaled(w, beta, out)
		w.Do(func() error { return blas.Gemv(w.Stream, tA, alpha, a, x, beta, y) })
		download(w, out, y)
	})
}

// Dgemv is [blas.Gemv] on the host's float64 data. It uses the device only with [MinSize].
func (impl Implementation) Dgemv(tA blas.Transpose, m, n int, alpha float64, a []float64, lda int, x []float64, incX int, beta float64, y []float64, incY int) {
	if !gemv(impl, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		impl.cpuBLAS.Dgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

// Sgemv is [blas.Gemv] on the host's float32 data. It uses the device only with [MinSize].
func (impl Implementation) Sgemv(tA blas.Transpose, m, n int, alpha float32, a []float32, lda int, x []float32, incX int, beta float32, y []float32, incY int) {
	if !gemv(impl, tA, m, n, alpha, a, lda, x, incX, beta, y, incY) {
		impl.cpuBLAS.Sgemv(tA, m, n, alpha, a, lda, x, incX, beta, y, incY)
	}
}

func trsv[T blas.Number](impl Implementation, uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, n int, a []T, lda int, x []T, incX int) bool {
	triangle, rhs := general(n, n, a, lda), vector(n, x, incX)
	return impl.offload(soundTriangle(uplo, tA, diag) && triangle.sound() && rhs.sound(), neverPays, [3]int{n, n, n}, func(w *call) {
		a, x := upload(w, triangle), upload(w, rhs)
		w.Do(func() error { return blas.Trsv(w.Stream, uplo, tA, diag, a, x) })
		download(w, rhs, x)
	})
}

// Dtrsv is [blas.Trsv] on the host's float64 data. It uses the device only with [MinSize].
func (impl Implementation) Dtrsv(uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, n int, a []float64, lda int, x []float64, incX int) {
	if !trsv(impl, uplo, tA, diag, n, a, lda, x, incX) {
		impl.cpuBLAS.Dtrsv(uplo, tA, diag, n, a, lda, x, incX)
	}
}

// Strsv is [blas.Trsv] on the host's float32 data. It uses the device only with [MinSize].
func (impl Implementation) Strsv(uplo blas.Uplo, tA blas.Transpose, diag blas.Diag, n int, a []float32, lda int, x []float32, incX int) {
	if !trsv(impl, uplo, tA, diag, n, a, lda, x, incX) {
		impl.cpuBLAS.Strsv(uplo, tA, diag, n, a, lda, x, incX)
	}
}
