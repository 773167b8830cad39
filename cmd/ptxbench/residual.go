package main

import (
	"errors"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// part is the part of a matrix that counts: the elements whose column minus row
// is in [lowest, highest], and with unit, ones on the diagonal.
type part struct {
	lowest, highest int
	unit            bool
}

var wholeMatrix = part{math.MinInt32, math.MaxInt32, false}

func triangle(uplo blas.Uplo, diag blas.Diag) part {
	const far = 1 << 30
	if uplo == blas.Lower {
		return part{-far, 0, diag == blas.Unit}
	}
	return part{0, far, diag == blas.Unit}
}

func (p part) transposed() part { return part{-p.highest, -p.lowest, p.unit} }

// worstOf returns the number that check leaves in worst, which starts as 0.
func worstOf(s *device.Stream, check func(worst device.Matrix[float64]) error) (float64, error) {
	worst, err := device.Zeros[float64](s, 1)
	if err != nil {
		return 0, err
	}
	var found [1]float64
	err = errors.Join(check(worst), device.DownloadTo(s, worst, found[:]), worst.Free())
	return found[0], err
}

// residual returns the largest |B - A·X| / (ε·(|A|·|X| + |B|)) over all elements
// of a batch, computed in double precision, where A is the given part of a.
func residual[T blas.Number](s *device.Stream, of part, a, x, b device.Matrix[T]) (float64, error) {
	t := device.TypeOf[T]()
	ratio, err := worstOf(s, func(worst device.Matrix[float64]) error {
		return s.Launch(residualKernel(t), device.Grid{X: kernels.CeilDiv(b.Len(), helperThreads/builder.WarpSize)},
			viewArgs([]device.Arg{b.Len(), b.Rows(), b.Cols(), a.Cols(), of.lowest, of.highest, launch.Flag(of.unit), worst}, a, x, b)...)
	})
	return ratio / t.Epsilon(), err
}

// residualKernel gives a warp to each element of B.
var residualKernel = helper("residual", func(k *builder.Kernel, t ptx.Type) {
	count, rows, cols, inner := k.Param("count", ptx.S64), k.Param("rows", ptx.S64), k.Param("cols", ptx.S64), k.Param("inner", ptx.S64)
	lowest, highest, unit := k.Param("lowest", ptx.S64), k.Param("highest", ptx.S64), k.Param("unit", ptx.S32)
	worst := k.Ptr("worst", ptx.F64)
	a, x, b := tile.DeclareView(k, "a", t, ""), tile.DeclareView(k, "x", t, ""), tile.DeclareView(k, "b", t, "")

	element := k.GlobalID64().Shr(5)
	k.ReturnIf(element.Ge(count))
	line, col := element.Div(cols), element.Rem(cols)
	member, row := line.Div(rows), line.Rem(rows)
	sum, magnitude := k.Var(t.Double(), 0), k.Var(ptx.F64, 0)
	k.For(row.Add(lowest).Max(0).Add(k.Lane().Convert(ptx.S64)), row.Add(highest).Add(1).Min(inner), builder.WarpSize, func(j builder.Value) {
		left := a.Member(member).At(row, j).When(unit.Eq(0).Or(j.Ne(row))).LoadOr(0, 1).Convert(t.Double())
		right := widened(x.Member(member), j, col)
		sum.Set(left.MulAdd(right, sum))
		magnitude.Set(left.Abs().MulAdd(right.Abs(), magnitude))
	})
	want := widened(b.Member(member), row, col)
	difference := want.Sub(k.WarpSum(sum.Get()))
	ratio := difference.Abs().Div(k.WarpSum(magnitude.Get()).Add(want.Abs())).Abs()
	// The bits of positive floats are in their order, and a NaN's are above them all.
	worst.As(ptx.U64).When(k.Lane().Eq(0).And(difference.Ne(0))).AtomicMax(0, ratio.Bitcast(ptx.U64))
})
