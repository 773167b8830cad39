package gonumgpu

import (
	gonum "gonum.org/v1/gonum/lapack"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
)

// The device needs no workspace from the caller. A method that uses it still
// asks for gonum's minimum, and ends with gonum's query, which leaves in work[0]
// the best length for a call on the CPU.
const query = -1

func soundWork(work []float64, lwork, least int) bool {
	return lwork >= max(1, least) && len(work) >= lwork
}

// Dgetrf is [lapack.Getrf] on the host's data.
func (impl Implementation) Dgetrf(m, n int, a []float64, lda int, ipiv []int) (ok bool) {
	matrix, k := general(m, n, a, lda), min(m, n)
	if impl.offload(matrix.sound() && len(ipiv) == k, luFrom, [3]int{m, n, k}, func(w *call) {
		lu, piv, info := upload(w, matrix), w.integers(k), w.integers(1)
		w.Do(func() error { return lapack.Getrf(w.Stream, lu, piv, info) })
		download(w, matrix, lu)
		for i, p := range w.read(piv, k) {
			ipiv[i] = int(p)
		}
		ok = w.read(info, 1)[0] == 0
	}) {
		return ok
	}
	return impl.cpuLAPACK.Dgetrf(m, n, a, lda, ipiv)
}

// Dgetrs is [lapack.Getrs] on the host's data.
func (impl Implementation) Dgetrs(trans blas.Transpose, n, nrhs int, a []float64, lda int, ipiv []int, b []float64, ldb int) {
	factors, rhs := general(n, n, a, lda), general(n, nrhs, b, ldb)
	sound := soundTrans(trans) && factors.sound() && rhs.sound() && soundPivots(ipiv, n)
	if !impl.offload(sound, trsmFrom, [3]int{n, n, nrhs}, func(w *call) {
		lu, piv, x := upload(w, factors), w.uploadPivots(ipiv), upload(w, rhs)
		w.Do(func() error { return lapack.Getrs(w.Stream, trans, lu, piv, x) })
		download(w, rhs, x)
	}) {
		impl.cpuLAPACK.Dgetrs(trans, n, nrhs, a, lda, ipiv, b, ldb)
	}
}

// Dgetri is [lapack.Getri] on the host's data.
func (impl Implementation) Dgetri(n int, a []float64, lda int, ipiv []int, work []float64, lwork int) (ok bool) {
	factors := general(n, n, a, lda)
	sound := factors.sound() && soundPivots(ipiv, n) && soundWork(work, lwork, n) && !factors.hasZeroOnDiagonal()
	if impl.offload(sound, luFrom, [3]int{n, n, n}, func(w *call) {
		lu, piv, inverse := upload(w, factors), w.uploadPivots(ipiv), allocate(w, factors)
		w.Do(func() error { return lapack.Getri(w.Stream, lu, piv, inverse) })
		download(w, factors, inverse)
	}) {
		lwork = query
	}
	return impl.cpuLAPACK.Dgetri(n, a, lda, ipiv, work, lwork)
}

// Dgeqrf is [lapack.Geqrf] on the host's data.
func (impl Implementation) Dgeqrf(m, n int, a []float64, lda int, tau, work []float64, lwork int) {
	k := min(m, n)
	matrix, scales := general(m, n, a, lda), vector(k, tau, 1)
	if impl.offload(matrix.sound() && len(tau) == k && soundWork(work, lwork, n), qrFrom, [3]int{m, n, k}, func(w *call) {
		qr, t := upload(w, matrix), allocate(w, scales)
		w.Do(func() error { return lapack.Geqrf(w.Stream, qr, t) })
		download(w, matrix, qr)
		download(w, scales, t)
	}) {
		lwork = query
	}
	impl.cpuLAPACK.Dgeqrf(m, n, a, lda, tau, work, lwork)
}

