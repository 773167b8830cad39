package sparse

import (
	"iter"

	"github.com/ptxla/ptxla/device"
)

// part is a range of the members and columns of a dense operand, for one launch.
type part struct{ member0, member1, col0, col1 int }

// parts covers a batch with parts of at most the given numbers of members and columns.
func parts(batch, cols, maxMembers, maxCols int) iter.Seq[part] {
	return func(yield func(part) bool) {
		for member := 0; member < batch; member += maxMembers {
			for col := 0; col < cols; col += maxCols {
				if !yield(part{member, min(member+maxMembers, batch), col, min(col+maxCols, cols)}) {
					return
				}
			}
		}
	}
}

func partOf[T Float](m device.Matrix[T], p part) device.Matrix[T] {
	return m.Members(p.member0, p.member1).Slice(0, m.Rows(), p.col0, p.col1)
}
