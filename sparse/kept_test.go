package sparse

import (
	"errors"
	"sync"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// transposedProduct is Aᵀ·(1, 10) for A = [[1, 0, 2], [0, 3, 4]], on a device of its own.
type transposedProduct struct {
	t    *testing.T
	s    *device.Stream
	x, y device.Matrix[float64]
}

func newTransposedProduct(t *testing.T) transposedProduct {
	t.Parallel()
	s := dt.Stream(t)
	return transposedProduct{t, s, dt.Must(device.Upload(s, []float64{1, 10}))(t), dt.Must(device.New[float64](s, 3))(t)}
}

func (p transposedProduct) upload(s *device.Stream) *CSR[float64] {
	return put[float64](p.t, s, host{{{0, 1}, {2, 2}}, {{1, 3}, {2, 4}}}, 3)
}

func (p transposedProduct) queue(s *device.Stream, a *CSR[float64]) error {
	return SpMV(s, Trans, 1, a, p.x, 0, p.y)
}

// want checks the product for a multiple of A, and spoils it for the next check.
func (p transposedProduct) want(multiple float64) {
	p.t.Helper()
	dt.WantClose(p.t, dt.Must(device.Download(p.s, p.y))(p.t), []float64{multiple, 30 * multiple, 42 * multiple}, 0)
	dt.Check(p.t, device.UploadTo(p.s, []float64{-1, -1, -1}, p.y))
}

func (p transposedProduct) wantOneLaunch(a *CSR[float64]) {
	p.t.Helper()
	before := p.s.Device().Stats()
	dt.Check(p.t, p.queue(p.s, a))
	if after := p.s.Device().Stats(); after.Launches != before.Launches+1 || after.BytesInUse != before.BytesInUse {
		p.t.Errorf("a later product took the device from %+v to %+v", before, after)
	}
}

func (p transposedProduct) wantAllFreed() {
	p.t.Helper()
	dt.Check(p.t, errors.Join(p.x.Free(), p.y.Free()))
	if held := p.s.Device().Stats().BytesInUse; held != 0 {
		p.t.Errorf("%d bytes are still in use", held)
	}
}

func TestKeptTransposeSeesNewValues(t *testing.T) {
	p := newTransposedProduct(t)
	a := p.upload(p.s)
	dt.Check(t, p.queue(p.s, a))
	p.want(1)
	dt.Check(t, blas.Scal(p.s, 2, a.Values()))
	p.wantOneLaunch(a)
	p.want(2)
	dt.Check(t, a.Free())
	p.wantAllFreed()
}

func TestKeptTransposeLastsAsLongAsItsMatrix(t *testing.T) {
	p := newTransposedProduct(t)
	dt.Check(t, p.s.Scope(func(s *device.Stream) error {
		a := p.upload(s)
		dt.Check(t, s.Scope(func(s *device.Stream) error { return p.queue(s, a) }))
		p.want(1)
		p.wantOneLaunch(a)
		p.want(1)
		return nil
	}))
	p.wantAllFreed()
}

func TestTransposeIsKeptOutsideTheGraphThatFirstNeedsIt(t *testing.T) {
	p := newTransposedProduct(t)
	a := p.upload(p.s)
	graph := dt.Must(p.s.Device().Capture(func(s *device.Stream) error { return p.queue(s, a) }))(t)
	p.wantOneLaunch(a) // before any replay
	p.want(1)
	dt.Check(t, errors.Join(blas.Scal(p.s, 3, a.Values()), p.s.Replay(graph), graph.Close()))
	p.want(3)
	dt.Check(t, a.Free())
	p.wantAllFreed()
}

func TestTransposeOfAMatrixThatTheGraphMakes(t *testing.T) {
	p := newTransposedProduct(t)
	a := p.upload(p.s)
	var clone *CSR[float64]
	graph := dt.Must(p.s.Device().Capture(func(s *device.Stream) error {
		clone = dt.Must(a.Clone(s))(t)
		return p.queue(s, clone)
	}))(t)
	dt.Check(t, errors.Join(p.s.Replay(graph), graph.Close()))
	p.want(1)
	dt.Check(t, p.queue(p.s, clone))
	p.want(1)
	dt.Check(t, errors.Join(a.Free(), clone.Free()))
	p.wantAllFreed()
}

func TestTransposeOfAMatrixWhoseStreamHasJoinedTheCapture(t *testing.T) {
	p := newTransposedProduct(t)
	maker := dt.Must(p.s.Device().NewStream())(t)
	a := p.upload(maker)
	graph := dt.Must(p.s.Device().Capture(func(s *device.Stream) error { return errors.Join(maker.WaitFor(s), p.queue(s, a)) }))(t)
	dt.Check(t, p.queue(p.s, a))
	p.want(1)
	dt.Check(t, errors.Join(p.s.Replay(graph), graph.Close()))
	p.want(1)
	dt.Check(t, a.Free())
	p.wantAllFreed()
}

func TestStreamsRaceToKeepATransposeAndATaskList(t *testing.T) {
	t.Parallel()
	s, h := stream(t), grid(9, 9).withUpper(arrow(81))
	a, x := put[float64](t, s, h, 81), dt.Random[float64](1, 81)
	plan, in := planFor(t, s, plainLower, a), dt.Must(device.Upload(s, x))(t)
	var group sync.WaitGroup
	var checks []func()
	for range 4 {
		own := stream(t)
		y, lu := dt.Must(device.New[float64](own, 81))(t), dt.Must(a.Clone(own))(t)
		var err error
		group.Go(func() {
			err = errors.Join(SpMV(own, Trans, 1, a, in, 0, y), ILU0(own, plan, lu, device.Matrix[int32]{}))
		})
		checks = append(checks, func() {
			dt.Check(t, err)
			wantProduct(t, h.transposed(81), x, dt.Must(device.Download(own, y))(t), 1, 1)
			wantIncompleteFactors[float64](t, fetch(t, s, a), fetch(t, own, lu))
		})
	}
	group.Wait()
	for _, check := range checks {
		check()
	}
}
