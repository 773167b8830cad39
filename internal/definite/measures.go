package definite

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/cholesky"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/launch"
)

// Numbers has a float64 for each member, whatever the members' type, as a batch of 1×1 matrices.
type Numbers = device.Matrix[float64]

// Norms are the 1-norms of a batch or, if Rooted, their square roots, which cannot overflow.
type Norms struct {
	Values Numbers
	Rooted bool
}

// Measure returns the norms of the Hermitian matrices whose lower triangles a has. The caller frees them, after an error too.
func Measure[T blas.Number](w *launch.Scratch, a device.Matrix[T], rooted bool) Norms {
	norms := Norms{Rooted: rooted}
	w.Do(func() (err error) {
		norms.Values, err = device.Zeros[float64](w.Stream, a.Batch(), 1, 1)
		return err
	})
	if a.Len() > 0 {
		w.Queue(cholesky.PlanNorm(device.TypeOf[T](), a.Batch(), a.Rows()), "a", a, "norm", norms.Values, "rooted", rooted)
	}
	return norms
}

// Rcond sets rcond to an estimate of each member's reciprocal condition number, given its factor and its norm.
func Rcond[T blas.Number](w *launch.Scratch, l device.Matrix[T], norms Norms, rcond Numbers) {
	batch, n := rcond.Batch(), l.Rows()
	if batch == 0 || n == 0 {
		w.Do(func() error { return blas.Fill(w.Stream, 1, rcond) })
		return
	}
	x := launch.Temporary[T](w, batch, n, 1)
	for i, probe := range factors.Search {
		w.Queue(factors.DefiniteEstimate{DType: device.TypeOf[T]()}.Plan(batch, n, probe), "x", x, "anorm", norms.Values, "rooted", norms.Rooted, "rcond", rcond)
		if i < len(factors.Search)-1 {
			Solve(w, kernels.Lower, l, x, x)
		}
	}
}

// LogDet sets logDet to the logarithm of each member's determinant, given its factor.
func LogDet[T blas.Number](w *launch.Scratch, l device.Matrix[T], logDet Numbers) {
	if l.Len() == 0 {
		w.Do(func() error { return blas.Fill(w.Stream, 0, logDet) })
		return
	}
	w.Queue(factors.Plan(factors.DefiniteLogDet{DType: device.TypeOf[T]()}, l.Batch(), l.Rows()), "diagonal", l.Diag(0), "log_det", logDet)
}
