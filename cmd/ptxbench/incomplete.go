package main

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/sparse"
)

var serialPatterns = []namedPattern{
	namePattern("chain-1000000", func() pattern { return bordered(1e6, 1, 0) }),
	namePattern("arrow-1000000", func() pattern { return bordered(1e6, 0, 1) }),
	namePattern("dense-rows-680000x28", func() pattern { return bordered(680_000, 0, 28) }),
	namePattern("band-100000x5", func() pattern { return bordered(1e5, 2, 0) }),
}

func incompleteRows() (rows []row) {
	for _, c := range []struct {
		op, peer string
		cholesky bool
	}{{"ilu0", "cusparse csrilu02", false}, {"ic0", "cusparse csric02", true}} {
		rows = slices.Concat(rows,
			both(c.op, wholeGrid.shape, c.peer, benchIncomplete[float32](c.cholesky), benchIncomplete[float64](c.cholesky)),
			bothComplex(c.op, wholeGrid.shape, c.peer, benchIncomplete[complex64](c.cholesky), benchIncomplete[complex128](c.cholesky)))
	}
	for _, p := range serialPatterns {
		rows = append(rows, comparison("ilu0", "f64", p.shape, "a loop on one CPU core", benchILU0BesideCore(p)))
	}
	return rows
}

// factorization is a matrix to factor again and again. Neither side's analysis is timed.
type factorization[T sparse.Number] struct {
	*bench
	hostCSR[T]
	cholesky bool
	original device.Matrix[T]
}

func newFactorization[T sparse.Number](b *bench, p pattern, cholesky bool) factorization[T] {
	h := dominantOn[T](p)
	return factorization[T]{b, h, cholesky, onDevice(b, h.values)}
}

// side times a call that factors values in place.
func (f factorization[T]) side(values device.Matrix[T], call func() error) side {
	return side{func() error { return blas.Copy(f.Stream, f.original, values) }, call, func() (float64, error) {
		factors, err := device.Download(f.Stream, values)
		if err != nil {
			return 0, err
		}
		return f.factorError(factors), nil
	}}
}

func (f factorization[T]) ours() side {
	a := f.upload(f.bench)
	plan, info := analyzed(f.bench, a), matrix[int32](f.bench, 1)
	if f.cholesky {
		return f.side(a.Values(), func() error { return sparse.IC0(f.Stream, plan, 0, a, info) })
	}
	return f.side(a.Values(), func() error { return sparse.ILU0(f.Stream, plan, a, info) })
}

// factorError returns the error of the factors' product at the entries of some rows, with the last among them. The pattern is symmetric.
func (f factorization[T]) factorError(factors []T) (worst float64) {
	for i := int32(f.order() - 1); i >= 0; i -= 101 {
		first := f.rowPtr[i]
		cols := f.colIdx[first:f.rowPtr[i+1]]
		sums := make([]rowSum, len(cols))
		for at, k := range cols {
			if k <= i || !f.cholesky {
				sums[at].add(-scalar.Wide(f.values[first+int32(at)]))
			}
			if k > i {
				continue
			}
			left := scalar.Wide(factors[first+int32(at)])
			if k == i && !f.cholesky {
				left = 1
			}
			for e := f.rowPtr[k]; e < f.rowPtr[k+1]; e++ {
				j, right := f.colIdx[e], scalar.Wide(factors[e])
				if j < k || f.cholesky && j > i {
					continue
				} else if f.cholesky {
					mirror, _ := slices.BinarySearch(f.colIdx[f.rowPtr[j]:f.rowPtr[j+1]], k)
					right = cmplx.Conj(scalar.Wide(factors[int(f.rowPtr[j])+mirror]))
				}
				if target, stored := slices.BinarySearch(cols, j); stored {
					sums[target].add(left * right)
				}
			}
		}
		worst = max(worst, worstSum[T](sums))
	}
	return worst
}

// benchIncomplete gives the peer the quicker of its two policies, with and without levels.
func benchIncomplete[T sparse.Number](cholesky bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		f, routine, object := newFactorization[T](b, wholeGrid.get(), cholesky), "cusparse?csrilu02", "Csrilu02Info"
		if cholesky {
			routine, object = "cusparse?csric02", "Csric02Info"
		}
		a, handle, general := f.forPeer(b), b.handle(cusparse), descriptor(b, "cusparseCreateMatDescr", "cusparseDestroyMatDescr")
		peer := quickest(b, []uintptr{1, 0}, func(policy uintptr) side {
			info := descriptor(b, "cusparseCreate"+object, "cusparseDestroy"+object)
			call := func(step string, last ...uintptr) error {
				return cusparse.call(typed[T](routine+step), append([]uintptr{handle, uintptr(f.order()), uintptr(len(f.values)), general,
					a.values.Address(), a.rowPtr.Address(), a.colIdx.Address(), info}, last...)...)
			}
			work := peerWorkspace(b, func(bytes uintptr) error { return call("_bufferSize", bytes) })
			b.Do(func() error { return call("_analysis", policy, work) })
			return f.side(a.values, func() error { return call("", policy, work) })
		})
		return b.compare(peer, f.ours())
	}
}

// benchILU0BesideCore times the host by the device's clock too, since the device is idle meanwhile.
func benchILU0BesideCore(p namedPattern) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		f := newFactorization[float64](b, p.get(), false)
		values, diagonals, places := slices.Clone(f.values), make([]int32, f.order()), make([]int32, f.order())
		return b.compare(side{
			prepare: func() error { copy(values, f.values); return nil },
			call:    func() error { hostILU0(f.pattern, values, diagonals, places); return nil },
			check: func() (float64, error) { // a plain sum's error grows as the root of its terms, and the last row has the most
				return f.factorError(values) / math.Sqrt(float64(len(values)-int(f.rowPtr[f.order()-1]))), nil
			},
		}, f.ours())
	}
}

// hostILU0 is the usual loop over rows. places is all 0 between rows, and within one has 1 + the entry of each of its columns.
func hostILU0(p pattern, values []float64, diagonals, places []int32) {
	for i := range int32(p.order()) {
		entry, cols := p.rowPtr[i], p.colIdx[p.rowPtr[i]:p.rowPtr[i+1]]
		for at, col := range cols {
			places[col] = 1 + entry + int32(at)
		}
		for ; p.colIdx[entry] < i; entry++ {
			k := p.colIdx[entry]
			multiplier := values[entry] / values[diagonals[k]]
			values[entry] = multiplier
			for e := diagonals[k] + 1; e < p.rowPtr[k+1]; e++ {
				if place := places[p.colIdx[e]]; place != 0 {
					values[place-1] -= multiplier * values[e]
				}
			}
		}
		diagonals[i] = entry
		for _, col := range cols {
			places[col] = 0
		}
	}
}
