package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// workspace holds what [Strips] leaves for [Collect]. Its columns are slots, as in a mailbox.
type workspace struct {
	pitch           builder.Value
	columns, places builder.Ptr
}

// Pitch returns the number of elements from one column of the workspace to the next.
func Pitch(rows int) int { return kernels.RoundUp(rows, 4) }

func declareWorkspace(k *builder.Kernel, t ptx.Type, p panel, columnsDoc string) workspace {
	return workspace{
		pitch:   p.rows.Add(3).And(-4),
		columns: k.Ptr("columns", t, "batch x cols x pitch elements, 16-byte aligned, where pitch is rows rounded up to 4:", columnsDoc),
		places:  k.Ptr("places", ptx.S32, "batch x pitch: where the interchanges take each row"),
	}
}

func (w workspace) member(i, cols builder.Value) workspace {
	return workspace{w.pitch, w.columns.Offset(i, w.pitch.Mul(cols)), w.places.Offset(i, w.pitch)}
}
