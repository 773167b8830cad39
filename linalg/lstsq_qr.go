package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/lstsq"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/lapack"
)

// squarings gives the Schatten norm of order 64, which is within about 3% of the 2-norm for a random matrix of order 2048.
const squarings = 5

// byQR solves a problem that is not empty.
func (p leastSquares[T]) byQR() (progress, error) {
	tall, wide := p.a, p.a.Rows() < p.a.Cols()
	if wide {
		tall = tall.T()
	}
	atol, rtol := safeTolerances(p.a, p.rule)
	batch, sides := p.x.Batch(), p.x.Cols()
	if plan, ok := lstsq.SmallFor(device.TypeOf[T](), batch, p.a.Rows(), p.a.Cols(), sides); ok {
		return p.try(func(w *launch.Scratch, st status.Status) {
			w.Queue(plan, "atol", atol, "rtol", rtol, "a", tall, "b", p.b, "x", p.x, "status", st.Arg())
		})
	}

	w := launch.Scratch{Stream: p.s}
	solve := p.factorTall
	if wide {
		solve = p.factorWide
	}
	f := solve(&w)
	bounds, root := newBounds(&w, f.r), rootOfRatio(&w, f.ofB, f.ofA)
	finish := func() (left []int32, undecided int) {
		st := status.New(&w, batch)
		bounds.certify(st, batch, atol, rtol, f.ofA.scale)
		unscale(&w, st, wholeMatrix, f.x, root, p.x)
		return st.Members()
	}
	left, undecided := finish()
	if undecided*tuning.Lstsq.For(launch.Card(p.s)).TightenShare.Of(device.TypeOf[T]()) >= batch {
		bounds.tighten()
		left, _ = finish()
	}
	done := progress{left: left}
	if len(left) == batch && !launch.LeftOut(f.reflected) {
		done = progress{failed: p.bySVDOfR(&w, f, root)}
	}
	return done, w.Close()
}

// bySVDOfR finishes a tall problem from its factors, since the SVD of A would begin by making them again.
func (p leastSquares[T]) bySVDOfR(w *launch.Scratch, f factored[T], root device.Matrix[T]) []status.Failure {
	st := status.New(w, p.x.Batch())
	w.Do(func() error { return blas.Triu(p.s, 0, f.r, f.r) })
	d := decompose(w, f.r, lapack.ThinVectors, p.rule, false)
	d.scales = f.ofA
	st.SVDInfo(d.info)
	status.Finite(st, p.b, failure.NotFinite)
	d.solve(w, st, f.reflected, root, p.x)
	return st.Wait()
}

// factored is a problem solved as if it had full rank, with A and B scaled.
type factored[T blas.Number] struct {
	r, x      device.Matrix[T] // only r's upper triangle counts
	reflected device.Matrix[T] // the top of Qᴴ·B, if it was kept for the SVD of R
	ofA, ofB  scales[T]
}

// scaleInto copies A and B. What is not finite needs no mark, since it spreads to the bounds or to X.
func (p leastSquares[T]) scaleInto(w *launch.Scratch, a, b device.Matrix[T]) (f factored[T]) {
	ignored := launch.Temporary[int32](w, p.x.Batch())
	f.ofA, f.ofB = scaleDown(w, p.a, a, 1, ignored), scaleDown(w, p.b, b, p.b.Cols(), ignored)
	return f
}

// factorTall finds X = R⁻¹·Qᴴ·B.
func (p leastSquares[T]) factorTall(w *launch.Scratch) factored[T] {
	s, sides := p.s, p.x.Cols()
	batch, m, n := p.a.Shape()
	var work, rhs device.Matrix[T]
	rides := batch == p.x.Batch() && sides <= tuning.Lstsq.For(launch.Card(s)).RidingSides.Of(device.TypeOf[T]())
	if rides {
		work = alignedTemporary[T](w, batch, m, n+sides)
		rhs = work.Slice(0, m, n, n+sides)
	} else {
		work, rhs = alignedTemporary[T](w, batch, m, n), launch.Temporary[T](w, p.x.Batch(), m, sides)
	}
	f, tau := p.scaleInto(w, work.Slice(0, m, 0, n), rhs), launch.Temporary[T](w, batch, min(m, work.Cols()), 1)
	w.Do(func() error { return lapack.Geqrf(s, work, tau) })
	if !rides {
		w.Do(func() error { return lapack.Ormqr(s, blas.Left, blas.ConjTrans, work, tau, rhs) })
	}
	f.r, f.x = work.Slice(0, n, 0, n), rhs.Slice(0, n, 0, sides)
	if m >= 2*n && p.rule.rtol >= defaultRtol(p.a) {
		f.reflected, f.x = f.x, launch.Temporary[T](w, p.x.Batch(), n, sides)
		w.Do(func() error { return blas.Copy(s, f.reflected, f.x) })
	}
	w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 1, f.r, f.x) })
	return f
}

