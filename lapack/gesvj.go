package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Vectors says which singular vectors to compute on one side of a matrix.
type Vectors int

// The choices of singular vectors.
const (
	NoVectors   Vectors = iota
	ThinVectors         // one for each singular value
	FullVectors         // a whole orthogonal or unitary matrix
)

// What [Gesvj] and [Heev] write to info for a member that fails.
const (
	// InfoNotFinite means that the member has an infinite or NaN element. Its singular values or eigenvalues are NaN.
	InfoNotFinite = jacobi.NotFinite
	// InfoNoConvergence means that the sweeps ran out. The results are the last approximation.
	InfoNoConvergence = jacobi.NoConvergence
)

// maxSweeps returns the limit for k singular values; sweeps that are not needed
// cost nothing. Without QR first, steeply graded rows can take one for each column.
func maxSweeps(card tuning.Card, t ptx.Type, k int) int {
	return jacobi.BaseSweeps + min(k, tuning.SVD.For(card).WideCols.Of(t))
}

// Gesvj computes the singular value decomposition A = U·diag(sigma)·Vᵀ of each
// m×n member of a, by one-sided Jacobi. It only reads a.
//
// With k = min(m, n), sigma is k×1 and descends. u is m×k for ThinVectors and
// m×m for FullVectors; vt is k×n or n×n. With NoVectors that operand is ignored,
// and may be the zero Matrix. The vectors are orthonormal whatever the rank.
// Of the two vectors that go with a value, the one of length k (v, if m = n)
// has its element of largest magnitude positive, whether or not it is asked for.
//
// Members are scaled one by one, so their elements may have any magnitude. A singular value
// that is too large for T comes out as +Inf, with the right vectors and an info of 0.
// Small values keep their relative accuracy when A is well conditioned but for the scales of its columns (of its rows, if m < n),
// down to 1e-25 of the largest in float32 and 1e-290 in float64. Values too
// small to be told from 0 may come out as 0.
//
// info receives 0, [InfoNotFinite] or [InfoNoConvergence], and may be left out.
func Gesvj[T Float](s *device.Stream, jobU, jobVT Vectors, a, sigma, u, vt device.Matrix[T], info device.Matrix[int32]) error {
	return check.Named("lapack.Gesvj", gesvj(s, jobU, jobVT, a, sigma, u, vt, info))
}

// GesvjOf is [Gesvj] for real and complex matrices: A = U·diag(sigma)·Vᴴ, where vt receives
// Vᴴ, the conjugate transpose of V. sigma is real, and R must be the type of the parts of T.
//
// Of the two vectors that go with a value, the one of length k (v, if m = n) has its element
// of largest modulus real and positive. Of elements whose moduli differ only by rounding, it may be any.
// A complex matrix with no imaginary parts gets real vectors.
func GesvjOf[R Float, T blas.Number](s *device.Stream, jobU, jobVT Vectors, a device.Matrix[T], sigma device.Matrix[R], u, vt device.Matrix[T], info device.Matrix[int32]) error {
	return check.Named("lapack.GesvjOf", gesvj(s, jobU, jobVT, a, sigma, u, vt, info))
}

func gesvj[R Float, T blas.Number](s *device.Stream, jobU, jobVT Vectors, a device.Matrix[T], sigma device.Matrix[R], u, vt device.Matrix[T], info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	info = infoOrTemporary(&w, info, sigma.Batch())
	w.Do(func() error { return checkGesvj(s, jobU, jobVT, a, sigma, u, vt, info) })
	w.Do(func() error {
		rehearseGesvj(s, jobU, jobVT, a, sigma, u, vt, info)
		return newSVD(launch.Card(s), jobU, jobVT, a, sigma, u, vt, info).solve(s)
	})
	return w.Close()
}

