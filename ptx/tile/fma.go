package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// outerProductFragment returns sums for a nearly square grid of lanes. A lane's columns come in runs of 16
// bytes and its rows singly, so that it reads both row-major factors 16 bytes at a time with no bank conflict.
func outerProductFragment(t ptx.Type, lanes, rows, cols int) Fragment {
	across := 1 << (log2(lanes) / 2)
	return Blocked(Spread{rows, lanes / across, 1}, Spread{cols, across, lowestBit(cols/across | vectorLength(t))})
}

// fmaStep returns how much of the inner dimension to read at once: a vector, for a factor that is contiguous along it.
func fmaStep(t ptx.Type, depth int) int { return lowestBit(depth | vectorLength(t)) }

// addByFMA adds an outer product for each index of a step. left has the lane's rows, and right its columns.
// It winds back and forth along the rows, so that each instruction reuses an operand of the one before.
// That saves a read of the register file, whose banks cannot supply three in every cycle.
func (r Registers) addByFMA(left, right [][]builder.Value) {
	for d := range left[0] {
		for i, sums := range r.vars {
			for j := range sums {
				if i%2 == 1 {
					j = len(sums) - 1 - j
				}
				sums[j].Set(left[i][d].MulAdd(right[j][d], sums[j]))
			}
		}
	}
}
