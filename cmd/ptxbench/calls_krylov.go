package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/examples/cg/job"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/mtx"
	"github.com/ptxla/ptxla/sparse"
)

type (
	sparseDoubles  = *sparse.CSR[float64]
	preconditioner = *krylov.Preconditioner[float64]
	iterative      func(*device.Stream, krylov.Operator[float64], doubles, doubles, ...krylov.Option) (krylov.Result, error)
)

// krylovCase is a fixed number of iterations with a Laplacian. Without a method it is the making of the preconditioner.
type krylovCase struct {
	op           string
	matrix       namedPattern
	method       iterative
	iterations   int
	columns      int
	precondition func(*device.Stream, sparseDoubles) (preconditioner, error)
}

func krylovCases() (all []krylovCase) {
	grid := func(side, dimensions int) namedPattern {
		return namePattern(fmt.Sprintf("grid%dd-%d", dimensions, side), func() pattern { return stencil(side, dimensions, false) })
	}
	small, middle, large := grid(64, 2), grid(512, 2), grid(128, 3)
	cg, bicgstab, gmres := krylov.CG[float64], krylov.BiCGSTAB[float64], krylov.GMRES[float64]
	for _, matrix := range []namedPattern{small, middle, large} {
		all = append(all, krylovCase{"cg-100", matrix, cg, 100, 1, nil}, krylovCase{"bicgstab-50", matrix, bicgstab, 50, 1, nil}, krylovCase{"gmres30-90", matrix, gmres, 90, 1, nil})
	}
	all = append(all, krylovCase{"cg-100-columns16", small, cg, 100, 16, nil}, krylovCase{"cg-100-columns16", middle, cg, 100, 16, nil},
		krylovCase{"cg-100-function", middle, func(s *device.Stream, a krylov.Operator[float64], b, x doubles, options ...krylov.Option) (krylov.Result, error) {
			return cg(s, krylov.Func[float64](a.Apply), b, x, options...)
		}, 100, 1, nil})
	for _, m := range []krylovCase{
		{op: "jacobi", precondition: func(s *device.Stream, a sparseDoubles) (preconditioner, error) { return krylov.Jacobi(s, a) }},
		{op: "block-jacobi7", precondition: func(s *device.Stream, a sparseDoubles) (preconditioner, error) { return krylov.BlockJacobi(s, a, 7) }},
		{op: "ilu0", precondition: krylov.ILU0[float64]},
		{op: "ic0", precondition: func(s *device.Stream, a sparseDoubles) (preconditioner, error) { return krylov.IC0(s, a, 0) }},
	} {
		all = append(all, krylovCase{"make-" + m.op, middle, nil, 0, 0, m.precondition}, krylovCase{"cg-100-" + m.op, middle, cg, 100, 1, m.precondition})
	}
	return all
}

// krylovRows are those of the cases and of the example cg, which reads the file if there is one.
func krylovRows(cases []krylovCase, file string) (rows []row) {
	add := func(op, name string, setUp func(b *bench) func() error) {
		call := userCall{op: op, setUp: func(b *bench, _ drawOperand, _ shape) func() error { return setUp(b) }}
		rows = append(rows, call.row(name, shape{}))
	}
	for _, c := range cases {
		add(c.op, c.matrix.shape, c.setUp)
	}
	const side = 45
	name, load := fmt.Sprint("grid2d-", side), func() (*mtx.Matrix, error) { return job.Laplacian(side), nil }
	if file != "" {
		name, load = strings.TrimSuffix(filepath.Base(file), ".mtx"), func() (*mtx.Matrix, error) { return mtx.ReadFile(file) }
	}
	add("job-cg", name, func(b *bench) func() error {
		var a sparseDoubles
		b.Do(func() error {
			m, loadErr := load()
			uploaded, err := sparse.UploadMatrixMarket[float64](b.Stream, m)
			a = uploaded
			b.Defer(a.Free)
			return cmp.Or(loadErr, err)
		})
		return func() error {
			x, _, err := job.SolveForOnes(b.Stream, a)
			return freed(x, err)
		}
	})
	return rows
}

// laplacianOn gives a stencil the values of the Laplacian.
func laplacianOn(p pattern) hostCSR[float64] {
	h, longest := hostCSR[float64]{p, make([]float64, len(p.colIdx))}, int32(0)
	for row := range p.order() {
		longest = max(longest, p.rowPtr[row+1]-p.rowPtr[row])
	}
	for row := range int32(p.order()) {
		for k := p.rowPtr[row]; k < p.rowPtr[row+1]; k++ {
			if h.values[k] = -1; p.colIdx[k] == row {
				h.values[k] = float64(longest - 1)
			}
		}
	}
	return h
}

func (c krylovCase) setUp(b *bench) func() error {
	s, a := b.Stream, laplacianOn(c.matrix.get()).upload(b)
	if c.method == nil {
		return func() error { return freed(c.precondition(s, a)) }
	}
	n, options := c.matrix.get().order(), []krylov.Option{krylov.Tolerance(0), krylov.MaxIterations(c.iterations)}
	both := randomMatrices[float64](b, 2, n, c.columns)
	if c.precondition != nil {
		b.Do(func() error {
			m, err := c.precondition(s, a)
			b.Defer(m.Free)
			options = append(options, krylov.PreconditionedBy(m))
			return err
		})
	}
	return func() error {
		fillErr := blas.Fill(s, 0, both[1])
		result, err := c.method(s, a, both[0], both[1], options...)
		if errors.Is(err, krylov.ErrNoConvergence) && result.Iterations == c.iterations && result.Residual < 100 {
			return fillErr
		}
		return errors.Join(fmt.Errorf("want %d iterations, got %+v", c.iterations, result), err)
	}
}

// denseCG is a solve with [krylov.Dense], whose matrix is a member of the drawn batch times its transpose, plus a shift.
func denseCG() userCall {
	return userCall{"cg-dense", func(b *bench, draw drawOperand, c shape) func() error {
		s, factor, a, rhs, x := b.Stream, draw(c.m, c.m).Member(0), draw(c.m, c.m).Member(0), draw(c.m, 1).Member(0), draw(c.m, 1).Member(0)
		b.Do(func() error {
			return cmp.Or(blas.Fill(s, 0, a), blas.Fill(s, float64(c.m), a.Diag(0)), blas.Gemm(s, blas.NoTrans, blas.Trans, 1, factor, factor, 1, a))
		})
		return func() error { return cmp.Or(blas.Fill(s, 0, x), dropped(krylov.CG(s, krylov.Dense(a), rhs, x))) }
	}, nil, []shape{oneOf64, oneOf2048, {batch: 1, m: 8192, n: 8192}}}
}
