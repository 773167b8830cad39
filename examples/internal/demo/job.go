package demo

import (
	"errors"
	"flag"
	"fmt"
	"io"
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
