package tile

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Layout is the shape of a tile in shared memory, and the order of its elements there.
// Its lines, which are the rows or else the columns, follow each other.
type Layout struct {
	lines, length, pitch int
	colMajor             bool
	period, granule      int
	mistake              string // that the layout's first use reports
}

// RowMajor returns the layout whose lines are its rows, with no gaps.
func RowMajor(rows, cols int) Layout {
	const most = 1 << 16 // elements, which no card has room for
	if rows < 1 || cols < 1 || rows > most/cols {
		return Layout{}.failed("a tile in shared memory cannot be %d×%d", rows, cols)
	}
	return Layout{lines: rows, length: cols, pitch: cols}
}

// ColMajor returns the layout whose lines are its columns, with no gaps.
func ColMajor(rows, cols int) Layout {
	if l := RowMajor(rows, cols); l.mistake != "" {
		return l
	}
	return RowMajor(cols, rows).T()
}

// Padded leaves n unused elements after each line, so that the lines start in different banks.
func (l Layout) Padded(n int) Layout {
	if n < 0 {
		return l.failed("a line cannot be padded by %d elements", n)
	}
	l.pitch = l.length + n
	return l
}

// Swizzled spreads the lines over the banks without padding: line i keeps its element j at
// j xor (i%period)·granule. Both are powers of two, whose product divides a line's length.
// With a period of 4, and a letter for each granule of elements:
//
//	line 0   a b c d
//	line 1   b a d c
//	line 2   c d a b
//	line 3   d c b a
func (l Layout) Swizzled(period, granule int) Layout {
	if !isPow2(period) || !isPow2(granule) || l.length/period%granule != 0 || l.length%period != 0 {
		return l.failed("a swizzle of period %d and granule %d needs powers of two whose product divides the line of %d", period, granule, l.length)
	}
	l.period, l.granule = period, granule
	return l
}

func (l Layout) failed(format string, args ...any) Layout {
	if l.mistake == "" {
		l.mistake = fmt.Sprintf(format, args...)
	}
	return l
}

// LeftFactor returns a row-major layout that a [Group.Accumulator] reads as its left factor
// with no bank conflicts. The transpose of a [RightFactor] does so too, and is column-major.
//
// For tensor cores it is swizzled where its rows are multiples of 128 bytes: an
// asynchronous copy that straddles 128 bytes of shared memory takes two requests.
func LeftFactor(class ptx.Class, t ptx.Type, rows, depth int) Layout {
	return RowMajor(rows, depth).inTurns(class, t, mmaDepth)
}

// RightFactor is [LeftFactor] for the right factor.
func RightFactor(class ptx.Class, t ptx.Type, depth, cols int) Layout {
	return RowMajor(depth, cols).inTurns(class, t, 2*vectorLength(t))
}

// inTurns suits a layout to lanes that read a granule of each of several lines at once.
func (l Layout) inTurns(class ptx.Class, t ptx.Type, granule int) Layout {
	if banks := 8 * vectorLength(t); class.HasFloat64MMA() && l.length%banks == 0 {
		return l.Swizzled(banks/granule, granule)
	}
	return l.Padded(roundUp(l.length+granule, 2*granule) - granule - l.length) // to an odd number of granules
}

// T returns the layout of the transpose, in the same memory.
func (l Layout) T() Layout {
	l.colMajor = !l.colMajor
	return l
}

// Shape returns the numbers of rows and columns.
func (l Layout) Shape() (rows, cols int) {
	if l.colMajor {
		return l.length, l.lines
	}
	return l.lines, l.length
}

// Len returns the number of elements, padding included.
func (l Layout) Len() int { return l.lines * l.pitch }

// checked reports the layout's mistake, and then returns one that is harmless.
func (l Layout) checked(k *builder.Kernel) Layout {
	if l.lines == 0 {
		l = l.failed("a zero Layout is used")
	}
	if l.mistake != "" {
		k.Fail("%s", l.mistake)
		rows, cols := l.Shape()
		return RowMajor(max(rows, 1), max(cols, 1))
	}
	return l
}
