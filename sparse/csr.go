package sparse

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/spmv"
)

// CSR is a sparse matrix on a device, in compressed sparse rows with ascending
// columns and no duplicates. Its pattern never changes; its values may.
type CSR[T Number] struct {
	pattern
	values device.Matrix[T]
	forProducts[T]
	columns kept[byColumns] // for transposed products

	// How the entries that the caller gave make the stored ones: see [csr.Assemble].
	given         int
	order, groups indices
}

type forProducts[T Number] = spmv.Holder[T]

// newCSR cuts a pattern into tiles, and gives it values that are already in its order.
func newCSR[T Number](j *job, p pattern, values device.Matrix[T]) *CSR[T] {
	return &CSR[T]{pattern: p, values: values, forProducts: spmv.Hold(tiled(p, p.cut(j), values)), given: values.Len()}
}

// orZero lets the nil that comes with an error be asked for its shape and values.
func (a *CSR[T]) orZero() *CSR[T] {
	if a == nil {
		return &CSR[T]{}
	}
	return a
}

// Rows returns the number of rows.
func (a *CSR[T]) Rows() int { return a.orZero().rows }

// Cols returns the number of columns.
func (a *CSR[T]) Cols() int { return a.orZero().cols }

// Values returns the vector of the stored values, row by row and by ascending
// column. It is a view: writing to it changes the matrix.
func (a *CSR[T]) Values() device.Matrix[T] { return a.orZero().values }

// String returns the shape, type and number of stored entries, such as "3×4 f64, 5 entries".
func (a *CSR[T]) String() string {
	a = a.orZero()
	return fmt.Sprintf("%d×%d %v, %d entries", a.rows, a.cols, device.TypeOf[T](), a.values.Len())
}

// Free releases the matrix once the work queued on it is done. Plans made from
// it stay valid. Freeing twice, or nil, is harmless.
func (a *CSR[T]) Free() error {
	if a == nil {
		return nil
	}
	return errors.Join(a.values.Free(), a.rowPtr.Free(), a.colIdx.Free(), spmv.Of(a).Free(), a.order.Free(), a.groups.Free())
}

// usable checks that a can be read on s.
func (a *CSR[T]) usable(s *device.Stream) error {
	if a == nil {
		return bad.Argument("a is nil")
	}
	_, err := check.Operands(s, check.In("a", a.values))
	return err
}

func (a *CSR[T]) square() error {
	if a.Rows() != a.Cols() {
		return bad.Shape("a (%v) is not square", a)
	}
	return nil
}

// SetValues replaces a's values by those of a vector on the device. They come in
// the order of the upload that made a, and its duplicates are added up again.
// A plan sees them after [Plan.Update].
func (a *CSR[T]) SetValues(s *device.Stream, values device.Matrix[T]) error {
	const routine = "sparse.CSR.SetValues"
	if err := a.usable(s); err != nil {
		return check.Named(routine, err)
	}
	given := check.In("values", values)
	_, err := check.Operands(s, given, check.Out("a's values", a.values))
	if err = cmp.Or(err, check.Shape(given, a.given, 1)); err != nil {
		return check.Named(routine, err)
	}
	j := newJob(s)
	assemble(j, a.groups, a.order, values, a.values)
	return check.Named(routine, j.finish())
}

func assemble[T Number](j *job, groups, order device.Arg, given, values device.Matrix[T]) {
	_, stride, _ := given.Strides()
	j.Queue(kernels.NewPlan(csr.Assemble{DType: device.TypeOf[T]()}, "count", values.Len()),
		"groups", groups, "order", order, "given", given, "stride", stride, "values", values)
}

// Clone returns a copy of a with values of its own, such as for [ILU0] to
// overwrite. Its [CSR.SetValues] takes the stored order, that of [CSR.Values].
func (a *CSR[T]) Clone(s *device.Stream) (*CSR[T], error) {
	if err := a.usable(s); err != nil {
		return nil, check.Named("sparse.CSR.Clone", err)
	}
	j := newJob(s)
	p := a.pattern
	p.rowPtr, p.colIdx, p.captured = j.copied(a.rowPtr), j.copied(a.colIdx), s.Capturing()
	clone, err := finished(j, a.rearranged(j, p, nil))
	return clone, check.Named("sparse.CSR.Clone", err)
}

// Transpose returns Aᵀ as a new matrix, and does not conjugate. As with [CSR.Clone], its [CSR.SetValues] takes the stored order.
func (a *CSR[T]) Transpose(s *device.Stream) (*CSR[T], error) {
	if err := a.usable(s); err != nil {
		return nil, check.Named("sparse.CSR.Transpose", err)
	}
	j := newJob(s)
	p, origin := a.transposeInto(j, result[int32](j, a.cols+1), result[int32](j, a.colIdx.Len()))
	t, err := finished(j, a.rearranged(j, p, origin))
	return t, check.Named("sparse.CSR.Transpose", err)
}

// rearranged returns the matrix of pattern p whose entry i is a's entry origin[i].
func (a *CSR[T]) rearranged(j *job, p pattern, origin device.Arg) *CSR[T] {
	b := newCSR(j, p, result[T](j, a.values.Len()))
	b.order, b.groups = result[int32](j, 0), result[int32](j, 0)
	assemble(j, nil, origin, a.values, b.values)
	return b
}

// DownloadCSR waits for the work queued on s, and returns a as it is stored.
func DownloadCSR[T Number](s *device.Stream, a *CSR[T]) (rowPtr, colIdx []int32, values []T, err error) {
	if err := a.usable(s); err != nil {
		return nil, nil, nil, check.Named("sparse.DownloadCSR", err)
	}
	j := newJob(s)
	rowPtr, colIdx, values = j.download(a.rowPtr, a.rows+1), j.download(a.colIdx, a.colIdx.Len()), make([]T, a.values.Len())
	j.Do(func() error { return device.DownloadTo(s, a.values, values) })
	if err := j.finish(); err != nil {
		return nil, nil, nil, check.Named("sparse.DownloadCSR", err)
	}
	return rowPtr, colIdx, values, nil
}
