package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// Lstsq returns the n×k X that minimizes the 2-norm of each column of A·X - B, where
// a is m×n and b is m×k, and among several the one of least norm. A may have any
// shape and rank: its singular values are cut off as [CutoffOption] says.
//
// It solves by QR where bounds on the singular values show that none is cut off,
// and by the SVD otherwise. For a large, tall and well conditioned A in float64,
// AᵀA and iterative refinement take the place of QR, with the same accuracy.
//
// Members fail as in [Pinv], and with [ErrNotFinite] for their b as well.
func Lstsq[T Float](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	err = cmp.Or(err, check.Shape(check.In("b", b), a.Rows(), b.Cols(), check.In("a", a)))
	return binary(s, "linalg.Lstsq", a, b, err, a.Cols(), b.Cols(), func(x device.Matrix[T]) error {
		return outcomeOfInverting(leastSquares[T]{s, rule, a, b, x}.solve())
	})
}

// leastSquares is a checked problem. a and b have x's batch, or one member that serves all.
type leastSquares[T Float] struct {
	s       *device.Stream
	rule    cutoff
	a, b, x device.Matrix[T]
}

// method is a way to solve. It returns the members that have failed, or those whose solutions it cannot vouch for.
type method[T Float] func(leastSquares[T]) ([]status.Failure, error)

// solve leaves to the SVD every member that the quicker methods have any doubt about, so only the SVD decides a failure.
func (p leastSquares[T]) solve() ([]status.Failure, error) {
	switch {
	case p.a.Len() == 0 || p.x.Len() == 0:
		return p.bySVD()
	case p.suitsGram():
		return p.inTurn(leastSquares[T].byGram, leastSquares[T].byQR, leastSquares[T].bySVD)
	}
	return p.inTurn(leastSquares[T].byQR, leastSquares[T].bySVD)
}

// inTurn gives each method the members that the one before has left, and returns those that the last one leaves.
func (p leastSquares[T]) inTurn(methods ...method[T]) ([]status.Failure, error) {
	left, err := methods[0](p)
	switch {
	case err != nil || len(left) == 0 || len(methods) == 1:
		return left, err
	case len(left) == p.x.Batch():
		return p.inTurn(methods[1:]...)
	}
	return p.someInTurn(left, methods[1:])
}

func (p leastSquares[T]) bySVD() ([]status.Failure, error) {
	s, batch, sides := p.s, p.x.Batch(), p.x.Cols()
	return attempt(s, batch, func(w *launch.Scratch, st status.Status) {
		d, info := decompose(w, p.a, lapack.ThinVectors, p.rule, true), launch.Temporary[int32](w, batch, 1, 1)
		w.Do(func() error { return blas.Copy(s, check.PerMember(d.info), info) })
		rhs, weights := launch.Temporary[T](w, batch, p.b.Rows(), sides), launch.Temporary[T](w, batch, d.sigma.Rows(), sides)
		ofB, inverse := scaleDown(w, p.b, rhs, sides, info), d.invert(w)
		st.SVDInfo(info)
		d.reportUnresolved(w, st, batch)
		w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, d.u, rhs, 0, weights) })
		w.Do(func() error { return blas.Mul(s, inverse, weights, weights) })
		w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, d.vt, weights, 0, p.x) })
		unscale(w, st, wholeMatrix, p.x, rootOfRatio(w, ofB, d.scales), p.x)
	})
}

// rootOfRatio returns the root of X's scale, in the place of B's. The ratio
// of the scales may be out of range where X is not, but its root never is.
func rootOfRatio[T Float](w *launch.Scratch, ofB, ofA scales[T]) device.Matrix[T] {
	w.Do(func() error { return blas.Div(w.Stream, ofB.root, ofA.root, ofB.root) })
	return ofB.root
}

// someInTurn gathers the given members into a batch of their own, solves that, and scatters the results.
func (p leastSquares[T]) someInTurn(members []status.Failure, methods []method[T]) (failures []status.Failure, err error) {
	s, w, chosen := p.s, launch.Scratch{Stream: p.s}, make([]int32, len(members))
	for i, f := range members {
		chosen[i] = int32(f.Member)
	}
	index := launch.Temporary[int32](&w, len(chosen))
	w.Do(func() error { return device.UploadTo(s, chosen, index) })
	move := func(by func(*device.Stream, device.Matrix[int32], device.Matrix[T], device.Matrix[T], device.Matrix[int32]) error, src, dst device.Matrix[T]) {
		w.Do(func() error { return by(s, index, membersAsRows(src), membersAsRows(dst), device.Matrix[int32]{}) })
	}
	gather := func(m device.Matrix[T]) device.Matrix[T] {
		if m.Batch() == 1 {
			return m
		}
		some := launch.Temporary[T](&w, len(chosen), m.Rows(), m.Cols())
		move(blas.Gather, m, some)
		return some
	}

	some := leastSquares[T]{s, p.rule, gather(p.a), gather(p.b), launch.Temporary[T](&w, len(chosen), p.x.Rows(), p.x.Cols())}
	w.Do(func() error {
		failures, err = some.inTurn(methods...)
		return err
	})
	move(blas.Scatter, some.x, p.x)
	for i, f := range failures {
		failures[i].Member = members[f.Member].Member
	}
	return failures, w.Close()
}

// membersAsRows exchanges the first two axes, so that what chooses rows chooses members.
func membersAsRows[T Float](m device.Matrix[T]) device.Matrix[T] {
	member, row, col := m.Strides()
	return m.Strided(0, [3]int{m.Rows(), m.Batch(), m.Cols()}, [3]int{row, member, col})
}
