package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/dynlib"
	"github.com/ptxla/ptxla/ptx"
)

// CUdevice_attribute values.
const (
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	attributeSingleToDouble  = 87
	attributeMaxSharedOptIn  = 97
	attributeMemoryPools     = 115
)

// Backend is one GPU, used through its primary context.
type Backend struct {
	info    driver.Info
	device  int32
	context uintptr
	pool    uintptr

	// What Close must release, since other users of the context may keep it alive.
	mu          sync.Mutex
	streams     []driver.Stream
	modules     []uintptr
	events      map[driver.Event]struct{}
	allocations map[driver.Address]struct{}
}

// Open opens the GPU with the given ordinal.
func Open(ordinal int) (*Backend, error) {
	v, err := load()
	if err != nil {
		return nil, err
	}
	var count int32
	if err := cuDeviceGetCount.call(uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= int(count) {
		return nil, fmt.Errorf("%w: there is no device %d among the %d that the driver sees", driver.ErrNoDevice, ordinal, count)
	}
	b := &Backend{events: map[driver.Event]struct{}{}, allocations: map[driver.Address]struct{}{}}
	if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&b.device)), uintptr(ordinal)); err != nil {
		return nil, err
	}
	if b.info, err = describe(b.device, v); err != nil {
		return nil, err
	}
	if err := cuDevicePrimaryCtxRetain.call(uintptr(unsafe.Pointer(&b.context)), uintptr(b.device)); err != nil {
		return nil, err
	}
	if err := b.createPool(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func describe(device int32, v version) (driver.Info, error) {
	var name [256]byte
	var memory uint64
	err := errors.Join(
		cuDeviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(device)),
		cuDeviceTotalMem.call(uintptr(unsafe.Pointer(&memory)), uintptr(device)))
	attribute := func(which uintptr) int {
		var value int32
		err = errors.Join(err, cuDeviceGetAttribute.call(uintptr(unsafe.Pointer(&value)), which, uintptr(device)))
		return int(value)
	}
	info := driver.Info{
		Name:            dynlib.GoString(&name[0]),
		Multiprocessors: attribute(attributeMultiprocessors),
		MaxSharedBytes:  attribute(attributeMaxSharedOptIn),
		MemoryBytes:     int(memory),
		FastFloat64:     attribute(attributeSingleToDouble) <= 4,
	}
	card, hasPools := ptx.Target(10*attribute(attributeMajor)+attribute(attributeMinor)), attribute(attributeMemoryPools) != 0
	if err != nil {
		return info, err
	}
	if info.Target, err = chooseTarget(card, v); err == nil && !hasPools {
		err = fmt.Errorf("%w: %s does not support stream-ordered memory pools", driver.ErrNoDevice, info.Name)
	}
	return info, err
}

// Info describes the GPU.
func (b *Backend) Info() driver.Info { return b.info }

// call calls f with the context current. A context belongs to an OS thread,
// and is popped again so that other libraries find theirs as they left it.
//
//go:uintptrescapes
func (b *Backend) call(f *function, args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cuCtxPushCurrent.call(b.context); err != nil {
		return err
	}
	err := f.call(args...)
	if popErr := cuCtxPopCurrent.call(0); err == nil {
		return popErr
	}
	return err
}

// Close waits for all work and releases everything. It returns the first error.
func (b *Backend) Close() (first error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	try := func(f *function, args ...uintptr) {
		if err := b.call(f, args...); first == nil {
			first = err
		}
	}
	for _, s := range b.streams {
		try(cuStreamSynchronize, uintptr(s))
	}
	for address := range b.allocations {
		try(cuMemFreeAsync, uintptr(address), uintptr(b.streams[0]))
	}
	for _, s := range b.streams {
		try(cuStreamSynchronize, uintptr(s))
		try(cuStreamDestroy, uintptr(s))
	}
	for e := range b.events {
		try(cuEventDestroy, uintptr(e))
	}
	for _, module := range b.modules {
		try(cuModuleUnload, module)
	}
	if b.pool != 0 {
		try(cuMemPoolDestroy, b.pool)
	}
	if err := cuDevicePrimaryCtxRelease.call(uintptr(b.device)); first == nil {
		first = err
	}
	return first
}

// track changes the record of what Close must release.
func (b *Backend) track(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}
