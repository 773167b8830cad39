package main

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/sparse"
)

var lowerGrid = namePattern("grid3d-128", func() pattern { return stencil(128, 3, true) })

func sptrsvRows() (rows []row) {
	for _, p := range []namedPattern{
		namePattern("grid2d-1024", func() pattern { return stencil(1024, 2, true) }),
		lowerGrid,
		namePattern("random-1048576x8", func() pattern { return randomTriangular(1<<20, 8) }),
	} {
		rows = slices.Concat(rows,
			both("sptrsv", p.shape, "cusparse SpSV solve", benchSptrsv[float32](p, 1, false), benchSptrsv[float64](p, 1, false)),
			bothComplex("sptrsv", p.shape, "cusparse SpSV solve", benchSptrsv[complex64](p, 1, false), benchSptrsv[complex128](p, 1, false)),
			both("sptrsv-analysis", p.shape, "cusparse SpSV analysis", benchSptrsv[float32](p, 1, true), benchSptrsv[float64](p, 1, true)),
			both("sptrsm16", p.shape, "cusparse SpSM solve", benchSptrsv[float32](p, 16, false), benchSptrsv[float64](p, 16, false)))
	}
	return rows
}

// sparseSolver is one library's steps.
type sparseSolver struct{ forget, analyze, solve func() error }

// benchSptrsv times the analysis, which it checks by a solve, or else the solve.
func benchSptrsv[T sparse.Number](p namedPattern, cols int, analysis bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, h := b.Stream, dominantOn[T](p.get())
		a, rhs, x := h.upload(b), matrix[T](b, h.order(), cols), matrix[T](b, h.order(), cols)
		b.Do(func() error { return randomize(s, rhs, 1, 0, 1) })
		restore := func() error { return blas.Copy(s, rhs, x) }
		residual := func() (float64, error) { return h.productError(s, false, x, rhs) }
		sideOf := func(solver sparseSolver) side {
			if !analysis {
				b.Do(solver.analyze)
				return side{restore, solver.solve, residual}
			}
			return side{solver.forget, solver.analyze, func() (float64, error) {
				if err := cmp.Or(restore(), solver.solve()); err != nil {
					return 0, err
				}
				return residual()
			}}
		}

		var plan *sparse.Plan[T]
		ours := sparseSolver{
			forget: func() error { return plan.Free() },
			analyze: func() (err error) {
				plan, err = sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a)
				return err
			},
			solve: func() error { return plan.Solve(s, x) },
		}
		b.Defer(ours.forget)
		return b.compare(sideOf(cusparseSolver(b, h.forPeer(b), rhs, x)), sideOf(ours))
	}
}

// cusparseSolver solves from rhs into x with SpSV or SpSM. Its workspace is allocated once.
func cusparseSolver[T sparse.Number](b *bench, a peerCSR[T], rhs, x device.Matrix[T]) sparseSolver {
	const defaultAlgorithm = 0
	handle, one, plan := b.handle(cusparse), T(1), uintptr(0)
	described, in, out := a.describeLower(b), describeDense(b, rhs), describeDense(b, x)
	routine := "cusparseSpSV"
	if x.Cols() > 1 {
		routine = "cusparseSpSM"
	}
	call := func(step string, last uintptr) error { // the solve has no last argument, and ignores it
		if x.Cols() > 1 {
			return cusparse.call(routine+step, handle, opN, opN, uintptr(unsafe.Pointer(&one)), described, in, out, sparseType[T](), defaultAlgorithm, plan, last)
		}
		return cusparse.call(routine+step, handle, opN, uintptr(unsafe.Pointer(&one)), described, in, out, sparseType[T](), defaultAlgorithm, plan, last)
	}
	newPlan := func(bytes uintptr) error {
		return cmp.Or(cusparse.call(routine+"_createDescr", uintptr(unsafe.Pointer(&plan))), call("_bufferSize", bytes))
	}
	destroyPlan := func() error { return cusparse.call(routine+"_destroyDescr", plan) }
	work := peerWorkspace(b, newPlan)
	if b.Err() == nil {
		b.Defer(destroyPlan)
	}
	return sparseSolver{
		forget: func() error {
			b.Do(destroyPlan)
			written(b, newPlan)
			return b.Err()
		},
		analyze: func() error { return call("_analysis", work) },
		solve:   func() error { return call("_solve", 0) },
	}
}
