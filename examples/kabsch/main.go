// Kabsch finds, for each of many frames, the rotation that best lays one set of
// points on another, on the GPU if there is one and else on the emulator.
//
//	go run ./examples/kabsch [-full]
//
// Package fuse makes one kernel of the centring, the covariance, its SVD and the distance that remains.
package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx/builder"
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

// kabsch gives the rotation that best lays the points of p on those of q, and their root mean square distance after it.
var kabsch = fuse.NewProgram[float32]("kabsch", func(m *fuse.Member) {
	p, q := centred(m.In("p", points, 3)), centred(m.In("q", points, 3))
	rotation := nearestRotation(m, q.T().Mul(p))
	rest := q.Sub(p.Mul(rotation.T()))
	m.Out("rotation", rotation)
	m.Out("rmsd", rest.Times(rest).Sum(linalg.PerMember).Scale(1.0/points).Map(builder.Value.Sqrt))
})

func centred(set fuse.Matrix) fuse.Matrix {
	return set.Sub(set.Sum(linalg.PerColumn).Scale(1.0 / points))
}

// nearestRotation returns U·Vᵀ for the SVD of a or, where that is a reflection, the rotation that also reverses the direction
// of the least singular value. The factors tell which, where a's own determinant is 0 for flat and coincident sets.
func nearestRotation(m *fuse.Member, a fuse.Matrix) fuse.Matrix {
	u, _, vt := a.SVD()
	sign := u.Mul(vt).Det().Map(builder.Value.Round)
	return u.Times(m.Fill(1, 2, 1).Beside(sign)).Mul(vt)
}

// alignment has the results for the frames p, each of which is points×3.
type alignment struct{ p, rotation, rmsd matrix }

func align(s *device.Stream, p, q matrix) (alignment, error) {
	rotation, _ := device.New[float32](s, p.Batch(), 3, 3)
	rmsd, _ := device.New[float32](s, p.Batch(), 1, 1)
	return alignment{p, rotation, rmsd}, kabsch.Run(s, p, q, rotation, rmsd)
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
