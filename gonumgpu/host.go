package gonumgpu

import (
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

// host is a row-major matrix in gonum's storage. A vector is one column, and its stride may be negative.
type host[T blas.Number] struct {
	rows, cols int
	data       []T
	stride     int
}

func general[T blas.Number](rows, cols int, data []T, stride int) host[T] {
	if stride < 0 {
		stride = 0 // unsound, as only a vector may run backwards
	}
	return host[T]{rows, cols, data, stride}
}

func vector[T blas.Number](n int, data []T, increment int) host[T] {
	return host[T]{n, 1, data, increment}
}

// sound reports whether gonum would accept h.
func (h host[T]) sound() bool {
	stride := max(h.stride, -h.stride)
	return h.cols > 0 && stride >= h.cols && len(h.data) >= h.cols && h.rows-1 <= (len(h.data)-h.cols)/stride
}

func (h host[T]) row(i int) []T {
	if h.stride < 0 {
		i -= h.rows - 1
	}
	return h.data[i*h.stride:][:h.cols]
}

// hasZeroOnDiagonal is for a square h. gonum reports such a factor as singular before it does any work.
func (h host[T]) hasZeroOnDiagonal() bool {
	for i := range h.rows {
		if h.row(i)[i] == 0 {
			return true
		}
	}
	return false
}

func (h host[T]) uploadTo(s *device.Stream, m device.Matrix[T]) error {
	if h.stride == h.cols {
		return device.UploadTo(s, h.data[:m.Len()], m)
	}
	packed := make([]T, 0, m.Len())
	for i := range h.rows {
		packed = append(packed, h.row(i)...)
	}
	return device.UploadTo(s, packed, m)
}

func (h host[T]) downloadFrom(s *device.Stream, m device.Matrix[T]) error {
	if h.stride == h.cols {
		return device.DownloadTo(s, m, h.data[:m.Len()])
	}
	packed, err := device.Download(s, m)
	if err != nil {
		return err
	}
	for i := range h.rows {
		copy(h.row(i), packed[i*h.cols:])
	}
	return nil
}

// call is one routine's work on the device.
type call struct {
	launch.Scratch
	written bool // the caller's data has changed, so the CPU can no longer take over
}

// allocate returns a device matrix of h's shape.
func allocate[T blas.Number](c *call, h host[T]) device.Matrix[T] {
	return launch.Temporary[T](&c.Scratch, h.rows, h.cols)
}

func upload[T blas.Number](c *call, h host[T]) device.Matrix[T] {
	m := allocate(c, h)
	c.Do(func() error { return h.uploadTo(c.Stream, m) })
	return m
}

func download[T blas.Number](c *call, h host[T], m device.Matrix[T]) {
	c.Do(func() error {
		c.written = true
		return h.downloadFrom(c.Stream, m)
	})
}

// downloadTriangle is download that leaves the other triangle alone. Bands of rows pass through one buffer, which stays in the cache.
func downloadTriangle[T blas.Number](c *call, uplo blas.Uplo, h host[T], m device.Matrix[T]) {
	const bandElements = 1 << 16
	n := h.rows
	height := min(n, max(1, bandElements/n))
	band := make([]T, height*n)
	for top := 0; top < n && c.Err() == nil; top += height {
		bottom := min(top+height, n)
		download(c, general(bottom-top, n, band, n), m.Slice(top, bottom, 0, n))
		for i := top; i < bottom && c.Err() == nil; i++ {
			from, to := 0, i+1
			if uplo == blas.Upper {
				from, to = i, n
			}
			copy(h.row(i)[from:to], band[(i-top)*n+from:])
		}
	}
}

func (c *call) integers(n int) device.Matrix[int32] { return launch.Temporary[int32](&c.Scratch, n) }

// read downloads m, or returns zeros after an error.
func (c *call) read(m device.Matrix[int32], n int) []int32 {
	values := make([]int32, n)
	c.Do(func() error { return device.DownloadTo(c.Stream, m, values) })
	return values
}

func soundPivots(ipiv []int, n int) bool {
	return len(ipiv) == n && !slices.ContainsFunc(ipiv, func(p int) bool { return p < 0 || p >= n })
}

func (c *call) uploadPivots(ipiv []int) device.Matrix[int32] {
	narrow, piv := make([]int32, len(ipiv)), c.integers(len(ipiv))
	for i, p := range ipiv {
		narrow[i] = int32(p)
	}
	c.Do(func() error { return device.UploadTo(c.Stream, narrow, piv) })
	return piv
}
