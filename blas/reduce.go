package blas

import (
	"cmp"
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
)

// Sum adds up elements of each member of x. The shape of dst says which: for an m×n x,
//
//	1×1  receives the sum of all elements
//	m×1  receives the sum of each row
//	1×n  receives the sum of each column
//
// For a batch, a vector with an element for each member serves as batch×1×1. Only
// the latter broadcasts over the members in [Add] and the like, which take a vector by rows.
// To add members together, reshape x so that each is a row, and sum the columns.
//
// Here and in the other reductions, a NaN among the elements gives NaN.
func Sum[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Sum", checkedReduce(s, reduce.Sum, dst, x))
}

// Mean is [Sum] divided by the number of elements that it adds, or NaN if there are none.
func Mean[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	err := checkedReduce(s, reduce.Sum, dst, x)
	if err == nil && dst.Len() > 0 {
		err = withScalar(s, elementwise.DivScalar, dst, T(x.Rows()*x.Cols()*max(x.Batch(), dst.Batch())/dst.Len()), dst)
	}
	return check.Named("blas.Mean", err)
}

// SumAbs is [Sum] for the magnitudes of the elements: their 1-norm, which BLAS calls asum.
func SumAbs[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.SumAbs", checkedReduce(s, reduce.SumAbs, dst, x))
}

// Dot is [Sum] for the products of the elements of x and y, which have the same rows and columns.
func Dot[T Float](s *device.Stream, x, y, dst device.Matrix[T]) error {
	return check.Named("blas.Dot", checkedReduce(s, reduce.Dot, dst, x, y))
}

// Nrm2 takes the Euclidean norm of the elements that [Sum] would add: of a whole
// matrix, that is the Frobenius norm. It overflows or underflows only if the norm itself does.
func Nrm2[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Nrm2", checkedReduce(s, reduce.Norm, dst, x))
}

// Max finds the greatest of the elements that [Sum] would add, or -Inf if there are none.
func Max[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Max", checkedReduce(s, reduce.Max, dst, x))
}

// Min finds the least of the elements that [Sum] would add, or +Inf if there are none.
func Min[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Min", checkedReduce(s, reduce.Min, dst, x))
}

// MaxAbs finds the greatest magnitude of the elements that [Sum] would add, or 0 if there are none.
func MaxAbs[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.MaxAbs", checkedReduce(s, reduce.MaxAbs, dst, x))
}

func checkedReduce[T Float](s *device.Stream, op reduce.Op, dst device.Matrix[T], inputs ...device.Matrix[T]) error {
	x, y := inputs[0], inputs[len(inputs)-1] // one and the same but for Dot
	if x.Batch() != 1 || y.Batch() != 1 {
		dst = check.PerMember(dst)
	}
	first, second, out := check.In("x", x), check.In("y", y), check.Out("dst", dst)
	_, err := check.Operands(s, first, second, out)
	if err := cmp.Or(err, check.Shape(second, x.Rows(), x.Cols(), first)); err != nil {
		return err
	}
	r := reduction[T]{op, inputs}
	switch per, err := extentOf(x, dst); {
	case err != nil:
		return err
	case per == eachRow:
		return r.rows(s, dst)
	case per == eachColumn:
		return r.viewed(device.Matrix[T].T).rows(s, dst.T())
	}
	return r.all(s, dst)
}

// extent is what a reduction makes one number of.
type extent int

const (
	eachMember extent = iota
	eachRow
	eachColumn
)

// extentOf tells the extent by the shape of dst.
func extentOf[T Float, Result device.Elem](x device.Matrix[T], dst device.Matrix[Result]) (extent, error) {
	switch {
	case dst.Rows() == 1 && dst.Cols() == 1:
		return eachMember, nil
	case dst.Cols() == 1 && dst.Rows() == x.Rows():
		return eachRow, nil
	case dst.Rows() == 1 && dst.Cols() == x.Cols():
		return eachColumn, nil
	}
	return 0, bad.Shape("%v must be 1×1, %d×1 or 1×%d to go with %v", check.Out("dst", dst), x.Rows(), x.Cols(), check.In("x", x))
}