func checkGesvj[R Float, T blas.Number](s *device.Stream, jobU, jobVT Vectors, a device.Matrix[T], sigma device.Matrix[R], u, vt device.Matrix[T], info device.Matrix[int32]) error {
	matrix, values, status := check.In("a", a), check.Out("sigma", sigma), check.Out("info", info)
	m, n := a.Rows(), a.Cols()
	operands := append(make([]check.Operand, 0, 5), matrix, values, status)
	shapeErr := cmp.Or(check.Shape(values, min(m, n), 1, matrix), check.Shape(status, 1, 1))
	uCols, uErr := jobU.count("jobU", m, n)
	vtRows, vtErr := jobVT.count("jobVT", n, m)
	if left := check.Out("u", u); jobU != NoVectors {
		operands, shapeErr = append(operands, left), cmp.Or(shapeErr, check.Shape(left, m, uCols, matrix))
	}
	if right := check.Out("vt", vt); jobVT != NoVectors {
		operands, shapeErr = append(operands, right), cmp.Or(shapeErr, check.Shape(right, vtRows, n, matrix))
	}
	_, err := check.Operands(s, operands...)
	return cmp.Or(uErr, vtErr, err, check.PartsOf[R, T]("sigma"), shapeErr)
}

// count returns how many vectors the job asks for, given their length and that of the other side's.
func (job Vectors) count(name string, length, other int) (int, error) {
	switch job {
	case NoVectors:
		return 0, nil
	case ThinVectors:
		return min(length, other), nil
	case FullVectors:
		return length, nil
	}
	return 0, bad.Argument("%s is %d, not NoVectors, ThinVectors or FullVectors", name, job)
}

// svd is a checked request for a = u·diag(sigma)·vᵀ, with at least as many rows as columns.
// So v is the conjugate of a complex V, and transposing a only exchanges u and v.
type svd[R Float, T blas.Number] struct {
	card          tuning.Card
	a, u, v       device.Matrix[T]
	sigma         device.Matrix[R]
	info          device.Matrix[int32]
	wantU, wantV  bool
	signByU       bool // the sign rule is for u, which must then be wanted if v is
	recoversU     bool // after QR, u comes from v rather than from the rotations
	preconditions bool // after QR, the sweeps start from the eigenvectors of a Gram matrix
	sweeps        int
}

func newSVD[R Float, T blas.Number](card tuning.Card, jobU, jobVT Vectors, a device.Matrix[T], sigma device.Matrix[R], u, vt device.Matrix[T], info device.Matrix[int32]) svd[R, T] {
	p := svd[R, T]{card: card, a: a, sigma: sigma, u: u, v: vt.T(), info: info, wantU: jobU != NoVectors, wantV: jobVT != NoVectors}
	p.sweeps = maxSweeps(card, device.TypeOf[T](), sigma.Rows())
	p.recoversU, p.preconditions = p.worthRecoveringU(), p.worthPreconditioning()
	if a.Rows() < a.Cols() {
		p.a, p.u, p.v, p.wantU, p.wantV = p.a.T(), p.v, p.u, p.wantV, p.wantU
	}
	return p
}

func (p svd[R, T]) solve(s *device.Stream) error {
	switch {
	case p.sigma.Len() == 0:
		return p.solveEmpty(s)
	case p.reducesFirst():
		return p.solveReduced(s)
	}
	return p.solveDirectly(s)
}

func (p *svd[R, T]) solveDirectly(s *device.Stream) error {
	plan, ok := p.problem().Tiny()
	if !ok {
		plan, ok = p.problem().Team()
	}
	if !ok {
		return p.solveLarge(s, false)
	}
	u, v := p.vectors()
	return launch.Queue(s, plan, "sweeps", p.sweeps, "tolerance", R(jacobi.Tolerance(device.TypeOf[T](), p.a.Rows())), "sign_by_u", p.signByU, "a", p.a,
		"want_u", p.wantU, "want_v", p.wantV, "sigma", p.sigma, "u", u, "v", v, "info", p.info)
}

// needsV reports whether the rotations must be gathered into V, if only for the signs.
func (p *svd[R, T]) needsV() bool { return p.wantV || p.wantU && !p.signByU }

func (p *svd[R, T]) problem() jacobi.Problem {
	return jacobi.Problem{Card: p.card, DType: device.TypeOf[T](), Batch: p.sigma.Batch(), Rows: p.a.Rows(), Cols: p.a.Cols(), Vectors: p.needsV()}
}

// vectors returns u and v for a kernel, with a standing in for what is not wanted.
func (p *svd[R, T]) vectors() (u, v device.Matrix[T]) {
	u, v = p.a, p.a
	if p.wantU {
		u = p.u
	}
	if p.wantV {
		v = p.v
	}
	return u, v
}

func (p svd[R, T]) solveEmpty(s *device.Stream) error {
	if err := blas.Fill(s, 0, p.info); err != nil || !p.wantU {
		return err
	}
	return blas.Identity(s, p.u)
}
