package main

import "github.com/ptxla/ptxla/device"

// memberPointers returns a device array of the members' addresses, which the vendor's batched routines take.
func memberPointers[T device.Scalar](b *bench, m device.Matrix[T]) uintptr {
	stride, _, _ := m.Strides()
	addresses := make([]uint64, m.Batch())
	for i := range addresses {
		addresses[i] = uint64(m.Address()) + uint64(i*stride*device.TypeOf[T]().Size())
	}
	array := matrix[uint64](b, len(addresses))
	b.Do(func() error { return device.UploadTo(b.Stream, addresses, array) })
	return array.Address()
}
