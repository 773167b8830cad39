// Solve solves a linear system, on the GPU if there is one and else on the
// emulator, and prints the time and the residual.
//
//	go run ./examples/solve [file.mtx]
//
// The matrix is the lower triangle of a Matrix Market file, or a built-in one.
// The right-hand side is the sum of its columns, so the solution is all ones.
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
)

func main() {
	flag.Parse()
	if err := run(os.Stdout, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "solve:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, files []string) error {
	sys, err := load(files)
	if err != nil {
		return err
	}
	if err := sys.keepLower(); err != nil {
		return err
	}
	dev, err := demo.Open(out)
	if err != nil {
		return err
	}
	defer dev.Close()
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
	fmt.Fprintf(out, "time: %v\nscaled residual: %.3g\n", elapsed, residual)
	if math.IsNaN(residual) || residual >= 30 {
		return errors.New("the scaled residual is not below 30")
	}
	return nil
}

func solve(s *device.Stream, sys system, b []float64) (x []float64, elapsed time.Duration, err error) {
	a, err := device.Upload(s, sys.a, sys.n, sys.n)
	if err != nil {
		return nil, 0, err
	}
	defer a.Free()
	rhs, err := device.Upload(s, b, sys.n)
	if err != nil {
		return nil, 0, err
	}
	defer rhs.Free()

	start := time.Now()
	if err := blas.Trsv(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, rhs); err != nil {
		return nil, 0, err
	}
	x, err = device.Download(s, rhs)
	return x, time.Since(start), err
}
