// Kalman runs many Kalman filters, each with dynamics of its own, as one kernel:
// on the GPU if there is one and else on the emulator. Package filter has the equations.
//
//	go run ./examples/kalman [-full]
package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/examples/kalman/filter"
	"github.com/ptxla/ptxla/linalg"
)

type matrix = device.Matrix[float64]

const states, measurements = 6, 3

type job struct{ filters, steps int }

var small, full = job{50, 10}, job{100_000, 100}

func main() {
	demo.Main("kalman", "100,000 filters over 100 steps", func(s *device.Stream, out io.Writer, isFull bool) error {
		if isFull {
			return run(s, out, full)
		}
		return run(s, out, small)
	})
}

// model is the inputs of the filters. All start from one x0 and p0.
type model struct{ f, h, q, r, x0, p0, z matrix }

// randomModel has states that decay and mix a little in each step. A failed call returns a matrix that carries its error.
func randomModel(s *device.Stream, j job) (m model, err error) {
	scaledIdentity := func(n int, c float64) matrix {
		identity, _ := linalg.Eye[float64](s, n)
		scaled, _ := linalg.Mul(s, identity, c)
		return scaled
	}
	m.f, _ = linalg.Randn[float64](s, 1, j.filters, states, states)
	m.h, _ = linalg.Randn[float64](s, 2, measurements, states)
	m.z, _ = linalg.Randn[float64](s, 3, j.filters, j.steps, measurements)
	m.x0, _ = device.Zeros[float64](s, states)
	m.q, m.r, m.p0 = scaledIdentity(states, 0.01), scaledIdentity(measurements, 0.1), scaledIdentity(states, 1)
	return m, cmp.Or(blas.Scal(s, 0.03, m.f), blas.Add(s, m.f, scaledIdentity(states, 0.8), m.f))
}

func run(s *device.Stream, out io.Writer, j job) error {
	fmt.Fprintf(out, "%d filters with %d states and %d measurements, over %d steps\n", j.filters, states, measurements, j.steps)
	m, err := randomModel(s, j)
	x, _ := device.New[float64](s, j.filters, states, 1)
	p, _ := device.New[float64](s, j.filters, states, states)
	kalman := filter.New[float64](states, measurements)
	filterAll := func() error { return kalman.Run(s, m.f, m.h, m.q, m.r, m.x0, m.p0, m.z, x, p) }

	err = cmp.Or(err, filterAll()) // compiles the kernel
	start := time.Now()
	if err = cmp.Or(err, filterAll()); err != nil {
		return err
	}
	fmt.Fprintf(out, "  filtered in %v\n", time.Since(start).Round(time.Microsecond))
	return verify(s, out, m, x, p)
}
