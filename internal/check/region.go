package check

import "slices"

// region is the memory of a view. Strides count elements.
type region struct {
	address, elemSize int
	shape, strides    [3]int
	low, end          int // the address of the lowest element, and that just past the highest
}

// findBounds sets low and end.
func (r *region) findBounds() {
	low, end := r.address, r.address+r.elemSize
	for i := range r.shape {
		reach := (r.shape[i] - 1) * r.strides[i] * r.elemSize
		low, end = low+min(reach, 0), end+max(reach, 0)
	}
	r.low, r.end = low, end
}

// axis offers the offsets 0, stride, ..., last·stride.
type axis struct{ stride, last int }

func (r *region) isEmpty() bool { return r.shape[0] == 0 || r.shape[1] == 0 || r.shape[2] == 0 }

func (r *region) equals(other *region) bool {
	for i, size := range r.shape {
		if size > 1 && r.strides[i] != other.strides[i] {
			return false
		}
	}
	return r.address == other.address && r.elemSize == other.elemSize && r.shape == other.shape
}

// axes appends r's axes with strides in bytes and made positive.
func (r *region) axes(axes []axis) []axis {
	for i := range r.shape {
		if stride := r.strides[i] * r.elemSize; r.shape[i] > 1 {
			axes = append(axes, axis{max(stride, -stride), r.shape[i] - 1})
		}
	}
	return axes
}

func reach(axes []axis) (total int) {
	for _, a := range axes {
		total += a.stride * a.last
	}
	return total
}

func sortLargestFirst(axes []axis) {
	slices.SortFunc(axes, func(a, b axis) int { return b.stride - a.stride })
}

// mayRepeat reports whether two elements of r might be one: it is false if its axes nest.
func (r *region) mayRepeat() bool {
	axes := r.axes(make([]axis, 0, 3))
	if areNested(axes) { // as they are when row-major
		return false
	}
	sortLargestFirst(axes)
	return !areNested(axes) && !r.isEmpty()
}

// areNested reports whether each axis steps over all the later ones.
func areNested(axes []axis) bool {
	for i, a := range axes {
		if a.stride <= reach(axes[i+1:]) {
			return false
		}
	}
	return true
}

// mayOverlap reports whether r and other share an element. Blocks of one matrix
// interleave, so their bounds do not tell. It errs towards true where the
// search takes too long, which needs unrelated strides over the same memory.
func (r *region) mayOverlap(other *region) bool {
	return r.low < other.end && other.low < r.end && r.mayMeet(other)
}

// mayMeet is mayOverlap for regions whose bounds overlap.
func (r *region) mayMeet(other *region) bool {
	if r.isEmpty() || other.isEmpty() {
		return false
	}

	// Counting r's offsets up from its lowest element and the other's down from
	// its highest, they meet if offsets along all axes add up to that distance.
	// An element of the larger type is a further axis, of elements of the smaller.
	unit := min(r.elemSize, other.elemSize)
	axes := append(other.axes(r.axes(make([]axis, 0, 7))), axis{unit, max(r.elemSize, other.elemSize)/unit - 1})
	sortLargestFirst(axes)
	merged := axes[:0]
	for _, a := range axes {
		if n := len(merged); n > 0 && merged[n-1].stride == a.stride {
			merged[n-1].last += a.last
		} else if a.stride > 0 {
			merged = append(merged, a)
		}
	}
	budget := 1 << 16
	return canSum(merged, other.end-unit-r.low, &budget)
}

func canSum(axes []axis, total int, budget *int) bool {
	if len(axes) == 0 {
		return total == 0
	}
	a, rest := axes[0], reach(axes[1:])
	for i := min(a.last, total/a.stride); i >= 0 && total-i*a.stride <= rest; i-- {
		if *budget--; *budget < 0 || canSum(axes[1:], total-i*a.stride, budget) {
			return true
		}
	}
	return false
}
