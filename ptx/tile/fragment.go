package tile

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const laneBits = 5

// Fragment is the shape of a tile in registers, and says which lane holds which elements.
// A lane holds the crossings of some rows with some columns. In a group of more lanes than
// the fragment has, the lanes beyond hold copies.
type Fragment struct {
	rows, cols axis
	forMMA     bool
	mistake    string // that the fragment's first use reports
}

// Spread says how a [Blocked] fragment deals out its rows, or its columns: so many Lanes take
// a Run of neighbours each, in turn, until all Size are dealt. Lanes and Run are powers of two
// whose product divides Size, and 0 stands for 1. A run moves in one access where memory allows.
type Spread struct{ Size, Lanes, Run int }

// Blocked returns the fragment of a grid of lanes, which are numbered along its rows.
// These lanes hold Blocked(Spread{4, 2, 1}, Spread{16, 4, 2}):
//
//	0 0 1 1 2 2 3 3 0 0 1 1 2 2 3 3
//	4 4 5 5 6 6 7 7 4 4 5 5 6 6 7 7
//	0 0 1 1 2 2 3 3 0 0 1 1 2 2 3 3
//	4 4 5 5 6 6 7 7 4 4 5 5 6 6 7 7
func Blocked(rows, cols Spread) Fragment {
	for _, s := range []*Spread{&rows, &cols} {
		if s.Lanes == 0 {
			s.Lanes = 1
		}
		if s.Run == 0 {
			s.Run = 1
		}
		if s.Size < 1 || !isPow2(s.Lanes) || !isPow2(s.Run) || s.Size%s.Lanes != 0 || s.Size/s.Lanes%s.Run != 0 {
			return Fragment{mistake: fmt.Sprintf("%d lanes cannot share %d rows or columns in runs of %d: they need powers of two whose product divides the size", s.Lanes, s.Size, s.Run)}
		}
	}
	if log2(rows.Lanes)+log2(cols.Lanes) > laneBits {
		return Fragment{mistake: fmt.Sprintf("a grid of %d×%d lanes is more than a warp", rows.Lanes, cols.Lanes)}
	}
	return Fragment{rows: rows.axis(log2(cols.Lanes)), cols: cols.axis(0)}
}

// MMAFragment returns the fragment in which tensor cores keep their sums. Both sizes are multiples of 8.
// It repeats the 8×8 square on the left below. The factors' fragments, which [Registers.Left]
// and [Registers.Right] load, repeat the other two.
//
//	        sums                   left               right
//	 0  0  1  1  2  2  3  3     0  1  2  3     0 4  8 12 16 20 24 28
//	 4  4  5  5  6  6  7  7     4  5  6  7     1 5  9 13 17 21 25 29
//	 8  8  9  9 10 10 11 11     8  9 10 11     2 6 10 14 18 22 26 30
//	 :                    :     :        :     3 7 11 15 19 23 27 31
//	28 28 29 29 30 30 31 31    28 29 30 31
//
// The order of a sum's terms is free, so sums also serve as a left factor where they are,
// and transposed as a right one.
func MMAFragment(rows, cols int) Fragment { return MMAFragmentInRuns(rows, cols, mmaRun) }

// MMAFragmentInRuns is [MMAFragment] with run neighbours in a row for each lane, in place of 2. A lane
// gets longer runs of the left factor too, so with 4 both move 16 bytes at a time in float32.
func MMAFragmentInRuns(rows, cols, run int) Fragment {
	if run < mmaRun {
		return Fragment{mistake: fmt.Sprintf("tensor cores need runs of %d or more, not of %d", mmaRun, run)}
	}
	f := Blocked(Spread{rows, 8, 1}, Spread{cols, 4, run})
	f.forMMA = true
	return f
}

// T returns the fragment of the transpose, in the same registers.
func (f Fragment) T() Fragment {
	f.rows, f.cols = f.cols, f.rows
	return f
}

