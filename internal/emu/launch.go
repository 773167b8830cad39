package emu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/internal/driver"
)

// A launch that runs this many instructions and changes no memory is taken to be stuck.
// Those of warps that spin do not count, so that waiting for slow work is no fault.
const stuckSteps = 1 << 26

// launch is one run of a kernel.
type launch struct {
	*program
	driver.Geometry
	resident int // blocks that run at once
	args     []uint64
	memory   *memory
	random   *rand.Rand

	clock    uint64 // warp instructions so far
	progress uint64 // the clock when memory last changed or a thread ended
	idle     uint64 // instructions since then, but for those of warps that spin
	stall    stall

	reachable map[int][]bool // the results of reachableFrom
}

// fault is a mistake of the kernel's. It is raised by panic, and run returns it.
type fault struct{ error }

func (l *launch) run() (err error) {
	defer func() {
		if r := recover(); r != nil {
			f, ok := r.(fault)
			if !ok {
				panic(r)
			}
			err = f.error
		}
	}()

	nextBlock := l.shuffledBlocks()
	var warps []*warp
	for range l.resident {
		if id, ok := nextBlock(); ok {
			b := newBlock(l)
			b.start(id)
			warps = append(warps, b.warps...)
		}
	}
	for running := len(warps) > 0; running; {
		l.random.Shuffle(len(warps), func(i, j int) { warps[i], warps[j] = warps[j], warps[i] })
		active, working := l.stall.warp != nil, false
		for _, w := range warps {
			if w.live == 0 || w.waiting != nil || w == l.stall.warp {
				continue
			}
			began := l.clock
			w.run(16 + l.random.IntN(512))
			if l.progress > began {
				l.idle = 0
			} else if !w.isStuck() {
				l.idle += l.clock - began
			}
			active, working = active || !w.isStuck(), working || !w.isPolling()
			if w.block.liveWarps == 0 {
				if id, ok := nextBlock(); ok {
					w.block.start(id)
				}
			}
		}
		l.stall.endRound(working)
		running = slices.ContainsFunc(warps, func(w *warp) bool { return w.live != 0 })
		if running && (!active || l.idle > stuckSteps) {
			return deadlock(warps)
		}
	}
	return nil
}

// shuffledBlocks returns a source of every block index once, in no helpful
// order: a kernel must not count on low blocks starting first.
func (l *launch) shuffledBlocks() func() ([3]int, bool) {
	x, y := l.Blocks[0], l.Blocks[1]
	total := x * y * l.Blocks[2]
	stride := 1 + l.random.IntN(total)
	for gcd(stride, total) != 1 {
		stride++
	}
	i, left := l.random.IntN(total), total
	return func() ([3]int, bool) {
		i, left = (i+stride)%total, left-1
		return [3]int{i % x, i / x % y, i / x / y}, left >= 0
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// deadlock says where the warps stand, once for each place.
func deadlock(warps []*warp) error {
	var places, lines []string
	for _, w := range warps {
		if w.live == 0 {
			continue
		}
		doing, at := "loops without effect", &w.launch.steps[w.paths[0].pc]
		if w.waiting != nil {
			doing, at = "waits at a barrier", w.waiting
		} else if w.polls.last != nil && w.isStuck() {
			doing, at = "polls memory that nothing changes", w.polls.last
		}
		if place := at.Pos.String() + doing; !slices.Contains(places, place) {
			places = append(places, place)
			lines = append(lines, fmt.Sprintf("%v: block %v, warp %d %s", at.Pos, w.block.id, w.index, doing))
		}
	}
	slices.Sort(lines)
	return fmt.Errorf("deadlock:\n%s", strings.Join(lines, "\n"))
}
