// Kabsch finds, for each of many frames, the rotation that best lays one set of
// points on another, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/kabsch [-full]
//
// The library's batched routines do the centring, the covariances and their
// SVDs. A kernel of this program's own turns those into proper rotations.
package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/linalg"
)

type matrix = device.Matrix[float32]

const points, smallFrames, fullFrames = 64, 40, 1_000_000

func main() {
	demo.Main("kabsch", "1,000,000 frames", func(s *device.Stream, out io.Writer, full bool) error {
		frames := smallFrames
		if full {
			frames = fullFrames
		}
		_, err := run(s, out, frames)
		return err
	})
}

// alignment lays each frame of p on that of q. A frame is points×3.
type alignment struct{ p, rotation, rmsd matrix }

// align returns the centred p, its best rotations, and how far each leaves it from q.
func align(s *device.Stream, p, q matrix) (a alignment, err error) {
	err = s.Scope(func(s *device.Stream) error {
		p, q := centred(s, p), centred(s, q)
		covariance, _ := linalg.MatMul(s, q.T(), p)
		rotation := nearestRotation(s, covariance)
		restErr := blas.Gemm(s, blas.NoTrans, blas.Trans, -1, p, rotation, 1, q)
		distance, _ := linalg.Nrm2(s, q, linalg.PerMember)
		rmsd, err := linalg.Div(s, distance, math.Sqrt(points))
		a = alignment{device.Keep(s, p), device.Keep(s, rotation), device.Keep(s, rmsd)}
		return cmp.Or(restErr, err)
	})
	return a, err
}

func centred(s *device.Stream, set matrix) matrix {
	centre, _ := linalg.Mean(s, set, linalg.PerColumn)
	moved, _ := linalg.Sub(s, set, centre)
	return moved
}

func run(s *device.Stream, out io.Writer, frames int) (alignment, error) {
	fmt.Fprintf(out, "making %d frames of %d points\n", frames, points)
	p, q, err := makeFrames(s, frames)
	warmUp := s.Scope(func(s *device.Stream) error { // keeps compilation out of the time
		_, err := align(s, p, q)
		return err
	})
	err = cmp.Or(err, warmUp, s.Sync())
	start := time.Now()
	a, alignErr := align(s, p, q)
	if err := cmp.Or(err, alignErr, s.Sync()); err != nil {
		return a, err
	}
	fmt.Fprintf(out, "aligned in %v\n", time.Since(start).Round(time.Microsecond))
	return a, a.report(s, out)
}

func (a alignment) report(s *device.Stream, out io.Writer) error {
	dets, detErr := linalg.Det(s, a.rotation)
	rmsd, rmsdErr := device.Download(s, a.rmsd)
	if err := cmp.Or(detErr, rmsdErr); err != nil {
		return err
	}
	for k, name := range kindNames {
		var offBy, worst float32
		for i := k; i < len(dets); i += len(kindNames) {
			offBy, worst = max(offBy, dets[i]-1, 1-dets[i]), max(worst, rmsd[i])
		}
		fmt.Fprintf(out, "  %-10s  largest |det R - 1| %.1e  largest RMSD %.1e\n", name, offBy, worst)
		if offBy > 1e-4 || math.IsNaN(float64(offBy)) {
			return fmt.Errorf("a %s frame did not get a proper rotation", name)
		}
	}
	return nil
}
