package tile_test

import (
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestSolveUnitLower(t *testing.T) {
	dt.Both(t, testSolveUnitLower[float32], testSolveUnitLower[complex128])
}

func testSolveUnitLower[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		l, x := integers[T](13, 16, 16), integers[T](14, 16, 16)
		b := r.shared(plusProduct(x, 1, band(l, -15, -1, 0), x), tile.RowMajor(16, 16))
		lower := r.shared(band(l, -15, -1, unset[T]()), tile.ColMajor(16, 16))
		for i, f := range fragments {
			solved := r.warp().Load(b, f.Fragment)
			solved.SolveUnitLower([]tile.Factor{lower, solved.OwnRows(lower)}[i%2])
			solved.Store(r.expect(f.name, x).AssumeAligned(1))
		}

		sums := r.warp().Load(r.shared(x, tile.RowMajor(16, 16)), fragments[3].Fragment)
		scaled := sums.Zip(sums.OwnRows(r.shared(window(l, 0, 0, 16, 1, 0), tile.ColMajor(16, 1))), func(x, y builder.Value) builder.Value { return x.Mul(y) })
		scaled.Store(r.expect("own rows", matrixOf(16, 16, func(i, j int) T { return x.At(0, i, j) * l.At(0, i, 0) })))
	})
}
