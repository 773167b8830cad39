package main

import (
	"runtime"
	"time"
	"unsafe"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/sparse"
)

var cusparse = &vendor{file: "libcusparse.so.12", create: "cusparseCreate", setStream: "cusparseSetStream"}

// sparseType returns T's cudaDataType, from library_types.h.
func sparseType[T sparse.Number]() uintptr {
	return map[ptx.Type]uintptr{ptx.F32: 0, ptx.F64: 1, ptx.C64: 4, ptx.C128: 5}[device.TypeOf[T]()]
}

// descriptor makes one of cuSPARSE's objects, which lasts as long as the row.
func descriptor(b *bench, create, destroy string, args ...uintptr) uintptr {
	made := written(b, func(address uintptr) error { return cusparse.call(create, append([]uintptr{address}, args...)...) })
	if b.Err() == nil {
		b.Defer(func() error { return cusparse.call(destroy, made) })
	}
	return made
}

// peerCSR is a matrix's arrays for cuSPARSE.
type peerCSR[T sparse.Number] struct {
	rowPtr, colIdx device.Matrix[int32]
	values         device.Matrix[T]
}

func (h hostCSR[T]) forPeer(b *bench) peerCSR[T] {
	return peerCSR[T]{onDevice(b, h.rowPtr), onDevice(b, h.colIdx), onDevice(b, h.values)}
}

// describe returns a new descriptor of the matrix.
func (a peerCSR[T]) describe(b *bench) uintptr {
	const index32, baseZero = 2, 0 // from cusparse.h
	n := uintptr(a.rowPtr.Len() - 1)
	return descriptor(b, "cusparseCreateCsr", "cusparseDestroySpMat", n, n, uintptr(a.values.Len()),
		a.rowPtr.Address(), a.colIdx.Address(), a.values.Address(), index32, index32, baseZero, sparseType[T]())
}

// describeLower is describe for a solve with the lower triangle.
func (a peerCSR[T]) describeLower(b *bench) uintptr {
	const fillModeAttribute = 0
	described, lower := a.describe(b), int32(fillLower)
	b.Do(func() error {
		return cusparse.call("cusparseSpMatSetAttribute", described, fillModeAttribute, uintptr(unsafe.Pointer(&lower)), unsafe.Sizeof(lower))
	})
	return described
}

// describeDense returns the descriptor of a vector, or of a row-major matrix.
func describeDense[T sparse.Number](b *bench, m device.Matrix[T]) uintptr {
	const rowMajor = 2
	if m.Cols() == 1 {
		return descriptor(b, "cusparseCreateDnVec", "cusparseDestroyDnVec", uintptr(m.Rows()), m.Address(), sparseType[T]())
	}
	return descriptor(b, "cusparseCreateDnMat", "cusparseDestroyDnMat", uintptr(m.Rows()), uintptr(m.Cols()), uintptr(m.Cols()), m.Address(), sparseType[T](), rowMajor)
}

// peerWorkspace allocates as many bytes as query writes to the address that it is given.
func peerWorkspace(b *bench, query func(bytes uintptr) error) uintptr {
	return matrix[int64](b, int(written(b, query))/8+1).Address()
}

// written returns the word that a call writes to the address that it is given.
func written(b *bench, call func(address uintptr) error) uintptr {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	word := new(uintptr)
	pinner.Pin(word)
	b.Do(func() error { return call(uintptr(unsafe.Pointer(word))) })
	return *word
}

// quickest returns the side of the peer's algorithm that takes the least time.
func quickest(b *bench, algorithms []uintptr, with func(algorithm uintptr) side) (best side) {
	var least time.Duration
	for _, algorithm := range algorithms {
		candidate := with(algorithm)
		b.Do(func() error {
			elapsed, err := b.measure(candidate, 10*time.Millisecond)
			if best.call == nil || elapsed < least {
				best, least = candidate, elapsed
			}
			return err
		})
	}
	return best
}
