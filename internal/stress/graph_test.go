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

// capturedCalls are the Cholesky routines and the products that have workspaces.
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
	s := dt.Stream(t)
	for _, c := range capturedCalls() {
		t.Run(c.name, func(t *testing.T) {
			called, replayed := &operands{t: t, s: s}, &operands{t: t, s: s}
			run, record := c.prepare(called), c.prepare(replayed)
			dt.Check(t, errors.Join(run(), run()))
			graph := dt.Must(s.Device().Capture(func(recorder *device.Stream) error {
				defer func() { replayed.s = s }()
				replayed.s = recorder
				return record()
			}))(t)
			dt.Check(t, errors.Join(s.Replay(graph), s.Replay(graph)))
			dt.Check(t, dt.Must(replayed.collect())(t).compare(dt.Must(called.collect())(t)))
			dt.Check(t, graph.Close())
		})
	}
}
