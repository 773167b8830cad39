package stress

import (
	"errors"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/sparse"
)

// call is one path through a routine.
type call struct {
	name    string
	reaches string // part of the name of a kernel that the path launches, which shows that the sizes still reach it
	prepare preparer
}

// preparer makes a call's operands, and returns the call.
type preparer func(o *operands) (run func() error)

var allCalls = slices.Concat(spreadCalls, onGPU(otherTypeCalls), blasCalls, elementwiseCalls, lapackCalls, linalgCalls, complexLUCalls, complexQRCalls, complexSVDCalls, kronCalls, eighCalls, triangleProductCalls, programCalls, sparseCalls, krylovCalls)

// spreadCalls have blocks that wait for each other, or that each make a part of one sum.
var spreadCalls = []call{
	{"Trsv", "trsv", func(o *operands) func() error {
		n := size(200, 2048)
		a, x := o.nearIdentity(n), o.random(n, 1)
		return func() error { return blas.Trsv(o.s, blas.Lower, blas.NoTrans, blas.NonUnit, a, x) }
	}},
	{"Trsm that relays", "trsm", trsm(sizes{270, 1024}, sizes{17, 17})},
	{"Trsm of many strips", "trsm", trsm(sizes{130, 512}, sizes{70, 2048})},
	{"Trsv of a complex matrix", "trsv_c128", complexTrsm(sizes{100, 2048}, 1)},
	{"Trsm of a complex matrix", "trsm_c128", complexTrsm(sizes{100, 1024}, 25)},
	{"Gemm in parts", "gemm_sum", func(o *operands) func() error {
		k := size(2048, 16384)
		a, b, c := o.random(32, k), o.random(k, 32), o.zeros(32, 32)
		return func() error { return blas.Gemm(o.s, blas.NoTrans, blas.NoTrans, 1, a, b, 0, c) }
	}},
	{"Nrm2 in parts", "reduce", func(o *operands) func() error {
		x, dst := o.random(size(20_000, 1<<20), 1), o.zeros(1)
		return func() error { return blas.Nrm2(o.s, x, dst) }
	}},
	{"ArgMax in parts", "parts", func(o *operands) func() error {
		x, dst := o.random(size(17_000, 1<<20), 2).T(), o.ints(1)
		return func() error { return blas.ArgMax(o.s, x, dst) }
	}},
	{"Map with a sum in parts", "damping", mapWithSum},
	{"Getrf that looks ahead", fork, getrf(sizes{520, 1400}, sizes{130, 1400})},
	{"Getrf by slabs", "onchip", getrf(sizes{4100, 30_000}, sizes{5, 64})},
	{"Getrf by slabs in a workspace", "slabs", getrf(sizes{13_000, 220_000}, sizes{16, 16})},
	{"Getrf of a complex matrix by strips", "strips_c128", complexGetrf(sizes{390, 1400}, sizes{12, 1400})},
	{"Getrf of a complex matrix by slabs", "slabs_c128", complexGetrf(sizes{2050, 20_000}, sizes{4, 64})},
	{"Potrf", "potrf", func(o *operands) func() error {
		a, info := o.nearIdentity(size(140, 2000)), o.ints(1)
		return func() error { return lapack.Potrf(o.s, blas.Lower, a, info) }
	}},
	{"Geqrf by strips", "geqrf_strips", geqrf(sizes{130, 1000}, sizes{70, 1000})},
	{"Geqrf across blocks", "grid", geqrf(sizes{1100, 20_000}, sizes{9, 64})},
	{"Geqrf that streams", "stream", geqrf(sizes{17_000, 300_000}, sizes{5, 8})},
	{"Geqrf with a side stream", fork, geqrf(sizes{257, 1100}, sizes{1536, 2000})},
	{"Geqrf of a complex matrix by strips", "geqrf_strips_c128", complexGeqrf(sizes{260, 500}, sizes{17, 500})},
	{"Geqrf of a complex matrix across blocks", "c128_grid", complexGeqrf(sizes{600, 4000}, sizes{9, 64})},
	{"Gesvj of a complex matrix by blocks", "jacobi_blocks_c128", complexGesvj(sizes{53, 256})},
	{"Gesvj by blocks", "jacobi_blocks", gesvj(sizes{77, 512}, sizes{77, 512}, lapack.NoVectors)},
	{"Heevx across blocks", "hetrd", heevx(sizes{35, 700}, sizes{1, 700})},
	{"Analyze", "levels", analyze(sparse.NoTrans)},
	{"Plan.Solve", "sparse_solve", func(o *operands) func() error {
		a := o.csr()
		p, b := o.plan(a), o.random(a.Rows(), 3)
		return func() error { return p.Solve(o.s, b) }
	}},
	{"ILU0 of a chain", "incomplete_chain", ilu0OfChain},
	{"IC0 of an arrow", "incomplete_f64_cholesky", ic0OfArrow},
	{"SpMV with a split row", "sparse_product", spmvOfArrow},
	{"ILU0", "incomplete_f64_lu", func(o *operands) func() error {
		a := o.csr()
		p, info := o.plan(a), o.ints(1)
		return func() error { return sparse.ILU0(o.s, p, a, info) }
	}},
}

