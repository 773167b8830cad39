package kernels

import (
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// columnPerLane is the fragment in which each lane has one whole column.
func columnPerLane(rows, lanes int) tile.Fragment {
	return tile.Blocked(tile.Spread{Size: rows}, tile.Spread{Size: lanes, Lanes: lanes})
}

// LoadColumn gives each of a group's lanes a column of src, with zeros for what is outside it.
func LoadColumn(g tile.Group, src tile.Memory, rows, lanes int) []builder.Value {
	held := g.Load(src, columnPerLane(rows, lanes)).Vars()
	return Unroll(rows, func(i int) builder.Value { return held[i][0].Get() })
}

// StoreColumn is the reverse of [LoadColumn].
func StoreColumn(g tile.Group, dst tile.Memory, column []builder.Value, lanes int) {
	held := g.Zeros(column[0].Type(), columnPerLane(len(column), lanes))
	for i, row := range held.Vars() {
		row[0].Set(column[i])
	}
	held.Store(dst)
}
