package main

import (
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// tensorCase has a factor of order side for each mode, and width columns in X or in each factor.
type tensorCase struct{ side, modes, width int }

func (c tensorCase) String() string { return fmt.Sprintf("%d^%dx%d", c.side, c.modes, c.width) }

func (c tensorCase) len() int {
	n := 1
	for range c.modes {
		n *= c.side
	}
	return n
}

func kronMulRows() (rows []row) {
	for _, c := range []tensorCase{{8, 8, 4}, {16, 6, 4}, {64, 4, 4}, {21, 5, 7}, {2, 24, 1}, {100, 3, 3}, {256, 3, 1}} {
		rows = append(rows, both("kronmul", c.String(), "traffic", benchKronMul[float32](c), benchKronMul[float64](c))...)
	}
	for _, c := range []tensorCase{{512, 3, 32}, {128, 4, 16}, {101, 4, 10}, {512, 3, 100}} {
		rows = append(rows, both("mttkrp", c.String(), "traffic", benchMTTKRP[float32](c), benchMTTKRP[float64](c))...)
	}
	return rows
}

func randomMatrices[T blas.Number](b *bench, count, rows, cols int) (all []device.Matrix[T]) {
	for i := range count {
		m := matrix[T](b, rows, cols)
		b.Do(func() error { return randomize(b.Stream, m, uint64(rows+i), 0, 1) })
		all = append(all, m)
	}
	return all
}

// times returns a product by Gemm, for a check.
func times[T blas.Number](b *bench, left, right device.Matrix[T]) device.Matrix[T] {
	product := matrix[T](b, left.Rows(), right.Cols())
	b.Do(func() error { return blas.Gemm(b.Stream, blas.NoTrans, blas.NoTrans, 1, left, right, 0, product) })
	return product
}

func benchKronMul[T blas.Number](c tensorCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		factors, vectors := randomMatrices[T](b, c.modes, c.side, c.side), randomMatrices[T](b, 2, c.len(), c.width)
		x, y := vectors[0], vectors[1]
		return b.compare(traffic(b, (2*x.Len()+c.modes*c.side*c.side)*device.TypeOf[T]().Size()), side{
			call: func() error { return blas.KronMul(b.Stream, factors, x, y) },
			check: func() (float64, error) { // of the rows that have one choice of all indices but the last
				rest, top := x, 0
				for i, a := range factors[:c.modes-1] {
					index := c.side - 1 - i%c.side
					rest, top = times(b, a.Row(index), rest.Reshape(c.side, -1)), (top+index)*c.side
				}
				return residual(b.Stream, wholeMatrix, factors[c.modes-1], rest.Reshape(c.side, c.width), y.Slice(top, top+c.side, 0, c.width))
			},
		})
	}
}

// benchMTTKRP gives the time of the slowest mode, and the error of the worst.
func benchMTTKRP[T blas.Number](c tensorCase) func(*bench) (result, error) {
	return func(b *bench) (r result, err error) {
		tensor, factors := randomMatrices[T](b, 1, c.side, c.len()/c.side)[0], randomMatrices[T](b, c.modes, c.side, c.width)
		dst := matrix[T](b, c.side, c.width)
		ofMode := func(mode int) side {
			return side{
				call:  func() error { return blas.MTTKRP(b.Stream, tensor, factors, mode, dst) },
				check: func() (float64, error) { return mttkrpError(b, tensor, factors, mode, dst) },
			}
		}
		r, err = b.compare(traffic(b, (tensor.Len()+c.modes*dst.Len())*device.TypeOf[T]().Size()), ofMode(0))
		for mode := 1; mode < c.modes && err == nil; mode++ {
			var ours reading
			ours, err = b.read(ofMode(mode))
			r.ours = reading{max(r.ours.median, ours.median), max(r.ours.scaledError, ours.scaledError)}
		}
		return r, err
	}
}

// mttkrpError checks the last column. Gemm contracts all modes but the result's and a neighbour.
func mttkrpError[T blas.Number](b *bench, tensor device.Matrix[T], factors []device.Matrix[T], mode int, dst device.Matrix[T]) (float64, error) {
	n, col, first := dst.Rows(), dst.Cols()-1, min(mode, len(factors)-2)
	for _, f := range factors[:first] {
		tensor = times(b, f.Col(col).T(), tensor.Reshape(n, -1))
	}
	for i := len(factors) - 1; i > first+1; i-- {
		tensor = times(b, tensor.Reshape(-1, n), factors[i].Col(col))
	}
	pair, other := tensor.Reshape(n, n), factors[first+1]
	if mode != first {
		pair, other = pair.T(), factors[first]
	}
	return residual(b.Stream, wholeMatrix, pair, other.Col(col), dst.Col(col))
}
