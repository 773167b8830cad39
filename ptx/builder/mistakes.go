package builder

import (
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/internal/callers"
	"github.com/ptxla/ptxla/ptx"
)

type mistake struct {
	pos ptx.Pos
	err error
}

// Fail records a mistake at the caller's line, for [Kernel.Build] to report. It lets
// a generator or a layer over this package refuse bad arguments as the builder does.
// A nil k, as in a layer's zero value, stands for the kernels that the goroutine is writing.
func (k *Kernel) Fail(format string, args ...any) {
	if k == nil {
		addStray(format, args...)
		return
	}
	pos := k.lines.Caller()
	k.edit()
	k.note(mistake{pos, pos.Errorf(format, args...)})
}

// note keeps the first mistake of each of the first few lines: the rest mostly follow from those.
func (k *Kernel) note(m mistake) {
	const most = 10
	if len(k.mistakes) < most && !slices.ContainsFunc(k.mistakes, func(old mistake) bool { return old.pos == m.pos }) {
		k.mistakes = append(k.mistakes, m)
	}
}

// given reports whether a function argument is there, and records a mistake if not.
func (k *Kernel) given(isNil bool) bool {
	if isNil {
		k.Fail("a function argument is nil")
	}
	return !isNil
}

// A write of constants to a zero Var or Ptr is a stray: nothing in it leads to a
// kernel, and it has no result that could show the mistake later. So strays are listed
// here, and count against each kernel that their goroutine had started and not yet built.
var strays struct {
	sync.Mutex
	list []stray
}

type stray struct {
	mistake
	goroutine string
}

// draft is what a kernel needs to find its strays.
type draft struct {
	goroutine string
	from      int  // the length of the list when it was started
	built     bool // guarded by the list's lock once the kernel is written
}

func newDraft() draft {
	strays.Lock()
	defer strays.Unlock()
	return draft{goroutine: goroutine(), from: len(strays.list)}
}

// goroutine returns the heading of the goroutine's stack trace, which has its number.
func goroutine() string {
	var trace [32]byte
	heading, _, _ := strings.Cut(string(trace[:runtime.Stack(trace[:], false)]), "[")
	return heading
}

// writerOf is [kernelOf] for a write, which must not vanish if all the operands are zero or constant.
func writerOf(first Value, rest ...Operand) *Kernel {
	k := kernelOf(first, rest...)
	if k.root == nil {
		addStray("a zero Var or Ptr is written to; make it with a method of the Kernel")
	}
	return k
}

func addStray(format string, args ...any) {
	pos := new(callers.Tracer).Caller()
	strays.Lock()
	defer strays.Unlock()
	strays.list = append(strays.list, stray{mistake{pos, pos.Errorf(format, args...)}, goroutine()})
}

// finish takes up k's strays, and returns all its mistakes.
func (k *Kernel) finish() (errs []error) {
	strays.Lock()
	defer strays.Unlock()
	if !k.draft.built {
		k.draft.built = true
		for _, s := range strays.list[k.draft.from:] {
			if s.goroutine == k.draft.goroutine || s.goroutine == goroutine() {
				k.note(s.mistake)
			}
		}
	}
	for _, m := range k.mistakes {
		errs = append(errs, m.err)
	}
	return errs
}
