// Bicgstab solves a convection-diffusion problem on a cubic grid by BiCGSTAB with
// an ILU(0) preconditioner, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/bicgstab [-full]
package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/krylov"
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
	m, _ := krylov.ILU0(s, a) // after a failure, m carries the error to the solver
	x, _ := device.Zeros[float64](s, n)
	result, err := krylov.BiCGSTAB(s, a, b, x, krylov.PreconditionedBy(m), krylov.Tolerance(tolerance))
	solution, downloadErr := device.Download(s, x)
	if err := cmp.Or(uploadErr, err, downloadErr); err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "solved in %d iterations and %v, with the factors and compilation\n", result.Iterations, time.Since(start).Round(time.Microsecond))
	fmt.Fprintf(out, "residual: %.3g; recomputed on the host: %.3g\n", result.Residual, p.residual(solution))
	return solution, nil
}
