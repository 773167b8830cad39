package main

import "math"

// problem is -Δu + w·∇u = 1 in the unit cube with u = 0 on its faces, for a wind w
// that swirls about the vertical axis and rises. Convection takes upwind differences.
type problem struct {
	rowPtr, colIdx []int32
	values, b      []float64
}

func newProblem(side int) problem {
	const speed = 100
	n, h := side*side*side, 1/float64(side+1)
	p := problem{rowPtr: make([]int32, 1, n+1), colIdx: make([]int32, 0, 7*n), values: make([]float64, 0, 7*n), b: make([]float64, n)}
	add := func(col int, value float64) {
		p.colIdx, p.values = append(p.colIdx, int32(col)), append(p.values, value)
	}
	strides := [3]int{1, side, side * side}
	for row := range n {
		at := [3]int{row % side, row / side % side, row / side / side}
		x, y := float64(at[0]+1)*h, float64(at[1]+1)*h
		diagonal := 0.0
		for axis, wind := range [3]float64{speed * (0.5 - y), speed * (x - 0.5), speed / 4} {
			behind, ahead := 1+h*max(wind, 0), 1+h*max(-wind, 0)
			diagonal += behind + ahead
			if at[axis] > 0 {
				add(row-strides[axis], -behind)
			}
			if at[axis] < side-1 {
				add(row+strides[axis], -ahead)
			}
		}
		add(row, diagonal)
		p.rowPtr, p.b[row] = append(p.rowPtr, int32(len(p.colIdx))), h*h
	}
	return p
}

// residual returns ‖b - A·x‖ / ‖b‖.
func (p problem) residual(x []float64) float64 {
	var rSquared, bSquared float64
	for row, b := range p.b {
		r := b
		for k := p.rowPtr[row]; k < p.rowPtr[row+1]; k++ {
			r -= p.values[k] * x[p.colIdx[k]]
		}
		rSquared, bSquared = rSquared+r*r, bSquared+b*b
	}
	return math.Sqrt(rSquared / bSquared)
}
