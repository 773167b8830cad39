package demo

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"github.com/ptxla/ptxla/device"
)

// Main is the main function of a job that is small by default, and of the size
// that fullSize describes with the flag -full.
func Main(name, fullSize string, job func(s *device.Stream, out io.Writer, full bool) error) {
	full := flag.Bool("full", false, "run "+fullSize+", which needs a GPU")
	flag.Parse()
	if err := run(job, *full); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func run(job func(*device.Stream, io.Writer, bool) error, full bool) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	dev, err := Open(os.Stdout)
	if err != nil {
		return err
	}
	defer dev.Close() // and with it all that the job allocates
	if full && dev.Info().Emulated {
		return errors.New("the full size needs a GPU")
	}
	return job(dev.Stream(), os.Stdout, full)
}

// Workspace allocates a job's matrices, and keeps the errors to be checked at once.
type Workspace struct {
	Stream *device.Stream
	Err    error
}

// New is [device.New].
func (w *Workspace) New(shape ...int) device.Matrix[float32] {
	return w.keep(device.New[float32](w.Stream, shape...))
}

// Upload is [device.Upload].
func (w *Workspace) Upload(data []float32, shape ...int) device.Matrix[float32] {
	return w.keep(device.Upload(w.Stream, data, shape...))
}

func (w *Workspace) keep(m device.Matrix[float32], err error) device.Matrix[float32] {
	w.Err = errors.Join(w.Err, err)
	return m
}

// Random returns n numbers drawn evenly from [-1, 1).
func Random(source *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = 2*source.Float32() - 1
	}
	return values
}
