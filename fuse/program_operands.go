package fuse

import (
	"strings"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/fused"
	"github.com/ptxla/ptxla/internal/launch"
)

// checkOperands holds the matrices of a run to what its program declares, and returns their batch and their steps.
func checkOperands[T device.Scalar](s *device.Stream, declared []*fused.Operand, info device.Matrix[int32], given []device.Matrix[T]) (batch, steps int, err error) {
	if len(given) != len(declared) {
		names := kernels.Unroll(len(declared), func(i int) string { return declared[i].Name })
		return 0, 0, bad.Argument("takes %d operands (%s), not %d", len(declared), strings.Join(names, ", "), len(given))
	}
	described := make([]check.Operand, 0, len(given)+1)
	for i, o := range declared {
		switch {
		case o.IsWritten():
			described = append(described, check.Out(o.Name, given[i]))
		case o.Role == fused.Input: // which is read before anything is written
			described = append(described, check.In(o.Name, given[i]).MayAlias())
		default:
			described = append(described, check.In(o.Name, given[i]))
		}
	}
	if !launch.LeftOut(info) {
		described = append(described, check.Out("info", check.PerMember(info)))
	}
	if batch, err = check.Operands(s, described...); err != nil {
		return 0, 0, err
	}

	decides := -1 // the sequence that sets the steps
	for i, o := range declared {
		switch m := given[i]; {
		case o.Role == fused.Common && m.Batch() != 1:
			err = bad.Shape("%v is common to all members, so it must be a batch of one", described[i])
		case !o.IsSequence():
			err = check.Shape(described[i], o.Rows, o.Cols)
		case m.Cols() != o.Rows*o.Cols:
			err = bad.Shape("%v must have %d columns, for a %d×%d matrix in the row of each step", described[i], o.Rows*o.Cols, o.Rows, o.Cols)
		case decides < 0:
			decides, steps = i, m.Rows()
		case m.Rows() != steps:
			err = bad.Shape("%v and %v have different numbers of steps", described[decides], described[i])
		}
		if err != nil {
			return 0, 0, o.Pos.Errorf("%w", err)
		}
	}
	if !launch.LeftOut(info) {
		err = check.Shape(described[len(given)], 1, 1)
	}
	return batch, steps, err
}