var blasCalls = []call{
	{"Gemv in parts", "gemm_sum", func(o *operands) func() error {
		k := size(20_000, 200_000)
		a, x, y := o.random(2, k), o.random(k, 1), o.zeros(2)
		return func() error { return blas.Gemv(o.s, blas.NoTrans, 1, a, x, 0, y) }
	}},
	{"Sum", "reduce", reduction(blas.Sum)},
	{"SumAbs", "reduce", reduction(blas.SumAbs)},
	{"Max", "reduce", reduction(blas.Max)},
	{"Min", "reduce", reduction(blas.Min)},
	{"MaxAbs", "reduce", reduction(blas.MaxAbs)},
	{"Dot", "reduce", reduction(func(s *device.Stream, x, dst matrix) error { return blas.Dot(s, x, x, dst) })},
	{"Scatter", "scatter", func(o *operands) func() error {
		index, src, dst, info := o.scrambled(40), o.random(40, 3), o.zeros(40, 3), o.ints(1)
		return func() error { return blas.Scatter(o.s, index, src, dst, info) }
	}},
}

var lapackCalls = []call{
	{"Lange", "reduce", reduction(func(s *device.Stream, x, dst matrix) error { return lapack.Lange(s, lapack.MaxRowSum, x, dst) })},
	{"Gesv", "trsm", func(o *operands) func() error {
		n := size(70, 600)
		a, piv, b, info := o.random(n, n), o.ints(n), o.random(n, 2), o.ints(1)
		return func() error { return lapack.Gesv(o.s, a, piv, b, info) }
	}},
	{"Getrs", "trsv", func(o *operands) func() error {
		n := size(71, 600)
		lu, piv, b := o.nearIdentity(n), o.scrambled(n), o.random(n, 1)
		return func() error { return lapack.Getrs(o.s, blas.Trans, lu, piv, b) }
	}},
	{"Getri", "trsm", func(o *operands) func() error {
		n := size(66, 600)
		lu, piv, inv := o.nearIdentity(n), o.scrambled(n), o.zeros(n, n)
		return func() error { return lapack.Getri(o.s, lu, piv, inv) }
	}},
	{"Trtrs", "trsm", func(o *operands) func() error {
		n := size(70, 600)
		a, b, info := o.nearIdentity(n), o.random(n, 2), o.ints(1)
		return func() error { return lapack.Trtrs(o.s, blas.Upper, blas.NoTrans, blas.NonUnit, a, b, info) }
	}},
	{"Inv from factors", "strips", inv(sizes{1, 1}, sizes{161, 600})},
	{"Gecon", "trsv", func(o *operands) func() error {
		lu, norm, rcond := o.nearIdentity(size(70, 600)), o.nearIdentity(1), o.zeros(1)
		return func() error { return lapack.Gecon(o.s, lapack.MaxColumnSum, lu, norm, rcond) }
	}},
	{"Posv in one launch", "posv_small", posv(7)},
	{"Posv", "trsm", posv(44)},
	{"Potri", "gemm_triangle", func(o *operands) func() error {
		l := o.nearIdentity(size(81, 600))
		return func() error { return lapack.Potri(o.s, blas.Upper, l) }
	}},
	{"Pocon", "trsv", func(o *operands) func() error {
		l, norm, rcond := o.nearIdentity(size(44, 600)), o.nearIdentity(1), o.zeros(1)
		return func() error { return lapack.Pocon(o.s, blas.Lower, l, norm, rcond) }
	}},
	{"Lanhe", "hermitian_norm", func(o *operands) func() error {
		a, norm := o.square(), o.zeros(1)
		return func() error { return lapack.Lanhe(o.s, lapack.MaxRowSum, blas.Lower, a, norm) }
	}},
	{"Ormqr", "unpack", func(o *operands) func() error {
		m, n := size(1030, 3000), size(6, 200)
		a, tau := o.reflectors(m, n)
		c := o.random(m, 3)
		return func() error { return lapack.Ormqr(o.s, blas.Left, blas.Trans, a, tau, c) }
	}},
	{"Orgqr in place", "unpack", func(o *operands) func() error {
		m, n := size(1030, 3000), size(6, 200)
		a, tau := o.reflectors(m, n)
		return func() error { return lapack.Orgqr(o.s, a, tau, a) }
	}},
	{"Gesvj of few columns after QR", "geqrf", gesvj(sizes{9, 300}, sizes{3, 3}, lapack.FullVectors)},
	{"Gesvj of sorted columns after QR", "order", gesvj(sizes{70, 600}, sizes{17, 200}, lapack.ThinVectors)},
}

