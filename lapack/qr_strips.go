package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/launch"
)

// factorStrips factors all of f.a in one kernel, or returns false if that is not the best way.
func (w *qrWork[T]) factorStrips(f reflectors[T]) bool {
	batch, m, n := f.a.Shape()
	info := w.Stream.Device().Info()
	s, ok := qr.FactorStripsFor(device.TypeOf[T](), batch, m, n, info.Class(), info.Multiprocessors)
	if ok {
		w.Do(w.joinSide)
		w.Do(func() error {
			return launch.Run(w.Stream, qr.FactorStrips{DType: s.DType, Rows: s.Rows}, stripGrid(s, batch),
				s.Groups, s.Crew, s.Stage, batch, s.Count, m, n, f.a, f.tau, launch.Mailbox(s.MailboxBytes(batch)))
		})
	}
	return ok
}

// multiplyStrips replaces c with op(Q)·C in one kernel, or returns false if that is not the best way.
func (w *qrWork[T]) multiplyStrips(f reflectors[T], trans blas.Transpose, c device.Matrix[T]) bool {
	batch, m, n := c.Shape()
	info := w.Stream.Device().Info()
	s, ok := qr.ApplyStripsFor(device.TypeOf[T](), batch, m, n, f.count(), info.Class(), info.Multiprocessors)
	if ok {
		w.Do(func() error {
			return launch.Run(w.Stream, qr.ApplyStrips{DType: s.DType, Rows: s.Rows}, stripGrid(s, batch),
				s.Groups, s.Crew, s.Stage, batch, s.Count, m, n, f.count(), launch.Flag(trans != blas.NoTrans),
				f.a, f.tau, c)
		})
	}
	return ok
}

func stripGrid(s qr.Strips, batch int) device.Grid {
	return device.Grid{X: batch * s.Count, Threads: s.Threads(), SharedBytes: s.SharedBytes()}
}
