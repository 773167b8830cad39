package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const panelCols = 8 // that are finished at a time

// panelWarp is a warp that factors a panel in shared memory. Lane i takes the ith row from
// the diagonal on, and every 32nd after it. So the first 8 lanes start with the square on the diagonal.
// What is above the diagonal takes part like the rest, but reaches no element below it.
type panelWarp struct {
	k     *builder.Kernel
	class ptx.Class
}

// step is what each row needs of one column of the factored square.
type step struct {
	overRoot builder.Value
	below    []builder.Value
}

// apply finishes a row's element in the step's column, and takes it out of those after it.
func (s step) apply(row tile.Registers) {
	x := row.Vars()[0][panelCols-1-len(s.below):]
	x[0].Set(s.overRoot.Mul(x[0]))
	for i, l := range s.below {
		x[1+i].Set(x[0].Get().MulSub(l.Conj(), x[1+i]))
	}
}

func (w panelWarp) load(row tile.Shared) tile.Registers {
	return tile.Lanes(w.k, w.class, 1).Load(row, tile.Blocked(tile.Spread{Size: 1}, tile.Spread{Size: panelCols}))
}

// factor factors the lanes' given rows together, and returns how many pivots are positive. Only cols columns, if
// that is fewer than all, are inside the matrix. Unless rest is nil, it is then called to apply the steps to further rows.
func (w panelWarp) factor(places []tile.Shared, cols builder.Value, rest func([]step)) (positive builder.Value) {
	k, rows := w.k, kernels.Unroll(len(places), func(i int) tile.Registers { return w.load(places[i]) })
	diagonal, t := places[0].At(0, k.Lane().And(panelCols-1)).When(k.Lane().Lt(cols.Min(panelCols))), places[0].Type().Real()
	root := k.Var(t, 0)
	factorWith := func(rsqrt func(builder.Value) builder.Value) {
		steps, own := w.factorRows(rows, rsqrt)
		root.Set(own)
		for i, row := range rows {
			row.Store(places[i])
		}
		if rest != nil {
			rest(steps)
		}
	}
	// A pivot falls from above LeastSafe to a subnormal number only where rounding decides its sign anyway.
	isTiny := diagonal.LoadOr(0, 1).Real().Lt(ieee.LeastSafe(t))
	k.IfElse(k.Any(isTiny), func() { factorWith(overRootOfAny) }, func() { factorWith(ieee.Rsqrt) })
	diagonal.Store(0, root)
	return k.Ballot(k.Lane().Lt(panelCols).And(root.Get().Gt(0))).OnesCount()
}

// factorRows factors the rows but for the diagonal, of which it gives lane j the jth element.
//
// A column goes to the other lanes before it is scaled, so the shuffles overlap the square root. Each
// lane also updates the next pivot by itself, which leaves no shuffle between one root and the next.
func (w panelWarp) factorRows(rows []tile.Registers, rsqrt func(builder.Value) builder.Value) (steps []step, root builder.Value) {
	square := rows[0].Vars()[0]
	element := func(i, j int) builder.Value { return square[j].Get().Shuffle(i, builder.WarpSize) }
	diagonal := func(j int) builder.Value { return square[j].Get().Real().Shuffle(j, builder.WarpSize) }
	pivot := diagonal(0)
	ownPivot, ownOverRoot := pivot, pivot
	for j := range panelCols {
		overRoot, isOwn := rsqrt(pivot), w.k.Lane().Eq(j)
		ownPivot, ownOverRoot = isOwn.Select(pivot, ownPivot), isOwn.Select(overRoot, ownOverRoot)
		below := kernels.Unroll(panelCols-j-1, func(i int) builder.Value { return element(j+1+i, j).Mul(overRoot) })
		if len(below) > 0 {
			pivot = below[0].MulSub(below[0].Conj(), diagonal(j+1)).Real()
		}
		steps = append(steps, step{overRoot, below})
		for _, row := range rows {
			steps[j].apply(row)
		}
	}
	return steps, rootOf(ownPivot, ownOverRoot)
}

// reportPivots has the first thread tell of the first pivot that failed, given how many of the cols from left on were positive. Where
// left is 0 it sets info. Columns further right, which have waited for those, change it only if they have left it 0.
func (o operands) reportPivots(k *builder.Kernel, member, left, cols, positive builder.Value) {
	failed, pivot, isFirst := positive.Lt(cols), left.Add(positive), left.Eq(0)
	k.If(k.ThreadID().Eq(0).And(isFirst.Or(failed)), func() {
		o.status.ReportPivot(failed.And(o.status.Given()), member, failure.NotPositive, pivot)
		info := o.info.Member(member).First.When(kernels.Given(o.info))
		earlier := info.When(isFirst.Not()).Load(0)
		info.When(earlier.Eq(0)).Store(0, failed.Select(pivot.Add(1), 0))
	})
}
