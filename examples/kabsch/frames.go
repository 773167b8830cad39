package main

import (
	"errors"
	"math/rand/v2"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/linalg"
)

// The kinds of frame, which take turns.
const (
	rotated = iota
	mirrored
	flat // and mirrored, which a rotation can undo
	coincident
)

var kindNames = [...]string{"rotated", "mirrored", "flat", "coincident"}

// makeFrames fills p with random points, and q with those points moved.
func makeFrames(s *device.Stream, p, q matrix) error {
	random, frames := rand.New(rand.NewPCG(1, 2)), p.Batch()
	coordinates, handedness := demo.Random(random, p.Len()), make([]float32, frames)
	for i := range frames {
		frame := coordinates[i*points*3:][:points*3]
		handedness[i] = 1
		switch i % len(kindNames) {
		case flat:
			for j := 2; j < len(frame); j += 3 {
				frame[j] = 0
			}
			fallthrough
		case mirrored:
			handedness[i] = -1
		case coincident:
			for j := range frame {
				frame[j] = frame[j%3]
			}
		}
	}

	w := demo.Workspace{Stream: s}
	shift, motion := w.Upload(demo.Random(random, frames*3), frames, 1, 3), w.New(frames, 3, 3)
	u, sigma, vt, err := linalg.SVD(s, w.Upload(demo.Random(random, frames*9), frames, 3, 3))
	return errors.Join(w.Err, err,
		nearestRotation(s, u, vt, motion), blas.Mul(s, motion, w.Upload(handedness, frames, 1, 1), motion),
		device.UploadTo(s, coordinates, p),
		blas.Gemm(s, blas.NoTrans, blas.Trans, 1, p, motion, 0, q), blas.Add(s, q, shift, q),
		u.Free(), sigma.Free(), vt.Free())
}
