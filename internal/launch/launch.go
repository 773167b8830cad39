// Package launch runs the catalogue's kernels for blas, lapack and sparse.
package launch

import (
	"os"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/internal/tuning"
)

// Card returns the profile of s's device, for choosers.
func Card(s *device.Stream) tuning.Card {
	info := s.Device().Info()
	return tuning.Card{Class: info.Class(), Multiprocessors: info.Multiprocessors, SharedBytes: info.MaxSharedBytes}
}

// maxNamed is the most arguments that a launcher may name.
const maxNamed = 23

// Queue launches a plan on s. After it come the arguments that the plan lacks, each a name
// followed by its value, in any order: see [kernels.Program.Bind]. It allocates nothing.
//
//	launch.Queue(s, plan, "alpha", alpha, "a", a, "b", b)
func Queue(s *device.Stream, plan kernels.Plan, named ...any) error {
	if st := stageOf(s.Device()); st != nil {
		st.compiler.start(plan)
		return nil
	}
	p, err := program(s.Device(), &plan)
	if err != nil {
		return err
	}
	var c kernels.Call
	if err := p.Bind(&c, &plan, named...); err != nil {
		return err
	}
	args := [1 + maxNamed]device.Arg{&c}
	for i := 1; i < len(named); i += 2 {
		args[1+i/2] = named[i] // append or copy would move every argument to the heap
	}
	grid := device.Grid{X: c.X, Y: c.Y, Z: c.Z, Threads: c.Threads, SharedBytes: c.SharedBytes, Cooperative: c.Cooperative}
	return s.Launch(p.Kernel, grid, args[:1+len(named)/2]...)
}

// notesLines has the emulator's reports name the generators' Go lines, which takes a fifth of the tests' time.
var notesLines = os.Getenv("PTXLA_LINES") != ""

func program(d *device.Device, plan *kernels.Plan) (*kernels.Program, error) {
	info := d.Info()
	return plan.Program(kernels.Build{Class: info.Class(), Lines: notesLines, Sheds: !info.Emulated}, catalogue.Check)
}

// ResidentBlocks returns how many blocks of v the device runs at once. Its
// kernel must require the size of its block, and have no DynamicShared array.
func ResidentBlocks[V kernels.Variant](s *device.Stream, v V) (int, error) {
	plan := kernels.NewPlan(v)
	if st := stageOf(s.Device()); st != nil {
		st.compiler.start(plan)
		return st.info.Multiprocessors, nil
	}
	p, err := program(s.Device(), &plan)
	if err != nil {
		return 0, err
	}
	return s.Device().ResidentBlocks(p.Kernel, device.Grid{})
}

// Flag returns 1 if the condition holds, else 0.
func Flag(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
