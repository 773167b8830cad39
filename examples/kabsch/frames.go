package main

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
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

// makeFrames returns random points p, and q with those points moved.
func makeFrames(s *device.Stream, frames int) (p, q matrix, err error) {
	ofKind := func(m matrix, kind int) matrix {
		member, row, col := m.Strides()
		return m.Strided(kind*member, [3]int{frames / len(kindNames), m.Rows(), m.Cols()}, [3]int{len(kindNames) * member, row, col})
	}
	p, _ = linalg.Rand[float32](s, 1, frames, points, 3)
	shift, _ := linalg.Rand[float32](s, 2, frames, 1, 3)
	motion, _ := linalg.Randn[float32](s, 3, frames, 3, 3)
	toRotation := fuse.NewProgram[float32]("to_rotation", func(m *fuse.Member) { m.Out("rotation", nearestRotation(m, m.In("a", 3, 3))) })
	err = cmp.Or(toRotation.Run(s, motion, motion),
		blas.Scal(s, -1, ofKind(motion, mirrored)), blas.Scal(s, -1, ofKind(motion, flat)), blas.Fill(s, 0, ofKind(p, flat).Col(2)),
		blas.Copy(s, ofKind(shift, coincident).Broadcast(frames/len(kindNames), points, 3), ofKind(p, coincident)))
	q, _ = linalg.MatMul(s, p, motion.T())
	return p, q, cmp.Or(err, blas.Add(s, q, shift, q))
}
