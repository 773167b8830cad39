// Cpals fits a sum of rank-one terms to a three-way tensor by alternating least
// squares, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/cpals [-full]
//
// The tensor is made from random factors, so an exact fit exists. A sweep is one
// replay of a graph, after which the host reads one number, the relative error.
package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
)

const tolerance = 1e-4 // of ‖X - model‖ / ‖X‖

type size struct{ side, rank int }

var small, full = size{16, 3}, size{512, 32}

func main() {
	demo.Main("cpals", "a 512³ tensor of rank 32", func(s *device.Stream, out io.Writer, isFull bool) error {
		n := small
		if isFull {
			n = full
		}
		_, err := run(s, out, n)
		return err
	})
}

func run(s *device.Stream, out io.Writer, n size) (*model, error) {
	fmt.Fprintf(out, "tensor: %d³ float32 of rank %d\n", n.side, n.rank)
	random := rand.New(rand.NewPCG(1, 2))
	m, err := newModel(s, n)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(m.randomize(s, random), m.plant(s), m.randomize(s, random)); err != nil {
		return nil, err
	}
	separate, separateErr := s.Device().Capture(m.separate)
	sweep, sweepErr := s.Device().Capture(m.sweep)
	if err := errors.Join(separateErr, sweepErr, s.Sync()); err != nil {
		return nil, err
	}

	const separated, most = 5, 200
	start := time.Now()
	for count := 1; count <= most; count++ {
		if count <= separated {
			err = s.Replay(separate)
		}
		var misfit [1]float32
		if err := errors.Join(err, s.Replay(sweep), device.DownloadTo(s, m.misfit, misfit[:])); err != nil {
			return nil, err
		}
		fmt.Fprintf(out, "  sweep %d: relative error %.3g\n", count, misfit[0])
		if misfit[0] <= tolerance {
			fmt.Fprintf(out, "fit: %v for %d sweeps\n", time.Since(start).Round(time.Microsecond), count)
			return m, nil
		}
	}
	return nil, fmt.Errorf("no fit after %d sweeps", most)
}
