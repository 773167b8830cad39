// Package demo holds what the example programs share.
package demo

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

// Open opens the first GPU or, where there is none, the emulator, and says which on out.
func Open(out io.Writer) (*device.Device, error) {
	dev, err := device.Open(0)
	switch {
	case errors.Is(err, device.ErrNoDriver) || errors.Is(err, device.ErrNoDevice):
		dev = device.Emulate(ptx.SM90)
		fmt.Fprintf(out, "device: %s on the CPU\n  because %v\n", dev.Info().Name, errors.Unwrap(err))
	case err != nil:
		return nil, err
	default:
		fmt.Fprintf(out, "device: GPU, %s\n", dev.Info().Name)
	}
	return dev, nil
}

// Parse is [flag.Parse] for a program that takes a file, which its usage line must show.
func Parse(usage string) {
	flag.Usage = func() {
		fmt.Fprintln(flag.CommandLine.Output(), "usage:", usage)
		flag.PrintDefaults()
	}
	flag.Parse()
}
