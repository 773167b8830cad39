package main

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/dynlib"
	"github.com/ptxla/ptxla/ptx"
)

// vendor is one of NVIDIA's libraries, loaded when a row first calls it.
type vendor struct {
	file, create, setStream string

	library *dynlib.Library
	symbols map[string]uintptr
}

var (
	cublas   = &vendor{file: "libcublas.so.13", create: "cublasCreate_v2", setStream: "cublasSetStream_v2"}
	cusolver = &vendor{file: "libcusolver.so.12", create: "cusolverDnCreate", setStream: "cusolverDnSetStream"}
)

// Enumerations that the libraries share, from cublas_api.h.
const (
	fillLower, fillUpper  = 0, 1
	opN, opT              = 0, 1
	diagNonUnit, diagUnit = 0, 1
)

// call calls a function that returns a status. Pointers to Go memory must be
// converted to uintptr in the call expression itself.
//
//go:uintptrescapes
func (v *vendor) call(name string, args ...uintptr) (err error) {
	if v.library == nil {
		if v.library, err = dynlib.Open(v.file); err != nil {
			return fmt.Errorf("%w (is its folder in LD_LIBRARY_PATH?)", err)
		}
		v.symbols = map[string]uintptr{}
	}
	if v.symbols[name] == 0 {
		if v.symbols[name], err = v.library.Symbol(name); err != nil {
			return err
		}
	}
	if status, _, _ := purego.SyscallN(v.symbols[name], args...); int32(status) != 0 {
		return fmt.Errorf("%s returned status %d", name, int32(status))
	}
	return nil
}

// handle returns the library's handle, which works on the bench's stream.
func (b *bench) handle(v *vendor) uintptr {
	handle, ok := b.handles[v]
	if !ok {
		b.Do(func() error { return v.call(v.create, uintptr(unsafe.Pointer(&handle))) })
		b.Do(func() error { return v.call(v.setStream, handle, b.Stream.Handle()) })
		if b.Err() == nil {
			b.handles[v] = handle
		}
	}
	return handle
}

// typed puts T's letter in place of the ? in a function's name.
func typed[T device.Scalar](name string) string {
	letters := map[ptx.Type]string{ptx.F32: "S", ptx.F64: "D", ptx.C64: "C", ptx.C128: "Z"}
	return strings.Replace(name, "?", letters[device.TypeOf[T]()], 1)
}
