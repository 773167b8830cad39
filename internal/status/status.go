// Package status finds out which members of a batch have failed, at the price of
// one downloaded word if none has. Package failure is the kernels' side.
//
//	w := launch.Scratch{Stream: s}
//	st := status.New(&w, batch)
//	w.Queue(plan, "a", a, "x", x, "status", st.Arg())
//	failures := st.Wait()
//	err := w.Close()
//
// Each call has a status of its own, so goroutines may share a stream.
package status

import (
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
)

// Status collects the reports of one call's kernels. Its errors go to the Scratch that it was made with.
type Status struct {
	w     *launch.Scratch
	words device.Matrix[int32]
	batch int
}

// New returns a status in which no member has failed. It lasts until w is closed.
func New(w *launch.Scratch, batch int) Status {
	st := Status{w: w, batch: batch}
	w.Do(func() (err error) {
		// The second column keeps the rows of the largest batch within a dimension's limit.
		st.words, err = device.Zeros[int32](w.Stream, batch/2+1, 2)
		w.Defer(st.words.Free)
		return err
	})
	return st
}

// Arg gives the argument that [failure.Declare] declares.
func (st Status) Arg() device.Arg { return st.words }

// Failed waits for the stream, and tells by one word whether any member has been reported.
// A caller whose kernels only notice trouble can then queue others that find its cause.
func (st Status) Failed() bool {
	var word [1]int32
	st.w.Do(func() error { return device.DownloadTo(st.w.Stream, st.words.Slice(0, 1, 0, 1), word[:]) })
	return word[0] != 0
}

// Failure is the gravest report of a member.
type Failure struct {
	Member int
	Cause  failure.Cause
	Pivot  int // or -1
}

// codes waits for the stream, and downloads every member's code. After an error there are none.
func (st Status) codes() (codes []int32) {
	st.w.Do(func() error {
		words, err := device.Download(st.w.Stream, st.words)
		if err == nil {
			codes = words[1:][:st.batch]
		}
		return err
	})
	return codes
}

// Failures waits for the stream, downloads every member's code, and lists the failures in order.
func (st Status) Failures() []Failure { return Decode(st.codes()) }

// Decode lists the failures among the members' codes.
func Decode(codes []int32) (failures []Failure) {
	count := 0
	for _, code := range codes {
		count += launch.Flag(code != 0)
	}
	failures = slices.Grow(failures, count) // there may be millions
	for member, code := range codes {
		if code != 0 {
			cause, pivot := failure.Decode(code)
			failures = append(failures, Failure{member, cause, pivot})
		}
	}
	return failures
}

// Members is [Status.Wait] for a caller that will try them again, of which there may be
// millions. It lists just their numbers, and counts those whose gravest report is Undecided.
func (st Status) Members() (members []int32, undecided int) {
	if !st.Failed() {
		return nil, 0
	}
	codes := st.codes()
	members = codes[:0]
	for member, code := range codes {
		if code != 0 {
			members = append(members, int32(member))
			if cause, _ := failure.Decode(code); cause == failure.Undecided {
				undecided++
			}
		}
	}
	return members, undecided
}

// Wait is [Status.Failures] for the price of [Status.Failed] if there are none.
func (st Status) Wait() []Failure {
	if !st.Failed() {
		return nil
	}
	return st.Failures()
}
