package main

import (
	"cmp"
	"math"
	"slices"

	"github.com/ptxla/ptxla/device"
)

// traffic is the peer of work that memory bounds: the driver's copy, which
// reads and writes so many bytes in all. Its check is that the copy's end arrived.
func traffic(b *bench, bytes int) side {
	s, words := b.Stream, bytes/2/4
	from, to := matrix[float32](b, words), matrix[float32](b, words)
	b.Do(func() error { return cmp.Or(randomize(s, from, 1, 0, 1), randomize(s, to, 2, 0, 1)) })
	return side{
		call: func() error {
			return cudaDriver.call("cuMemcpyDtoDAsync_v2", to.Address(), from.Address(), uintptr(4*words), s.Handle())
		},
		check: func() (float64, error) {
			start := max(0, words-1024)
			want, wantErr := device.Download(s, from.Slice(start, words, 0, 1))
			got, err := device.Download(s, to.Slice(start, words, 0, 1))
			if !slices.Equal(got, want) {
				return math.Inf(1), cmp.Or(wantErr, err)
			}
			return 0, cmp.Or(wantErr, err)
		},
	}
}
