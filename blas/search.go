package blas

import (
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
)

// ArgMax finds where [Max] is: the column in each row, the row in each column, or
// for a whole m×n member the index i·n + j. As in NumPy, the first NaN wins, and
// else the first of equal elements. No elements, or more than 2³¹-1, are an error.
func ArgMax[T Float](s *device.Stream, x device.Matrix[T], dst device.Matrix[int32]) error {
	return check.Named("blas.ArgMax", checkedSearch(s, reduce.Max, x, dst))
}

// ArgMin is [ArgMax] for [Min].
func ArgMin[T Float](s *device.Stream, x device.Matrix[T], dst device.Matrix[int32]) error {
	return check.Named("blas.ArgMin", checkedSearch(s, reduce.Min, x, dst))
}

func checkedSearch[T Float](s *device.Stream, op reduce.Op, x device.Matrix[T], dst device.Matrix[int32]) error {
	if x.Batch() != 1 {
		dst = check.PerMember(dst)
	}
	in := check.In("x", x)
	if _, err := check.Operands(s, in, check.Out("dst", dst)); err != nil {
		return err
	}
	switch per, err := extentOf(x, dst); {
	case err != nil || dst.Len() == 0:
		return err
	case x.Len() == 0:
		return bad.Shape("%v has no elements to choose from", in)
	case per == eachRow:
		return search[T]{op: op, x: x, colStep: 1}.rows(s, dst)
	case per == eachColumn:
		return search[T]{op: op, x: x.T(), colStep: 1}.rows(s, dst.T())
	case x.Rows()*x.Cols() > math.MaxInt32:
		return bad.Shape("a member of %v has more elements than an int32 can number; search by rows", in)
	}
	if flat, ok := flattened(x); ok {
		return search[T]{op: op, x: flat, colStep: 1}.rows(s, dst)
	}
	whole := search[T]{op: op, x: x, rowStep: x.Cols(), colStep: 1}
	if x.Rows() > x.Cols() { // so that there are few row results
		whole = search[T]{op: op, x: x.T(), rowStep: 1, colStep: x.Cols()}
	}
	w := launch.Scratch{Stream: s}
	ofRows := whole.results(&w, dst.Batch(), 1)
	w.Do(func() error { return whole.rowsInto(s, ofRows) })
	w.Do(func() error { return search[T]{op: op, x: ofRows.x.T(), positions: ofRows.positions.T()}.rows(s, dst) })
	return w.Close()
}

// search is the elements among which to find the greatest or least, with their positions.
type search[T Float] struct {
	op               reduce.Op
	x                device.Matrix[T]
	rowStep, colStep int                  // give each element its position; without them,
	positions        device.Matrix[int32] // an earlier search did
}

// results allocates the winners of so many parts of each row.
func (r search[T]) results(w *launch.Scratch, batch, parts int) search[T] {
	return search[T]{op: r.op, x: launch.Temporary[T](w, batch, r.x.Rows(), parts), positions: launch.Temporary[int32](w, batch, r.x.Rows(), parts)}
}

// rows puts the position of each row's winner into the vector dst.
func (r search[T]) rows(s *device.Stream, dst device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	best := launch.Temporary[T](&w, dst.Batch(), dst.Rows(), 1)
	w.Do(func() error { return r.rowsInto(s, search[T]{x: best, positions: dst}) })
	return w.Close()
}

// rowsInto puts each row's winner and its position into the vectors of dst.
func (r search[T]) rowsInto(s *device.Stream, dst search[T]) error {
	plan, err := planRows(s, reduce.Search{Op: r.op, DType: device.TypeOf[T](), Parts: r.colStep == 0}, dst.x.Batch(), r.x)
	if err != nil {
		return err
	}
	run := func(dst search[T]) error {
		return launch.Queue(s, plan, "best", dst.x, "found", dst.positions, "x", r.x, "positions", r.positions, "row_step", r.rowStep, "col_step", r.colStep)
	}
	if plan.Int("parts") == 1 {
		return run(dst)
	}
	w := launch.Scratch{Stream: s}
	parts := r.results(&w, dst.x.Batch(), plan.Int("parts"))
	w.Do(func() error { return run(parts) })
	w.Do(func() error { return parts.rowsInto(s, dst) })
	return w.Close()
}