// Dorgqr is [lapack.Orgqr] on the host's data.
func (impl Implementation) Dorgqr(m, n, k int, a []float64, lda int, tau, work []float64, lwork int) {
	matrix := general(m, n, a, lda)
	sound := k <= n && n <= m && matrix.sound() && len(tau) == k && soundWork(work, lwork, n)
	if impl.offload(sound, qrFrom, [3]int{m, n, k}, func(w *call) {
		q, t := upload(w, matrix), upload(w, vector(k, tau, 1))
		w.Do(func() error { return lapack.Orgqr(w.Stream, q, t, q) })
		download(w, matrix, q)
	}) {
		lwork = query
	}
	impl.cpuLAPACK.Dorgqr(m, n, k, a, lda, tau, work, lwork)
}

// Dormqr is [lapack.Ormqr] on the host's data.
func (impl Implementation) Dormqr(side blas.Side, trans blas.Transpose, m, n, k int, a []float64, lda int, tau, c []float64, ldc int, work []float64, lwork int) {
	length := order(side, m, n)
	reflectors, target := general(length, k, a, lda), general(m, n, c, ldc)
	sound := (trans == blas.NoTrans || trans == blas.Trans) && k <= length && reflectors.sound() && target.sound() &&
		len(tau) == k && soundWork(work, lwork, order(side, n, m))
	if impl.offload(sound, qrFrom, [3]int{m, n, k}, func(w *call) {
		v, t, product := upload(w, reflectors), upload(w, vector(k, tau, 1)), upload(w, target)
		w.Do(func() error { return lapack.Ormqr(w.Stream, side, trans, v, t, product) })
		download(w, target, product)
	}) {
		lwork = query
	}
	impl.cpuLAPACK.Dormqr(side, trans, m, n, k, a, lda, tau, c, ldc, work, lwork)
}

// singularVectors is one side of a call of Dgesvd.
type singularVectors struct {
	job lapack.Vectors
	host[float64]
}

// vectorsFor returns the side whose vectors are the rows or, if transposed, the columns of data.
func vectorsFor(job gonum.SVDJob, t blas.Transpose, length, k int, data []float64, stride int) (_ singularVectors, sound bool) {
	v, count := singularVectors{job: lapack.ThinVectors}, k
	switch job {
	case gonum.SVDStore:
	case gonum.SVDAll:
		v.job, count = lapack.FullVectors, length
	default:
		return singularVectors{}, job == gonum.SVDNone && stride >= 1
	}
	rows, cols := transposed(t, count, length)
	v.host = general(rows, cols, data, stride)
	return v, v.sound()
}

func (v singularVectors) allocate(w *call) (m device.Matrix[float64]) {
	if v.job != lapack.NoVectors {
		m = allocate(w, v.host)
	}
	return m
}

func (v singularVectors) download(w *call, m device.Matrix[float64]) {
	if v.job != lapack.NoVectors {
		download(w, v.host, m)
	}
}

// Dgesvd is [lapack.Gesvj] on the host's data. Its vectors may differ from
// gonum's in sign, and it returns false for a matrix that is not finite.
func (impl Implementation) Dgesvd(jobU, jobVT gonum.SVDJob, m, n int, a []float64, lda int, s, u []float64, ldu int, vt []float64, ldvt int, work []float64, lwork int) (ok bool) {
	k, converged := min(m, n), true
	matrix, values := general(m, n, a, lda), vector(k, s, 1)
	left, soundU := vectorsFor(jobU, blas.Trans, m, k, u, ldu)
	right, soundVT := vectorsFor(jobVT, blas.NoTrans, n, k, vt, ldvt)
	sound := matrix.sound() && values.sound() && soundU && soundVT && soundWork(work, lwork, max(3*k+max(m, n), 5*k))
	if impl.offload(sound, svdFrom, [3]int{m, n, k}, func(w *call) {
		a, sigma, u, vt, info := upload(w, matrix), allocate(w, values), left.allocate(w), right.allocate(w), w.integers(1)
		w.Do(func() error { return lapack.Gesvj(w.Stream, left.job, right.job, a, sigma, u, vt, info) })
		download(w, values, sigma)
		left.download(w, u)
		right.download(w, vt)
		converged = w.read(info, 1)[0] == 0
	}) {
		lwork = query
	}
	return impl.cpuLAPACK.Dgesvd(jobU, jobVT, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork) && converged
}
