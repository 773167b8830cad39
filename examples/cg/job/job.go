// Package job is the work of the example cg, which ptxbench times too.
package job

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/sparse"
)

// Tolerance is the relative residual that [SolveForOnes] reaches.
const Tolerance = 1e-8

// SolveForOnes solves A·x = A·1 by CG with a Jacobi preconditioner.
func SolveForOnes(s *device.Stream, a *sparse.CSR[float64], options ...krylov.Option) (x device.Matrix[float64], result krylov.Result, err error) {
	err = s.Scope(func(s *device.Stream) error {
		ones, _ := linalg.Full(s, 1.0, a.Cols()) // after a failure, a result carries the error to the next call
		b, _ := device.New[float64](s, a.Rows())
		x, _ = device.Zeros[float64](s, a.Rows())
		m, _ := krylov.Jacobi(s, a)
		productErr := a.Apply(s, ones, b)
		result, err = krylov.CG(s, a, b, device.Keep(s, x), append(options, krylov.PreconditionedBy(m), krylov.Tolerance(Tolerance))...)
		return cmp.Or(productErr, err)
	})
	return x, result, err
}

// Laplacian returns the five-point Laplacian of a side×side grid.
func Laplacian(side int) *mtx.Matrix {
	m := &mtx.Matrix{Rows: side * side, Cols: side * side}
	for i := range m.Rows {
		m.Entries = append(m.Entries, mtx.Entry{Row: i, Col: i, Value: 4})
		for _, stride := range []int{1, side} {
			if i/stride%side > 0 {
				m.Entries = append(m.Entries, mtx.Entry{Row: i, Col: i - stride, Value: -1}, mtx.Entry{Row: i - stride, Col: i, Value: -1})
			}
		}
	}
	return m
}
