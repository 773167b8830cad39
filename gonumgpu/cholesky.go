package gonumgpu

import (
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/lapack"
)

// Dpotrf is [lapack.Potrf] on the host's data. If it returns false, the columns of L, or
// rows of U, before the pivot that failed are complete, and the rest hold NaN.
func (impl Implementation) Dpotrf(uplo blas.Uplo, n int, a []float64, lda int) (ok bool) {
	matrix := general(n, n, a, lda)
	if impl.offload(soundUplo(uplo) && matrix.sound(), choleskyFrom, [3]int{n, n, n}, func(w *call) {
		factor, info := upload(w, matrix), w.integers(1)
		w.Do(func() error { return lapack.Potrf(w.Stream, uplo, factor, info) })
		downloadTriangle(w, uplo, matrix, factor)
		ok = w.read(info, 1)[0] == 0
	}) {
		return ok
	}
	return impl.cpuLAPACK.Dpotrf(uplo, n, a, lda)
}

// Dpotrs is [lapack.Potrs] on the host's data.
func (impl Implementation) Dpotrs(uplo blas.Uplo, n, nrhs int, a []float64, lda int, b []float64, ldb int) {
	matrix, rhs := general(n, n, a, lda), general(n, nrhs, b, ldb)
	if !impl.offload(soundUplo(uplo) && matrix.sound() && rhs.sound(), trsmFrom, [3]int{n, n, nrhs}, func(w *call) {
		factor, x := upload(w, matrix), upload(w, rhs)
		w.Do(func() error { return lapack.Potrs(w.Stream, uplo, factor, x) })
		download(w, rhs, x)
	}) {
		impl.cpuLAPACK.Dpotrs(uplo, n, nrhs, a, lda, b, ldb)
	}
}

// Dpotri is [lapack.Potri] on the host's data.
func (impl Implementation) Dpotri(uplo blas.Uplo, n int, a []float64, lda int) (ok bool) {
	matrix := general(n, n, a, lda)
	sound := soundUplo(uplo) && matrix.sound() && !matrix.hasZeroOnDiagonal()
	return impl.offload(sound, choleskyFrom, [3]int{n, n, n}, func(w *call) {
		inverse := upload(w, matrix)
		w.Do(func() error { return lapack.Potri(w.Stream, uplo, inverse) })
		downloadTriangle(w, uplo, matrix, inverse)
	}) || impl.cpuLAPACK.Dpotri(uplo, n, a, lda)
}

// Dpocon is [lapack.Pocon] on the host's data.
func (impl Implementation) Dpocon(uplo blas.Uplo, n int, a []float64, lda int, anorm float64, work []float64, iwork []int) float64 {
	matrix, number := general(n, n, a, lda), vector(1, []float64{anorm}, 1)
	sound := soundUplo(uplo) && matrix.sound() && anorm > 0 && anorm <= math.MaxFloat64 && len(work) >= 3*n && len(iwork) >= n
	if impl.offload(sound, conditionFrom, [3]int{n, n, n}, func(w *call) {
		factor, norm, rcond := upload(w, matrix), upload(w, number), allocate(w, number)
		w.Do(func() error { return lapack.Pocon(w.Stream, uplo, factor, norm, rcond) })
		download(w, number, rcond)
	}) {
		return number.data[0]
	}
	return impl.cpuLAPACK.Dpocon(uplo, n, a, lda, anorm, work, iwork)
}
