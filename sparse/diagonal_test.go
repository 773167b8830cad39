package sparse

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestDiagonalErrors(t *testing.T) {
	t.Parallel()
	s := stream(t)
	a, wide := put[float64](t, s, offsets(5, 1), 5), put[float64](t, s, offsets(5, 1), 6)
	room := func(shape ...int) device.Matrix[float64] { return dt.Must(device.New[float64](s, shape...))(t) }
	dt.WantError(t, wide.Diagonal(s, room(6)), "sparse.CSR.Diagonal", "d (6×1) must be 5×1")
	dt.WantError(t, a.Diagonal(s, room(2, 5, 1)), "d (2×5×1) must be 5×1")
	dt.WantError(t, a.Diagonal(s, a.Values().Slice(0, 5, 0, 1)), "overlaps a's values")
	dt.WantError(t, a.DiagonalBlocks(s, room(2, 2, 2)), "sparse.CSR.DiagonalBlocks", "must have 3 members")
	dt.WantError(t, a.DiagonalBlocks(s, room(3, 2, 3)), "blocks (3×2×3)", "square")
	dt.WantError(t, a.DiagonalBlocks(s, room(3, 0, 0)), "at least one row")
	dt.WantError(t, wide.DiagonalBlocks(s, room(3, 2, 2)), "5×6", "not square")
}
