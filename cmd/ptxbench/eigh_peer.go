package main

import (
	"strings"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

// eighPeer is one of cuSOLVER's Hermitian eigensolvers, with its default settings.
type eighPeer string

const (
	syevjBatched eighPeer = "cusolver syevjBatched" // up to order 32
	syevBatched  eighPeer = "cusolver XsyevBatched"
	syevd        eighPeer = "cusolver Xsyevd"
	syevdx       eighPeer = "cusolver Xsyevdx" // for a range
)

// cudaDataTypes has the enumeration of that name.
var cudaDataTypes = map[ptx.Type]uintptr{ptx.F32: 0, ptx.F64: 1, ptx.C64: 4, ptx.C128: 5}

// eighOperands are a peer's: a is column-major, and receives the vectors. Only syevdx reads from.
type eighOperands[R blas.Float, T blas.Number] struct {
	a       device.Matrix[T]
	w       device.Matrix[R]
	info    device.Matrix[int32]
	vectors bool
	from    int
}

// prepare returns the peer's call on one triangle.
func (o eighOperands[R, T]) prepare(b *bench, peer eighPeer, fill uintptr) func() error {
	handle, job, n, batch := b.handle(cusolver), uintptr(launch.Flag(o.vectors)), uintptr(o.a.Rows()), uintptr(o.a.Batch())
	a, w, info := o.a.Address(), o.w.Address(), o.info.Address()
	var params uintptr
	if peer == syevjBatched {
		name, size := typed[T]("cusolverDn?syevjBatched"), int32(0)
		if device.TypeOf[T]().IsComplex() {
			name = strings.Replace(name, "syevj", "heevj", 1)
		}
		b.Do(func() error { return cusolver.call("cusolverDnCreateSyevjInfo", uintptr(unsafe.Pointer(&params))) })
		b.Do(func() error {
			return cusolver.call(name+"_bufferSize", handle, job, fill, n, a, n, w, uintptr(unsafe.Pointer(&size)), params, batch)
		})
		work := matrix[T](b, max(1, int(size))).Address()
		return func() error {
			return cusolver.call(name, handle, job, fill, n, a, n, w, work, uintptr(size), info, params, batch)
		}
	}

	b.Do(func() error { return cusolver.call("cusolverDnCreateParams", uintptr(unsafe.Pointer(&params))) })
	const byIndex = 1002 // CUSOLVER_EIG_RANGE_I
	name, t, r := "cusolverDn"+strings.TrimPrefix(string(peer), "cusolver "), cudaDataTypes[device.TypeOf[T]()], cudaDataTypes[device.TypeOf[R]()]
	var deviceBytes, hostBytes uintptr
	var unusedBound float64
	var found int64
	b.Do(func() error {
		if peer == syevdx {
			return cusolver.call(name+"_bufferSize", handle, params, job, byIndex, fill, n, t, a, n,
				uintptr(unsafe.Pointer(&unusedBound)), uintptr(unsafe.Pointer(&unusedBound)), uintptr(o.from+1), n, uintptr(unsafe.Pointer(&found)),
				r, w, t, uintptr(unsafe.Pointer(&deviceBytes)), uintptr(unsafe.Pointer(&hostBytes)))
		}
		// Xsyevd has no batch, and ignores that last argument.
		return cusolver.call(name+"_bufferSize", handle, params, job, fill, n, t, a, n, r, w, t,
			uintptr(unsafe.Pointer(&deviceBytes)), uintptr(unsafe.Pointer(&hostBytes)), batch)
	})
	work, hostWork := matrix[float64](b, int(deviceBytes/8+1)).Address(), make([]byte, hostBytes+1)
	return func() error {
		if peer == syevdx {
			return cusolver.call(name, handle, params, job, byIndex, fill, n, t, a, n,
				uintptr(unsafe.Pointer(&unusedBound)), uintptr(unsafe.Pointer(&unusedBound)), uintptr(o.from+1), n, uintptr(unsafe.Pointer(&found)),
				r, w, t, work, deviceBytes, uintptr(unsafe.Pointer(&hostWork[0])), hostBytes, info)
		}
		return cusolver.call(name, handle, params, job, fill, n, t, a, n, r, w, t,
			work, deviceBytes, uintptr(unsafe.Pointer(&hostWork[0])), hostBytes, info, batch)
	}
}
