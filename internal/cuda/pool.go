package cuda

import (
	"cmp"
	"math"
	"os"
	"structs"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/pool"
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

	poolInternalDependencies = 3
	poolReleaseThreshold     = 4
	poolReservedBytes        = 5
)

// createPool chooses the source of memory. PTXLA_MEMORY_POOLS=0 makes a card pose as one without pools, for tests.
func (b *Backend) createPool() error {
	hasPools, err := attribute(b.device, attributeMemoryPools)
	if err != nil {
		return err
	}
	if hasPools == 0 || os.Getenv("PTXLA_MEMORY_POOLS") == "0" {
		b.useBlocks(plainMemory{b})
		return nil
	}
	// The default pool is others' to configure, so this is one of our own.
	properties := poolProperties{allocationType: allocationTypePinned, locationType: locationTypeDevice, locationID: b.device}
	if err := b.call(cuMemPoolCreate, uintptr(unsafe.Pointer(&b.poolHandle)), uintptr(unsafe.Pointer(&properties))); err != nil {
		return err
	}
	b.pool = pool.New(driverPool{b}, b, b.info.MemoryBytes)
	// Left alone, it would release memory at every synchronisation, and make a stream wait for another's freed block.
	keep, allow := uint64(math.MaxUint64), int32(0)
	return cmp.Or(
		b.call(cuMemPoolSetAttribute, b.poolHandle, poolReleaseThreshold, uintptr(unsafe.Pointer(&keep))),
		b.call(cuMemPoolSetAttribute, b.poolHandle, poolInternalDependencies, uintptr(unsafe.Pointer(&allow))))
}

func (b *Backend) useBlocks(allocator pool.Allocator) {
	b.pool = pool.New(pool.NewBlocks(allocator, b), b, b.info.MemoryBytes)
}

// Alloc takes memory from the pool.
func (b *Backend) Alloc(s driver.Stream, bytes int) (driver.Address, error) {
	return b.pool.Alloc(s, bytes)
}

// Free returns memory to the pool.
func (b *Backend) Free(s driver.Stream, address driver.Address) error { return b.pool.Free(s, address) }

// PoolBytes returns the size of the pool.
func (b *Backend) PoolBytes() int { return b.pool.Reserved() }

// Trim gives the pool's idle memory back to the system.
func (b *Backend) Trim() error { return b.pool.Trim() }

// driverPool is the driver's stream-ordered allocator as a [pool.Source].
type driverPool struct{ b *Backend }

func (p driverPool) Alloc(s driver.Stream, bytes int) (address driver.Address, err error) {
	err = p.b.call(cuMemAllocFromPoolAsync, uintptr(unsafe.Pointer(&address)), uintptr(bytes), p.b.poolHandle, uintptr(s))
	return address, err
}

func (p driverPool) Free(s driver.Stream, address driver.Address) error {
	return p.b.call(cuMemFreeAsync, uintptr(address), uintptr(s))
}

func (p driverPool) Reserved() int {
	var bytes uint64 // stays 0 in a broken context, which every other call reports
	_ = p.b.call(cuMemPoolGetAttribute, p.b.poolHandle, poolReservedBytes, uintptr(unsafe.Pointer(&bytes)))
	return int(bytes)
}

func (p driverPool) Trim(keep int) error {
	return p.b.call(cuMemPoolTrimTo, p.b.poolHandle, uintptr(keep))
}

// plainMemory is the allocator that every card has.
type plainMemory struct{ b *Backend }

func (m plainMemory) Allocate(bytes int) (address driver.Address, err error) {
	err = m.b.call(cuMemAlloc, uintptr(unsafe.Pointer(&address)), uintptr(bytes))
	return address, err
}

func (m plainMemory) Release(address driver.Address) error {
	return m.b.call(cuMemFree, uintptr(address))
}
