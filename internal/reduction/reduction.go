// Package reduction queues the passes of a reduction or a search, for blas, linalg and fuse.
//
// Every kernel reduces rows. Columns are the rows of the transpose, and a whole member is one
// long row where its strides allow. What one launch leaves unfinished, a second reduces.
package reduction

import (
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
)

// Extent is what a reduction makes one number of.
type Extent int

// The extents.
const (
	EachMember Extent = iota
	EachRow
	EachColumn
)

// ExtentOf tells by the shape of dst which extent of the rows×cols members of x it is for.
func ExtentOf(x check.Operand, rows, cols int, dst check.Operand, dstRows, dstCols int) (Extent, error) {
	switch {
	case dstRows == 1 && dstCols == 1:
		return EachMember, nil
	case dstCols == 1 && dstRows == rows:
		return EachRow, nil
	case dstRows == 1 && dstCols == cols:
		return EachColumn, nil
	}
	return 0, bad.Shape("%v must be 1×1, %d×1 or 1×%d to go with %v", dst, rows, cols, x)
}

// CheckSearch checks that each extent of the rows×cols members of x has a winner, whose position fits an int32.
func CheckSearch(x check.Operand, rows, cols int, per Extent) error {
	switch {
	case rows*cols == 0:
		return bad.Shape("%v has no elements to choose from", x)
	case per == EachMember && rows*cols > math.MaxInt32:
		return bad.Shape("a member of %v has more elements than an int32 can number; search by rows", x)
	}
	return nil
}

// Results is where a pass leaves its numbers.
type Results[R device.Scalar] struct {
	Values    device.Matrix[R]
	Positions device.Matrix[int32] // of a search's winners, and else the zero Matrix
}

func (r Results[R]) transposed() Results[R] { return Results[R]{r.Values.T(), r.Positions.T()} }

// temporary allocates results like r, for so many parts of each row.
func (r Results[R]) temporary(w *launch.Scratch, batch, rows, parts int) (like Results[R]) {
	like.Values = launch.Temporary[R](w, batch, rows, parts)
	if !launch.LeftOut(r.Positions) {
		like.Positions = launch.Temporary[int32](w, batch, rows, parts)
	}
	return like
}

// Pass is a kernel that reduces rows to numbers of type R, with its inputs. Self is the type that implements it.
type Pass[R device.Scalar, Self any] interface {
	// Operation returns what the kernel computes.
	Operation() reduce.Op
	// Shape returns that of each member of the inputs.
	Shape() (rows, cols int)
	// T returns the pass over the transposes.
	T() Self
	// Flat returns the pass that sees each member as one row, if the strides allow that.
	Flat() (_ Self, ok bool)
	// Layout lays out the launch for a batch.
	Layout(s *device.Stream, batch int) (reduce.Layout, error)
	// Queue launches the kernel. dst has a column for each part of the layout.
	Queue(s *device.Stream, layout reduce.Layout, dst Results[R]) error
}

// Queue reduces each extent of the inputs of first to an element of dst. The operands are known to be right.
func Queue[R device.Scalar, P Pass[R, P]](s *device.Stream, first P, per Extent, dst Results[R]) error {
	switch {
	case dst.Values.Len() == 0:
		return nil
	case per == EachRow:
		return eachRow(s, first, dst)
	case per == EachColumn:
		return eachRow(s, first.T(), dst.transposed())
	}
	return eachMember(s, first, dst)
}

// Search is [Queue] for a pass that also finds positions, where only those are wanted.
func Search[R device.Scalar, P Pass[R, P]](s *device.Stream, first P, per Extent, dst device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	best := launch.Temporary[R](&w, dst.Batch(), dst.Rows(), dst.Cols())
	w.Do(func() error { return Queue(s, first, per, Results[R]{best, dst}) })
	return w.Close()
}

// Total is [Queue] for one number from all members of a batch. dst is 1×1.
func Total[R device.Scalar, P Pass[R, P]](s *device.Stream, first P, batch int, dst Results[R]) error {
	w := launch.Scratch{Stream: s}
	ofMembers := dst.temporary(&w, 1, 1, batch)
	w.Do(func() error {
		return Queue(s, first, EachMember, Results[R]{byMember(ofMembers.Values), byMember(ofMembers.Positions)})
	})
	w.Do(func() error { return finish(s, first.Operation(), ofMembers, dst) })
	return w.Close()
}

func byMember[T device.Scalar](row device.Matrix[T]) device.Matrix[T] {
	return check.PerMember(row.T())
}

func eachMember[R device.Scalar, P Pass[R, P]](s *device.Stream, pass P, dst Results[R]) error {
	if flat, ok := pass.Flat(); ok {
		return eachRow(s, flat, dst)
	}
	if flat, ok := pass.T().Flat(); ok {
		return eachRow(s, flat, dst)
	}
	rows, cols := pass.Shape()
	if rows > cols { // so that there are few row results
		pass, rows = pass.T(), cols
	}
	w := launch.Scratch{Stream: s}
	ofRows := dst.temporary(&w, dst.Values.Batch(), rows, 1)
	w.Do(func() error { return eachRow(s, pass, ofRows) })
	w.Do(func() error { return finish(s, pass.Operation(), ofRows.transposed(), dst) })
	return w.Close()
}

func eachRow[R device.Scalar, P Pass[R, P]](s *device.Stream, pass P, dst Results[R]) error {
	layout, err := pass.Layout(s, dst.Values.Batch())
	if err != nil {
		return err
	}
	if layout.Parts == 1 {
		return pass.Queue(s, layout, dst)
	}
	w := launch.Scratch{Stream: s}
	parts := dst.temporary(&w, dst.Values.Batch(), dst.Values.Rows(), layout.Parts)
	w.Do(func() error { return pass.Queue(s, layout, parts) })
	w.Do(func() error { return finish(s, pass.Operation(), parts, dst) })
	return w.Close()
}

// finish reduces each row of what an earlier pass of op has left.
func finish[R device.Scalar](s *device.Stream, op reduce.Op, parts, dst Results[R]) error {
	return eachRow(s, Stored[R, R]{op: op.OfParts(), x: parts.Values, y: parts.Values, positions: parts.Positions}, dst)
}
