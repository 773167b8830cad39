// Kronsolve solves a system whose matrix is the Kronecker product of four random ones, and
// far too large to form, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/kronsolve [-full]
package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/linalg"
)

type matrix = device.Matrix[float64]

const (
	smallOrder, fullOrder = 6, 64
	tolerance             = 1e-14 // of ‖b - A·x‖ / (‖A‖·‖x‖)
)

func main() {
	demo.Main("kronsolve", "four factors of order 64", func(s *device.Stream, out io.Writer, isFull bool) error {
		if isFull {
			return run(s, out, fullOrder)
		}
		return run(s, out, smallOrder)
	})
}

func run(s *device.Stream, out io.Writer, n int) error {
	a, _ := linalg.Randn[float64](s, 1, 4, n, n)
	b, _ := linalg.Randn[float64](s, 2, n*n*n*n)
	factors := []matrix{a.Member(0), a.Member(1), a.Member(2), a.Member(3)}
	fmt.Fprintf(out, "system: %d unknowns, from four factors of order %d\n", b.Rows(), n)

	first, err := linalg.KronSolve(s, factors, b) // compiles the kernels
	if err = cmp.Or(err, first.Free()); err != nil {
		return err
	}
	start := time.Now()
	x, err := linalg.KronSolve(s, factors, b)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "solved: %v\n", time.Since(start).Round(time.Microsecond))
	return verify(s, out, a, x, b)
}

// verify checks the backward error on the host, in the maximum norm. The members of a are the factors.
func verify(s *device.Stream, out io.Writer, a, x, b matrix) error {
	factors, aErr := device.Download(s, a)
	y, xErr := device.Download(s, x)
	want, bErr := device.Download(s, b)
	if err := cmp.Or(aErr, xErr, bErr); err != nil {
		return err
	}
	n, scale, worst := a.Rows(), 0.0, 0.0
	for _, v := range y {
		scale = max(scale, math.Abs(v))
	}
	for factor := range slices.Chunk(factors, n*n) {
		var norm float64
		y, norm = rotate(factor, n, y)
		scale *= norm
	}
	for i := range y {
		worst = max(worst, math.Abs(y[i]-want[i])/scale)
	}
	fmt.Fprintf(out, "on the host: backward error %.3g\n", worst)
	if worst <= tolerance {
		return nil
	}
	return fmt.Errorf("the backward error is above %g", tolerance)
}

// rotate applies a factor to the first index of x, and makes that the last. It returns the factor's norm too.
func rotate(factor []float64, n int, x []float64) (y []float64, norm float64) {
	y, rest, fiber := make([]float64, len(x)), len(x)/n, make([]float64, n)
	for at := range rest {
		for j := range fiber {
			fiber[j] = x[j*rest+at]
		}
		for i := range n {
			sum := 0.0
			for j, v := range factor[i*n:][:n] {
				sum += v * fiber[j]
			}
			y[at*n+i] = sum
		}
	}
	for row := range slices.Chunk(factor, n) {
		sum := 0.0
		for _, v := range row {
			sum += math.Abs(v)
		}
		norm = max(norm, sum)
	}
	return y, norm
}
