package cuda

import (
	"cmp"
	"unsafe"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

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
