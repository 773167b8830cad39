package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/sparse"
)

var cusparse = &vendor{file: "libcusparse.so.12", create: "cusparseCreate", setStream: "cusparseSetStream"}

// lowerPattern is the pattern of a lower triangle. Each row's columns ascend to its diagonal.
type lowerPattern struct{ rowPtr, colIdx []int32 }

// newLowerPattern has needs append the earlier columns of each row.
func newLowerPattern(n int, needs func(cols []int32, row int) []int32) lowerPattern {
	p := lowerPattern{rowPtr: make([]int32, 1, n+1)}
	var cols []int32
	for row := range n {
		cols = append(needs(cols[:0], row), int32(row))
		slices.Sort(cols)
		p.colIdx = append(p.colIdx, slices.Compact(cols)...)
		p.rowPtr = append(p.rowPtr, int32(len(p.colIdx)))
	}
	return p
}

// gridPattern is that of the stencil of nearest neighbours, in natural order.
func gridPattern(side, dimensions int) lowerPattern {
	n := int(math.Pow(float64(side), float64(dimensions)))
	return newLowerPattern(n, func(cols []int32, row int) []int32 {
		for stride := 1; stride < n; stride *= side {
			if row/stride%side > 0 {
				cols = append(cols, int32(row-stride))
			}
		}
		return cols
	})
}

func randomPattern(n, perRow int) lowerPattern {
	random := rand.New(rand.NewPCG(1, 2))
	return newLowerPattern(n, func(cols []int32, row int) []int32 {
		for range min(perRow, row) {
			cols = append(cols, random.Int32N(int32(row)))
		}
		return cols
	})
}

func sptrsvRows() (rows []row) {
	for _, c := range []struct {
		shape string
		build func() lowerPattern
	}{
		{"grid2d-1024", func() lowerPattern { return gridPattern(1024, 2) }},
		{"grid3d-128", func() lowerPattern { return gridPattern(128, 3) }},
		{"random-1048576x8", func() lowerPattern { return randomPattern(1<<20, 8) }},
	} {
		pattern := sync.OnceValue(c.build)
		rows = slices.Concat(rows,
			both("sptrsv", c.shape, "cusparse SpSV solve", benchSptrsv[float32](pattern, false), benchSptrsv[float64](pattern, false)),
			both("sptrsv-analysis", c.shape, "cusparse SpSV analysis", benchSptrsv[float32](pattern, true), benchSptrsv[float64](pattern, true)))
	}
	return rows
}

// sparseSystem is a diagonally dominant system, on the host and on the device.
type sparseSystem[T sparse.Float] struct {
	*bench
	lowerPattern
	values, rhs []T
	x           device.Matrix[T]
}

func newSparseSystem[T sparse.Float](b *bench, p lowerPattern) sparseSystem[T] {
	n, random := len(p.rowPtr)-1, rand.New(rand.NewPCG(3, 4))
	sys := sparseSystem[T]{b, p, make([]T, len(p.colIdx)), make([]T, n), matrix[T](b, n)}
	for row := range n {
		entries := sys.values[p.rowPtr[row]:p.rowPtr[row+1]]
		for k := range entries {
			entries[k] = T((2*random.Float64() - 1) / float64(len(entries)))
		}
		entries[len(entries)-1], sys.rhs[row] = T(1+random.Float64()), T(2*random.Float64()-1)
	}
	return sys
}

// residual is the function of that name for the solution in x.
func (sys sparseSystem[T]) residual() (worst float64, err error) {
	x, err := device.Download(sys.Stream, sys.x)
	for row := range x {
		rest := float64(sys.rhs[row])
		magnitude := math.Abs(rest)
		for k := sys.rowPtr[row]; k < sys.rowPtr[row+1]; k++ {
			term := float64(sys.values[k]) * float64(x[sys.colIdx[k]])
			rest, magnitude = rest-term, magnitude+math.Abs(term)
		}
		worst = max(worst, math.Abs(rest)/magnitude)
	}
	return worst / device.TypeOf[T]().Epsilon(), err
}

func onDevice[T device.Elem](b *bench, data []T) device.Matrix[T] {
	m := matrix[T](b, len(data))
	b.Do(func() error { return device.UploadTo(b.Stream, data, m) })
	return m
}

// sparseSolver is one library's steps. Only analyze and solve are timed.
type sparseSolver struct{ forget, analyze, restore, solve func() error }

