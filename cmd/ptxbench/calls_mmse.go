package main

import "github.com/ptxla/ptxla/examples/mmse/detect"

// mmseJob is that of the example mmse, which is in complex64.
func mmseJob() userCall {
	return userCall{"job-mmse", setUpMMSE, nil, []shape{{batch: 100000, m: 16, n: 16}}}
}

func setUpMMSE(b *bench, _ drawOperand, c shape) func() error {
	h, y := matrix[complex64](b, c.batch, c.m, c.n), matrix[complex64](b, c.batch, c.m, 1)
	if c.pad > 0 {
		h = matrix[complex64](b, c.batch, c.n, c.m+c.pad).Slice(0, c.n, 0, c.m).T()
	}
	b.Do(func() error { return randomize(b.Stream, h, 1, 0, 1) })
	b.Do(func() error { return randomize(b.Stream, y, 2, 0, 1) })
	return func() error { return freed(detect.MMSE(b.Stream, h, y, 0.1)) }
}
