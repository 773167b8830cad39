// Package launch runs the catalogue's kernels for blas, lapack and sparse.
package launch

import (
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Kernel returns v's kernel for a device.
func Kernel(d *device.Device, v kernels.Variant) (*builder.Kernel, error) {
	info := d.Info()
	if k := catalogue.Kernel(v, kernels.Build{Class: info.Class(), Lines: info.Emulated}); k != nil {
		return k, nil
	}
	return nil, fmt.Errorf("kernel %s is not in the catalogue for %v", kernels.Symbol(v), info.Class())
}

// ResidentBlocks is [device.Device.ResidentBlocks] for v's kernel.
func ResidentBlocks(d *device.Device, v kernels.Variant, grid device.Grid) (int, error) {
	if st := stageOf(d); st != nil {
		st.needed[v] = true
		return st.info.Multiprocessors, nil
	}
	k, err := Kernel(d, v)
	if err != nil {
		return 0, err
	}
	return d.ResidentBlocks(k, grid)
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
