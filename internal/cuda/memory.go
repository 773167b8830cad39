package cuda

import (
	"cmp"
	"math"
	"structs"
	"unsafe"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// poolProperties is CUmemPoolProps.
type poolProperties struct {
	_              structs.HostLayout
	allocationType int32
	_              int32
	locationType   int32
	locationID     int32
	_              [72]byte
}

const (
	allocationTypePinned = 1
	locationTypeDevice   = 1
	poolReleaseThreshold = 4
)

// createPool makes a pool of our own, which keeps freed memory for reuse. The
// default pool returns it at every synchronisation, and is others' to configure.
func (b *Backend) createPool() error {
	properties := poolProperties{allocationType: allocationTypePinned, locationType: locationTypeDevice, locationID: b.device}
	if err := b.call(cuMemPoolCreate, uintptr(unsafe.Pointer(&b.pool)), uintptr(unsafe.Pointer(&properties))); err != nil {
		return err
	}
	keep := uint64(math.MaxUint64)
	return b.call(cuMemPoolSetAttribute, b.pool, poolReleaseThreshold, uintptr(unsafe.Pointer(&keep)))
}

// Alloc takes memory from the pool.
func (b *Backend) Alloc(s driver.Stream, bytes int) (driver.Address, error) {
	var address driver.Address
	if err := b.call(cuMemAllocFromPoolAsync, uintptr(unsafe.Pointer(&address)), uintptr(bytes), b.pool, uintptr(s)); err != nil {
		return 0, err
	}
	b.track(func() { b.allocations[address] = struct{}{} })
	return address, nil
}

// Free returns memory to the pool.
func (b *Backend) Free(s driver.Stream, address driver.Address) error {
	b.track(func() { delete(b.allocations, address) })
	return b.call(cuMemFreeAsync, uintptr(address), uintptr(s))
}

// Fill sets each 32-bit word of the range to word.
func (b *Backend) Fill(s driver.Stream, dst driver.Address, bytes int, word uint32) error {
	return b.call(cuMemsetD32Async, uintptr(dst), uintptr(word), uintptr(bytes/4), uintptr(s))
}

// CopyIn copies to the device. The driver has staged pageable memory before it returns.
func (b *Backend) CopyIn(s driver.Stream, dst driver.Address, src []byte) error {
	return b.call(cuMemcpyHtoDAsync, uintptr(dst), uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)), uintptr(s))
}

// CopyOut copies to the host. For pageable memory the driver waits for that.
func (b *Backend) CopyOut(s driver.Stream, dst []byte, src driver.Address) error {
	return b.call(cuMemcpyDtoHAsync, uintptr(unsafe.Pointer(&dst[0])), uintptr(src), uintptr(len(dst)), uintptr(s))
}

// Pin page-locks host memory.
func (b *Backend) Pin(pages []byte) error {
	return b.call(cuMemHostRegister, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), 0)
}

// Unpin undoes Pin.
func (b *Backend) Unpin(pages []byte) error {
	return b.call(cuMemHostUnregister, uintptr(unsafe.Pointer(&pages[0])))
}

// Holds checks that a range lies within one allocation of this GPU's.
func (b *Backend) Holds(address driver.Address, bytes int) error {
	const attributeOrdinal, attributeRangeStart, attributeRangeSize = 9, 11, 12
	var ordinal int32
	var start, size driver.Address
	if err := cmp.Or(
		b.call(cuPointerGetAttribute, uintptr(unsafe.Pointer(&ordinal)), attributeOrdinal, uintptr(address)),
		b.call(cuPointerGetAttribute, uintptr(unsafe.Pointer(&start)), attributeRangeStart, uintptr(address)),
		b.call(cuPointerGetAttribute, uintptr(unsafe.Pointer(&size)), attributeRangeSize, uintptr(address)),
	); err != nil {
		return bad.Argument("%#x is not within an allocation on this device: %w", address, err)
	}
	if ordinal != b.device || address+driver.Address(bytes) > start+size {
		return bad.Argument("%d bytes at %#x are not within an allocation on this device: %d bytes from %#x on are on device %d", bytes, address, size, start, ordinal)
	}
	return nil
}
