package main

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
)

type matrix = device.Matrix[float32]

// model approximates X[i,j,k] by Σᵣ A[i,r]·B[j,r]·C[k,r].
type model struct {
	tensor  matrix // side²×side: a row for each (i, j)
	norm    matrix // ‖X‖
	a, b, c matrix // side×rank
}

// newModel makes a tensor of random factors, and other random factors to start from.
func newModel(s *device.Stream, n size) (m model, err error) {
	factors, _ := linalg.Randn[float32](s, 1, 6, n.side, n.rank)
	m.a, m.b, m.c = factors.Member(3), factors.Member(4), factors.Member(5)
	pairs, _ := linalg.KhatriRao(s, factors.Member(0), factors.Member(1))
	defer pairs.Free()
	m.tensor, _ = linalg.MatMul(s, pairs, factors.Member(2).T())
	m.norm, err = linalg.Nrm2(s, m.tensor, linalg.PerMember)
	return m, err // which is the first of the chain
}

// separate makes the columns of B and of C orthonormal. Done before the first
// few sweeps, it keeps two terms from settling on one component.
func (m model) separate(s *device.Stream) error {
	b, _, _ := linalg.QR(s, m.b)
	c, _, _ := linalg.QR(s, m.c)
	return cmp.Or(blas.Copy(s, b, m.b), blas.Copy(s, c, m.c))
}

// sweep improves each factor in turn, and returns the relative error.
func (m model) sweep(s *device.Stream) ([]float32, error) {
	side, rank := m.a.Rows(), m.a.Cols()

	// A, from the tensor unfolded with a row for each i.
	bc, _ := linalg.KhatriRao(s, m.b, m.c)
	forA, _ := linalg.MatMul(s, m.tensor.Reshape(side, -1), bc)
	a := normalized(s, solve(s, forA, m.b, m.c))

	// B. No view unfolds the middle index, so contract k, and then i.
	byK, _ := linalg.MatMul(s, m.tensor, m.c)
	forB, _ := linalg.Dot(s, byK.Reshape(side, side, rank), a.Reshape(side, 1, rank).Broadcast(side, side, rank), linalg.PerElement)
	b := normalized(s, solve(s, forB, a, m.c))

	// C, which keeps the terms' weights.
	ab, _ := linalg.KhatriRao(s, a, b)
	forC, _ := linalg.MatMul(s, m.tensor.T(), ab)
	c := solve(s, forC, a, b)

	// The usual formula from inner products cancels at an error of √ε, which is above the tolerance.
	rest, _ := linalg.MatMul(s, ab, c.T())
	err := cmp.Or(blas.Sub(s, rest, m.tensor, rest), blas.Copy(s, a, m.a), blas.Copy(s, b, m.b), blas.Copy(s, c, m.c))
	misfit, _ := linalg.Nrm2(s, rest, linalg.PerMember)
	relative, _ := linalg.Div(s, misfit, m.norm)
	values, downloadErr := device.Download(s, relative)
	return values, cmp.Or(err, downloadErr)
}

// solve returns a factor from the right-hand sides of its normal equations.
func solve(s *device.Stream, rhs, other, third matrix) matrix {
	otherGram, _ := linalg.MatMul(s, other.T(), other)
	thirdGram, _ := linalg.MatMul(s, third.T(), third)
	gram, _ := linalg.Mul(s, otherGram, thirdGram)
	factor, err := linalg.Solve(s, gram, rhs.T())
	if err != nil { // a singular member is no failure of the call, so factor does not carry it
		return device.Failed[float32](err)
	}
	return factor.T()
}

func normalized(s *device.Stream, factor matrix) matrix {
	lengths, _ := linalg.Nrm2(s, factor, linalg.PerColumn)
	unit, _ := linalg.Div(s, factor, lengths)
	return unit
}
