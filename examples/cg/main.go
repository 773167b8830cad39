// Cg solves a sparse positive definite system by conjugate gradients with a Jacobi
// preconditioner, on the GPU if there is one and else on the emulator, and draws how the residual falls.
//
//	go run ./examples/cg [-full] [file.mtx]
//
// The matrix comes from a Matrix Market file, or is the Laplacian of a square grid. The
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
	"strings"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/cg/job"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/sparse"
)

const smallSide, fullSide = 16, 512

func main() {
	full := flag.Bool("full", false, "without a file, take a grid of 512² points, which needs a GPU")
	demo.Parse("cg [-full] [FILE.mtx]")
	if err := run(os.Stdout, flag.Args(), *full); err != nil {
		fmt.Fprintln(os.Stderr, "cg:", err)
		os.Exit(1)
	}
}

func load(files []string, full bool) (*mtx.Matrix, error) {
	switch {
	case len(files) > 1:
		return nil, fmt.Errorf("want at most one file, after the flags, not %q", files)
	case len(files) == 1:
		return mtx.ReadFile(files[0])
	case full:
		return job.Laplacian(fullSide), nil
	}
	return job.Laplacian(smallSide), nil
}

func run(out io.Writer, files []string, full bool) error {
	m, err := load(files, full)
	if err != nil {
		return err
	}
	dev, err := demo.Open(out)
	if err != nil {
		return err
	}
	defer dev.Close() // and with it all that is allocated
	if full && len(files) == 0 && dev.Info().Emulated {
		return errors.New("the full size needs a GPU")
	}
	s := dev.Stream()
	a, err := sparse.UploadMatrixMarket[float64](s, m)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "matrix: %v\n", a)

	start := time.Now()
	x, result, err := job.SolveForOnes(s, a, krylov.Watch(max(1, int(math.Sqrt(float64(m.Rows))/4)), drawer(out)))
	if err != nil {
		if mtx.Write(io.Discard, m, mtx.Layout{Symmetry: mtx.Symmetric}) != nil {
			return fmt.Errorf("%w (CG needs a symmetric matrix, which this is not: krylov.BiCGSTAB and krylov.GMRES take any)", err)
		}
		return err
	}
	elapsed := time.Since(start).Round(time.Microsecond)
	values, err := device.Download(s, x)
	switch {
	case err != nil:
		return err
	case len(values) == 0:
		return errors.New("the matrix is empty")
	case result.Iterations == 0:
		return errors.New("the matrix is singular: every row adds up to zero, so the right-hand side is zero")
	}
	fmt.Fprintf(out, "solved in %d iterations and %v, with compilation; the true residual is %.3g\n", result.Iterations, elapsed, result.Residual)
	fmt.Fprintf(out, "x is between %.6f and %.6f\n", slices.Min(values), slices.Max(values))
	return nil
}

// drawer returns a function that draws a bar for each report, with six marks for each digit that is still to gain.
func drawer(out io.Writer) func(krylov.Result) {
	return func(r krylov.Result) {
		marks := 0
		if digits := math.Log10(r.Residual / job.Tolerance); digits > 0 {
			marks = int(6 * min(digits, 10))
		}
		fmt.Fprintf(out, "%7d %9.2e %s\n", r.Iterations, r.Residual, strings.Repeat("#", marks))
	}
}
