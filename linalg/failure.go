package linalg

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// causes has the error for each thing that a kernel can report.
var causes = map[failure.Cause]error{
	failure.OutOfRange:    ErrOverflow,
	failure.Unresolved:    errUnresolved,
	failure.Overflow:      errOverflow,
	failure.NoConvergence: ErrNoConvergence,
	failure.Singular:      ErrSingular,
	failure.NotFinite:     ErrNotFinite,
}

// batchError returns the failures as errors, or nil if there are none.
func batchError(failures []status.Failure) (failed BatchError) {
	for _, f := range failures {
		failed = append(failed, &MemberError{f.Member, f.Pivot, causes[f.Cause]})
	}
	return failed
}

// judge waits for st, closes w, and returns its error or else the members' failures.
func judge(w *launch.Scratch, st status.Status) error {
	failed := batchError(st.Wait())
	if err := w.Close(); err != nil || failed == nil {
		return err
	}
	return failed
}

// errOverflow is the failure of a member whose own elements are all finite.
var errOverflow = fmt.Errorf("elimination overflows, and then %w", ErrNotFinite)

// eliminationFailures waits for the elimination that made eliminated and info of a. It
// returns the failures among batch results, all of which stand on a's member if it has just one.
func eliminationFailures[T Float](s *device.Stream, a, eliminated device.Matrix[T], info device.Matrix[int32], batch int) error {
	before, beforeErr := notFinite(s, a)
	after, afterErr := notFinite(s, eliminated)
	statuses, err := device.Download(s, info)
	if err = cmp.Or(beforeErr, afterErr, err); err != nil {
		return err
	}
	var failed BatchError
	for member, status := range statuses {
		switch {
		case before[member]:
			failed = append(failed, &MemberError{member, -1, ErrNotFinite})
		case status != 0:
			failed = append(failed, &MemberError{member, int(status) - 1, ErrSingular})
		case after[member]:
			failed = append(failed, &MemberError{member, -1, errOverflow})
		}
	}
	return broadcastFailures(failed, a.Batch(), batch)
}

// notFinite tells which members of m have an infinite or NaN element.
func notFinite[T Float](s *device.Stream, m device.Matrix[T]) ([]bool, error) {
	found := make([]bool, m.Batch())
	if m.Len() == 0 {
		return found, nil
	}
	largest, err := perMember(s, m.Batch(), func(dst device.Matrix[T]) error { return blas.MaxAbs(s, m, dst) })
	for member, size := range largest {
		found[member] = math.IsNaN(float64(size)) || math.IsInf(float64(size), 0)
	}
	return found, err
}

// broadcastFailures returns a copy of the failures among an input's members, as those among batch results, or nil.
func broadcastFailures(failed BatchError, members, batch int) error {
	if len(failed) == 0 || batch == 0 {
		return nil
	}
	var results BatchError
	for _, e := range failed {
		for member := e.Member; member < batch; member += members {
			results = append(results, &MemberError{member, e.Pivot, e.Err})
		}
	}
	return results
}
