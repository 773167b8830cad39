package emu

import (
	"unsafe"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

const (
	memoryBytes = 4 << 30

	// poison is a NaN in both precisions and an absurd index. It is not the
	// all-ones that mailboxes hold, so that it cannot pass for an empty one.
	poison = 0x7ff47ff4

	// An allocation starts in the middle of an address range of its own, so an
	// access that misses on either side lands in no other.
	rangeBits  = 36
	rangeStart = 1 << (rangeBits - 1)
)

// memory is global memory. Addresses are never reused, so use after free is found too.
type memory struct {
	allocations map[uint64][]uint32
	last        uint64
	used        int
}

func locate(address uint64) (id uint64, offset int) {
	return address >> rangeBits, int(address&(1<<rangeBits-1)) - rangeStart
}

// span returns the words of a range that the host accesses.
func (m *memory) span(address driver.Address, bytes int) ([]uint32, error) {
	id, offset := locate(uint64(address))
	words := m.allocations[id]
	if offset < 0 || offset+bytes > 4*len(words) {
		return nil, bad.Argument("%d bytes at %#x are not within an allocation on this device", bytes, address)
	}
	return words[offset/4 : (offset+bytes)/4], nil
}

func fill[T any](s []T, v T) {
	for i := range s {
		s[i] = v
	}
}

func asBytes(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

// Alloc returns poisoned memory.
func (b *Backend) Alloc(_ driver.Stream, bytes int) (driver.Address, error) {
	defer b.lock()()
	m := &b.memory
	if bytes > memoryBytes-m.used {
		return 0, driver.ErrOutOfMemory
	}
	words := make([]uint32, (bytes+3)/4)
	fill(words, poison)
	m.last++
	m.allocations[m.last] = words
	m.used += 4 * len(words)
	return driver.Address(m.last<<rangeBits + rangeStart), nil
}

// Free releases an allocation.
func (b *Backend) Free(_ driver.Stream, address driver.Address) error {
	defer b.lock()()
	id, _ := locate(uint64(address))
	b.memory.used -= 4 * len(b.memory.allocations[id])
	delete(b.memory.allocations, id)
	return nil
}

// PoolBytes returns the memory in use, since none is kept for reuse.
func (b *Backend) PoolBytes() int {
	defer b.lock()()
	return b.memory.used
}

// Trim has nothing to give back.
func (b *Backend) Trim() error { return nil }

// Fill sets each 32-bit word of the range to word.
func (b *Backend) Fill(_ driver.Stream, dst driver.Address, bytes int, word uint32) error {
	defer b.lock()()
	words, err := b.memory.span(dst, bytes)
	fill(words, word)
	return err
}

// CopyIn copies to the device.
func (b *Backend) CopyIn(_ driver.Stream, dst driver.Address, src []byte) error {
	defer b.lock()()
	words, err := b.memory.span(dst, len(src))
	copy(asBytes(words), src)
	return err
}

// CopyOut copies to the host.
func (b *Backend) CopyOut(_ driver.Stream, dst []byte, src driver.Address) error {
	defer b.lock()()
	words, err := b.memory.span(src, len(dst))
	copy(dst, asBytes(words))
	return err
}

// Holds checks that a range lies within one allocation.
func (b *Backend) Holds(address driver.Address, bytes int) error {
	defer b.lock()()
	_, err := b.memory.span(address, bytes)
	return err
}

// Pin has nothing to do.
func (b *Backend) Pin([]byte) error { return nil }

// Unpin has nothing to do.
func (b *Backend) Unpin([]byte) error { return nil }
