// Package dynlib calls C functions of shared libraries without cgo.
package dynlib

import (
	"fmt"
	"unsafe"
)

// Library is a loaded shared library. It stays loaded.
type Library struct {
	name   string
	handle uintptr
}

// Open loads a library from the system's search path.
func Open(name string) (*Library, error) { return load(name, open) }

// OpenSystem is [Open] for a part of the system. On Windows it looks in System32 alone,
// so that a file of that name beside the program or in the working directory is not run.
func OpenSystem(name string) (*Library, error) { return load(name, openSystem) }

func load(name string, open func(string) (uintptr, error)) (*Library, error) {
	handle, err := open(name)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", name, err)
	}
	return &Library{name, handle}, nil
}

// Symbol returns the address of a function, for purego.SyscallN.
func (l *Library) Symbol(name string) (uintptr, error) {
	address, err := symbol(l.handle, name)
	if err != nil {
		return 0, fmt.Errorf("%s lacks %s", l.name, name)
	}
	return address, nil
}

// CString returns text as the bytes of a C string.
func CString(text string) *byte { return unsafe.SliceData(append([]byte(text), 0)) }

// GoString copies the C string at p, which may be nil.
func GoString(p *byte) string {
	if p == nil {
		return ""
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
