package cuda

import (
	"fmt"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/dynlib"
	"github.com/ptxla/ptxla/ptx"
)

const (
	jitErrorLog     = 5
	jitErrorLogSize = 6

	functionStaticShared     = 1
	functionMaxDynamicShared = 8
)

// Load compiles text as a module of its own.
func (b *Backend) Load(k *ptx.Kernel, text string) (driver.Function, error) {
	const patience = 10 * time.Millisecond // longer than loads from the cache take, and much shorter than compiling
	select {
	case b.loading <- struct{}{}:
	case <-time.After(patience):
		b.fillCache(text)
		b.loading <- struct{}{}
	}
	defer func() { <-b.loading }()
	module, err := b.compile(text)
	if err != nil {
		return 0, err
	}
	return b.Prepare(module, k.Name)
}

// Prepare takes over a loaded module, and readies its function of the given name.
func (b *Backend) Prepare(module uintptr, name string) (driver.Function, error) {
	b.track(func() { b.modules = append(b.modules, module) })
	var f driver.Function
	if err := b.call(cuModuleGetFunction, uintptr(unsafe.Pointer(&f)), module, uintptr(unsafe.Pointer(dynlib.CString(name)))); err != nil {
		return 0, err
	}
	// Allow all the shared memory there is, so that no launch has to ask.
	var static int32
	if err := b.call(cuFuncGetAttribute, uintptr(unsafe.Pointer(&static)), functionStaticShared, uintptr(f)); err != nil {
		return 0, err
	}
	return f, b.call(cuFuncSetAttribute, uintptr(f), functionMaxDynamicShared, uintptr(b.info.MaxSharedBytes-int(static)))
}

func (b *Backend) compile(text string) (module uintptr, err error) {
	log := new([8192]byte)
	var pinner runtime.Pinner
	pinner.Pin(log)
	defer pinner.Unpin()
	options := [...]int32{jitErrorLog, jitErrorLogSize}
	values := [...]uintptr{uintptr(unsafe.Pointer(log)), uintptr(len(log) - 1)}
	err = b.call(cuModuleLoadDataEx, uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(dynlib.CString(text))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if message := strings.TrimSpace(dynlib.GoString(&log[0])); err != nil && message != "" {
		err = fmt.Errorf("%w; JIT log:\n%s", err, message)
	}
	return module, err
}

// fillCache compiles text into the driver's disk cache. The driver compiles one module
// at a time, but any number of libraries. Loading the module reports any failure.
func (b *Backend) fillCache(text string) {
	if cuLibraryLoadData.address == 0 {
		return
	}
	var library uintptr
	if b.call(cuLibraryLoadData, uintptr(unsafe.Pointer(&library)), uintptr(unsafe.Pointer(dynlib.CString(text))), 0, 0, 0, 0, 0, 0) == nil {
		_ = b.call(cuLibraryUnload, library)
	}
}
