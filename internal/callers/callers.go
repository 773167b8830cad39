// Package callers finds the line of a user's Go code that is calling the builder, tile or fuse, so that mistakes can name it.
package callers

import (
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/ptx"
)

// Tracer finds the lines of one kernel or program, and remembers those that it has seen.
type Tracer struct {
	// Author is the function that began the kernel. The lines that called it are left out.
	Author    string
	positions map[stack]ptx.Pos
}

// stack holds the innermost return addresses. Each costs time, and few calls need more.
type stack [12]uintptr

// Caller returns the user's line that is calling into the library. If that is in
// a helper, the lines that led to it from the author come with it.
func (t *Tracer) Caller() ptx.Pos {
	var pcs stack
	n := runtime.Callers(2, pcs[:])
	if pos, ok := t.positions[pcs]; ok {
		return pos
	}
	pos, lines := t.locate(pcs[:n])
	if n == len(pcs) && lines < 2 && !slices.ContainsFunc(pcs[:], t.isAuthor) {
		deep := make([]uintptr, 10*len(pcs))
		pos, _ = t.locate(deep[:runtime.Callers(2, deep)])
		return pos
	}
	if t.positions == nil {
		t.positions = map[stack]ptx.Pos{}
	}
	t.positions[pcs] = pos
	return pos
}

// locate makes a position of a stack, and counts its lines.
func (t *Tracer) locate(pcs []uintptr) (pos ptx.Pos, lines int) {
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
		if inLibrary = f.origin == fromLibrary; f.function == t.Author {
			break
		}
	}
	if len(found) > 1 {
		pos.Callers = strings.Join(found[1:], ", ")
	}
	return pos, len(found)
}

func (t *Tracer) isAuthor(pc uintptr) bool { return frameAt(pc).function == t.Author }

// Function returns the name of a function on the stack: its caller's if skip is 0, that one's caller's if it is 1.
func Function(skip int) string {
	var pc [1]uintptr
	runtime.Callers(2+skip, pc[:])
	return frameAt(pc[0]).function
}

// UsersFunction returns the name of the innermost function on the stack that is not the library's.
func UsersFunction() string {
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
	fromLibrary        // builder, tile, or fuse and its graph, whose lines would tell a user nothing
	fromGo             // what starts a goroutine or a test
)

type frame struct {
	pos            ptx.Pos
	text, function string
	origin         origin
}

// libraryFolders tell the library's frames from the user's. Names would not: a closure is named for the function that it is inlined into.
var libraryFolders = func() []string {
	_, file, _, _ := runtime.Caller(0)
	module := path.Join(file, "../../..")
	return []string{module + "/ptx/builder", module + "/ptx/tile", module + "/fuse", module + "/internal/kernels/fused"}
}()

// frames maps a return address to its *frame. Looking frames up anew would dominate building.
var frames sync.Map

func frameAt(pc uintptr) *frame {
	if f, ok := frames.Load(pc); ok {
		return f.(*frame)
	}
	at, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	f := &frame{pos: ptx.Pos{File: at.File, Line: at.Line}, function: at.Function}
	f.text = f.pos.String()
	switch {
	case slices.Contains(libraryFolders, path.Dir(at.File)) && !strings.HasSuffix(at.File, "_test.go"):
		f.origin = fromLibrary
	case strings.HasPrefix(at.Function, "runtime."), strings.HasPrefix(at.Function, "testing."):
		f.origin = fromGo
	}
	frames.Store(pc, f)
	return f
}
