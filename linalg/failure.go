package linalg

import (
	"slices"

	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// batchError returns the failures as errors, or nil if there are none.
func batchError(failures []status.Failure) (failed BatchError) {
	for _, f := range failures {
		failed = append(failed, &MemberError{f.Member, f.Pivot, f.Err()})
	}
	return failed
}

// judge waits for st, closes w, and returns its error or else the members' failures.
func judge(w *launch.Scratch, st status.Status) error {
	failures := st.Wait()
	return errorOf(failures, w.Close())
}

// errorOf returns err, or else the failures as a [BatchError], or nil if there are none.
func errorOf(failures []status.Failure, err error) error {
	if err != nil || len(failures) == 0 {
		return err
	}
	return batchError(failures)
}

// broadcast returns the failures of an input's members as those of batch results, which all stand on its member if it has just one.
func broadcast(failures []status.Failure, members, batch int) []status.Failure {
	if members == batch || len(failures) == 0 {
		return failures
	}
	repeated := slices.Repeat(failures, batch)
	for i := range repeated {
		repeated[i].Member = i
	}
	return repeated
}
