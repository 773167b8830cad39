package reduction

import (
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
)

// Stored is the [Pass] of the catalogue's kernels, which reduce matrices as they are stored.
type Stored[T, R device.Scalar] struct {
	op   reduce.Op
	x, y device.Matrix[T] // one and the same but for dot products

	// A search has one of these.
	numbering Numbering
	positions device.Matrix[int32] // that an earlier search has found
}

// Of returns the pass that reduces x, or the products of x and y. R is the type of op's result.
func Of[R, T device.Scalar](op reduce.Op, x, y device.Matrix[T]) Stored[T, R] {
	return Stored[T, R]{op: op.For(device.TypeOf[T]()), x: x, y: y}
}

// Among returns the pass that searches each extent of x.
func Among[R, T device.Scalar](op reduce.Op, x device.Matrix[T], per Extent) Stored[T, R] {
	return Stored[T, R]{op: op, x: x, y: x, numbering: NumberingOf(per, x.Cols())}
}

// Numbering gives element (i, j) the position i·Row + j·Col.
type Numbering struct{ Row, Col int }

// NumberingOf numbers the elements of each extent from 0, those of a member in row-major order.
func NumberingOf(per Extent, cols int) Numbering {
	return [...]Numbering{EachMember: {cols, 1}, EachRow: {0, 1}, EachColumn: {1, 0}}[per]
}

// Flattens reports whether the rows of a member with those strides follow one another evenly, and are not too long together.
func Flattens(rows, cols, rowStride, colStride int) bool {
	return rows*cols <= math.MaxInt32 && (rows == 1 || rows*cols == 0 || rowStride == cols*colStride)
}

// Operation implements [Pass].
func (p Stored[T, R]) Operation() reduce.Op { return p.op }

// Shape implements [Pass].
func (p Stored[T, R]) Shape() (rows, cols int) { return p.x.Rows(), p.x.Cols() }

// T implements [Pass].
func (p Stored[T, R]) T() Stored[T, R] {
	p.x, p.y, p.numbering = p.x.T(), p.y.T(), Numbering{p.numbering.Col, p.numbering.Row}
	return p
}

// Flat implements [Pass].
func (p Stored[T, R]) Flat() (_ Stored[T, R], ok bool) {
	rows, cols := p.Shape()
	for _, m := range []*device.Matrix[T]{&p.x, &p.y} {
		member, row, col := m.Strides()
		if !Flattens(rows, cols, row, col) {
			return p, false
		}
		*m = m.Strided(0, [3]int{m.Batch(), 1, rows * cols}, [3]int{member, 0, col})
	}
	return p, Flattens(rows, cols, p.numbering.Row, p.numbering.Col)
}

// Layout implements [Pass].
func (p Stored[T, R]) Layout(s *device.Stream, batch int) (reduce.Layout, error) {
	member, row, col := p.x.Strides()
	problem := reduce.Problem{DType: device.TypeOf[T](), Batch: batch, Rows: p.x.Rows(), Length: p.x.Cols()}
	problem.Abreast = reduce.Abreast(p.x.Batch(), p.x.Rows(), [3]int{member, row, col})
	var resident int
	var err error
	if search, ok := p.search(); ok {
		resident, err = launch.ResidentBlocks(s, search)
	} else {
		resident, err = launch.ResidentBlocks(s, reduce.Rows{Op: p.op, DType: problem.DType})
	}
	return problem.Layout(launch.Card(s), resident), err
}

// search returns the kernel of a pass that searches.
func (p Stored[T, R]) search() (_ reduce.Search, ok bool) {
	ofParts := !launch.LeftOut(p.positions)
	return reduce.Search{Op: p.op, DType: device.TypeOf[T](), Parts: ofParts}, ofParts || p.numbering != Numbering{}
}

// Queue implements [Pass].
func (p Stored[T, R]) Queue(s *device.Stream, layout reduce.Layout, dst Results[R]) error {
	if search, ok := p.search(); ok {
		return launch.Queue(s, reduce.PlanOf(search, layout), "best", dst.Values, "found", dst.Positions, "x", p.x, "positions", p.positions,
			"row_step", p.numbering.Row, "col_step", p.numbering.Col)
	}
	return launch.Queue(s, reduce.PlanOf(reduce.Rows{Op: p.op, DType: device.TypeOf[T]()}, layout), "dst", dst.Values, "x", p.x, "y", p.y)
}
