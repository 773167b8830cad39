package stress

import (
	"errors"
	"regexp"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

// unwaitingCalls are those of blas and lapack, and the others that never wait for the device.
func unwaitingCalls() []call {
	all := slices.Concat(spreadCalls, otherTypeCalls, blasCalls, lapackCalls, triangleProductCalls)
	return slices.DeleteFunc(all, func(c call) bool { return c.name == "Analyze" })
}

// The emulator has no time to replay all of them, but recording runs nothing.
func TestEveryCallThatNeverWaitsCanBeCaptured(t *testing.T) {
	t.Parallel()
	if dt.OnGPU() {
		wantReplaysToBeCalls(t, unwaitingCalls())
		return
	}
	d := dt.Stream(t).Device()
	for _, c := range unwaitingCalls() {
		t.Run(c.name, func(t *testing.T) {
			before, o := d.Stats().BytesInUse, &operands{t: t, s: d.Stream()}
			dt.Check(t, errors.Join(o.capture(c.prepare(o)).Close(), o.free()))
			if leaked := d.Stats().BytesInUse - before; leaked != 0 {
				t.Errorf("%d bytes leak", leaked)
			}
		})
	}
}

// capture records a call that was prepared with o.
func (o *operands) capture(run func() error) *device.Graph {
	s := o.s
	return dt.Must(s.Device().Capture(func(recorder *device.Stream) error {
		defer func() { o.s = s }()
		o.s = recorder
		return run()
	}))(o.t)
}

// capturedCalls are a few that have workspaces.
func capturedCalls() []call {
	wanted := regexp.MustCompile(`^(Map|Iamax|Dotc|Nrm2|Po|Program.Queue|Heev|Lanhe|Syrk|Herk|Trmm|Gemm)`)
	return append(slices.DeleteFunc(slices.Clone(allCalls), func(c call) bool { return !wanted.MatchString(c.name) }),
		call{name: "Potrf without info", prepare: func(o *operands) func() error {
			a := o.nearIdentity(9)
			return func() error { return lapack.Potrf(o.s, blas.Upper, a, device.Matrix[int32]{}) }
		}},
		call{name: "KronMul", prepare: func(o *operands) func() error {
			factors, x, y := []matrix{o.random(17, 2), o.random(2, 65), o.random(2, 3)}, o.random(390, 2), o.zeros(68, 2)
			return func() error { return blas.KronMul(o.s, factors, x, y) }
		}},
		call{name: "MTTKRP", prepare: func(o *operands) func() error {
			tensor, factors := o.random(8, 33), []matrix{o.random(2, 3), o.random(4, 3), o.random(33, 3)}
			return func() error { return blas.MTTKRP(o.s, tensor, factors, 0, factors[0]) }
		}})
}

// A second replay finds the workspaces and the mailbox as the first has left them.
func TestTwoReplaysAreTwoCalls(t *testing.T) {
	t.Parallel()
	wantReplaysToBeCalls(t, capturedCalls())
}

func wantReplaysToBeCalls(t *testing.T, calls []call) {
	s := dt.Stream(t)
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			called, replayed := &operands{t: t, s: s}, &operands{t: t, s: s}
			run, record := c.prepare(called), c.prepare(replayed)
			dt.Check(t, errors.Join(run(), run()))
			graph := replayed.capture(record)
			dt.Check(t, errors.Join(s.Replay(graph), s.Replay(graph)))
			dt.Check(t, dt.Must(replayed.collect())(t).compare(dt.Must(called.collect())(t)))
			dt.Check(t, graph.Close())
		})
	}
}
