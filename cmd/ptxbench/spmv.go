package main

import (
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/sparse"
)

var wholeGrid = namePattern("grid3d-128", func() pattern { return stencil(128, 3, false) })

var productPatterns = []namedPattern{
	wholeGrid,
	namePattern("random-1048576x16", func() pattern { return randomSquare(1<<20, func(int) int { return 16 }) }),
	namePattern("skewed-1048576", func() pattern { return randomSquare(1<<20, func(row int) int { return 4 + 1<<20/(row+2) }) }),
}

func spmvRows() (rows []row) {
	for _, c := range []struct {
		op, peer string
		adjoint  bool
		cols     int
	}{{"spmv", "cusparse SpMV", false, 1}, {"spmv-adjoint", "cusparse SpMV", true, 1}, {"spmm16", "cusparse SpMM", false, 16}} {
		for _, p := range productPatterns {
			rows = slices.Concat(rows,
				both(c.op, p.shape, c.peer, benchSpmv[float32](p, c.adjoint, c.cols), benchSpmv[float64](p, c.adjoint, c.cols)),
				bothComplex(c.op, p.shape, c.peer, benchSpmv[complex64](p, c.adjoint, c.cols), benchSpmv[complex128](p, c.adjoint, c.cols)))
		}
	}
	return rows
}

// benchSpmv gives the peer its quickest algorithm for compressed sparse rows, and does not time its preprocessing.
func benchSpmv[T sparse.Number](p namedPattern, adjoint bool, cols int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, h := b.Stream, dominantOn[T](p.get())
		a, theirs, handle := h.upload(b), h.forPeer(b), b.handle(cusparse)
		x, y, other := matrix[T](b, h.order(), cols), matrix[T](b, h.order(), cols), matrix[T](b, h.order(), cols)
		b.Do(func() error { return randomize(s, x, 1, 0, 1) })
		trans, op := sparse.NoTrans, uintptr(opN)
		if adjoint {
			trans, op = sparse.ConjTrans, 1+sparseType[T]()/4 // only complex matrices may be conjugated
		}

		algorithms := []uintptr{2, 3} // CUSPARSE_SPMV_CSR_ALG1 and 2
		if cols > 1 {
			algorithms = []uintptr{4, 6, 12} // CUSPARSE_SPMM_CSR_ALG1 to 3
		} else if adjoint {
			algorithms = algorithms[:1]
		}
		in, out, one, zero := describeDense(b, x), describeDense(b, other), T(1), T(0)
		peer := quickest(b, algorithms, func(algorithm uintptr) side {
			described := theirs.describe(b)
			call := func(step string, last uintptr) error {
				if cols == 1 {
					return cusparse.call("cusparseSpMV"+step, handle, op, uintptr(unsafe.Pointer(&one)), described, in, uintptr(unsafe.Pointer(&zero)), out, sparseType[T](), algorithm, last)
				}
				return cusparse.call("cusparseSpMM"+step, handle, op, opN, uintptr(unsafe.Pointer(&one)), described, in, uintptr(unsafe.Pointer(&zero)), out, sparseType[T](), algorithm, last)
			}
			work := peerWorkspace(b, func(bytes uintptr) error { return call("_bufferSize", bytes) })
			b.Do(func() error { return call("_preprocess", work) })
			return side{call: func() error { return call("", work) }, check: func() (float64, error) { return h.productError(s, adjoint, x, other) }}
		})
		return b.compare(peer, side{
			call:  func() error { return sparse.SpMV(s, trans, 1, a, x, 0, y) },
			check: func() (float64, error) { return h.productError(s, adjoint, x, y) },
		})
	}
}
