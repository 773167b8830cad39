// Package panel generates the kernels that factor a panel of a large matrix, a
// run of columns from the diagonal down, with partial pivoting.
//
// Its time is that of the chain from one pivot to the next. [Strips] keeps that
// chain inside a block, which holds a strip: every row of a few columns. A panel too
// tall for that goes to [Slabs], whose blocks each hold a band: some rows of every column.
//
// Neither moves a row until the end. Each row has a place, the index that it
// would have after the interchanges so far, and is finished once that is a pivot's.
//
// A block of Strips holds its strip in registers. It eliminates with each column of multipliers that the blocks to its left
// publish, and then factors its own columns. So only the change of block goes through the L2 cache. A block waits only for
// blocks that started before it, so any number of them can share the card with other work.
//
// For each column, every block of Slabs publishes its best candidate with that row, and all choose the same winner. The
// warps are specialised: one exchanges the candidates while the others do the arithmetic, which is ordered as Crout's. Every
// block waits for every other, so the launch is cooperative.
//
// Both search by the top 32 bits of each element, and fall back on an exact search where those cannot tell.
package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for _, height := range kernels.Doublings(minStripHeight, MaxStripHeight(t)) {
			all = append(all, Strips{t, height})
		}
		all = append(all, Collect{t}, Slabs{t, true}, Slabs{t, false}, Finish{t}, FinishInverse{t})
	}
	return all
}

// panel is a batch of panels as a kernel's arguments give it.
type panel struct {
	rows, cols builder.Value
	a          tile.View
}

func declarePanel(k *builder.Kernel, t ptx.Type) panel {
	return panel{
		rows: k.Param("rows", ptx.S32, "rows of the panel"),
		cols: k.Param("cols", ptx.S32, "columns of the panel, from 1 to rows"),
		a:    tile.DeclareView(k, "a", t, "the panel, which receives L and U"),
	}
}

// pivots is where a panel's pivots go.
type pivots struct {
	offset builder.Value
	piv    tile.View
}

func declarePivots(k *builder.Kernel) pivots {
	return pivots{
		offset: k.Param("offset", ptx.S32, "rows of the matrix above the panel"),
		piv:    tile.DeclareView(k, "piv", ptx.S32, "the matrix's vector of pivots; receives cols of them from offset on"),
	}
}

func (p pivots) member(i builder.Value) pivots {
	return pivots{p.offset, p.piv.Member(i).From(p.offset, 0)}
}

func (p pivots) record(when builder.Pred, step, place builder.Value) {
	p.piv.At(step, 0).When(when).Store(0, place.Add(p.offset))
}
