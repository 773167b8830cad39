// Package launch runs the catalogue's kernels for blas, lapack and sparse.
package launch

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx/builder"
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
		st.needed[plan.Variant()] = true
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

func program(d *device.Device, plan *kernels.Plan) (*kernels.Program, error) {
	return plan.Program(build(d), catalogue.Check)
}

func build(d *device.Device) kernels.Build {
	info := d.Info()
	return kernels.Build{Class: info.Class(), Lines: info.Emulated}
}

// Kernel returns v's kernel for a device.
func Kernel(d *device.Device, v kernels.Variant) (*builder.Kernel, error) {
	b := build(d)
	if err := catalogue.Check(v, b.Class); err != nil {
		return nil, err
	}
	return kernels.Generate(v, b), nil
}

// ResidentBlocks returns how many blocks of v the device runs at once. Its
// kernel must require the size of its block, and have no DynamicShared array.
func ResidentBlocks[V kernels.Variant](s *device.Stream, v V) (int, error) {
	plan := kernels.NewPlan(v)
	if st := stageOf(s.Device()); st != nil {
		st.needed[plan.Variant()] = true
		return st.info.Multiprocessors, nil
	}
	p, err := program(s.Device(), &plan)
	if err != nil {
		return 0, err
	}
	return s.Device().ResidentBlocks(p.Kernel, device.Grid{})
}

// Run queues v on s. Besides what [device.Stream.Launch] takes, an argument may
// be [Ints] or a [Mailbox].
func Run(s *device.Stream, v kernels.Variant, grid device.Grid, args ...device.Arg) error {
	if st := stageOf(s.Device()); st != nil {
		st.needed[v] = true
		return nil
	}
	k, err := Kernel(s.Device(), v)
	if err != nil {
		return err
	}
	return s.Launch(k, grid, args...)
}

// Ints gives numbers as one integer argument each.
func Ints(numbers []int) device.Arg { return driver.Ints(numbers) }

// Flag gives a condition as an integer argument: 1 if it holds, else 0.
func Flag(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Mailbox gives a pointer argument that many bytes of the stream's mailbox: see package mailbox.
func Mailbox(bytes int) device.Arg { return driver.Mailbox(bytes) }
