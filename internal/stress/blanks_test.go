package stress

import (
	"math"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// A block that published the NaN of an empty mailbox slot would leave others waiting for ever.
func TestInputThatLooksLikeAnEmptySlotHoldsNoBlockUp(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, each := range spreadCalls {
		t.Run(each.name, func(t *testing.T) {
			o := &operands{t: t, s: s, blanks: true}
			dt.Check(t, each.prepare(o)())
			if !slices.ContainsFunc(slices.Concat(dt.Must(o.collect())(t)...), math.IsNaN) {
				t.Error("the call met no NaN")
			}
		})
	}
}
