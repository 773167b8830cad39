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
	if err := errors.Join(m.randomize(s, random), m.plant(s)); err != nil {
		return nil, err
	}
	sweep, err := s.Device().Capture(m.sweep)
	if err != nil {
		return nil, err
	}
	if err := s.Sync(); err != nil {
		return nil, err
	}

	start := time.Now()
	sweeps, misfit, err := fit(s, out, m, sweep, random)
	if err == nil {
		fmt.Fprintf(out, "fit: %v for %d sweeps, to a relative error of %.3g\n", time.Since(start).Round(time.Microsecond), sweeps, misfit)
	}
	return m, err
}

// fit sweeps until the model fits. ALS can settle with two terms on one
// component and none on another; it then starts again from other factors.
func fit(s *device.Stream, progress io.Writer, m *model, sweep *device.Graph, random *rand.Rand) (sweeps int, misfit float32, err error) {
	const attempts, window = 30, 10
	for range attempts {
		if err := m.randomize(s, random); err != nil {
			return sweeps, misfit, err
		}
		for before, improving := float32(1), true; improving; before, improving = misfit, misfit < 0.99*before {
			for range window {
				var read [1]float32
				if err := errors.Join(s.Replay(sweep), device.DownloadTo(s, read[:], m.misfit)); err != nil {
					return sweeps, misfit, err
				}
				if sweeps, misfit = sweeps+1, read[0]; misfit <= tolerance {
					return sweeps, misfit, nil
				}
			}
			fmt.Fprintf(progress, "  sweep %d: relative error %.3g\n", sweeps, misfit)
		}
		fmt.Fprintln(progress, "  stalled: starting again")
	}
	return sweeps, misfit, fmt.Errorf("the relative error is still %.3g after %d starts", misfit, attempts)
}