// side times the analysis, which it checks by a solve, or else the solve.
func (sys sparseSystem[T]) side(s sparseSolver, analysis bool) side {
	if !analysis {
		sys.Do(s.forget)
		sys.Do(s.analyze)
		return side{s.restore, s.solve, sys.residual}
	}
	return side{s.forget, s.analyze, func() (float64, error) {
		if err := cmp.Or(s.restore(), s.solve()); err != nil {
			return 0, err
		}
		return sys.residual()
	}}
}

func benchSptrsv[T sparse.Float](pattern func() lowerPattern, analysis bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, sys := b.Stream, newSparseSystem[T](b, pattern())
		n, rhs := len(sys.rhs), onDevice(b, sys.rhs)
		a, err := sparse.UploadCSR(s, n, n, sys.rowPtr, sys.colIdx, sys.values)
		if err != nil {
			return result{}, err
		}
		var plan *sparse.Plan[T]
		ours := sparseSolver{
			forget: func() error { return plan.Free() },
			analyze: func() (err error) {
				plan, err = sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a)
				return err
			},
			restore: func() error { return blas.Copy(s, rhs, sys.x) },
			solve:   func() error { return plan.Solve(s, sys.x) },
		}
		peer, destroy := sys.cusparseSolver(rhs)
		peer.restore = ours.restore
		r, err := b.compare(sys.side(peer, analysis), sys.side(ours, analysis))
		return r, cmp.Or(err, destroy(), plan.Free(), a.Free())
	}
}

// cusparseSolver solves from rhs into x with SpSV. Its workspace is allocated once.
func (sys sparseSystem[T]) cusparseSolver(rhs device.Matrix[T]) (_ sparseSolver, destroy func() error) {
	const index32, baseZero, fillModeAttribute, defaultAlgorithm = 2, 0, 0, 0 // from cusparse.h
	b, n, one, lower := sys.bench, uintptr(len(sys.rhs)), T(1), int32(fillLower)
	handle, dtype := b.handle(cusparse), uintptr(device.TypeOf[T]().Size()/8) // CUDA_R_32F or CUDA_R_64F
	rowPtr, colIdx, values := onDevice(b, sys.rowPtr), onDevice(b, sys.colIdx), onDevice(b, sys.values)

	var a, in, out, plan, bytes uintptr
	b.Do(func() error {
		return cmp.Or(
			cusparse.call("cusparseCreateCsr", uintptr(unsafe.Pointer(&a)), n, n, uintptr(values.Len()),
				rowPtr.Address(), colIdx.Address(), values.Address(), index32, index32, baseZero, dtype),
			cusparse.call("cusparseSpMatSetAttribute", a, fillModeAttribute, uintptr(unsafe.Pointer(&lower)), unsafe.Sizeof(lower)),
			cusparse.call("cusparseCreateDnVec", uintptr(unsafe.Pointer(&in)), n, rhs.Address(), dtype),
			cusparse.call("cusparseCreateDnVec", uintptr(unsafe.Pointer(&out)), n, sys.x.Address(), dtype))
	})
	newPlan := func() error {
		return cmp.Or(
			cusparse.call("cusparseSpSV_createDescr", uintptr(unsafe.Pointer(&plan))),
			cusparse.call("cusparseSpSV_bufferSize", handle, opN, uintptr(unsafe.Pointer(&one)), a, in, out, dtype, defaultAlgorithm, plan, uintptr(unsafe.Pointer(&bytes))))
	}
	b.Do(newPlan)
	work := matrix[int64](b, int(bytes)/8+1)
	destroyPlan := func() error { return cusparse.call("cusparseSpSV_destroyDescr", plan) }
	destroy = func() error {
		b.Do(func() error {
			return cmp.Or(destroyPlan(), cusparse.call("cusparseDestroySpMat", a), cusparse.call("cusparseDestroyDnVec", in), cusparse.call("cusparseDestroyDnVec", out))
		})
		return b.Err()
	}
	return sparseSolver{
		forget: func() error { return cmp.Or(destroyPlan(), newPlan()) },
		analyze: func() error {
			return cusparse.call("cusparseSpSV_analysis", handle, opN, uintptr(unsafe.Pointer(&one)), a, in, out, dtype, defaultAlgorithm, plan, work.Address())
		},
		solve: func() error {
			return cusparse.call("cusparseSpSV_solve", handle, opN, uintptr(unsafe.Pointer(&one)), a, in, out, dtype, defaultAlgorithm, plan)
		},
	}, destroy
}
