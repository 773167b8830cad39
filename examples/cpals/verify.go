package main

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// verify checks in float64 on the host that the last factor is the best one for the others, and that a fit is within the tolerance.
func verify[T blas.Float](s *device.Stream, out io.Writer, tensor device.Matrix[T], factors []device.Matrix[T], isFit bool) error {
	x, err := device.Download(s, tensor)
	hosts := make([][]T, len(factors))
	for i := 0; i < len(factors) && err == nil; i++ {
		hosts[i], err = device.Download(s, factors[i])
	}
	if err != nil {
		return err
	}
	misfit, gradient := judge(x, hosts, factors[0].Cols())
	fmt.Fprintf(out, "  on the host: relative error %.3g, and %.3g in the last normal equations\n", misfit, gradient)
	if gradient <= tolerance && (!isFit || misfit <= 1.01*tolerance) {
		return nil
	}
	return errors.New("the host finds the model wrong")
}

// judge returns ‖X - model‖ / ‖X‖, and the relative residual of the last factor's normal equations.
func judge[T blas.Float](x []T, factors [][]T, rank int) (misfit, gradient float64) {
	last := factors[len(factors)-1]
	n, norm := len(last)/rank, 0.0
	weights, rests, sides := make([]float64, rank), make([]float64, len(last)), make([]float64, len(last))
	for line := range len(x) / n {
		for r := range weights {
			weights[r] = 1
		}
		for mode, rest := len(factors)-2, line; mode >= 0; mode-- {
			extent := len(factors[mode]) / rank
			for r := range weights {
				weights[r] *= float64(factors[mode][rest%extent*rank+r])
			}
			rest /= extent
		}
		for i, element := range x[line*n:][:n] {
			v := float64(element)
			rest := v
			for r, f := range last[i*rank:][:rank] {
				rest -= weights[r] * float64(f)
			}
			for r, w := range weights {
				rests[i*rank+r] += w * rest
				sides[i*rank+r] += w * v
			}
			misfit, norm = misfit+rest*rest, norm+v*v
		}
	}
	return math.Sqrt(misfit / norm), length(rests) / length(sides)
}

func length(v []float64) (norm float64) {
	for _, element := range v {
		norm = math.Hypot(norm, element)
	}
	return norm
}