// Reorder renumbers the lanes, to suit the banks of shared memory: bit bits[i] of a lane's number
// takes the part that bit i had. Tensor cores need the lowest two bits to stay the lowest two.
func (f Fragment) Reorder(bits ...int) Fragment {
	if len(bits) > laneBits || !slices.Equal(slices.Sorted(slices.Values(bits)), unroll(len(bits), func(i int) int { return i })) {
		return Fragment{mistake: fmt.Sprintf("%v is no order of the lowest bits of a lane's number", bits)}
	}
	old := f
	for i, bit := range bits {
		f.rows.weights[bit], f.cols.weights[bit] = old.rows.weights[i], old.cols.weights[i]
		f.forMMA = f.forMMA && (bit < 2) == (i < 2)
	}
	return f
}

// Shape returns the numbers of rows and columns.
func (f Fragment) Shape() (rows, cols int) { return f.rows.size, f.cols.size }

// Offsets returns how far each of a lane's rows, and each of its columns, is from its first.
func (f Fragment) Offsets() (rows, cols []int) { return f.rows.offsets(1), f.cols.offsets(1) }

// lanes returns the bits of a lane's number on which its elements depend.
func (f Fragment) lanes() int { return f.rows.lanes() | f.cols.lanes() }

// axis is the rows or the columns of a fragment. A lane's first index is the sum of the weights
// of the bits in its number. From there it holds run indices a step apart, in each period.
// All but size are powers of two, and no two parts of an index have a bit in common.
type axis struct {
	size, period, run, step int
	weights                 weights
}

// weights has a number for each bit of a lane's number.
type weights [laneBits]int

// axis returns the axis whose lanes are told apart by the bits from the given one on.
func (s Spread) axis(firstBit int) axis {
	if s.Lanes == 1 {
		return inOneLane(s.Size)
	}
	a := axis{size: s.Size, period: s.Lanes * s.Run, run: s.Run, step: 1}
	for i := range log2(s.Lanes) {
		a.weights[firstBit+i] = s.Run << i
	}
	return a
}

// inOneLane returns the axis of which every lane holds all.
func inOneLane(size int) axis { return axis{size: size, period: 1, run: 1, step: 1} }

// count returns how many indices a lane holds.
func (a axis) count() int { return a.size / max(a.period, 1) * a.run }

// offset returns the distance from a lane's first index to its ith.
func (a axis) offset(i int) int { return i/a.run*a.period + i%a.run*a.step }

// offsets returns the offset of every nth index.
func (a axis) offsets(n int) []int {
	return unroll(a.count()/n, func(i int) int { return a.offset(i * n) })
}

// vector returns how many of a lane's indices at a time are neighbours, and start at a multiple of that.
func (a axis) vector() int {
	switch {
	case a.lanes() == 0:
		return lowestBit(a.size)
	case a.step == 1:
		return a.run
	}
	return 1
}

// lanes returns the bits of a lane's number that have a weight.
func (a axis) lanes() (bits int) {
	for bit, weight := range a.weights {
		if weight != 0 {
			bits |= 1 << bit
		}
	}
	return bits
}

// locate returns the bits of the number of a lane that holds an index, and which of that lane's it is.
func (a axis) locate(index int) (lane, i int) {
	for bit, weight := range a.weights {
		if index&weight != 0 {
			lane, index = lane|1<<bit, index&^weight
		}
	}
	return lane, index/a.period*a.run + index%a.period/a.step
}

// of returns the sum of the weights of a lane's bits.
func (w weights) of(lane int) (sum int) {
	for bit, weight := range w {
		sum += lane >> bit & 1 * weight
	}
	return sum
}

// bits returns those that the sum may have in any lane.
func (w weights) bits() int { return w.of(builder.WarpSize - 1) }

// sum is [weights.of] on the device, or the constant 0. Bits whose weights double move together.
func (w weights) sum(k *builder.Kernel) (sum builder.Operand) {
	sum = 0
	for bit := 0; bit < laneBits; bit++ {
		first := bit
		if w[first] == 0 {
			continue
		}
		for bit+1 < laneBits && w[bit+1] == 2*w[bit] {
			bit++
		}
		field := k.ThreadID()
		if first > 0 {
			field = field.Shr(first)
		}
		sum = field.And(2<<(bit-first) - 1).Mul(w[first]).Add(sum)
	}
	return sum
}

// origin returns the thread's first index.
func (a axis) origin(k *builder.Kernel) builder.Value { return k.Const(ptx.S32, a.weights.sum(k)) }
