// Cpals fits a sum of rank-one terms to a tensor of any number of modes by alternating
// least squares, on the GPU if there is one and else on the emulator. Package als has the method.
//
//	go run ./examples/cpals [-full]
//
// The tensors are made from random factors, so an exact fit exists. A call that fails
// returns a matrix that carries its error, so a chain of calls needs one check.
package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/cpals/als"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/linalg"
)

// job is a tensor's shape and rank, and how many sweeps to make; with 0, as many as a fit takes.
type job struct {
	extents      []int
	rank, sweeps int
}

var (
	smallFit, smallSweeps = job{[]int{16, 16, 16}, 3, 0}, job{[]int{6, 5, 4, 7}, 2, 3}
	fullFit, fullSweeps   = job{[]int{512, 512, 512}, 32, 0}, job{[]int{64, 64, 64, 64}, 16, 20}
)

func main() {
	demo.Main("cpals", "a 512³ tensor of rank 32, and 20 sweeps of rank 16 on a 64⁴ one", func(s *device.Stream, out io.Writer, isFull bool) error {
		fit, sweeps := smallFit, smallSweeps
		if isFull {
			fit, sweeps = fullFit, fullSweeps
		}
		if err := run[float32](s, out, fit); err != nil {
			return err
		}
		return run[float64](s, out, sweeps)
	})
}

func run[T blas.Float](s *device.Stream, out io.Writer, j job) error {
	fmt.Fprintf(out, "tensor: %v %T of rank %d\n", j.extents, T(0), j.rank)
	tensor, err := als.Tensor(s, randomFactors[T](s, j, 100))
	if err == nil {
		err = als.Sweeps(s, tensor, randomFactors[T](s, j, 200), 1) // compiles the kernels
	}
	factors, start := randomFactors[T](s, j, 200), time.Now()
	switch {
	case err != nil:
		return err
	case j.sweeps == 0:
		err = fit(s, out, tensor, factors)
	default:
		err = als.Sweeps(s, tensor, factors, j.sweeps)
		fmt.Fprintf(out, "  %d sweeps: %v\n", j.sweeps, time.Since(start).Round(time.Microsecond))
	}
	if err != nil {
		return err
	}
	return verify(s, out, tensor, factors, j.sweeps == 0)
}

func randomFactors[T blas.Float](s *device.Stream, j job, seed uint64) (factors []device.Matrix[T]) {
	for i, n := range j.extents {
		f, _ := linalg.Randn[T](s, seed+uint64(i), n, j.rank)
		factors = append(factors, f)
	}
	return factors
}

const tolerance = 1e-4 // of ‖X - model‖ / ‖X‖

// fit sweeps until the model is within the tolerance.
func fit[T blas.Float](s *device.Stream, out io.Writer, tensor device.Matrix[T], factors []device.Matrix[T]) error {
	const separated, most = 5, 200
	norm, _ := linalg.Nrm2(s, tensor, linalg.PerMember)
	var start time.Time
	for count := 1; count <= most; count++ {
		var relative []T
		err := s.Scope(func(s *device.Stream) (err error) { // frees the sweep's matrices
			// Orthonormal columns before the first few sweeps keep two terms from settling on one component.
			for i := 1; i < len(factors) && count <= separated; i++ {
				q, _, _ := linalg.QR(s, factors[i])
				err = cmp.Or(err, blas.Copy(s, q, factors[i]))
			}
			err = cmp.Or(err, als.Sweeps(s, tensor, factors, 1))

			// The usual formula from inner products cancels at an error of √ε, which is above the tolerance.
			rest, _ := als.Tensor(s, factors)
			err = cmp.Or(err, blas.Sub(s, rest, tensor, rest))
			misfit, _ := linalg.Nrm2(s, rest, linalg.PerMember)
			ratio, _ := linalg.Div(s, misfit, norm)
			if err == nil {
				relative, err = device.Download(s, ratio)
			}
			return err
		})
		if err != nil {
			return err
		} else if count == 1 {
			start = time.Now() // the kernels are compiled by now
		}
		fmt.Fprintf(out, "  sweep %d: relative error %.3g\n", count, relative[0])
		if relative[0] <= tolerance {
			fmt.Fprintf(out, "  fit: %v for the %d sweeps after the first\n", time.Since(start).Round(time.Microsecond), count-1)
			return nil
		}
	}
	return fmt.Errorf("no fit after %d sweeps", most)
}