var linalgCalls = []call{
	{"Solve", "", ofTwo(linalg.Solve)},
	{"SolveRefined that falls back for one member", "scatter", func(o *operands) func() error {
		a, b := o.random(10, 5).Reshape(2, 5, 5), o.random(5, 2)
		dt.Check(o.t, blas.Scal(o.s, 1e60, a.Member(1)))
		return func() error { return o.keep(linalg.SolveRefined(o.s, a, b)) }
	}},
	{"SolveTriangular", "", ofTwo(func(s *device.Stream, a, b matrix) (matrix, error) {
		return linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b)
	})},
	{"Lstsq", "", ofTwo(func(s *device.Stream, a, b matrix) (matrix, error) { return linalg.Lstsq(s, a, b) })},
	{"Lstsq in one launch", "lstsq_small", lstsq(7, 3)},
	{"Lstsq of a tall matrix", "certify", lstsq(33, 3)},
	{"Lstsq of a wide matrix", "certify", lstsq(3, 33)},
	{"Lstsq with tighter bounds", "gemm", func(o *operands) func() error {
		a, b := o.noisy(33, 4, 0.001, func(int) int { return 1 }), o.random(33, 1)
		return func() error { return o.keep(linalg.Lstsq(o.s, a, b, linalg.Rtol(0.5))) }
	}},
	{"Lstsq with the SVD for one member", "scatter", func(o *operands) func() error {
		a, b := o.zeros(2, 3, 2), o.random(3, 1)
		dt.Check(o.t, blas.Identity(o.s, a.Member(0)))
		return func() error { return o.keep(linalg.Lstsq(o.s, a, b)) }
	}},
	{"Lstsq by the SVD of R", "svd_tiny", func(o *operands) func() error {
		a, b := o.zeros(33, 3), o.random(33, 1)
		return func() error { return o.keep(linalg.Lstsq(o.s, a, b)) }
	}},
	{"Lstsq of scaled rows", "pinv_scale", func(o *operands) func() error {
		a := o.nearIdentity(3)
		dt.Check(o.t, blas.Scal(o.s, 1e-30, a.Row(0)))
		return func() error { return o.keep(linalg.Lstsq(o.s, a, a, linalg.Rtol(0))) }
	}},
	{"Pinv of scaled rows", "exchange", func(o *operands) func() error {
		a := o.nearIdentity(3)
		dt.Check(o.t, blas.Scal(o.s, 1e-30, a.Row(0)))
		return func() error { return o.keep(linalg.Pinv(o.s, a, linalg.Rtol(0))) }
	}},
	{"QR that starts again with scaling", "pinv_scale", func(o *operands) func() error {
		a := o.random(33, 3)
		dt.Check(o.t, blas.Scal(o.s, 1e-300, a))
		return func() error {
			q, r, err := linalg.QR(o.s, a)
			return o.keepAll(err, q, r)
		}
	}},
	{"MatMul", "", ofTwo(linalg.MatMul)},
	{"Kron", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Kron(s, a, a.Slice(0, 2, 0, 2)) })},
	{"KhatriRao", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.KhatriRao(s, a, a.Row(0)) })},
	{"Inv", "", ofOne(linalg.Inv)},
	{"Pinv", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Pinv(s, a) })},
	{"Eye", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Eye[float64](s, a.Rows()) })},
	{"Diag", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Diag(s, a, 1) })},
	{"DiagFlat", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.DiagFlat(s, a.Row(0), 1) })},
	{"Triu", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Triu(s, a, 0) })},
	{"Tril", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Tril(s, a, 0) })},
	{"Add", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Add(s, a, a.T()) })},
	{"Mean", "", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Mean(s, a, linalg.PerRow) })},
	{"Randn", "normal", ofOne(func(s *device.Stream, a matrix) (matrix, error) { return linalg.Randn[float64](s, 1, a.Rows()) })},
	{"Det", "", scalars(linalg.Det)},
	{"Solve in several launches", "laswp_copy", func(o *operands) func() error {
		a, b := o.nearIdentity(20), o.random(20, 9)
		return func() error { return o.keep(linalg.Solve(o.s, a, b)) }
	}},
	{"Det, badly scaled", "lu_scale", func(o *operands) func() error {
		a := o.badlyScaled()
		return func() error { return o.keepScalars(linalg.Det(o.s, a)) }
	}},
	{"Trace", "", scalars(linalg.Trace)},
	{"Cond", "", scalars(linalg.Cond)},
	{"SlogDet", "", scalars(func(s *device.Stream, a matrix) ([]float64, error) {
		sign, logAbs, err := linalg.SlogDet(s, a)
		return append(sign, logAbs...), err
	})},
	{"Rank", "", scalars(func(s *device.Stream, a matrix) (values []float64, err error) {
		ranks, err := linalg.Rank(s, a)
		for _, rank := range ranks {
			values = append(values, float64(rank))
		}
		return values, err
	})},
	{"Norm of elements", "", scalars(func(s *device.Stream, a matrix) ([]float64, error) { return linalg.Norm(s, a, linalg.One) })},
	{"Norm of values", "", scalars(func(s *device.Stream, a matrix) ([]float64, error) { return linalg.Norm(s, a, linalg.Nuclear) })},
	{"QR", "", func(o *operands) func() error {
		a := o.square()
		return func() error {
			q, r, err := linalg.QR(o.s, a)
			return o.keepAll(err, q, r)
		}
	}},
	{"SVD", "", func(o *operands) func() error {
		a := o.square()
		return func() error {
			u, sigma, vt, err := linalg.SVD(o.s, a)
			return o.keepAll(err, u, sigma, vt)
		}
	}},
	{"Cholesky", "potrf_small", func(o *operands) func() error {
		a := o.nearIdentity(9)
		return func() error { return o.keep(linalg.Cholesky(o.s, a)) }
	}},
	{"NewCholesky and its methods", "logdet", func(o *operands) func() error {
		a := o.nearIdentity(size(34, 300))
		return func() error {
			f, err := linalg.NewCholesky(o.s, a)
			if err != nil {
				return err
			}
			return errors.Join(o.keepScalars(f.LogDet(o.s)), o.keepScalars(f.Rcond(o.s)), o.keep(f.Solve(o.s, a)), o.keep(f.Inv(o.s)), f.Free())
		}
	}},
	{"NewLU and its methods", "", luMethods((*operands).square)},
	{"NewLU and its methods, badly scaled", "lu_scale", luMethods((*operands).badlyScaled)},
}

