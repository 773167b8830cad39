// Bicgstab solves a convection-diffusion problem on a cubic grid by BiCGSTAB with
// an ILU(0) preconditioner, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/bicgstab [-full]
//
// The factors, the vectors and the scalars all stay on the device. An iteration
// is one replay of a graph, after which the host reads the residual's norm.
package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/sparse"
)

const (
	smallSide, fullSide = 8, 128
	tolerance           = 1e-8 // of ‖b - A·x‖ / ‖b‖
)

func main() {
	demo.Main("bicgstab", "a grid of 128³ points", func(s *device.Stream, out io.Writer, full bool) error {
		side := smallSide
		if full {
			side = fullSide
		}
		_, err := run(s, out, side)
		return err
	})
}

// run solves the problem on a grid with that side, and returns the solution.
func run(s *device.Stream, out io.Writer, side int) ([]float64, error) {
	p := newProblem(side)
	n := len(p.b)
	a, uploadErr := sparse.UploadCSR(s, n, n, p.rowPtr, p.colIdx, p.values)
	b, _ := device.Upload(s, p.b)
	fmt.Fprintf(out, "grid: %d³, matrix: %v\n", side, a)

	start := time.Now()
	m, factorErr := newPreconditioner(s, a)
	it, err := newIteration(s, a, m, b)
	if err := cmp.Or(uploadErr, factorErr, err); err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "set-up: %v, with compilation; ILU(0) has %d levels\n", time.Since(start).Round(time.Microsecond), m.lower.Levels())

	start = time.Now()
	count, err := it.converge(s, out)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "solve: %v for %d iterations\n", time.Since(start).Round(time.Microsecond), count)

	x, err := device.Download(s, it.x)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "true residual, recomputed on the host: %.3g\n", p.residual(x))
	return x, nil
}
