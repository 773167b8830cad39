package check

import "slices"

// region is the memory of a view. Strides count elements.
type region struct {
	address, elemSize int
	shape, strides    [3]int
}

// axis offers the offsets 0, stride, ..., last·stride.
type axis struct{ stride, last int }

func (r region) isEmpty() bool { return slices.Contains(r.shape[:], 0) }

func (r region) equals(other region) bool {
	for i, size := range r.shape {
		if size > 1 && r.strides[i] != other.strides[i] {
			return false
		}
	}
	return r.address == other.address && r.elemSize == other.elemSize && r.shape == other.shape
}

// axes appends r's axes with strides in bytes and made positive, and returns r's lowest address.
func (r region) axes(axes []axis) (_ []axis, lowest int) {
	lowest = r.address
	for i, size := range r.shape {
		if stride := r.strides[i] * r.elemSize; size > 1 {
			lowest += min(0, stride) * (size - 1)
			axes = append(axes, axis{max(stride, -stride), size - 1})
		}
	}
	return axes, lowest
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

// mayRepeat reports whether two elements of r might be one: it is false if each
// axis steps over all the smaller ones.
func (r region) mayRepeat() bool {
	axes, _ := r.axes(make([]axis, 0, 3))
	sortLargestFirst(axes)
	for i, a := range axes {
		if a.stride <= reach(axes[i+1:]) {
			return !r.isEmpty()
		}
	}
	return false
}

// mayOverlap reports whether r and other share an element. Blocks of one matrix
// interleave, so their bounds do not tell. It errs towards true where the
// search takes too long, which needs unrelated strides over the same memory.
func (r region) mayOverlap(other region) bool {
	if r.isEmpty() || other.isEmpty() {
		return false
	}
	axes, low := r.axes(make([]axis, 0, 6))
	own := len(axes)
	axes, otherLow := other.axes(axes)
	otherHigh := otherLow + reach(axes[own:])
	if low+reach(axes[:own])+r.elemSize <= otherLow || otherHigh+other.elemSize <= low {
		return false
	}
	if r.elemSize != other.elemSize {
		return true
	}

	// Counting r's offsets up from its lowest element and the other's down from
	// its highest, they meet if offsets along all axes add up to that distance.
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
	return canSum(merged, otherHigh-low, &budget)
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
