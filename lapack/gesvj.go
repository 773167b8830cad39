package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// Vectors says which singular vectors to compute on one side of a matrix.
type Vectors int

// The choices of singular vectors.
const (
	NoVectors   Vectors = iota
	ThinVectors         // one for each singular value
	FullVectors         // a whole orthogonal matrix
)

// What [Gesvj] writes to info for a member that fails.
const (
	// InfoNotFinite means that the member has an infinite or NaN element. Its singular values are NaN.
	InfoNotFinite = jacobi.NotFinite
	// InfoNoConvergence means that the sweeps ran out. The results are the last approximation.
	InfoNoConvergence = jacobi.NoConvergence
)

// maxSweeps returns the limit for k singular values; sweeps that are not needed
// cost nothing. Without QR first, steeply graded rows can take one for each column.
func maxSweeps(k int) int { return 60 + min(k, wideSVD) }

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
	w := launch.Scratch{Stream: s}
	info = infoOrTemporary(&w, info, sigma.Batch())
	w.Do(func() error { return checkGesvj(s, jobU, jobVT, a, sigma, u, vt, info) })
	w.Do(func() error {
		rehearseGesvj(s, jobU, jobVT, a, sigma, u, vt, info)
		return newSVD(jobU, jobVT, a, sigma, u, vt, info).solve(s)
	})
	return check.Named("lapack.Gesvj", w.Close())
}

func checkGesvj[T Float](s *device.Stream, jobU, jobVT Vectors, a, sigma, u, vt device.Matrix[T], info device.Matrix[int32]) error {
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
	return cmp.Or(uErr, vtErr, err, shapeErr)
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
type svd[T Float] struct {
	a, sigma, u, v device.Matrix[T]
	info           device.Matrix[int32]
	wantU, wantV   bool
	signByU        bool // the sign rule is for u, which must then be wanted if v is
	recoversU      bool // after QR, u comes from v rather than from the rotations
	sweeps         int
}

func newSVD[T Float](jobU, jobVT Vectors, a, sigma, u, vt device.Matrix[T], info device.Matrix[int32]) svd[T] {
	p := svd[T]{a: a, sigma: sigma, u: u, v: vt.T(), info: info, wantU: jobU != NoVectors, wantV: jobVT != NoVectors, sweeps: maxSweeps(sigma.Rows())}
	p.recoversU = worthRecoveringU(sigma.Batch(), sigma.Rows())
	if a.Rows() < a.Cols() {
		p.a, p.u, p.v, p.wantU, p.wantV = p.a.T(), p.v, p.u, p.wantV, p.wantU
	}
	return p
}

func (p svd[T]) solve(s *device.Stream) error {
	switch {
	case p.sigma.Len() == 0:
		return p.solveEmpty(s)
	case p.reducesFirst(s.Device()):
		return p.solveReduced(s)
	}
	return p.solveDirectly(s)
}

func (p svd[T]) solveDirectly(s *device.Stream) error {
	t, batch, rows, cols := device.TypeOf[T](), p.sigma.Batch(), p.a.Rows(), p.a.Cols()
	if variant, ok := jacobi.TinyFor(t, rows, cols); ok {
		return p.runWithResults(s, variant, device.Grid{X: variant.Blocks(batch)}, batch, p.sweeps, p.a)
	}
	if plan, ok := p.plan(s.Device()); ok {
		grid := device.Grid{X: plan.Blocks(batch), Threads: plan.Threads, SharedBytes: plan.SharedBytes()}
		return p.runWithResults(s, plan.Variant, grid, batch, rows, cols, plan.Members, plan.WHeight, plan.Height, plan.Stride, plan.Size,
			p.sweeps, T(jacobi.Tolerance(t, rows)), launch.Flag(p.signByU), p.a)
	}
	return p.solveLarge(s)
}

// needsV reports whether the rotations must be gathered into V, if only for the signs.
func (p svd[T]) needsV() bool { return p.wantV || p.wantU && !p.signByU }

// plan lays a member out in shared memory, if it suits a team of threads.
func (p svd[T]) plan(d *device.Device) (jacobi.Plan, bool) {
	info := d.Info()
	return jacobi.PlanFor(device.TypeOf[T](), p.sigma.Batch(), p.a.Rows(), p.a.Cols(), p.needsV(), info.MaxSharedBytes, info.Multiprocessors)
}

// runWithResults queues a kernel whose last arguments, after args, say where the results go.
func (p svd[T]) runWithResults(s *device.Stream, variant kernels.Variant, grid device.Grid, args ...device.Arg) error {
	u, v := p.sigma, p.sigma // stand in for what is not wanted
	if p.wantU {
		u = p.u
	}
	if p.wantV {
		v = p.v
	}
	const results = 18 // where they start
	all := [...]device.Arg{results: launch.Flag(p.wantU), launch.Flag(p.wantV), p.sigma, u, v, p.info}
	first := results - len(args)
	for i := range args {
		all[first+i] = args[i] // append or copy would move every argument to the heap
	}
	return launch.Run(s, variant, grid, all[first:]...)
}

func (p svd[T]) solveEmpty(s *device.Stream) error {
	if err := blas.Fill(s, 0, p.info); err != nil || !p.wantU {
		return err
	}
	return blas.Identity(s, p.u)
}
