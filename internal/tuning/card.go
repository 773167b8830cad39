// Package tuning holds what the library knows of cards: their profiles, and for each routine
// a table of the tile sizes and crossovers that its choosers go by.
//
// A number belongs here if it was measured, and another card might want another. One
// that a kernel's code depends on, such as the size of its block, stays with the kernel.
package tuning

import "github.com/ptxla/ptxla/ptx"

// Card is the profile of a device. Its class has the float64 rate and the tensor cores.
type Card struct {
	ptx.Class
	Multiprocessors int
	SharedBytes     int // the most that a block can have
}

// Cards has the profiles that the emulator can pose as. The last two have slow float64 on a target that mostly has fast.
var Cards = map[string]Card{
	"T4":      profile(ptx.SM75.Class(), 40),
	"A100":    profile(ptx.SM80.Class(), 108),
	"L4":      profile(ptx.SM89.Class(), 58),
	"RTX4090": profile(ptx.SM89.Class(), 128),
	"H100":    profile(ptx.SM90.Class(), 132),
	"H20":     profile(ptx.Class{Target: ptx.SM90}, 78),
	"B300":    profile(ptx.Class{Target: ptx.SM100}, 148),
}

func profile(class ptx.Class, multiprocessors int) Card {
	return Card{class, multiprocessors, class.MaxSharedBytes()}
}

// ResidentThreads returns how many threads the whole card holds at once.
func (c Card) ResidentThreads() int { return c.Multiprocessors * c.Target.MaxResidentThreads() }

// BlocksWithShared returns how many blocks with that much shared memory a multiprocessor has room for.
func (c Card) BlocksWithShared(bytes int) int {
	reserved := 1 << 10 // by the driver for each block, from sm_80 on
	if c.Target < ptx.SM80 {
		reserved = 0
	}
	return (c.SharedBytes + reserved) / max(1, bytes+reserved)
}

// FilledBy reports whether there is a block for each multiprocessor.
func (c Card) FilledBy(blocks int) bool { return blocks >= c.Multiprocessors }