// factorWide factors Aᵀ, and finds X = conj(Q)·R⁻ᵀ·B, which is the transpose of Bᵀ·R⁻¹·Qᴴ.
func (p leastSquares[T]) factorWide(w *launch.Scratch) factored[T] {
	s, sides := p.s, p.x.Cols()
	batch, m, n := p.a.Shape()
	work, tau, x := alignedTemporary[T](w, batch, n, m), launch.Temporary[T](w, batch, m, 1), launch.Temporary[T](w, p.x.Batch(), n, sides)
	top := x.Slice(0, m, 0, sides)
	w.Do(func() error { return blas.Fill(s, 0, x) })
	f := p.scaleInto(w, work.T(), top)
	f.r, f.x = work.Slice(0, m, 0, m), x
	w.Do(func() error { return lapack.Geqrf(s, work, tau) })
	w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Upper, blas.Trans, blas.NonUnit, 1, f.r, top) })
	w.Do(func() error { return lapack.Ormqr(s, blas.Right, blas.ConjTrans, work, tau, x.T()) })
	return f
}

// alignedTemporary pads rows that are not short, so that they start at the start of a sector of memory.
func alignedTemporary[T blas.Number](w *launch.Scratch, batch, rows, cols int) device.Matrix[T] {
	const widest = 8
	multiple := min(widest, max(1, kernels.CeilPow2(cols)/widest))
	return launch.Temporary[T](w, batch, rows, kernels.RoundUp(cols, multiple)).Slice(0, rows, 0, cols)
}

// bounds has the norms that bound the singular values of triangles, as [lstsq.Certify] takes them.
// The first half of each batch is for the triangles, and the second for their inverses.
type bounds[T blas.Number] struct {
	w               *launch.Scratch
	matrices, norms device.Matrix[T]
	squarings       int
}

func newBounds[T blas.Number](w *launch.Scratch, r device.Matrix[T]) *bounds[T] {
	s, batch, n := w.Stream, r.Batch(), r.Rows()
	b := &bounds[T]{w: w, matrices: launch.Temporary[T](w, 2*batch, n, n), norms: launch.Temporary[T](w, 2*batch, 1, 1+squarings)}
	triangles, inverses := halves(b.matrices)
	w.Do(func() error { return blas.Triu(s, 0, r, triangles) })
	w.Do(func() error { return blas.Identity(s, inverses) })
	w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 1, r, inverses) })
	w.Do(func() error { return blas.Nrm2(s, b.matrices, b.norms.Col(0)) })
	return b
}

func halves[T blas.Number](m device.Matrix[T]) (first, second device.Matrix[T]) {
	return m.Members(0, m.Batch()/2), m.Members(m.Batch()/2, m.Batch())
}

// tighten adds the norms of the squarings.
func (b *bounds[T]) tighten() {
	w, s := b.w, b.w.Stream
	normalized := launch.Temporary[T](w, b.matrices.Batch(), b.matrices.Rows(), b.matrices.Cols())
	for ; b.squarings < squarings; b.squarings++ {
		w.Do(func() error { return blas.Div(s, b.matrices, b.norms.Col(b.squarings), normalized) })
		w.Do(func() error {
			return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, normalized, normalized, 0, b.matrices)
		})
		w.Do(func() error { return blas.Nrm2(s, b.matrices, b.norms.Col(b.squarings+1)) })
	}
}

// certify reports the members that may lack full rank. One triangle may serve the whole batch.
func (b *bounds[T]) certify(st status.Status, batch int, atol, rtol device.Arg, scale device.Matrix[T]) {
	plan := kernels.NewPlan(lstsq.Certify{DType: device.TypeOf[T]().Real()}, "batch", batch, "order", b.matrices.Rows(), "squarings", b.squarings)
	ofTriangles, ofInverses := halves(b.norms)
	b.w.Queue(plan, "atol", atol, "rtol", rtol, "scale", realView(scale), "norms", realView(ofTriangles), "inverse_norms", realView(ofInverses), "status", st.Arg())
}

// realView returns the real parts of m, for a kernel that takes norms and scales as real numbers.
func realView[T blas.Number](m device.Matrix[T]) device.Arg {
	if device.TypeOf[T]().IsDouble() {
		return device.Real[float64](m)
	}
	return device.Real[float32](m)
}
