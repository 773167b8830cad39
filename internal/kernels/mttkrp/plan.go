package mttkrp

import (
	"cmp"
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Axis is an index of a tensor in memory.
type Axis struct{ Extent, Stride int }

// Join returns the one axis that a and a slower one make, if there is such an axis.
func (a Axis) Join(slower Axis) (Axis, bool) {
	if a.Extent == 1 {
		return slower, true
	}
	return Axis{a.Extent * slower.Extent, a.Stride}, slower.Extent == 1 || slower.Stride == a.Extent*a.Stride
}

func (a Axis) step() int { return max(a.Stride, -a.Stride) }

// Problem is a batch of tensors that are not empty.
type Problem struct {
	DType       ptx.Type
	Batch, Rank int
	Modes       []Axis // from the slowest on; they are parts of the axes of one view
	Mode        int    // of the result
}

// Unfolding is how [Contract] sees a tensor.
type Unfolding struct {
	Order  []int // which mode each of the kernel's factors belongs to
	J      Axis
	Digits [Digits]Axis // of h
	Parts  int          // of the sum, each of which leaves a batch of results
}

// run is some modes, from the fastest on, that make one axis.
type run struct {
	Axis
	modes []int
}

// joined joins the neighbours among runs that make one axis.
func joined(runs []run) (all []run) {
	for _, r := range runs {
		if last := len(all) - 1; last >= 0 {
			if axis, ok := all[last].Join(r.Axis); ok {
				all[last] = run{axis, append(all[last].modes, r.modes...)}
				continue
			}
		}
		all = append(all, r)
	}
	return all
}

// runs returns the modes but the result's in at most [Digits] runs, from the shortest stride on.
func (p *Problem) runs() (runs []run) {
	for i, mode := range slices.Backward(p.Modes) {
		if i != p.Mode {
			runs = append(runs, run{mode, []int{i}})
		}
	}
	if runs = joined(runs); len(runs) == 0 {
		return []run{{Axis: Axis{1, 1}}}
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.step(), b.step()) })
	return joined(runs)
}

// unfold takes the inner index from the run with the shortest stride, unless that is much shorter than a tile and
// another is longer. It takes modes until little of its last tile is padding, and returns how many.
func (p *Problem) unfold() (u Unfolding, innerFactors int) {
	runs, tile, chosen := p.runs(), depth(p.DType), 0
	for i, r := range runs {
		if runs[chosen].Extent < min(tile/4, r.Extent) {
			chosen = i
		}
	}
	inner := &runs[chosen]
	u.J = Axis{1, inner.Stride}
	for len(inner.modes) > 0 && 8*u.J.Extent < 7*kernels.RoundUp(u.J.Extent, tile) && p.Modes[inner.modes[0]].Extent <= math.MaxInt32/u.J.Extent {
		n := p.Modes[inner.modes[0]].Extent
		u.J.Extent, u.Order = u.J.Extent*n, append(u.Order, inner.modes[0])
		*inner = run{Axis{inner.Extent / n, inner.Stride * n}, inner.modes[1:]}
	}
	innerFactors = len(u.Order)
	for i := range u.Digits {
		if u.Digits[i].Extent = 1; i < len(runs) {
			u.Digits[i], u.Order = runs[i].Axis, append(u.Order, runs[i].modes...)
		}
	}
	return u, innerFactors
}

// Plan shares the sum among as many blocks as run at once. The tiles are column-major if the result's mode has a shorter stride than the inner index.
func (p *Problem) Plan(card tuning.Card) (kernels.Plan, Unfolding) {
	t, result := p.DType, p.Modes[p.Mode]
	u, innerFactors := p.unfold()
	v := Contract{t, kernels.NoTrans, min(widest(t), max(narrowest, kernels.CeilPow2(p.Rank)))}
	if result.Extent > 1 && result.step() < u.J.step() {
		v.Trans = kernels.Transposed
	}
	outer := 1
	for _, digit := range u.Digits {
		outer *= digit.Extent
	}

	table := tuning.MTTKRP.For(card)
	x, f, w := v.layouts(card.Class)
	resident := min(table.Resident, card.BlocksWithShared(table.Stages*x.Len()*t.Size()+(f.Len()+w.Len())*v.sumType(card.Class).Size()))
	rowTiles := kernels.CeilDiv(result.Extent, tileRows)
	if rowTiles > 1 && result.Extent-(rowTiles-1)*tileRows <= warpRows { // The last tile's blocks are soon done.
		rowTiles--
	}
	parts := max(1, resident*card.Multiprocessors/(p.Batch*rowTiles*kernels.CeilDiv(p.Rank, v.Width)))
	chunks := kernels.CeilDiv(u.J.Extent, depth(t))
	innerParts := kernels.CeilDiv(chunks, kernels.CeilDiv(chunks, parts))
	partOuter := max(table.Stages, kernels.CeilDiv(outer, parts/innerParts))
	outerParts := kernels.CeilDiv(outer, partOuter)
	u.Parts = innerParts * outerParts
	return kernels.NewPlan(v, "batch", p.Batch, "rows", result.Extent, "rank", p.Rank, "inner", u.J.Extent, "inner_parts", innerParts, "outer", outer,
		"outer_parts", outerParts, "part_outer", partOuter, "extent0", u.Digits[0].Extent, "extent1", u.Digits[1].Extent, "extent2", u.Digits[2].Extent,
		"inner_factors", innerFactors, "count", len(u.Order), "x_i", result.Stride, "x_j", u.J.Stride), u
}
