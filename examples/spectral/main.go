// Spectral separates two linked rings of points, which no plane does, by the eigenvectors of their
// affinities. It runs on the GPU if there is one and else on the emulator. Package affinity has the method.
//
//	go run ./examples/spectral [-full]
//
// The greatest eigenvalue is 1. Each further group of points that is nearly cut off from the rest adds another near 1,
// so with two groups the vector of the second greatest has one sign on each.
package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/examples/spectral/affinity"
)

const (
	smallCount, fullCount = 48, 4000
	length, noise         = 0.25, 0.04
)

type point = [3]float64

func main() {
	demo.Main("spectral", "4000 points", func(s *device.Stream, out io.Writer, isFull bool) error {
		if isFull {
			return run(s, out, fullCount)
		}
		return run(s, out, smallCount)
	})
}

func run(s *device.Stream, out io.Writer, n int) error {
	points, coordinates := linkedRings(n), []float64{}
	for _, p := range points {
		coordinates = append(coordinates, p[:]...)
	}
	x, _ := device.Upload(s, coordinates, n, len(point{}))
	if _, _, err := affinity.Eigenpairs(s, x, length); err != nil { // compiles the kernels
		return err
	}
	start := time.Now()
	w, v, err := affinity.Eigenpairs(s, x, length)
	elapsed := time.Since(start)
	values, valuesErr := device.Download(s, w)
	vectors, vectorsErr := device.Download(s, v)
	if err := cmp.Or(err, valuesErr, vectorsErr); err != nil {
		return err
	}
	fmt.Fprintf(out, "all eigenpairs for %d points: %v\n  the greatest values: %.6f\n", n, elapsed.Round(time.Microsecond), values[n-4:])

	for i := range n {
		if withFirst := vectors[i*n+n-2]*vectors[n-2] > 0; withFirst != (i%2 == 0) {
			return fmt.Errorf("point %d is put in the wrong ring", i)
		}
	}
	fmt.Fprintln(out, "  the signs of the second vector put every point in its ring")
	return verify(out, points, values, vectors)
}

// linkedRings returns points near two circles, each of which goes through the other's centre. Even points are on the first.
func linkedRings(n int) []point {
	random, points := rand.New(rand.NewPCG(1, 2)), make([]point, n)
	for i := range points {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(n))
		points[i] = [2]point{{cos, sin, 0}, {1 + cos, 0, sin}}[i%2]
		for axis := range points[i] {
			points[i][axis] += noise * random.NormFloat64()
		}
	}
	return points
}
