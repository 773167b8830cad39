package tile_test

import (
	"math"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestRegisters(t *testing.T) {
	dt.Four(t, testRegisters[float32], testRegisters[float64], testRegisters[complex64], testRegisters[complex128])
}

func testRegisters[T dt.Number](t *testing.T) {
	onEachClass(t, 32, func(r *rig[T]) {
		warp, h := r.warp(), integers[T](4, 16, 16)
		src := r.input(h, dt.Packed).AssumeAligned(4)
		expect := func(what string, x tile.Registers, want func(i, j int) T) {
			rows, cols := x.Shape()
			x.Store(r.expect(what, matrixOf(rows, cols, want)).AssumeAligned(1))
		}
		at := func(i, j int) T { return h.At(0, i, j) }
		sum := func(term func(d int) T) (sum T) {
			for d := range 16 {
				sum += term(d)
			}
			return sum
		}
		for n, f := range fragments {
			x, next := warp.Load(src, f.Fragment), fragments[(n+1)%len(fragments)]
			rowSums, colSums := x.ReduceRows(tile.Add), x.ReduceCols(tile.Add)
			expect(f.name+" row sums", rowSums, func(i, _ int) T { return sum(func(d int) T { return at(i, d) }) })
			expect(f.name+" zip of a row and a column", x.Zip(colSums, tile.Add).Zip(colSums.T(), tile.Add), func(i, j int) T {
				return at(i, j) + sum(func(d int) T { return at(d, j) + at(d, i) })
			})
			other := warp.Zeros(r.elem.Double(), next.Fragment)
			other.Set(x)
			expect(f.name+" set in "+next.name, other, at)
		}

		x := warp.Load(src, tile.MMAFragment(16, 16))
		expect("map", x.Map(func(v builder.Value) builder.Value { return v.Mul(v) }), func(i, j int) T { return at(i, j) * at(i, j) })
		expect("scale", x.Convert(r.elem.Double()).Scale(src.At(1, 2).Load(0)).Scale(2), func(i, j int) T { return 2 * at(1, 2) * at(i, j) })
		expect("zip", x.Zip(x.T(), func(a, b builder.Value) builder.Value { return a.Sub(b) }), func(i, j int) T { return at(i, j) - at(j, i) })
		expect("from", x.From(8, 0).T().From(8, 0), func(i, j int) T { return at(8+j, 8+i) })
		x.Tile(1, 0, 8, 8).Each(func(row, col builder.Value, element builder.Var) {
			element.Set(row.MulAdd(100, col).Convert(r.elem.Real()))
		})
		expect("each of a part", x, func(i, j int) T {
			if i >= 8 && j < 8 {
				return dt.As[T](float64((i-8)*100 + j))
			}
			return at(i, j)
		})

		dst := r.expect("vars", window(h, 0, 0, 16, 16, 0))
		y := warp.Load(src, fragments[3].Fragment)
		rows, cols := y.Fragment().Offsets()
		for i, line := range y.Vars() {
			for j, element := range line {
				dst.From(y.Origin()).At(rows[i], cols[j]).Store(0, element)
			}
		}
	})
}

func TestArgMaxRows(t *testing.T) {
	onEachClass(t, 32, func(r *rig[float32]) {
		h := integers[float32](5, 16, 13)
		greatest := func(i, _ int) float32 { return slices.Max(h.Data[13*i:][:13]) }
		for _, f := range fragments {
			values, cols := r.warp().LoadOr(r.input(h, dt.Padded), f.Fragment, math.Inf(-1)).ArgMaxRows()
			values.Store(r.expect(f.name+" values", matrixOf(16, 1, greatest)))
			cols.Store(expectOf(r, f.name+" columns", matrixOf(16, 1, func(i, _ int) int32 { return int32(slices.Index(h.Data[13*i:], greatest(i, 0))) }), dt.Packed))
		}
	})
}
