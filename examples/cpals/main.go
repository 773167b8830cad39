// Cpals fits a sum of rank-one terms to a three-way tensor by alternating least
// squares, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/cpals [-full]
//
// The tensor is made from random factors, so an exact fit exists. A call that fails
// returns a matrix that carries its error, so a chain of calls needs one check.
package main

import (
	"cmp"
	"fmt"
	"io"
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

func run(s *device.Stream, out io.Writer, n size) (model, error) {
	fmt.Fprintf(out, "tensor: %d³ float32 of rank %d\n", n.side, n.rank)
	m, err := newModel(s, n)
	const separated, most = 5, 200
	var start time.Time
	for count := 1; count <= most && err == nil; count++ {
		var misfit []float32
		err = s.Scope(func(s *device.Stream) (err error) { // frees the sweep's matrices
			if count <= separated {
				err = m.separate(s)
			}
			if err == nil {
				misfit, err = m.sweep(s)
			}
			return err
		})
		if err != nil {
			break
		} else if count == 1 {
			start = time.Now() // the kernels are compiled by now
		}
		fmt.Fprintf(out, "  sweep %d: relative error %.3g\n", count, misfit[0])
		if misfit[0] <= tolerance {
			fmt.Fprintf(out, "fit: %v for the %d sweeps after the first\n", time.Since(start).Round(time.Microsecond), count-1)
			return m, nil
		}
	}
	return m, cmp.Or(err, fmt.Errorf("no fit after %d sweeps", most))
}
