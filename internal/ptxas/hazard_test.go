package ptxas

import "testing"

func TestFindsAnMMAThatALoopDoesNotWaitFor(t *testing.T) {
	var (
		toR16     = instruction{0x0000004c5410723f, 0x008f620000001010} // DMMA R16, R84, R76, R16; it sets scoreboard 5
		toR24     = instruction{0x000000585418723f, 0x040fee0000001018} // DMMA R24, R84, R88, R24; it sets none
		waiting   = instruction{toR16.Low, toR16.High | 1<<(52+5)}
		countWait = instruction{0x0000d0400000791a, 0x000fcc0000000000} // DEPBAR.LE SB5, 1
		backBy3   = instruction{0xfffffffc00f40947, 0x000ff6000383ffff}
		backBy4   = instruction{0xfffffffc00f00947, 0x000ff6000383ffff} // @P0 BRA
	)
	for _, c := range []struct {
		name string
		loop []instruction
		want bool
	}{
		{"no wait", []instruction{toR16, toR24, toR16, backBy4}, true},
		{"a wait at the top", []instruction{waiting, toR24, toR16, backBy4}, false},
		{"a wait for a count", []instruction{countWait, toR16, backBy3}, false},
		{"other sums between", []instruction{toR24, toR24, toR16, backBy4}, false},
	} {
		if at, found := findLostProduct(c.loop); found != c.want || found && at != 2 {
			t.Errorf("with %s: found is %v, at %d", c.name, found, at)
		}
	}
}
