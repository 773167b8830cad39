package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
)

// Per says what a reduction gives one number for. The result keeps the reduced
// axes with size 1, as NumPy's keepdims does, so it broadcasts against the input.
type Per int

// The results for a batch×m×n input.
const (
	PerMember  Per = iota // batch×1×1
	PerRow                // batch×m×1
	PerColumn             // batch×1×n
	PerElement            // 1×m×n: across the members of the batch
)

// Sum returns sums of a's elements. Like the other reductions, it leaves them
// on the device and does not wait, and a NaN among the elements gives NaN.
func Sum[T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.Sum", a, per, blas.Sum[T])
}

// Mean is [Sum] for the mean, which is NaN if there are no elements.
func Mean[T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.Mean", a, per, blas.Mean[T])
}

// SumAbs is [Sum] for the magnitudes. As in BLAS, a complex element counts as |re| + |im|.
func SumAbs[T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.SumAbs", a, per, blas.SumAbs[T])
}

// SumAbsOf is [SumAbs] with a real result. R has the precision of a.
func SumAbsOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[R], error) {
	return reduceOne(s, "linalg.SumAbsOf", a, per, blas.SumAbsOf[R, T])
}

// Nrm2 is [Sum] for the Euclidean norm, which overflows or underflows only if the norm itself does.
func Nrm2[T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.Nrm2", a, per, blas.Nrm2[T])
}

// Nrm2Of is [Nrm2] with a real result. R has the precision of a.
func Nrm2Of[R Float, T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[R], error) {
	return reduceOne(s, "linalg.Nrm2Of", a, per, blas.Nrm2Of[R, T])
}

// Amax is [Sum] for the greatest element, as NumPy's amax is, or -Inf if there are none.
func Amax[T Float](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.Amax", a, per, blas.Max[T])
}

// Amin is [Sum] for the least element, or +Inf if there are none.
func Amin[T Float](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.Amin", a, per, blas.Min[T])
}

// MaxAbs is [Sum] for the greatest magnitude, or 0 if there are no elements.
func MaxAbs[T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceOne(s, "linalg.MaxAbs", a, per, blas.MaxAbs[T])
}

// MaxAbsOf is [MaxAbs] with a real result. R has the precision of a.
func MaxAbsOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[R], error) {
	return reduceOne(s, "linalg.MaxAbsOf", a, per, blas.MaxAbsOf[R, T])
}

// ArgMax returns where [Amax] is, as [blas.ArgMax] numbers it, or with [PerElement] in which member.
func ArgMax[T Float](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[int32], error) {
	return reduceOne(s, "linalg.ArgMax", a, per, blas.ArgMax[T])
}

// ArgMin is [ArgMax] for [Amin].
func ArgMin[T Float](s *device.Stream, a device.Matrix[T], per Per) (device.Matrix[int32], error) {
	return reduceOne(s, "linalg.ArgMin", a, per, blas.ArgMin[T])
}

// Dot is [Sum] for the products of the elements of a and b, which have the same rows and columns.
// Unlike NumPy's dot it is never a matrix product: that is [MatMul].
func Dot[T blas.Number](s *device.Stream, a, b device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceTwo(s, "linalg.Dot", a, b, per, blas.Dot[T])
}

// Dotc is [Dot] with the conjugate of a: for vectors, the inner product aᴴ·b, which NumPy calls vdot.
func Dotc[T blas.Number](s *device.Stream, a, b device.Matrix[T], per Per) (device.Matrix[T], error) {
	return reduceTwo(s, "linalg.Dotc", a, b, per, blas.Dotc[T])
}

func reduceTwo[T blas.Number](s *device.Stream, name string, a, b device.Matrix[T], per Per,
	reduce func(s *device.Stream, x, y, dst device.Matrix[T]) error,
) (dst device.Matrix[T], err error) {
	left, right := check.In("a", a), check.In("b", b)
	batch, err := check.Operands(s, left, right)
	if err = cmp.Or(err, check.Shape(right, a.Rows(), a.Cols(), left)); err == nil {
		a, b = a.Broadcast(batch, a.Rows(), a.Cols()), b.Broadcast(batch, b.Rows(), b.Cols())
		dst, err = reduced(s, a, per, func(dst device.Matrix[T]) error { return reduce(s, viewPer(per, a), viewPer(per, b), dst) })
	}
	return named(name, dst, err)
}

func reduceOne[T blas.Number, Result device.Scalar](s *device.Stream, name string, a device.Matrix[T], per Per,
	reduce func(*device.Stream, device.Matrix[T], device.Matrix[Result]) error,
) (dst device.Matrix[Result], err error) {
	if _, err = check.Operands(s, check.In("a", a)); err == nil {
		dst, err = reduced(s, a, per, func(dst device.Matrix[Result]) error { return reduce(s, viewPer(per, a), dst) })
	}
	return named(name, dst, err)
}

// reduced allocates the result of reducing a, and has fill write it through [viewPer].
func reduced[T blas.Number, Result device.Scalar](s *device.Stream, a device.Matrix[T], per Per, fill func(dst device.Matrix[Result]) error) (device.Matrix[Result], error) {
	batch, rows, cols := a.Shape()
	switch per {
	case PerMember:
		rows, cols = 1, 1
	case PerRow:
		cols = 1
	case PerColumn:
		rows = 1
	case PerElement:
		batch = 1
	default:
		return device.Matrix[Result]{}, bad.Argument("per is %d, not PerMember, PerRow, PerColumn or PerElement", per)
	}
	return compute(s, batch, rows, cols, func(dst device.Matrix[Result]) error { return fill(viewPer(per, dst)) })
}

// viewPer returns m as blas must see it. Its reductions do not cross members, so for PerElement those become the columns.
func viewPer[T device.Scalar](per Per, m device.Matrix[T]) device.Matrix[T] {
	if per != PerElement {
		return m
	}
	member, row, col := m.Strides()
	return m.Strided(0, [3]int{m.Rows(), m.Cols(), m.Batch()}, [3]int{row, col, member})
}