// reduction is an operation with its inputs, whose members have one shape.
type reduction[T Float] struct {
	op     reduce.Op
	inputs []device.Matrix[T]
}

func (r reduction[T]) viewed(view func(device.Matrix[T]) device.Matrix[T]) reduction[T] {
	inputs := make([]device.Matrix[T], len(r.inputs))
	for i, m := range r.inputs {
		inputs[i] = view(m)
	}
	return reduction[T]{r.op, inputs}
}

// ofParts returns the reduction that finishes r from the results of its parts.
func (r reduction[T]) ofParts(parts device.Matrix[T]) reduction[T] {
	return reduction[T]{r.op.OfParts(), []device.Matrix[T]{parts}}
}

// flattened views each member as one row, if its rows follow one another evenly.
func flattened[T Float](m device.Matrix[T]) (_ device.Matrix[T], ok bool) {
	member, row, col := m.Strides()
	length := m.Rows() * m.Cols()
	if length > math.MaxInt32 || m.Rows() != 1 && length != 0 && row != m.Cols()*col {
		return m, false
	}
	return m.Strided(0, [3]int{m.Batch(), 1, length}, [3]int{member, 0, col}), true
}

func (r reduction[T]) flattened() (_ reduction[T], all bool) {
	all = true
	flat := r.viewed(func(m device.Matrix[T]) device.Matrix[T] {
		flat, ok := flattened(m)
		all = all && ok
		return flat
	})
	return flat, all
}

// all reduces each member to one number.
func (r reduction[T]) all(s *device.Stream, dst device.Matrix[T]) error {
	transposed := r.viewed(device.Matrix[T].T)
	for _, candidate := range []reduction[T]{r, transposed} {
		if flat, ok := candidate.flattened(); ok {
			return flat.rows(s, dst)
		}
	}
	if x := r.inputs[0]; x.Rows() > x.Cols() {
		r = transposed // so that there are few row results
	}
	w := launch.Scratch{Stream: s}
	ofRows := launch.Temporary[T](&w, dst.Batch(), r.inputs[0].Rows(), 1)
	w.Do(func() error { return r.rows(s, ofRows) })
	w.Do(func() error { return r.ofParts(ofRows.T()).rows(s, dst) })
	return w.Close()
}

// rows reduces each row to an element of the vector dst.
func (r reduction[T]) rows(s *device.Stream, dst device.Matrix[T]) error {
	if dst.Len() == 0 {
		return nil
	}
	x, y := r.inputs[0], r.inputs[len(r.inputs)-1]
	plan, err := planRows(s, reduce.Rows{Op: r.op, DType: device.TypeOf[T]()}, dst.Batch(), x)
	if err != nil {
		return err
	}
	if plan.Int("parts") == 1 {
		return launch.Queue(s, plan, "dst", dst, "x", x, "y", y)
	}
	w := launch.Scratch{Stream: s}
	parts := launch.Temporary[T](&w, dst.Batch(), dst.Rows(), plan.Int("parts"))
	w.Queue(plan, "dst", parts, "x", x, "y", y)
	w.Do(func() error { return r.ofParts(parts).rows(s, dst) })
	return w.Close()
}

// planRows plans v for the rows of x, which may be one member for the whole batch.
func planRows[T Float, V kernels.Variant](s *device.Stream, v V, batch int, x device.Matrix[T]) (kernels.Plan, error) {
	resident, err := launch.ResidentBlocks(s, v)
	p := reduce.Problem{DType: device.TypeOf[T](), Batch: batch, Rows: x.Rows(), Length: x.Cols(), Abreast: rowsAbreast(x)}
	return reduce.PlanFor(launch.Card(s), v, p, resident), err
}
