package main

import (
	"errors"
	"math/rand/v2"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/internal/demo"
	"github.com/ptxla/ptxla/lapack"
)

type matrix = device.Matrix[float32]

// model approximates X[i,j,k] by Σᵣ A[i,r]·B[j,r]·C[k,r].
type model struct {
	size
	tensor, residual matrix // side²×side: a row for each (i, j)
	a, b, c          matrix // side×rank
	pairs            matrix // side²×rank
	gram, otherGram  matrix
	lengths, tau     matrix // for a factor's columns
	norm, misfit     matrix // ‖X‖, and the relative error
	piv, info        device.Matrix[int32]
}

func newModel(s *device.Stream, n size) (*model, error) {
	w, side, rank := demo.Workspace{Stream: s}, n.side, n.rank
	piv, pivErr := device.New[int32](s, rank)
	info, infoErr := device.New[int32](s, 1)
	m := &model{
		size:   n,
		tensor: w.New(side*side, side), residual: w.New(side*side, side),
		a: w.New(side, rank), b: w.New(side, rank), c: w.New(side, rank),
		pairs: w.New(side*side, rank), gram: w.New(rank, rank), otherGram: w.New(rank, rank),
		lengths: w.New(1, rank), tau: w.New(rank), norm: w.New(1), misfit: w.New(1), piv: piv, info: info,
	}
	return m, errors.Join(w.Err, pivErr, infoErr)
}

func (m *model) randomize(s *device.Stream, random *rand.Rand) (err error) {
	for _, factor := range []matrix{m.a, m.b, m.c} {
		err = errors.Join(err, device.UploadTo(s, demo.Random(random, factor.Len()), factor))
	}
	return err
}

// plant makes the tensor that the factors describe.
func (m *model) plant(s *device.Stream) error {
	return errors.Join(
		blas.KhatriRao(s, m.a, m.b, m.pairs),
		blas.Gemm(s, blas.NoTrans, blas.Trans, 1, m.pairs, m.c, 0, m.tensor),
		blas.Nrm2(s, m.tensor, m.norm))
}

// separate makes the columns of B and of C orthonormal. Done before the first
// few sweeps, it keeps two terms from settling on one component.
func (m *model) separate(s *device.Stream) error {
	return errors.Join(
		lapack.Geqrf(s, m.b, m.tau), lapack.Orgqr(s, m.b, m.tau, m.b),
		lapack.Geqrf(s, m.c, m.tau), lapack.Orgqr(s, m.c, m.tau, m.c))
}

// sweep improves each factor in turn, and measures the error.
func (m *model) sweep(s *device.Stream) error {
	side, rank := m.side, m.rank
	byI := m.pairs.Reshape(side, side, rank)
	return errors.Join(
		// A, from the tensor unfolded with a row for each i.
		blas.KhatriRao(s, m.b, m.c, m.pairs),
		blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, m.tensor.Reshape(side, side*side), m.pairs, 0, m.a),
		m.solve(s, m.a, m.b, m.c), m.normalize(s, m.a),

		// B. No view unfolds the middle index, so contract k, and then i.
		blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, m.tensor, m.c, 0, m.pairs),
		blas.Mul(s, byI, m.a.Reshape(side, 1, rank), byI),
		blas.Sum(s, m.pairs.Reshape(side, side*rank), m.b.Reshape(1, side*rank)),
		m.solve(s, m.b, m.a, m.c), m.normalize(s, m.b),

		// C, which keeps the terms' weights.
		blas.KhatriRao(s, m.a, m.b, m.pairs),
		blas.Gemm(s, blas.Trans, blas.NoTrans, 1, m.tensor, m.pairs, 0, m.c),
		m.solve(s, m.c, m.a, m.b),

		// The usual formula from inner products cancels at an error of √ε, which is above the tolerance.
		blas.Copy(s, m.tensor, m.residual),
		blas.Gemm(s, blas.NoTrans, blas.Trans, -1, m.pairs, m.c, 1, m.residual),
		blas.Nrm2(s, m.residual, m.misfit), blas.Div(s, m.misfit, m.norm, m.misfit))
}

// solve turns the right-hand sides in factor into the solution of its normal
// equations. If they are singular the error becomes NaN, and the fit fails.
func (m *model) solve(s *device.Stream, factor, other, third matrix) error {
	return errors.Join(
		blas.Gemm(s, blas.Trans, blas.NoTrans, 1, other, other, 0, m.gram),
		blas.Gemm(s, blas.Trans, blas.NoTrans, 1, third, third, 0, m.otherGram),
		blas.Mul(s, m.gram, m.otherGram, m.gram),
		lapack.Gesv(s, m.gram, m.piv, factor.T(), m.info))
}

func (m *model) normalize(s *device.Stream, factor matrix) error {
	return errors.Join(blas.Nrm2(s, factor, m.lengths), blas.Div(s, factor, m.lengths, factor))
}
