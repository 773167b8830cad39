package lapack

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// The multiples that the dimensions of a working copy are padded to, with zeros.
const sweepRowMultiple, sweepColMultiple = 32, 32

// orthogonalize transforms the columns of x, which is packed by columns, until
// their first rows are orthogonal. It leaves out columns whose squared norm is
// at most their member's floor. It works on the members whose pending is 1, and
// clears that for those that converge within the given number of sweeps.
func orthogonalize[T Float](s *device.Stream, x device.Matrix[T], rows int, floor device.Matrix[T], pending device.Matrix[int32], sweeps int) error {
	t := device.TypeOf[T]()
	return launch.Run(s, jacobi.Plain{DType: t}, device.Grid{X: x.Batch()},
		rows, x.Cols(), x.Rows(), sweeps, T(jacobi.Tolerance(t, rows)), launch.View(x), floor, pending)
}
