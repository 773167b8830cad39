// Gp finds how likely some values are under a Gaussian process, on the GPU if there is one and else
// on the emulator. Package rbf has the method: two maps of package fuse around a Cholesky factorization.
//
//	go run ./examples/gp [-full]
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/gp/rbf"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
)

const (
	smallPoints, fullPoints = 100, 8000
	dimensions              = 8
	length, noise           = 1.5, 0.01
)

func main() {
	demo.Main("gp", "8000 points in 8 dimensions", func(s *device.Stream, out io.Writer, full bool) error {
		if full {
			return run(s, out, fullPoints)
		}
		return run(s, out, smallPoints)
	})
}

func run(s *device.Stream, out io.Writer, points int) error {
	x, _ := linalg.Randn[float64](s, 1, points, dimensions)
	y, _ := fuse.Sin(s, x.Col(0))
	if _, err := rbf.LogLikelihood(s, x, y, length, noise); err != nil { // compiles the kernels
		return err
	}
	start := time.Now()
	likelihood, err := rbf.LogLikelihood(s, x, y, length, noise)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%d points in %d dimensions: log marginal likelihood %.10g in %v\n", points, dimensions, likelihood[0], time.Since(start).Round(time.Microsecond))
	return verify(s, out, x, y, likelihood[0])
}

// verify does the same on the host, with gonum.
func verify(s *device.Stream, out io.Writer, x, y device.Matrix[float64], likelihood float64) error {
	xs, xErr := device.Download(s, x)
	ys, yErr := device.Download(s, y)
	if err := cmp.Or(xErr, yErr); err != nil {
		return err
	}
	n := len(ys)
	points, values, k := mat.NewDense(n, dimensions, xs), mat.NewVecDense(n, ys), mat.NewSymDense(n, nil)
	for i := range n {
		k.SetSym(i, i, 1+noise)
		for j := i + 1; j < n; j++ {
			distance := floats.Distance(points.RawRowView(i), points.RawRowView(j), 2) / length
			k.SetSym(i, j, math.Exp(-distance*distance/2))
		}
	}
	var factor mat.Cholesky
	var weights mat.VecDense
	if !factor.Factorize(k) || factor.SolveVecTo(&weights, values) != nil {
		return errors.New("the host cannot solve with the covariance")
	}
	want := -(mat.Dot(values, &weights) + factor.LogDet() + float64(n)*math.Log(2*math.Pi)) / 2
	fmt.Fprintf(out, "on the host: %.10g\n", want)
	if math.Abs(likelihood-want) <= 1e-10*float64(n) {
		return nil
	}
	return errors.New("the host finds another likelihood")
}
