package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/launch"
)

// Gather sets row i of dst to row index[i] of src, for each element of the vector
// index. src and dst are equally wide. To gather columns, pass src.T() and dst.T().
//
// An index that is negative or past the last row leaves its row of dst alone.
// info has a number for each member: it receives 0, or 1 + the first such i. To leave it out, pass the zero Matrix.
func Gather[T device.Scalar](s *device.Stream, index device.Matrix[int32], src, dst device.Matrix[T], info device.Matrix[int32]) error {
	info = check.PerMember(info)
	w := launch.Scratch{Stream: s}
	w.Do(func() error {
		return checkIndexed(s, index, info, check.In("src", src), check.Out("dst", dst), dst, src.Cols())
	})
	limit, pitch, rows := choosable("src", src)
	if !launch.LeftOut(info) {
		w.Do(func() error { return Fill(s, 0, info) })
		w.Do(func() error {
			every := index.Broadcast(info.Batch(), index.Rows(), 1)
			return forEachOf(s, kernels.NewPlan(elementwise.CheckIndex{}), "index", every, limit, rowNumber(), matrixTerm("info", info))
		})
	}
	w.Do(func() error {
		return forEach(s, mapOf[T](elementwise.Gather), dst, limit, pitch, matrixTerm("index", index), rows)
	})
	return check.Named("blas.Gather", w.Close())
}

// Scatter sets row index[i] of dst to row i of src, and leaves dst's other rows alone.
// Where indices repeat, the last one wins. To scatter columns, pass src.T() and dst.T().
//
// An index that is out of range is skipped, and reported in info as [Gather] does.
func Scatter[T device.Scalar](s *device.Stream, index device.Matrix[int32], src, dst device.Matrix[T], info device.Matrix[int32]) error {
	info = check.PerMember(info)
	w := launch.Scratch{Stream: s}
	w.Do(func() error {
		return checkIndexed(s, index, info, check.Out("dst", dst), check.In("src", src), src, dst.Cols())
	})
	info = launch.OrTemporary(&w, info, dst.Batch(), 1, 1)
	owner := launch.Temporary[int32](&w, index.Batch(), dst.Rows(), 1)
	w.Do(func() error { return cmp.Or(Fill(s, 0, owner), Fill(s, 0, info)) })
	limit, pitch, rows := choosable("dst", dst)
	_, _, owners := choosable("owner", owner)
	w.Do(func() error {
		every := index.Broadcast(info.Batch(), index.Rows(), 1)
		return forEachOf(s, kernels.NewPlan(elementwise.CheckIndex{Claim: true}), "index", every, limit, rowNumber(), matrixTerm("info", info), owners)
	})
	w.Do(func() error {
		every := src.Broadcast(dst.Batch(), src.Rows(), src.Cols())
		return forEachOf(s, mapOf[T](elementwise.Scatter), "src", every, limit, pitch, rowNumber(), matrixTerm("index", index), owners, rows)
	})
	return check.Named("blas.Scatter", w.Close())
}

// checkIndexed checks the operands of a gather or scatter. The indices choose rows of chosen, which
// has cols columns. listed, which is m, must have a row for each index and as many columns.
func checkIndexed[T device.Scalar](s *device.Stream, index, info device.Matrix[int32], chosen, listed check.Operand, m device.Matrix[T], cols int) error {
	indices, status := check.In("index", index), check.Out("info", info)
	operands, infoErr := []check.Operand{indices, chosen, listed, status}, check.Shape(status, 1, 1)
	if launch.LeftOut(info) {
		operands, infoErr = operands[:3], nil
	}
	_, err := check.Operands(s, operands...)
	return cmp.Or(err, check.Shape(indices, m.Rows(), 1, listed), check.Shape(listed, m.Rows(), cols, chosen), infoErr)
}

// rowNumber is the coordinate i at element (i, j).
func rowNumber() term { return coordinateTerm(0, 1, 0) }

// choosable returns the terms by which a kernel chooses among m's rows: their
// number, their stride, and m with every row standing for the first.
func choosable[T device.Scalar](name device.Arg, m device.Matrix[T]) (limit, pitch, firstRow term) {
	firstRow = matrixTerm(name, m)
	limit, pitch = scalarTerm("limit", m.Rows()), scalarTerm("pitch", firstRow.walk.Strides[1])
	firstRow.walk.Strides[1] = 0
	return limit, pitch, firstRow
}
