package main

import (
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// svdPeer is one of cuSOLVER's ways to an SVD, with its default settings.
type svdPeer string

const (
	gesvdjBatched svdPeer = "cusolver gesvdjBatched" // up to 32×32
	gesvdjLoop    svdPeer = "cusolver gesvdj in a loop"
	gesvdj        svdPeer = "cusolver gesvdj"
	gesvdp        svdPeer = "cusolver gesvdp" // by the polar decomposition
	gesvda        svdPeer = "cusolver gesvda" // by the eigenvectors of AᴴA, which squares the condition number
)

// cuSOLVER's arguments for vectors, and for thin ones.
const eigModeVector, economy = 1, 1

// vendorSVD prepares the peer's call, for column-major operands. It overwrites f.a.
func vendorSVD[R blas.Float, T blas.Number](b *bench, peer svdPeer, f factors[R, T]) func() error {
	switch peer {
	case gesvdp:
		return vendorPolarSVD(b, f)
	case gesvda:
		return vendorApproximateSVD(b, f)
	}
	var params uintptr
	b.Do(func() error { return cusolver.call("cusolverDnCreateGesvdjInfo", uintptr(unsafe.Pointer(&params))) })
	handle, m, n, size := b.handle(cusolver), uintptr(f.a.Rows()), uintptr(f.a.Cols()), int32(0)
	a, sigma, u, v, info := f.a.Address(), f.sigma.Address(), f.u.Address(), f.v.Address(), f.info.Address()

	if batch := uintptr(f.a.Batch()); peer == gesvdjBatched {
		name := typed[T]("cusolverDn?gesvdjBatched")
		b.Do(func() error {
			return cusolver.call(name+"_bufferSize", handle, eigModeVector, m, n, a, m, sigma, u, m, v, n, uintptr(unsafe.Pointer(&size)), params, batch)
		})
		work := matrix[T](b, int(size)).Address()
		return func() error {
			return cusolver.call(name, handle, eigModeVector, m, n, a, m, sigma, u, m, v, n, work, uintptr(size), info, params, batch)
		}
	}

	name := typed[T]("cusolverDn?gesvdj")
	b.Do(func() error {
		return cusolver.call(name+"_bufferSize", handle, eigModeVector, economy, m, n, a, m, sigma, u, m, v, n, uintptr(unsafe.Pointer(&size)), params)
	})
	work := matrix[T](b, int(size)).Address()
	return func() (err error) {
		for i := 0; i < f.a.Batch() && err == nil; i++ {
			err = cusolver.call(name, handle, eigModeVector, economy, m, n, f.a.Member(i).Address(), m, f.sigma.Member(i).Address(),
				f.u.Member(i).Address(), m, f.v.Member(i).Address(), n, work, uintptr(size), info, params)
		}
		return err
	}
}

func vendorPolarSVD[R blas.Float, T blas.Number](b *bench, f factors[R, T]) func() error {
	var params, deviceBytes, hostBytes uintptr
	b.Do(func() error { return cusolver.call("cusolverDnCreateParams", uintptr(unsafe.Pointer(&params))) })
	handle, m, n := b.handle(cusolver), uintptr(f.a.Rows()), uintptr(f.a.Cols())
	a, sigma, u, v := f.a.Address(), f.sigma.Address(), f.u.Address(), f.v.Address()
	t, r := cudaDataTypes[device.TypeOf[T]()], cudaDataTypes[device.TypeOf[R]()]
	b.Do(func() error {
		return cusolver.call("cusolverDnXgesvdp_bufferSize", handle, params, eigModeVector, economy, m, n, t, a, m, r, sigma, t, u, m, t, v, n, t,
			uintptr(unsafe.Pointer(&deviceBytes)), uintptr(unsafe.Pointer(&hostBytes)))
	})
	work, hostWork := matrix[float64](b, int(deviceBytes/8+1)).Address(), make([]byte, hostBytes+1)
	return func() error {
		return cusolver.call("cusolverDnXgesvdp", handle, params, eigModeVector, economy, m, n, t, a, m, r, sigma, t, u, m, t, v, n, t,
			work, deviceBytes, uintptr(unsafe.Pointer(&hostWork[0])), hostBytes, f.info.Address(), uintptr(unsafe.Pointer(f.perturbation)))
	}
}

// vendorApproximateSVD asks for all the values, and spares the peer its own estimate of the residuals.
func vendorApproximateSVD[R blas.Float, T blas.Number](b *bench, f factors[R, T]) func() error {
	const noResiduals = 0
	name, batch, m, n, size := typed[T]("cusolverDn?gesvdaStridedBatched"), uintptr(f.a.Batch()), uintptr(f.a.Rows()), uintptr(f.a.Cols()), int32(0)
	handle, a, sigma, u, v := b.handle(cusolver), f.a.Address(), f.sigma.Address(), f.u.Address(), f.v.Address()
	b.Do(func() error {
		return cusolver.call(name+"_bufferSize", handle, eigModeVector, n, m, n, a, m, m*n, sigma, n, u, m, m*n, v, n, n*n, uintptr(unsafe.Pointer(&size)), batch)
	})
	work := matrix[T](b, int(size)).Address()
	return func() error {
		return cusolver.call(name, handle, eigModeVector, n, m, n, a, m, m*n, sigma, n, u, m, m*n, v, n, n*n, work, uintptr(size), f.info.Address(), noResiduals, batch)
	}
}
