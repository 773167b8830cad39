// Kabsch finds, for each of many frames, the rotation that best lays one set of
// points on another, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/kabsch [-full]
//
// The library's batched routines do the centring, the covariances and their
// SVDs. A kernel of this program's own turns those into proper rotations.
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/lapack"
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
type alignment struct {
	p, q                     matrix
	centre                   matrix
	covariance, sigma, u, vt matrix
	rotation, rmsd           matrix
	info                     device.Matrix[int32]
}

// align centres p and q, and leaves in q what is left of it when the rotated p is taken away.
func (a *alignment) align(s *device.Stream) error {
	centre := func(set matrix) error {
		return errors.Join(blas.Sum(s, set, a.centre), blas.Scal(s, 1.0/points, a.centre), blas.Sub(s, set, a.centre, set))
	}
	return errors.Join(
		centre(a.p), centre(a.q),
		blas.Gemm(s, blas.Trans, blas.NoTrans, 1, a.q, a.p, 0, a.covariance),
		lapack.Gesvj(s, lapack.ThinVectors, lapack.ThinVectors, a.covariance, a.sigma, a.u, a.vt, a.info),
		nearestRotation(s, a.u, a.vt, a.rotation),
		blas.Gemm(s, blas.NoTrans, blas.Trans, -1, a.p, a.rotation, 1, a.q),
		blas.Nrm2(s, a.q, a.rmsd), blas.Scal(s, float32(1/math.Sqrt(points)), a.rmsd))
}

func run(s *device.Stream, out io.Writer, frames int) (*alignment, error) {
	fmt.Fprintf(out, "making %d frames of %d points\n", frames, points)
	w := demo.Workspace{Stream: s}
	info, err := device.New[int32](s, frames)
	a := &alignment{
		p: w.New(frames, points, 3), q: w.New(frames, points, 3), centre: w.New(frames, 1, 3),
		covariance: w.New(frames, 3, 3), sigma: w.New(frames, 3, 1), u: w.New(frames, 3, 3), vt: w.New(frames, 3, 3),
		rotation: w.New(frames, 3, 3), rmsd: w.New(frames, 1, 1), info: info,
	}
	if err := errors.Join(err, w.Err, makeFrames(s, a.p, a.q)); err != nil {
		return nil, err
	}
	// Capturing compiles the kernels, which keeps that out of the time.
	graph, err := s.Device().Capture(a.align)
	if err := errors.Join(err, s.Sync()); err != nil {
		return nil, err
	}
	start := time.Now()
	if err := errors.Join(s.Replay(graph), s.Sync()); err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "aligned in %v\n", time.Since(start).Round(time.Microsecond))
	return a, a.report(s, out)
}

func (a *alignment) report(s *device.Stream, out io.Writer) error {
	dets, detErr := linalg.Det(s, a.rotation)
	rmsd, rmsdErr := device.Download(s, a.rmsd)
	if err := errors.Join(detErr, rmsdErr); err != nil {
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
