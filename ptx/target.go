package ptx

import (
	"fmt"
	"maps"
	"slices"
)

// Target is a GPU architecture: ten times its compute capability.
// PTX for a target also runs on every later one.
type Target int

// The supported targets.
const (
	SM75  Target = 75  // Turing
	SM80  Target = 80  // A100
	SM86  Target = 86  // Ampere
	SM89  Target = 89  // Ada
	SM90  Target = 90  // Hopper
	SM100 Target = 100 // Blackwell, data centre
	SM120 Target = 120 // Blackwell, consumer
)

// Version is a PTX ISA version: 78 is 7.8.
type Version int

// String returns v as the .version directive spells it.
func (v Version) String() string { return fmt.Sprintf("%d.%d", v/10, v%10) }

var targets = map[Target]struct {
	version      Version
	sharedKiB    int
	threadsPerSM int
	blocksPerSM  int
}{
	SM75:  {63, 64, 1024, 16},
	SM80:  {70, 163, 2048, 32},
	SM86:  {71, 99, 1536, 16},
	SM89:  {78, 99, 1536, 24},
	SM90:  {78, 227, 2048, 32},
	SM100: {86, 227, 2048, 32},
	SM120: {87, 99, 1536, 24},
}

// Targets returns the supported targets, oldest first.
func Targets() []Target { return slices.Sorted(maps.Keys(targets)) }

// String returns the PTX name of t, such as "sm_90".
func (t Target) String() string { return fmt.Sprintf("sm_%d", int(t)) }

// Check returns an error that lists the supported targets unless t is one.
func (t Target) Check() error {
	if _, ok := targets[t]; !ok {
		return fmt.Errorf("unknown target %v; the targets are %v", t, Targets())
	}
	return nil
}

// Version returns the oldest PTX version that knows t.
func (t Target) Version() Version { return targets[t].version }

// MaxResidentThreads returns the most threads that a multiprocessor holds on t.
func (t Target) MaxResidentThreads() int { return targets[t].threadsPerSM }

// MaxSharedBytes returns the most shared memory that a block can have on t.
func (t Target) MaxSharedBytes() int { return targets[t].sharedKiB << 10 }
