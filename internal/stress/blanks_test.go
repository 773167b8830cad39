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
	a, d := newAudited(t)
	for n, each := range slices.Concat(otherTypeCalls, spreadCalls) {
		t.Run(each.name, func(t *testing.T) {
			clear(a.launched)
			o := &operands{t: t, s: d.Stream(), blanks: true}
			dt.Check(t, each.prepare(o)())
			if !slices.ContainsFunc(slices.Concat(dt.Must(o.collect())(t)...), math.IsNaN) {
				t.Error("the call met no NaN")
			}
			if n < len(otherTypeCalls) { // which no other test runs on the emulator
				each.wantReached(t, a)
			}
		})
	}
}
