package elementwise

import (
	"maps"
	"testing"
)

// visits counts how often each pair of offsets occurs in a space of two walks.
func visits(s Space, counts map[[2]int]int) map[[2]int]int {
	for n := range s.axes().count() {
		at := [3]int{n / s.Shape[2] / s.Shape[1], n / s.Shape[2] % s.Shape[1], n % s.Shape[2]}
		var offsets [2]int
		for i, w := range s.walks[:s.operands] {
			offsets[i] = w.Start + at[0]*w.Strides[0] + at[1]*w.Strides[1] + at[2]*w.Strides[2]
		}
		counts[offsets]++
	}
	return counts
}

func TestPiecesVisitEveryIndexOnce(t *testing.T) {
	strides := [][3]int{{35, 7, 1}, {35, 1, 5}, {40, 7, 1}, {40, 8, 1}, {0, -1, 1}, {1, 21, 3}, {0, 0, 0}}
	for _, shape := range [][3]int{{3, 5, 7}, {3, 1, 7}, {1, 5, 1}} {
		for _, from := range strides {
			for _, to := range strides {
				space, got := Space{Shape: shape}.With(Walk{2, from}, Walk{0, to}), map[[2]int]int{}
				simple := space
				simple.axes().simplify(1)
				piece{shape: simple.Shape}.split(6, func(p piece) bool {
					visits(simple.part(p), got)
					return p.count() <= 6
				})
				if !maps.Equal(got, visits(space, map[[2]int]int{})) {
					t.Errorf("the pieces of %v visit %v", space, got)
				}
			}
		}
	}
}

func TestPackedOperandsBecomeOneAxis(t *testing.T) {
	columnMajor := Walk{Strides: [3]int{35, 1, 5}}
	space := Space{Shape: [3]int{3, 5, 7}}.With(columnMajor, columnMajor)
	space.axes().simplify(1)
	if got := space.Shape; got != [3]int{1, 1, 105} {
		t.Errorf("the shape is %v", got)
	}
}
