package main

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/mmse/detect"
)

const mmseOp = "job-mmse"

// mmseJob is that of the example mmse, which is in complex64.
func mmseJob() userCall {
	return userCall{mmseOp, setUpMMSE, nil, []shape{{batch: 100000, m: 16, n: 16}}}
}

func setUpMMSE(b *bench, _ drawOperand, c shape) func() error {
	h, y := drawn[complex64](b, c, c.m, c.n, 1), matrix[complex64](b, c.batch, c.m, 1)
	b.Do(func() error { return randomize(b.Stream, y, 2, 0, 1) })
	mmse, noise := detect.MMSE[complex64](c.m, c.n), matrix[complex64](b, 1)
	b.Do(func() error { return blas.Fill(b.Stream, 0.1, noise) })
	return func() error {
		x, err := device.New[complex64](b.Stream, c.batch, c.n, 1)
		return freed(x, cmp.Or(err, mmse.Run(b.Stream, h, y, noise, x)))
	}
}
