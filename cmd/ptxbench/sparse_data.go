package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/sparse"
)

// pattern is that of a square matrix. Each row's columns ascend.
type pattern struct{ rowPtr, colIdx []int32 }

func (p pattern) order() int { return len(p.rowPtr) - 1 }

// newPattern has columns append those of each row, in any order.
func newPattern(n int, columns func(cols []int32, row int) []int32) pattern {
	p := pattern{rowPtr: make([]int32, 1, n+1)}
	var cols []int32
	for row := range n {
		cols = columns(cols[:0], row)
		slices.Sort(cols)
		p.colIdx = append(p.colIdx, slices.Compact(cols)...)
		p.rowPtr = append(p.rowPtr, int32(len(p.colIdx)))
	}
	return p
}

// stencil is the pattern of nearest neighbours on a grid in natural order, or its lower triangle.
func stencil(side, dimensions int, lower bool) pattern {
	n := int(math.Pow(float64(side), float64(dimensions)))
	return newPattern(n, func(cols []int32, row int) []int32 {
		for stride := 1; stride < n; stride *= side {
			if row/stride%side > 0 {
				cols = append(cols, int32(row-stride))
			}
			if row/stride%side < side-1 && !lower {
				cols = append(cols, int32(row+stride))
			}
		}
		return append(cols, int32(row))
	})
}

func randomTriangular(n, perRow int) pattern {
	random := rand.New(rand.NewPCG(1, 2))
	return newPattern(n, func(cols []int32, row int) []int32 {
		for range min(perRow, row) {
			cols = append(cols, random.Int32N(int32(row)))
		}
		return append(cols, int32(row))
	})
}

func randomSquare(n int, length func(row int) int) pattern {
	random := rand.New(rand.NewPCG(1, 2))
	return newPattern(n, func(cols []int32, row int) []int32 {
		for range length(row) {
			cols = append(cols, random.Int32N(int32(n)))
		}
		return cols
	})
}

// bordered has so many diagonals on each side of the main one, and its last rows and columns are full.
func bordered(n, diagonals, full int) pattern {
	return newPattern(n, func(cols []int32, row int) []int32 {
		from, to := max(0, row-diagonals), min(n, row+diagonals+1)
		if row >= n-full {
			from = 0
		}
		for _, span := range [][2]int{{from, to}, {max(to, n-full), n}} {
			for col := span[0]; col < span[1]; col++ {
				cols = append(cols, int32(col))
			}
		}
		return cols
	})
}

// namedPattern is made when a row first needs it.
type namedPattern struct {
	shape string
	get   func() pattern
}

func namePattern(shape string, build func() pattern) namedPattern {
	return namedPattern{shape, sync.OnceValue(build)}
}

// hostCSR is a sparse matrix on the host.
type hostCSR[T sparse.Number] struct {
	pattern
	values []T
}

// dominantOn gives a pattern random values, with a positive diagonal that outweighs the rest of its row.
// The Hermitian matrix of its lower triangle is positive definite, if the pattern is symmetric.
func dominantOn[T sparse.Number](p pattern) hostCSR[T] {
	h, random := hostCSR[T]{p, make([]T, len(p.colIdx))}, rand.New(rand.NewPCG(3, 4))
	length := func(row int32) int32 { return p.rowPtr[row+1] - p.rowPtr[row] }
	for row := range int32(p.order()) {
		for k := p.rowPtr[row]; k < p.rowPtr[row+1]; k++ {
			value := complex(1+random.Float64(), 0)
			if col := p.colIdx[k]; col != row {
				size := 1 / float64(max(length(row), length(col)))
				value = complex((2*random.Float64()-1)*size, (random.Float64()-0.5)*size)
			}
			h.values[k] = scalar.From[T](value)
		}
	}
	return h
}

// upload returns the library's matrix, which lasts as long as the row.
func (h hostCSR[T]) upload(b *bench) (a *sparse.CSR[T]) {
	b.Do(func() (err error) {
		a, err = sparse.UploadCSR(b.Stream, h.order(), h.order(), h.rowPtr, h.colIdx, h.values)
		b.Defer(a.Free)
		return err
	})
	return a
}

func analyzed[T sparse.Number](b *bench, a *sparse.CSR[T]) (plan *sparse.Plan[T]) {
	b.Do(func() (err error) {
		plan, err = sparse.Analyze(b.Stream, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a)
		b.Defer(plan.Free)
		return err
	})
	return plan
}

func onDevice[T device.Scalar](b *bench, data []T) device.Matrix[T] {
	m := matrix[T](b, len(data))
	b.Do(func() error { return device.UploadTo(b.Stream, data, m) })
	return m
}

// rowSum is a sum of terms that should cancel. It is compensated, or a long row's check would be worse than the result.
type rowSum struct {
	rest, lost complex128
	size       float64
}

func (r *rowSum) add(term complex128) {
	next := r.rest + (term + r.lost)
	r.rest, r.lost, r.size = next, (r.rest-next)+(term+r.lost), r.size+magnitude(term)
}

func magnitude(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }

// worstSum returns the largest of the sums in units of ε times the size of its terms.
func worstSum[T sparse.Number](sums []rowSum) (worst float64) {
	for _, r := range sums {
		if r.rest != 0 {
			worst = max(worst, magnitude(r.rest)/r.size)
		}
	}
	return worst / device.TypeOf[T]().Epsilon()
}

// productError returns the error of y as A·x, or as Aᴴ·x, in the last column.
func (h hostCSR[T]) productError(s *device.Stream, adjoint bool, x, y device.Matrix[T]) (float64, error) {
	in, err := device.Download(s, x.Col(x.Cols()-1))
	if err != nil {
		return 0, err
	}
	out, err := device.Download(s, y.Col(y.Cols()-1))
	if err != nil {
		return 0, err
	}
	sums := make([]rowSum, h.order())
	for row := range sums {
		sums[row].add(-scalar.Wide(out[row]))
		for k := h.rowPtr[row]; k < h.rowPtr[row+1]; k++ {
			if value, col := scalar.Wide(h.values[k]), h.colIdx[k]; adjoint {
				sums[col].add(complex(real(value), -imag(value)) * scalar.Wide(in[row]))
			} else {
				sums[row].add(value * scalar.Wide(in[col]))
			}
		}
	}
	return worstSum[T](sums), nil
}
