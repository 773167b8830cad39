package cuda

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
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

// ResidentBlocks returns how many blocks of f the GPU runs at once.
func (b *Backend) ResidentBlocks(f driver.Function, threads, dynamicBytes int) (int, error) {
	var blocks int32
	err := b.call(cuOccupancyMaxActiveBlocksPerMultiprocessor, uintptr(unsafe.Pointer(&blocks)), uintptr(f), uintptr(threads), uintptr(dynamicBytes))
	return int(blocks) * b.info.Multiprocessors, err
}

// launchFrame is the heap memory that the driver reads during a launch, kept for the next.
type launchFrame struct {
	call     [11]uintptr
	pointers []*uint64
}

var launchFrames = sync.Pool{New: func() any { return new(launchFrame) }}

// Launch queues a kernel.
func (b *Backend) Launch(s driver.Stream, f driver.Function, g driver.Geometry, args []uint64) error {
	frame := launchFrames.Get().(*launchFrame)
	defer launchFrames.Put(frame)
	frame.pointers = frame.pointers[:0]
	for i := range args {
		frame.pointers = append(frame.pointers, &args[i])
	}
	launch := cuLaunchKernel
	if g.Cooperative {
		launch = cuLaunchCooperativeKernel // has no last argument, and ignores it
	}
	frame.call = [...]uintptr{uintptr(f), uintptr(g.Blocks[0]), uintptr(g.Blocks[1]), uintptr(g.Blocks[2]), uintptr(g.Threads), 1, 1,
		uintptr(g.DynamicBytes), uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(frame.pointers))), 0}
	return b.call(launch, frame.call[:]...)
}
