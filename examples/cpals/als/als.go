// Package als is the job of the example cpals, apart so that ptxbench can time it too.
package als

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

// Sweeps improves the factors of the model X[i, j, …] ≈ Σᵣ A[i, r]·B[j, r]·…, each in turn and so many times,
// by solving its normal equations. It takes two or more modes, and waits for the device only at the end.
func Sweeps[T blas.Float](s *device.Stream, tensor device.Matrix[T], factors []device.Matrix[T], sweeps int) error {
	return s.Scope(func(s *device.Stream) error {
		modes, rank := len(factors), factors[0].Cols()
		grams, _ := device.New[T](s, modes+1, rank, rank) // each factor's, and the product of all but one
		info, err := device.New[int32](s, sweeps*modes, 1, 1)
		setGram := func(mode int) error {
			return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, factors[mode], factors[mode], 0, grams.Member(mode))
		}
		for mode := range modes {
			err = cmp.Or(err, setGram(mode))
		}
		for step := 0; step < sweeps*modes && err == nil; step++ {
			mode, normal := step%modes, grams.Member(modes)
			err = blas.Copy(s, grams.Member((mode+1)%modes), normal)
			for other := 2; other < modes; other++ {
				err = cmp.Or(err, blas.Mul(s, normal, grams.Member((mode+other)%modes), normal))
			}
			err = cmp.Or(err, blas.MTTKRP(s, tensor, factors, mode, factors[mode]),
				lapack.Posv(s, blas.Lower, normal, factors[mode].T(), info.Member(step)), setGram(mode))
		}
		pivots, downloadErr := device.Download(s, info)
		if err = cmp.Or(err, downloadErr); err == nil && slices.ContainsFunc(pivots, func(p int32) bool { return p != 0 }) {
			return errors.New("the terms of the model have become dependent")
		}
		return err
	})
}

// Tensor returns the tensor that the factors model, with a column for each value of the last index.
func Tensor[T blas.Float](s *device.Stream, factors []device.Matrix[T]) (tensor device.Matrix[T], err error) {
	err = s.Scope(func(s *device.Stream) (err error) {
		last, rows := len(factors)-1, factors[0]
		for _, f := range factors[1:last] {
			rows, _ = linalg.KhatriRao(s, rows, f)
		}
		tensor, err = linalg.MatMul(s, rows, factors[last].T())
		tensor = device.Keep(s, tensor)
		return err
	})
	return tensor, err
}