var sparseCalls = []call{
	{"UploadCSR", "", func(o *operands) func() error {
		return func() error {
			return o.keepCSR(sparse.UploadCSR(o.s, 2, 2, []int32{0, 3, 4}, []int32{1, 0, 1, 1}, []float64{1, 2, 3, 4}))
		}
	}},
	{"UploadTriplets", "", func(o *operands) func() error {
		return func() error {
			return o.keepCSR(sparse.UploadTriplets(o.s, 2, 2, []int32{1, 0}, []int32{1, 0}, []float64{1, 2}))
		}
	}},
	{"UploadMatrixMarket", "", func(o *operands) func() error {
		return func() error { return o.keepCSR(sparse.UploadMatrixMarket[float64](o.s, mesh(4))) }
	}},
	{"CSR.Clone", "", func(o *operands) func() error {
		a := o.csr()
		return func() error { return o.keepCSR(a.Clone(o.s)) }
	}},
	{"CSR.Transpose", "", func(o *operands) func() error {
		a := o.csr()
		return func() error { return o.keepCSR(a.Transpose(o.s)) }
	}},
	{"SpMV with the transpose", "", func(o *operands) func() error {
		a := o.csr()
		x, y := o.random(a.Rows(), 1), o.zeros(a.Cols())
		return func() error { return sparse.SpMV(o.s, sparse.Trans, 1, a, x, 0, y) }
	}},
	{"Analyze the transpose", "", analyze(sparse.Trans)},
}

// sizes is the arguments of [size], which cannot be called before the flags are parsed.
type sizes [2]int

func (z sizes) get() int { return size(z[0], z[1]) }

func trsm(n, cols sizes) preparer {
	return func(o *operands) func() error {
		a, b := o.nearIdentity(n.get()), o.random(n.get(), cols.get())
		return func() error { return blas.Trsm(o.s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, a, b) }
	}
}

