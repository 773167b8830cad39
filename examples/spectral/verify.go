package main

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
)

// verify makes the matrix again on the host, and multiplies a random vector by it and by V·diag(w)·Vᵀ, and by V·Vᵀ.
func verify(out io.Writer, points []point, values, vectors []float64) error {
	n, random := len(points), rand.New(rand.NewPCG(3, 4))
	v, x := mat.NewDense(n, n, vectors), mat.NewVecDense(n, nil)
	for i := range n {
		x.SetVec(i, random.NormFloat64())
	}
	var weights, back, got, want mat.VecDense
	weights.MulVec(v.T(), x)
	back.MulVec(v, &weights)
	weights.MulElemVec(&weights, mat.NewVecDense(n, values))
	got.MulVec(v, &weights)
	want.MulVec(normalisedAffinities(points), x)

	got.SubVec(&got, &want)
	back.SubVec(&back, x)
	residual, orthogonality := got.Norm(2)/x.Norm(2), back.Norm(2)/x.Norm(2)
	fmt.Fprintf(out, "  against the host: residual %.2g, orthogonality %.2g\n", residual, orthogonality)
	if worst, tolerance := max(residual, orthogonality), 30*float64(n)*0x1p-52; worst > tolerance || math.IsNaN(worst) {
		return fmt.Errorf("the eigenpairs are wrong: their error is above %.2g", tolerance)
	}
	return nil
}

func normalisedAffinities(points []point) *mat.Dense {
	k, degrees := mat.NewDense(len(points), len(points), nil), make([]float64, len(points))
	k.Apply(func(i, j int, _ float64) float64 {
		squared := 0.0
		for axis, coordinate := range points[i] {
			squared += (coordinate - points[j][axis]) * (coordinate - points[j][axis])
		}
		affinity := math.Exp(-squared / (2 * length * length))
		degrees[i] += affinity
		return affinity
	}, k)
	k.Apply(func(i, j int, affinity float64) float64 { return affinity / math.Sqrt(degrees[i]*degrees[j]) }, k)
	return k
}
