package reduce

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Fused is [Rows] or [Search] for the values of a function, whose outputs it stores on the way.
type Fused struct {
	// Function returns after its outputs the value to reduce, and for a search that value's position.
	Function elementwise.Function
	Op       Op
	DType    ptx.Type // of the value
	Searches bool
}

// Write writes the kernel. Its arguments are those of [Layout.Numbers]; the results, and for a search their positions;
// and then each operand of the function: its scalar or matrix, and but for a scalar its three strides.
func (v Fused) Write(k *builder.Kernel, class ptx.Class) {
	r := reducers[v.Op]
	k.Doc(fmt.Sprintf("Sets dst[i, p] to the %s of a function over part p of row i, for each member.", r.text), grid)
	t := declareTeam(k, class)
	t.depth = v.Function.Depth()
	results := []tile.View{tile.DeclareView(k, "dst", v.Op.Result(v.DType), "has a column for each part")}
	if v.Searches {
		results = append(results, tile.DeclareView(k, "found", ptx.S32, "receives the positions"))
	}
	views, readers, outputs := v.declareOperands(k, t)

	t.findRow()
	sum := r.newSum(k, v.Op.Result(v.DType))
	if v.Searches {
		sum = newWinner(k, v.Op, v.DType)
	}
	t.gather(sum, views, func(e element) func() []value {
		args := kernels.Unroll(len(readers), func(i int) value { return readers[i](e) })
		return func() []value {
			values := v.Function.Apply(k, e.exists, args)
			for i, view := range outputs {
				e.in[view].Store(0, values[i])
			}
			term := r.term([]value{e.exists.Select(values[len(outputs)], r.neutral)})
			if v.Searches {
				term = append(term, e.exists.Select(values[len(outputs)+1], nowhere))
			}
			return term
		}
	})
	t.finish(sum, func() {
		t.resultIn(results[0]).Store(0, r.result(sum.get()))
		if v.Searches {
			t.resultIn(results[1]).Store(0, sum.get()[1])
		}
	})
}

// declareOperands returns the function's matrices, what gives each of its arguments, and which of the matrices are outputs.
func (v Fused) declareOperands(k *builder.Kernel, t *team) (views []tile.View, readers []func(element) value, outputs []int) {
	for i, o := range v.Function.Operands {
		name, view := o.ParamName(i), len(views)
		strides := func(of ptx.Type) (member, row, col value) {
			return k.Param(name+"_batch", of, "what a member adds"), k.Param(name+"_row", of, "what a row adds"), k.Param(name+"_col", of, "what a column adds")
		}
		switch o.Role {
		case elementwise.Scalar:
			scalar := k.Param(name, o.Type, o.Name)
			readers = append(readers, func(element) value { return scalar })
		case elementwise.Index:
			member, row, col := strides(ptx.S32)
			readers = append(readers, func(e element) value {
				return e.col.MulAdd(col, t.row.Convert(ptx.S32).MulAdd(row, t.member.Convert(ptx.S32).Mul(member)))
			})
		default:
			first := k.Ptr(name, o.Type, o.Name)
			member, row, col := strides(ptx.S64)
			views = append(views, tile.View{First: first, BatchStride: member, RowStride: row, ColStride: col})
			if o.Role == elementwise.Output {
				outputs = append(outputs, view)
			} else {
				readers = append(readers, func(e element) value { return e.in[view].Load(0) })
			}
		}
	}
	return views, readers, outputs
}
