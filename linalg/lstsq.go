package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/solver"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// Lstsq returns the n×k X that minimizes the 2-norm of each column of A·X - B, where
// a is m×n and b is m×k, and among several the one of least norm. A may have any
// shape and rank: its singular values are cut off as [CutoffOption] says.
//
// It solves by QR where bounds on the singular values show that none is cut off,
// and by the SVD otherwise. For a large, tall and well conditioned A in double precision,
// AᴴA and iterative refinement take the place of QR, with the same accuracy.
//
// Members fail as in [Pinv], and with [ErrNotFinite] for their b as well.
func Lstsq[T blas.Number](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	err = cmp.Or(err, check.Shape(check.In("b", b), a.Rows(), b.Cols(), check.In("a", a)))
	return binary(s, "linalg.Lstsq", a, b, err, a.Cols(), b.Cols(), func(x device.Matrix[T]) error {
		rehearse(s, "linalg.Lstsq", a, b, func(s *device.Stream, a, b device.Matrix[T]) { _, _ = Lstsq(s, a, b, options...) })
		p := leastSquares[T]{s, rule, a, b, x}
		return errorOfInverting(p.inTurn(p.methods()))
	})
}

// leastSquares is a checked problem. a and b have x's batch, or one member that serves all.
type leastSquares[T blas.Number] struct {
	s       *device.Stream
	rule    cutoff
	a, b, x device.Matrix[T]
}

// progress is how far a method has come: it leaves the members whose solutions it cannot
// vouch for to the next one, or else it has finished, and some members may have failed.
type progress struct {
	left   []int32
	failed []status.Failure
}

type method[T blas.Number] func(leastSquares[T]) (progress, error)

// methods lists those that suit the problem, the quickest first. Only the SVD decides that a member has failed.
func (p leastSquares[T]) methods() []method[T] {
	byQR, bySVD := leastSquares[T].byQR, leastSquares[T].bySVD
	switch {
	case p.a.Len() == 0 || p.x.Len() == 0:
		return []method[T]{bySVD}
	case p.suitsGram():
		return []method[T]{leastSquares[T].byGram, byQR, bySVD}
	case p.rule == cutoff{} && p.a.Rows() <= p.a.Cols():
		return []method[T]{leastSquares[T].byScaledRows, bySVD}
	}
	return []method[T]{byQR, bySVD}
}

// inTurn gives each method the members that the one before has left.
func (p leastSquares[T]) inTurn(methods []method[T]) ([]status.Failure, error) {
	done, err := methods[0](p)
	switch {
	case err != nil || len(done.left) == 0:
		return done.failed, err
	case len(done.left) == p.x.Batch():
		return p.inTurn(methods[1:])
	}
	return p.someInTurn(done.left, methods[1:])
}

// try queues steps with a workspace and a status of their own, and leaves the members that they report.
func (p leastSquares[T]) try(steps func(w *launch.Scratch, st status.Status)) (progress, error) {
	w := launch.Scratch{Stream: p.s}
	st := status.New(&w, p.x.Batch())
	steps(&w, st)
	left, _ := st.Members()
	return progress{left: left}, w.Close()
}

// byScaledRows is for a rule that cuts nothing off, and an A that is not tall. If
// the rank is full, the equations all hold, so each may be scaled as suits QR.
func (p leastSquares[T]) byScaledRows() (done progress, err error) {
	w, scaled := launch.Scratch{Stream: p.s}, p
	batch, m, n := p.a.Shape()
	scaled.a, scaled.b = launch.Temporary[T](&w, batch, m, n), launch.Temporary[T](&w, p.x.Batch(), m, p.b.Cols())
	ofRows := scaleDown(&w, p.a.T(), scaled.a.T(), m, launch.Temporary[int32](&w, batch))
	w.Do(func() error { return blas.Div(p.s, p.b, ofRows.scale.T(), scaled.b) })
	w.Do(func() error {
		done, err = scaled.byQR()
		return err
	})
	return done, w.Close()
}

func (p leastSquares[T]) bySVD() (done progress, err error) {
	batch, sides := p.x.Batch(), p.x.Cols()
	done.failed, err = attempt(p.s, batch, func(w *launch.Scratch, st status.Status) {
		d, info := decompose(w, p.a, lapack.ThinVectors, p.rule, true), launch.Temporary[int32](w, batch, 1, 1)
		w.Do(func() error { return blas.Copy(p.s, check.PerMember(d.info), info) })
		rhs := launch.Temporary[T](w, batch, p.b.Rows(), sides)
		ofB := scaleDown(w, p.b, rhs, sides, info)
		st.SVDInfo(info)
		d.reportUnresolved(w, st, batch)
		d.solve(w, st, rhs, rootOfRatio(w, ofB, d.scales), p.x)
	})
	return done, err
}

// solve sets x to the pseudoinverse times rhs, times the square of root.
func (d decomposition[T]) solve(w *launch.Scratch, st status.Status, rhs, root, x device.Matrix[T]) {
	s, inverse, weights := w.Stream, d.invert(w), launch.Temporary[T](w, x.Batch(), d.sigma.Rows(), x.Cols())
	w.Do(func() error { return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, d.u, rhs, 0, weights) })
	w.Do(func() error { return blas.Mul(s, inverse, weights, weights) })
	w.Do(func() error { return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, d.vt, weights, 0, x) })
	unscale(w, st, wholeMatrix, x, root, x)
}

// rootOfRatio returns the root of X's scale, in the place of B's. The ratio
// of the scales may be out of range where X is not, but its root never is.
func rootOfRatio[T blas.Number](w *launch.Scratch, ofB, ofA scales[T]) device.Matrix[T] {
	w.Do(func() error { return blas.Div(w.Stream, ofB.root, ofA.root, ofB.root) })
	return ofB.root
}

// someInTurn gathers the given members into a batch of their own, solves that, and scatters the results.
func (p leastSquares[T]) someInTurn(chosen []int32, methods []method[T]) (failures []status.Failure, err error) {
	s, w := p.s, launch.Scratch{Stream: p.s}
	index := launch.Temporary[int32](&w, len(chosen))
	w.Do(func() error { return device.UploadTo(s, chosen, index) })
	move := func(by func(*device.Stream, device.Matrix[int32], device.Matrix[T], device.Matrix[T], device.Matrix[int32]) error, src, dst device.Matrix[T]) {
		w.Do(func() error {
			return by(s, index, solver.MembersAsRows(src), solver.MembersAsRows(dst), device.Matrix[int32]{})
		})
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
		failures, err = some.inTurn(methods)
		return err
	})
	move(blas.Scatter, some.x, p.x)
	for i, f := range failures {
		failures[i].Member = int(chosen[f.Member])
	}
	return failures, w.Close()
}
