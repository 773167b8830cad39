package check

import (
	"math/rand/v2"
	"testing"
)

func (r *region) addresses() map[int]int {
	counts := map[int]int{}
	for i := range r.shape[0] * r.shape[1] * r.shape[2] {
		offset := i/r.shape[2]/r.shape[1]*r.strides[0] + i/r.shape[2]%r.shape[1]*r.strides[1] + i%r.shape[2]*r.strides[2]
		for word := 0; word < r.elemSize; word += 4 {
			counts[r.address+offset*r.elemSize+word]++
		}
	}
	return counts
}

func newRegion(address, elemSize int, shape, strides [3]int) region {
	r := region{address: address, elemSize: elemSize, shape: shape, strides: strides}
	r.findBounds()
	return r
}

func TestOverlapAgainstEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() region {
		var shape, strides [3]int
		for axis := range shape {
			shape[axis], strides[axis] = random.IntN(5), random.IntN(25)-12
		}
		size := 4 << random.IntN(3)
		return newRegion(4096+size*random.IntN(30), size, shape, strides)
	}
	for range 5000 {
		a, b := draw(), draw()
		inB, shared, repeats := b.addresses(), false, false
		for address, count := range a.addresses() {
			shared, repeats = shared || inB[address] > 0, repeats || count > 1
		}
		if got := a.mayOverlap(&b); got != shared {
			t.Fatalf("%+v and %+v: overlap %v, want %v", a, b, got, shared)
		}
		if repeats && !a.mayRepeat() {
			t.Fatalf("%+v repeats an element", a)
		}
	}
}

func TestBlocksOfAHugeBatchAreToldApart(t *testing.T) {
	const batch, n = 1 << 20, 4096
	block := func(row, col int) *region {
		r := newRegion(4*(row*n+col), 4, [3]int{batch, n / 2, n / 2}, [3]int{n * n, n, 1})
		return &r
	}
	if block(0, 0).mayOverlap(block(0, n/2)) || block(n/2, 0).mayOverlap(block(0, n/2)) || !block(0, 0).mayOverlap(block(1, n/2-1)) {
		t.Error("wrong answer for quadrants")
	}
}
