package builder

import (
	"reflect"
	"runtime"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/ptx"
)

var (
	ownPrefix = reflect.TypeFor[block]().PkgPath() + "."

	// positions maps a return address to its first frame outside this package,
	// or to the zero Pos. Looking frames up anew would dominate building.
	positions sync.Map
)

// OmitLines stops k from noting the Go line of each instruction, which is half
// the time of writing a kernel. It suits one that is known to be right: the
// verifier's errors and the emulator's faults no longer say where they are.
func (k *Kernel) OmitLines() { k.untraced = true }

// position returns the line that is adding an instruction.
func (k *Kernel) position() ptx.Pos {
	if k.untraced {
		return ptx.Pos{}
	}
	return caller()
}

// caller returns the line outside this package that is calling into it.
func caller() ptx.Pos {
	const chunk = 6 // most calls are no deeper, and each frame costs time
	var pcs [chunk]uintptr
	for skip := 3; ; skip += chunk {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if pos := outerFrame(pc); pos != (ptx.Pos{}) {
				return pos
			}
		}
		if n < chunk {
			return ptx.Pos{}
		}
	}
}

func outerFrame(pc uintptr) ptx.Pos {
	if pos, ok := positions.Load(pc); ok {
		return pos.(ptx.Pos)
	}
	var pos ptx.Pos
	if frame, _ := runtime.CallersFrames([]uintptr{pc}).Next(); !strings.HasPrefix(frame.Function, ownPrefix) {
		pos = ptx.Pos{File: frame.File, Line: frame.Line}
	}
	positions.Store(pc, pos)
	return pos
}
