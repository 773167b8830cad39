package gonumgpu

import (
	gonum "gonum.org/v1/gonum/lapack"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
)

// Dsyev is [lapack.Syev] on the host's data. Its vectors may differ from gonum's in
// sign, and it returns false for a matrix that is not finite. Without vectors it leaves a alone.
func (impl Implementation) Dsyev(jobz gonum.EVJob, uplo blas.Uplo, n int, a []float64, lda int, w, work []float64, lwork int) (ok bool) {
	matrix, values := general(n, n, a, lda), vector(n, w, 1)
	sound := (jobz == gonum.EVNone || jobz == gonum.EVCompute) && soundUplo(uplo) && matrix.sound() && values.sound() && soundWork(work, lwork, 3*n-1)
	if !impl.offload(sound, eigenFrom, [3]int{n, n, n}, func(c *call) {
		var vectors device.Matrix[float64]
		symmetric, lambda, info := upload(c, matrix), allocate(c, values), c.integers(1)
		if jobz == gonum.EVCompute {
			vectors = symmetric
		}
		c.Do(func() error { return lapack.Syev(c.Stream, uplo, symmetric, lambda, vectors, info) })
		download(c, values, lambda)
		if jobz == gonum.EVCompute {
			download(c, matrix, vectors)
		}
		ok = c.read(info, 1)[0] == 0
	}) {
		return impl.cpuLAPACK.Dsyev(jobz, uplo, n, a, lda, w, work, lwork)
	}
	impl.cpuLAPACK.Dsyev(jobz, uplo, n, a, lda, w, work, query)
	return ok
}
