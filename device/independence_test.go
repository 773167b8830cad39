package device_test

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/lapack"
)

// Loading a module may wait for the whole GPU, so these tests use each kernel once before they hold a stream up.

func TestFactorizationsOnTwoStreamsAreIndependent(t *testing.T) {
	const n = 1400
	type matrix = device.Matrix[float64]
	for name, factor := range map[string]func(*device.Stream, matrix) error{
		"Getrf": func(s *device.Stream, a matrix) error {
			piv, _ := device.New[int32](s, n)
			info, _ := device.New[int32](s, 1)
			return lapack.Getrf(s, a, piv, info)
		},
		"Geqrf": func(s *device.Stream, a matrix) error {
			tau, _ := device.New[float64](s, n)
			return lapack.Geqrf(s, a, tau)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachRig(t, func(r *rig) {
				slow, quick := r.device.Stream(), r.newStream()
				run := func(s *device.Stream, a matrix) {
					dt.Check(r, s.Scope(func(s *device.Stream) error { return errors.Join(blas.Identity(s, a), factor(s, a)) }))
				}
				// Both matrices are the slow stream's, which only their first use has to wait for.
				a, b := dt.Must(device.New[float64](slow, n, n))(r), dt.Must(device.New[float64](slow, n, n))(r)
				run(quick, b)
				r.whileBlocked(slow, func() {
					run(slow, a)
					run(quick, b)
					dt.Check(r, errors.Join(a.Free(), b.Free(), quick.Sync()))
				})
			})
		})
	}
}

func TestANewStreamInheritsNoWork(t *testing.T) {
	eachRig(t, func(r *rig) {
		closed := r.newStream()
		r.whileBlocked(closed, func() { dt.Check(r, errors.Join(closed.Close(), r.newStream().Sync())) })
	})
}

func TestAMatrixOfAClosedStreamWaitsForNoLaterOne(t *testing.T) {
	eachRig(t, func(r *rig) {
		maker, user := r.newStream(), r.device.Stream()
		x, handle := dt.Must(device.Upload(maker, []float32{7}))(r), maker.Handle()
		dt.Check(r, errors.Join(maker.Sync(), maker.Close()))
		next := r.newStream()
		if next.Handle() != handle {
			r.Fatal("the idle queue was not reused")
		}
		r.whileBlocked(next, func() { wantContents(r.T, user, x, 7) })
	})
}

func TestFreeingMakesNoStreamWaitForAnother(t *testing.T) {
	eachRig(t, func(r *rig) {
		maker, reader := r.device.Stream(), r.newStream()
		const n = 1 << 20 // too large for a stream to keep for itself
		x, host := dt.Must(device.Zeros[int32](maker, n))(r), dt.Must(device.NewPinned[int32](r.device, n))(r)
		own := dt.Must(device.Zeros[int32](reader, n))(r)
		host[n-1] = 1
		r.whileBlocked(reader, func() {
			dt.Check(r, errors.Join(device.DownloadAsync(reader, x, host), x.Free(), own.Free()))
			for range 3 { // none of which may take the memory of x, or wait for that of own
				y := dt.Must(device.New[int32](maker, n))(r)
				dt.Check(r, errors.Join(device.UploadTo(maker, []int32{2}, y.Row(n-1)), maker.Sync()))
			}
		})
		dt.Check(r, reader.Sync())
		dt.WantClose(r, host[n-1:], []int32{0}, 0)
	})
}

func TestClosingAForkJoinsIt(t *testing.T) {
	eachRig(t, func(r *rig) {
		s := r.device.Stream()
		fork := dt.Must(s.Fork())(r)
		r.whileBlocked(fork, func() {
			if dt.Check(r, fork.Close()); r.backend.IsIdle(driver.Stream(s.Handle())) {
				r.Error("the stream does not wait for its fork")
			}
		})
	})
}

func TestCaptureWaitsForNoSync(t *testing.T) {
	eachRig(t, func(r *rig) {
		slow, idle := r.device.Stream(), r.newStream()
		x := dt.Must(device.Zeros[float32](idle, 1))(r)
		dt.Check(r, blas.Fill(idle, 1, x))
		synced := make(chan error)
		r.whileBlocked(slow, func() {
			go func() { synced <- slow.Sync() }()
			<-r.syncing
			dt.Must(r.device.Capture(func(s *device.Stream) error { return blas.Fill(s, 2, x) }))(r)
			dt.Check(r, errors.Join(blas.Fill(idle, 3, x), idle.Sync()))
		})
		dt.Check(r, <-synced)
	})
}
