package spmv

import (
	"iter"

	"github.com/ptxla/ptxla/device"
)

// Part is a range of the members and columns of a dense operand, for one launch.
type Part struct{ member0, member1, col0, col1 int }

// Parts covers a batch with parts of at most the given numbers of members and columns.
func Parts(batch, cols, maxMembers, maxCols int) iter.Seq[Part] {
	return func(yield func(Part) bool) {
		for member := 0; member < batch; member += maxMembers {
			for col := 0; col < cols; col += maxCols {
				if !yield(Part{member, min(member+maxMembers, batch), col, min(col+maxCols, cols)}) {
					return
				}
			}
		}
	}
}

// PartOf returns a part of m.
func PartOf[T device.Scalar](m device.Matrix[T], p Part) device.Matrix[T] {
	return m.Members(p.member0, p.member1).Slice(0, m.Rows(), p.col0, p.col1)
}

// AsColumns views a batch of vectors as the columns of one matrix, which can share the loads of the sparse one.
func AsColumns[T device.Scalar](m device.Matrix[T]) device.Matrix[T] {
	batch, row, _ := m.Strides()
	return m.Strided(0, [3]int{1, m.Rows(), m.Batch()}, [3]int{0, row, batch})
}