// reduction takes long rows that do not adjoin, which need both their parts and their results reduced.
func reduction(reduce func(s *device.Stream, x, dst matrix) error) preparer {
	return func(o *operands) func() error {
		n := size(17_000, 200_000)
		x, dst := o.random(2, n+1).Slice(0, 2, 0, n), o.zeros(1)
		return func() error { return reduce(o.s, x, dst) }
	}
}

func getrf(m, n sizes) preparer {
	return func(o *operands) func() error {
		a, piv, info := o.random(m.get(), n.get()), o.ints(n.get()), o.ints(1)
		return func() error { return lapack.Getrf(o.s, a, piv, info) }
	}
}

func inv(batch, n sizes) preparer {
	return func(o *operands) func() error {
		a, x, info := o.random(n.get(), n.get()), o.zeros(batch.get(), n.get(), n.get()), o.ints(batch.get())
		return func() error { return lapack.Inv(o.s, a, x, info) }
	}
}

func geqrf(m, n sizes) preparer {
	return func(o *operands) func() error {
		a, tau := o.random(m.get(), n.get()), o.zeros(min(m.get(), n.get()))
		return func() error { return lapack.Geqrf(o.s, a, tau) }
	}
}

func gesvj(rows, cols sizes, job lapack.Vectors) preparer {
	return func(o *operands) func() error {
		m, n := rows.get(), cols.get()
		a, u := o.graded(m, n), o.zeros(m, n)
		if job == lapack.FullVectors {
			u = o.zeros(m, m)
		}
		sigma, vt, info := o.zeros(n), o.zeros(n, n), o.ints(1)
		return func() error { return lapack.Gesvj(o.s, job, job, a, sigma, u, vt, info) }
	}
}

// analyze also solves, since that is the only way to see a plan.
func analyze(trans sparse.Transpose) preparer {
	return func(o *operands) func() error {
		a := o.csr()
		b := o.random(a.Rows(), 1)
		return func() error {
			p, err := sparse.Analyze(o.s, sparse.Lower, trans, sparse.NonUnit, a)
			if err != nil {
				return err
			}
			return errors.Join(p.Solve(o.s, b), p.Free())
		}
	}
}

func (o *operands) reflectors(m, n int) (a, tau matrix) {
	a, tau = o.random(m, n), o.zeros(n)
	dt.Check(o.t, lapack.Geqrf(o.s, a, tau))
	return a, tau
}

// square is for package linalg.
func (o *operands) square() matrix { return o.nearIdentity(size(5, 300)) }

func lstsq(m, n int) preparer {
	return func(o *operands) func() error {
		a, b := o.random(m, n), o.random(m, 2)
		return func() error { return o.keep(linalg.Lstsq(o.s, a, b)) }
	}
}

// badlyScaled has a row so small that determinants and condition numbers come from a balanced copy.
func (o *operands) badlyScaled() matrix {
	a := o.square()
	dt.Check(o.t, blas.Scal(o.s, 0x1p-40, a.Row(1)))
	return a
}

func posv(n int) preparer {
	return func(o *operands) func() error {
		a, b := o.nearIdentity(n), o.random(n, 2)
		return func() error { return lapack.Posv(o.s, blas.Lower, a, b, device.Matrix[int32]{}) }
	}
}

func luMethods(operand func(*operands) matrix) preparer {
	return func(o *operands) func() error {
		a := operand(o)
		return func() error {
			f, err := linalg.NewLU(o.s, a)
			if err != nil {
				return err
			}
			_, logAbs, err := f.SlogDet(o.s)
			return errors.Join(o.keepScalars(logAbs, err), o.keepScalars(f.Det(o.s)), o.keepScalars(f.Rcond(o.s)),
				o.keep(f.Solve(o.s, a)), o.keep(f.SolveTransposed(o.s, a)), f.Free())
		}
	}
}

func ofOne(f func(*device.Stream, matrix) (matrix, error)) preparer {
	return func(o *operands) func() error {
		a := o.square()
		return func() error { return o.keep(f(o.s, a)) }
	}
}

func ofTwo(f func(s *device.Stream, a, b matrix) (matrix, error)) preparer {
	return func(o *operands) func() error {
		a, b := o.square(), o.square()
		return func() error { return o.keep(f(o.s, a, b)) }
	}
}

func scalars(f func(*device.Stream, matrix) ([]float64, error)) preparer {
	return func(o *operands) func() error {
		a := o.square()
		return func() error { return o.keepScalars(f(o.s, a)) }
	}
}
