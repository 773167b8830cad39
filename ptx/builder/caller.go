package builder

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/ptx"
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
	return k.caller()
}

// Caller returns the line at which [Kernel.Fail] would report a mistake, for a layer that finds one only later.
func (k *Kernel) Caller() ptx.Pos { return k.caller() }

// stack holds the innermost return addresses. Each costs time, and few calls need more.
type stack [12]uintptr

// caller returns the user's line that is calling into this package. If that is in
// a helper, the lines that led to it from the function that called [New] come with it.
func (k *Kernel) caller() ptx.Pos {
	var pcs stack
	n := runtime.Callers(2, pcs[:])
	if pos, ok := k.positions[pcs]; ok {
		return pos
	}
	pos, lines := k.locate(pcs[:n])
	if n == len(pcs) && lines < 2 && !slices.ContainsFunc(pcs[:], k.isAuthor) {
		deep := make([]uintptr, 10*len(pcs))
		pos, _ = k.locate(deep[:runtime.Callers(2, deep)])
		return pos
	}
	if k.positions == nil {
		k.positions = map[stack]ptx.Pos{}
	}
	k.positions[pcs] = pos
	return pos
}

// locate makes a position of a stack, and counts its lines.
func (k *Kernel) locate(pcs []uintptr) (pos ptx.Pos, lines int) {
	const mostLines = 4
	var found []string
	inLibrary := false
	for _, pc := range pcs {
		f := frameAt(pc)
		if f.origin == fromGo || len(found) == mostLines {
			break
		}
		// A line that only hands the library a closure, as to For, is no caller of a helper.
		if f.origin == fromUser && (found == nil || !inLibrary) && !slices.Contains(found, f.text) {
			if found = append(found, f.text); len(found) == 1 {
				pos = f.pos
			}
		}
		if inLibrary = f.origin == fromLibrary; f.function == k.author {
			break
		}
	}
	if len(found) > 1 {
		pos.Callers = strings.Join(found[1:], ", ")
	}
	return pos, len(found)
}

func (k *Kernel) isAuthor(pc uintptr) bool { return frameAt(pc).function == k.author }

// callingFunction returns the name of the function that called the caller.
func callingFunction() string {
	var pc [1]uintptr
	runtime.Callers(3, pc[:])
	return frameAt(pc[0]).function
}

// usersFunction returns the name of the innermost function on the stack that is not the library's.
func usersFunction() string {
	var pcs stack
	for _, pc := range pcs[:runtime.Callers(2, pcs[:])] {
		if f := frameAt(pc); f.origin != fromLibrary {
			return f.function
		}
	}
	return ""
}

type origin int

const (
	fromUser    origin = iota
	fromLibrary        // this package, tile or fuse, whose lines would tell a user nothing
	fromGo             // what starts a goroutine or a test
)

type frame struct {
	pos            ptx.Pos
	text, function string
	origin         origin
}

var (
	builderPrefix = reflect.TypeFor[block]().PkgPath() + "."
	tilePrefix    = reflect.TypeFor[ptx.Pos]().PkgPath() + "/tile."
	fusePrefix    = path.Dir(reflect.TypeFor[ptx.Pos]().PkgPath()) + "/fuse."

	// frames maps a return address to its *frame. Looking frames up anew would dominate building.
	frames sync.Map
)

func frameAt(pc uintptr) *frame {
	if f, ok := frames.Load(pc); ok {
		return f.(*frame)
	}
	at, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	f := &frame{pos: ptx.Pos{File: at.File, Line: at.Line}, function: at.Function}
	f.text = f.pos.String()
	switch {
	case strings.HasPrefix(at.Function, builderPrefix), strings.HasPrefix(at.Function, tilePrefix), strings.HasPrefix(at.Function, fusePrefix):
		f.origin = fromLibrary
	case strings.HasPrefix(at.Function, "runtime."), strings.HasPrefix(at.Function, "testing."):
		f.origin = fromGo
	}
	frames.Store(pc, f)
	return f
}
