// Package cuda is the back end for NVIDIA's driver, which it loads at run time
// and calls without cgo. Names and constants are those of cuda.h.
package cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/dynlib"
)

// function is an entry point of the driver, which has its address once load has succeeded.
type function struct {
	name    string
	address uintptr
}

var functions []*function

func declare(name string) *function {
	f := &function{name: name}
	functions = append(functions, f)
	return f
}

var (
	cuInit             = declare("cuInit")
	cuDriverGetVersion = declare("cuDriverGetVersion")
	cuGetErrorName     = declare("cuGetErrorName")
	cuGetErrorString   = declare("cuGetErrorString")

	cuDeviceGetCount     = declare("cuDeviceGetCount")
	cuDeviceGet          = declare("cuDeviceGet")
	cuDeviceGetName      = declare("cuDeviceGetName")
	cuDeviceGetAttribute = declare("cuDeviceGetAttribute")
	cuDeviceTotalMem     = declare("cuDeviceTotalMem_v2")

	cuDevicePrimaryCtxRetain    = declare("cuDevicePrimaryCtxRetain")
	cuDevicePrimaryCtxRelease   = declare("cuDevicePrimaryCtxRelease_v2")
	cuCtxGetCurrent             = declare("cuCtxGetCurrent")
	cuCtxPushCurrent            = declare("cuCtxPushCurrent_v2")
	cuCtxPopCurrent             = declare("cuCtxPopCurrent_v2")
	cuCtxGetDevice              = declare("cuCtxGetDevice")
	cuCtxGetStreamPriorityRange = declare("cuCtxGetStreamPriorityRange")

	cuStreamCreateWithPriority = declare("cuStreamCreateWithPriority")
	cuStreamDestroy            = declare("cuStreamDestroy_v2")
	cuStreamSynchronize        = declare("cuStreamSynchronize")
	cuStreamQuery              = declare("cuStreamQuery")
	cuStreamWaitEvent          = declare("cuStreamWaitEvent")
	cuEventCreate              = declare("cuEventCreate")
	cuEventDestroy             = declare("cuEventDestroy_v2")
	cuEventRecord              = declare("cuEventRecord")
	cuEventSynchronize         = declare("cuEventSynchronize")
	cuEventQuery               = declare("cuEventQuery")
	cuEventElapsedTime         = declare("cuEventElapsedTime")

	cuMemPoolCreate         = declare("cuMemPoolCreate")
	cuMemPoolDestroy        = declare("cuMemPoolDestroy")
	cuMemPoolSetAttribute   = declare("cuMemPoolSetAttribute")
	cuMemPoolGetAttribute   = declare("cuMemPoolGetAttribute")
	cuMemPoolTrimTo         = declare("cuMemPoolTrimTo")
	cuMemAlloc              = declare("cuMemAlloc_v2")
	cuMemFree               = declare("cuMemFree_v2")
	cuMemAllocFromPoolAsync = declare("cuMemAllocFromPoolAsync")
	cuMemFreeAsync          = declare("cuMemFreeAsync")
	cuMemsetD32Async        = declare("cuMemsetD32Async")
	cuMemcpyHtoDAsync       = declare("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync       = declare("cuMemcpyDtoHAsync_v2")
	cuMemHostRegister       = declare("cuMemHostRegister_v2")
	cuMemHostUnregister     = declare("cuMemHostUnregister")
	cuPointerGetAttribute   = declare("cuPointerGetAttribute")

	cuStreamBeginCapture        = declare("cuStreamBeginCapture_v2")
	cuStreamEndCapture          = declare("cuStreamEndCapture")
	cuGraphInstantiateWithFlags = declare("cuGraphInstantiateWithFlags")
	cuGraphDestroy              = declare("cuGraphDestroy")
	cuGraphLaunch               = declare("cuGraphLaunch")
	cuGraphExecDestroy          = declare("cuGraphExecDestroy")

	cuModuleLoadDataEx        = declare("cuModuleLoadDataEx")
	cuModuleUnload            = declare("cuModuleUnload")
	cuModuleGetFunction       = declare("cuModuleGetFunction")
	cuFuncGetAttribute        = declare("cuFuncGetAttribute")
	cuFuncSetAttribute        = declare("cuFuncSetAttribute")
	cuLaunchKernel            = declare("cuLaunchKernel")
	cuLaunchCooperativeKernel = declare("cuLaunchCooperativeKernel")

	cuOccupancyMaxActiveBlocksPerMultiprocessor = declare("cuOccupancyMaxActiveBlocksPerMultiprocessor")
)

// Drivers before CUDA 12 lack these, which then have no address.
var (
	cuLibraryLoadData = &function{name: "cuLibraryLoadData"}
	cuLibraryUnload   = &function{name: "cuLibraryUnload"}
)

// call calls f and turns its status into an error. Pointers must be converted
// to uintptr in the call expression itself, which keeps their targets in place.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	result, _, _ := purego.SyscallN(f.address, args...)
	if code := status(result); code != 0 {
		return fmt.Errorf("%s: %w", f.name, code)
	}
	return nil
}

// status is a CUresult.
type status uint32

const (
	errorOutOfMemory status = 2
	errorStubLibrary status = 34
	errorNoDevice    status = 100
)

func (s status) Error() string {
	if s == errorStubLibrary { // a stub cannot name its own errors
		return "the library is the CUDA toolkit's stub, not the driver"
	}
	var name, text *byte
	purego.SyscallN(cuGetErrorName.address, uintptr(s), uintptr(unsafe.Pointer(&name)))
	purego.SyscallN(cuGetErrorString.address, uintptr(s), uintptr(unsafe.Pointer(&text)))
	if name == nil {
		return fmt.Sprintf("CUDA error %d", uint32(s))
	}
	return fmt.Sprintf("%s (%s)", dynlib.GoString(text), dynlib.GoString(name))
}

func (s status) Is(target error) bool {
	return s == errorOutOfMemory && target == driver.ErrOutOfMemory
}

// load binds and starts the driver, and returns its version.
var load = sync.OnceValues(func() (version, error) {
	name := "libcuda.so.1"
	if runtime.GOOS == "windows" {
		name = "nvcuda.dll"
	}
	library, err := dynlib.OpenSystem(name)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", driver.ErrNoDriver, err)
	}
	var missing error
	for _, f := range functions {
		if f.address, err = library.Symbol(f.name); err != nil && missing == nil {
			missing = err
		}
	}
	cuLibraryLoadData.address, _ = library.Symbol(cuLibraryLoadData.name)
	cuLibraryUnload.address, _ = library.Symbol(cuLibraryUnload.name)
	return start(missing)
})
