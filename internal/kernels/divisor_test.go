package kernels

import (
	"math"
	"testing"
)

func TestDivisorIsExact(t *testing.T) {
	for _, d := range []int{1, 2, 3, 7, 641, 65535, 65537, 46341, 1<<30 - 1, 1 << 30} {
		magic, shift := magic(d)
		for _, n := range []int{0, d - 1, d, math.MaxInt32/d*d - 1, math.MaxInt32} {
			if got := int(uint64(2*n) * uint64(magic) >> 32 >> shift); got != n/d || magic > math.MaxUint32 {
				t.Errorf("%d / %d gives %d with the multiplier %d", n, d, got, magic)
			}
		}
	}
}
