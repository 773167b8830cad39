// Solve solves a linear system, on the GPU if there is one and else on the
// emulator, and prints which, the time and the residual.
//
//	go run ./examples/solve [-lower] [file.mtx]
//
// The matrix comes from a Matrix Market file, or is a built-in one. The
// right-hand side is the sum of its columns, so the solution is all ones.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/linalg"
)

func main() {
	lower := flag.Bool("lower", false, "solve with the matrix's lower triangle alone")
	flag.Parse()
	if err := run(os.Stdout, flag.Args(), *lower); err != nil {
		fmt.Fprintln(os.Stderr, "solve:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, files []string, lower bool) error {
	sys, err := load(files)
	if err != nil {
		return err
	}
	if lower {
		sys.keepLower()
	}
	dev, err := demo.Open(out)
	if err != nil {
		return err
	}
	defer dev.Close() // and with it all that is allocated
	fmt.Fprintf(out, "system: %s, %d×%d\n", sys.name, sys.n, sys.n)

	b := sys.rowSums()
	x, elapsed, err := solve(dev.Stream(), sys, b)
	if err == nil && slices.ContainsFunc(x, notFinite) {
		// Rounding errors can grow past 1e308 in a backward stable solve. As LAPACK's dlatrs does, make room.
		fmt.Fprintln(out, "the matrix is so ill-conditioned that x overflows: scaling b by 2^-512")
		for i := range b {
			b[i] *= 0x1p-512
		}
		x, elapsed, err = solve(dev.Stream(), sys, b)
	}
	if err != nil {
		return err
	}
	residual := sys.scaledResidual(x, b)
	fmt.Fprintf(out, "time: %v, with the kernels' compilation\nscaled residual: %.3g\n", elapsed.Round(time.Microsecond), residual)
	if math.IsNaN(residual) || residual >= 30 {
		return errors.New("the scaled residual is not below 30")
	}
	return nil
}

func solve(s *device.Stream, sys system, rhs []float64) ([]float64, time.Duration, error) {
	a, aErr := device.Upload(s, sys.a, sys.n, sys.n)
	b, bErr := device.Upload(s, rhs, sys.n)
	err := errors.Join(aErr, bErr)
	if err != nil {
		return nil, 0, err
	}

	start := time.Now()
	var x device.Matrix[float64]
	if sys.lower {
		x, err = linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b)
	} else {
		x, err = linalg.Solve(s, a, b)
	}
	if err != nil {
		return nil, 0, err
	}
	solution, err := device.Download(s, x)
	return solution, time.Since(start), err
}
