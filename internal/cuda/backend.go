package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/dynlib"
	"github.com/ptxla/ptxla/internal/pool"
	"github.com/ptxla/ptxla/ptx"
)

// CUdevice_attribute values.
const (
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	attributeSingleToDouble  = 87
	attributeCooperative     = 95
	attributeMaxSharedOptIn  = 97
	attributeMemoryPools     = 115
)

// Backend is one GPU, used through one context.
type Backend struct {
	info       driver.Info
	version    version
	device     int32
	context    uintptr
	retained   bool // the context is the primary one, and Close releases it
	pool       *pool.Pool
	poolHandle uintptr       // of the driver's pool under it, if there is one
	loading    chan struct{} // full while a module is loaded

	// What Close must release, since other users of the context may keep it alive.
	mu      sync.Mutex
	streams []driver.Stream
	modules []uintptr
	events  map[driver.Event]struct{}
	graphs  map[driver.Graph]struct{}
}

// Count returns the number of GPUs.
func Count() (int, error) {
	if _, err := load(); err != nil {
		return 0, err
	}
	var count int32
	err := cuDeviceGetCount.call(uintptr(unsafe.Pointer(&count)))
	return int(count), err
}

// Describe describes a GPU without opening it. A Target of 0 comes with the reason why it cannot be used.
func Describe(ordinal int) (driver.Info, error) {
	b, err := find(ordinal)
	return b.info, err
}

// find returns a Backend that has no context yet, and an empty one with an error.
func find(ordinal int) (*Backend, error) {
	b := &Backend{loading: make(chan struct{}, 1), events: map[driver.Event]struct{}{}, graphs: map[driver.Graph]struct{}{}}
	count, err := Count()
	if err != nil {
		return b, err
	}
	if ordinal < 0 || ordinal >= count {
		return b, fmt.Errorf("%w: there is no device %d among the %d that the driver sees", driver.ErrNoDevice, ordinal, count)
	}
	if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&b.device)), uintptr(ordinal)); err != nil {
		return b, err
	}
	b.version, _ = load() // Count has succeeded
	b.info, err = describe(b.device, b.version)
	return b, err
}

// Open opens the GPU with the given ordinal, through its primary context.
func Open(ordinal int) (*Backend, error) {
	b, err := find(ordinal)
	if err != nil {
		return nil, err
	}
	if err := cuDevicePrimaryCtxRetain.call(uintptr(unsafe.Pointer(&b.context)), uintptr(b.device)); err != nil {
		return nil, err
	}
	b.retained = true
	if err := b.createPool(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Attach uses a context that the caller owns. Its memory comes from allocator.
func Attach(context uintptr, allocator pool.Allocator) (*Backend, error) {
	if _, err := load(); err != nil {
		return nil, err
	}
	var ordinal int32
	if err := (&Backend{context: context}).call(cuCtxGetDevice, uintptr(unsafe.Pointer(&ordinal))); err != nil {
		return nil, err
	}
	b, err := find(int(ordinal))
	if err != nil {
		return nil, err
	}
	b.context = context
	b.useBlocks(allocator)
	return b, nil
}

func describe(device int32, v version) (driver.Info, error) {
	var name [256]byte
	var memory uint64
	err := errors.Join(
		cuDeviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(device)),
		cuDeviceTotalMem.call(uintptr(unsafe.Pointer(&memory)), uintptr(device)))
	get := func(which uintptr) int {
		value, getErr := attribute(device, which)
		err = errors.Join(err, getErr)
		return value
	}
	info := driver.Info{
		Name:            dynlib.GoString(&name[0]),
		Multiprocessors: get(attributeMultiprocessors),
		MaxSharedBytes:  get(attributeMaxSharedOptIn),
		MemoryBytes:     int(memory),
		FastFloat64:     get(attributeSingleToDouble) <= 4,
	}
	c := card{info.Name, ptx.Target(10*get(attributeMajor) + get(attributeMinor)), info.MaxSharedBytes, get(attributeCooperative) != 0}
	if err != nil {
		return info, err
	}
	info.Target, err = c.chooseTarget(v)
	return info, err
}

func attribute(device int32, which uintptr) (int, error) {
	var value int32
	err := cuDeviceGetAttribute.call(uintptr(unsafe.Pointer(&value)), which, uintptr(device))
	return int(value), err
}

// Info describes the GPU.
func (b *Backend) Info() driver.Info { return b.info }

// Close waits for all work and releases everything. It returns the first error. No other call may run meanwhile.
func (b *Backend) Close() (first error) {
	try := func(f *function, args ...uintptr) {
		first = cmp.Or(first, b.call(f, args...))
	}
	for _, s := range b.streams {
		try(cuStreamSynchronize, uintptr(s))
	}
	if b.pool != nil {
		var s driver.Stream // the default stream, if there is no other
		if len(b.streams) > 0 {
			s = b.streams[0]
		}
		first = cmp.Or(first, b.pool.Close(s))
	}
	for _, s := range b.streams {
		try(cuStreamDestroy, uintptr(s))
	}
	for e := range b.events {
		try(cuEventDestroy, uintptr(e))
	}
	for g := range b.graphs {
		try(cuGraphExecDestroy, uintptr(g))
	}
	for _, module := range b.modules {
		try(cuModuleUnload, module)
	}
	if b.poolHandle != 0 {
		try(cuMemPoolDestroy, b.poolHandle)
	}
	if b.retained {
		first = cmp.Or(first, cuDevicePrimaryCtxRelease.call(uintptr(b.device)))
	}
	return first
}

// track changes the record of what Close must release.
func (b *Backend) track(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
}
