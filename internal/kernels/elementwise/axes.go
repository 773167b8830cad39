package elementwise

import (
	"cmp"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
)

// axes rearranges a shape and the walks over it, in place.
type axes struct {
	shape *[3]int
	walks []Walk
}

func (a axes) count() int { return a.shape[0] * a.shape[1] * a.shape[2] }

func abs(n int) int { return max(n, -n) }

func (a axes) swap(first, second int) {
	a.shape[first], a.shape[second] = a.shape[second], a.shape[first]
	for i := range a.walks {
		strides := &a.walks[i].Strides
		strides[first], strides[second] = strides[second], strides[first]
	}
}

// sort puts axes of size 1 first, and then the others by falling stride in the lead operand. It is stable.
func (a axes) sort(lead int) {
	strides := &a.walks[lead].Strides
	for _, axis := range [...]int{0, 1, 0} {
		if cmp.Or(min(a.shape[axis], 2)-min(a.shape[axis+1], 2), abs(strides[axis+1])-abs(strides[axis])) > 0 {
			a.swap(axis, axis+1)
		}
	}
}

// simplify sorts the axes, and joins neighbours that every operand walks as one.
func (a axes) simplify(lead int) {
	a.sort(lead)
	for inner := 1; inner < 3; inner++ {
		jumps := func(w Walk) bool { return w.Strides[inner-1] != a.shape[inner]*w.Strides[inner] }
		if !slices.ContainsFunc(a.walks, jumps) {
			a.shape[inner-1], a.shape[inner] = 1, a.shape[inner-1]*a.shape[inner]
		}
	}
	a.sort(lead)
}

// grain returns the axis along which an operand is best read, and how many of its elements a line along k spans.
func (a axes) grain(operand int) (fastest, span int) {
	strides, fastest := a.walks[operand].Strides, 2
	for axis := range 2 {
		if a.shape[axis] > 1 && strides[axis] != 0 && abs(strides[axis]) < abs(strides[fastest]) {
			fastest = axis
		}
	}
	return fastest, a.shape[2] * abs(strides[2])
}

// piece is a box of indices.
type piece struct{ origin, shape [3]int }

func (p piece) count() int { return p.shape[0] * p.shape[1] * p.shape[2] }

// split halves the outermost axis until no piece has more than limit elements.
func (p piece) split(limit int, yield func(piece) bool) bool {
	if p.count() <= limit {
		return yield(p)
	}
	axis := slices.IndexFunc(p.shape[:], func(size int) bool { return size > 1 })
	rest := p
	p.shape[axis] = 1 << (kernels.CeilLog2(p.shape[axis]) - 1) // a power of two keeps the rest aligned
	rest.shape[axis] -= p.shape[axis]
	rest.origin[axis] += p.shape[axis]
	return p.split(limit, yield) && rest.split(limit, yield)
}
