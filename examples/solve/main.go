// Solve solves a linear system, on the GPU if there is one and else on the
// emulator, and prints which, the time, the residual and how far to trust the answer.
//
//	go run ./examples/solve [-lower] [file.mtx]
//
// The matrix comes from a Matrix Market file, or is a built-in one. The
// right-hand side is the sum of its columns, so the solution is all ones.
package main

import (
	"cmp"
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
	demo.Parse("solve [-lower] [FILE.mtx]")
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

	s, b := dev.Stream(), sys.rowSums()
	a, _ := device.Upload(s, sys.a, sys.n, sys.n) // after a failure, a carries the error to the next call
	start := time.Now()
	solve, rcond, err := factor(s, a, lower)
	if err != nil {
		return err
	}
	x, err := solve(b)
	elapsed := time.Since(start)
	if err == nil && slices.ContainsFunc(x, notFinite) {
		// Rounding errors can grow past 1e308 in a backward stable solve. As LAPACK's dlatrs does, make room.
		fmt.Fprintln(out, "the matrix is so ill-conditioned that x overflows: scaling b by 2^-512")
		for i := range b {
			b[i] *= 0x1p-512
		}
		x, err = solve(b)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "rcond: %.3g\n", rcond)
	if rcond < 10*0x1p-52 {
		fmt.Fprintln(out, "warning: x may have no right digit, since its relative error is about 2.2e-16 / rcond")
	}
	residual := sys.scaledResidual(x, b)
	fmt.Fprintf(out, "time: %v, with the kernels' compilation\nscaled residual: %.3g\n", elapsed.Round(time.Microsecond), residual)
	if math.IsNaN(residual) || residual >= 30 {
		return errors.New("the scaled residual is not below 30")
	}
	return nil
}

// factor returns a function that solves with a, and the reciprocal of a's condition number.
func factor(s *device.Stream, a device.Matrix[float64], lower bool) (solve func(b []float64) ([]float64, error), rcond float64, err error) {
	factored := a
	if lower {
		factored = a.T() // an upper triangle is its own factor
	}
	lu, err := linalg.NewLU(s, factored)
	rconds, rcondErr := lu.Rcond(s)
	if err := cmp.Or(err, rcondErr); err != nil {
		return nil, 0, err
	}
	return func(rhs []float64) ([]float64, error) {
		var x device.Matrix[float64]
		if b, _ := device.Upload(s, rhs); lower {
			x, _ = linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b)
		} else {
			x, _ = lu.Solve(s, b)
		}
		return device.Download(s, x)
	}, rconds[0], nil
}
