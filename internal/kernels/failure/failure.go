// Package failure is how a kernel reports that a member of a batch has failed.
//
// The kernel's argument status is an array of int32 that starts as zeros. Element 0
// is the one word that the host reads, and element 1+i is member i's code. A kernel
// that finds nothing wrong writes to neither. A report raises the word and takes the
// maximum with the code, so any threads of any kernels may report in any order, and
// the gravest cause stays. Package status is the host's side.
package failure

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Cause is why a member failed. A later one takes precedence, since it explains the earlier ones.
type Cause int32

// The causes. A code has room for fifteen.
const (
	None          Cause = iota
	Undecided           // a quick way could not vouch for the result, and the host must try a slower one
	OutOfRange          // the right result is too large for its type
	Unresolved          // a singular value that would count may have been lost beside the largest
	Overflow            // the input is finite, and a result is not
	NoConvergence       // an iteration ran out of steps
	Singular            // a pivot is zero
	NotPositive         // a pivot of a Cholesky factorization is not positive and finite
	NotFinite           // the input has an infinity or a NaN
)

// A code has the cause above the pivot, which counts down so that the first pivot wins.
const (
	pivotBits = 27
	lastPivot = 1<<pivotBits - 1
)

// Code puts a code together on the device, from two S32s.
func Code(cause, pivot builder.Value) builder.Value {
	return cause.Shl(pivotBits).Or(pivot.Min(lastPivot).Xor(lastPivot))
}

// Decode takes a member's code apart. The pivot is -1 for a cause that has none.
func Decode(code int32) (cause Cause, pivot int) {
	if cause = Cause(code >> pivotBits); cause != Singular && cause != NotPositive {
		return cause, -1
	}
	return cause, int(lastPivot - code&lastPivot)
}

// Status is the argument status as a kernel sees it.
type Status struct {
	k     *builder.Kernel
	words builder.Ptr
}

// Declare declares the argument status.
func Declare(k *builder.Kernel) Status { return Status{k, k.Ptr("status", ptx.S32, statusDoc)} }

const statusDoc = "1 + batch zeros; a failure sets the first to 1, and raises that of its member to a code"

// DeclareOptional is [Declare] for a kernel that reports only where [Status.Given] holds.
func DeclareOptional(k *builder.Kernel) Status {
	return Status{k, k.Ptr("status", ptx.S32, statusDoc+";", "it may be null")}
}

// Given returns whether the launch gave a status, and not nil.
func (s Status) Given() builder.Pred { return s.words.Address().Ne(0) }

// Report notes, in the threads where failed holds, that a member has failed.
func (s Status) Report(failed builder.Pred, member builder.Value, cause Cause) {
	s.ReportAt(failed, member, s.k.Const(ptx.S32, int32(cause)), s.k.Const(ptx.S32, 0))
}

// ReportPivot is [Status.Report] for a cause that has a pivot, which is an S32 and counts from 0.
func (s Status) ReportPivot(failed builder.Pred, member builder.Value, cause Cause, pivot builder.Value) {
	s.ReportAt(failed, member, s.k.Const(ptx.S32, int32(cause)), pivot)
}

// ReportAt is [Status.ReportPivot] for a cause that only the launch knows.
func (s Status) ReportAt(failed builder.Pred, member, cause, pivot builder.Value) {
	s.k.If(failed, func() { s.Raise(member, Code(cause, pivot)) })
}

// Raise reports a [Code] in every thread that calls it.
func (s Status) Raise(member, code builder.Value) {
	s.words.At(1).AtomicMax(member, code)
	s.words.Ordered(ptx.Relaxed, ptx.GPU).Store(0, 1)
}

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant { return []kernels.Variant{FromInfo{}} }

const threads = 256

// FromInfo reports the members whose info, as package lapack writes it, is not 0.
type FromInfo struct{}

// Name implements [kernels.Variant].
func (FromInfo) Name() string { return "status-from-info" }

// Write implements [kernels.Variant].
func (FromInfo) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Reports each member whose info is not 0.", "ceil(batch / 256) x 1 x 1 blocks")
	k.RequireThreads(threads)
	batch, member := k.Param("batch", ptx.S64, "number of members"), k.GlobalID64()
	infos, stride := k.Ptr("info", ptx.S32, "0, or 1 + the pivot that failed"), k.Param("info_batch", ptx.S64, "elements from one info to the next")
	cause, notFinite := k.Param("cause", ptx.S32, "what to report"), k.Param("not_finite", ptx.S32, "the info that stands for input that is not finite, or 0")
	notFiniteCause := k.Param("not_finite_cause", ptx.S32, "what to report for that info")
	info := infos.Offset(member, stride).When(member.Lt(batch)).Load(0)
	Declare(k).ReportAt(info.Ne(0), member, info.Eq(notFinite).Select(notFiniteCause, cause), info.Sub(1))
}
