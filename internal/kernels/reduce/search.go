package reduce

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Search finds the maximum or minimum of each row, and its position. A NaN wins,
// and so does the lower position among equals, so the order of the merges does not matter.
type Search struct {
	Op    Op // Max, Min or MaxAbs1
	DType ptx.Type
	Parts bool // the elements are the results of an earlier search, and come with their positions
}

// Name implements [kernels.Variant].
func (Search) Name() string { return "reduce-search" }

// Write implements [kernels.Variant].
func (v Search) Write(k *builder.Kernel, class ptx.Class) {
	r := reducers[v.Op]
	k.Doc(fmt.Sprintf("Sets best[i, p] to the %s of part p of row i of x, for each member, and found[i, p] to its position.\nA NaN wins, and among equals the lowest position.", r.text), grid)
	t := declareTeam(k, class)
	best, found := tile.DeclareView(k, "best", v.DType.Real(), "has a column for each part"), tile.DeclareView(k, "found", ptx.S32, "has the shape of best")
	inputs := []tile.View{tile.DeclareView(k, "x", v.DType, "the input")}
	var rowStep, colStep value
	if v.Parts {
		inputs = append(inputs, tile.DeclareView(k, "positions", ptx.S32, "of the elements of x"))
	} else {
		rowStep, colStep = k.Param("row_step", ptx.S32, "element (i, j) has the position i * row_step + j * col_step"), k.Param("col_step", ptx.S32, "see row_step")
	}

	t.findRow()
	winner := newWinner(k, v.Op, v.DType.Real())
	t.gather(winner, inputs, func(e element) func() []value {
		x := e.in[0].LoadOr(0, r.neutral)
		var position value
		if v.Parts {
			position = e.in[1].LoadOr(0, nowhere)
		} else {
			position = e.exists.Select(e.col.MulAdd(colStep, t.row.Convert(ptx.S32).Mul(rowStep)), nowhere)
		}
		return func() []value { return append(r.term([]value{x}), position) }
	})
	t.finish(winner, func() {
		t.resultIn(best).Store(0, winner.get()[0])
		t.resultIn(found).Store(0, winner.get()[1])
	})
}

// nowhere is a position that loses to every element, even to one that equals the neutral value.
const nowhere = math.MaxInt32

// newWinner returns a pair of a number of type t and its position, which loses to any other.
func newWinner(k *builder.Kernel, op Op, t ptx.Type) accumulator {
	return accumulator{[]builder.Var{k.Var(t, reducers[op].neutral), k.Var(ptx.S32, nowhere)}, op.winner}
}

// winner chooses between two pairs of an element and its position.
func (op Op) winner(a, b []value) []value {
	beats := func(x, y value) builder.Pred {
		atMost := x.Le(y)
		if op == Min {
			atMost = x.Ge(y)
		}
		return atMost.Or(y.IsNaN()).Not()
	}
	takeA := beats(a[0], b[0]).Or(beats(b[0], a[0]).Not().And(a[1].Lt(b[1])))
	return kernels.Unroll(2, func(i int) value { return takeA.Select(a[i], b[i]) })
}
