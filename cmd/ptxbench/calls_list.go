package main

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/npy"
)

type doubles = device.Matrix[float64]

var (
	millionOf4  = shape{batch: 1000000, m: 4, n: 4}
	manyOf32    = shape{batch: 10000, m: 32, n: 32}
	oneOf64     = shape{batch: 1, m: 64, n: 64}
	oneOf2048   = shape{batch: 1, m: 2048, n: 2048}
	oneTall     = shape{batch: 1, m: 200000, n: 256}
	oneLarge    = shape{batch: 1, m: 8192, n: 4096}
	awkwardView = shape{batch: 1001, m: 37, n: 37, pad: 2}
)

// userCalls lists the calls that -calls times. Solves have one right-hand side.
func userCalls() []userCall {
	squares, spectra := []shape{millionOf4, manyOf32, oneOf64, oneOf2048}, []shape{millionOf4, manyOf32, oneOf64}
	streamed := []shape{millionOf4, oneLarge}
	return append([]userCall{
		{"solve", ofSystem(linalg.Solve[float64]), oneColumn(setUpGesv[float64]), squares},
		{"solve-refined", ofSystem(linalg.SolveRefined[float64]), oneColumn(setUpGesv[float64]), append(squares, shape{batch: 1, m: 8192, n: 8192})},
		{"solve-triangular", setUpSolveTriangular, oneColumn(setUpTrsm[float64]), squares},
		{"inv", ofOne(func(s *device.Stream, a doubles) error { return freed(linalg.Inv(s, a)) }), setUpInverse[float64], squares},
		{"det", ofOne(func(s *device.Stream, a doubles) error { return dropped(linalg.Det(s, a)) }), setUpGetrf[float64], squares},
		{"det-scaled", setUpBadlyScaledDet, setUpGetrf[float64], squares},
		{"solve-shared", ofSystem(func(s *device.Stream, a, b doubles) (doubles, error) { return linalg.Solve(s, a.Member(0), b) }), nil, []shape{millionOf4, manyOf32}},
		{"permutation", setUpPermutation, nil, []shape{{batch: 1, m: 1000000, n: 1}}},
		{"lu", ofOne(func(s *device.Stream, a doubles) error { return freed(linalg.NewLU(s, a)) }), setUpGetrf[float64], squares},
		{"cholesky", ofDefinite(func(s *device.Stream, a doubles) error { return freed(linalg.Cholesky(s, a)) }), setUpPotrf, squares},
		{"cholesky-new", ofDefinite(func(s *device.Stream, a doubles) error { return freed(linalg.NewCholesky(s, a)) }), setUpPotrf, squares},
		{"cholesky-solve", ofFactor(func(s *device.Stream, f *factored, b doubles) error { return freed(f.Solve(s, b)) }), nil, squares},
		{"cholesky-inv", ofFactor(func(s *device.Stream, f *factored, _ doubles) error { return freed(f.Inv(s)) }), nil, squares},
		{"cholesky-logdet", ofFactor(func(s *device.Stream, f *factored, _ doubles) error { return dropped(f.LogDet(s)) }), nil, squares},
		{"cholesky-rcond", ofFactor(func(s *device.Stream, f *factored, _ doubles) error { return dropped(f.Rcond(s)) }), nil, squares},
		{"lanhe", setUpLanhe, nil, squares},
		{"pocon", setUpPocon, nil, squares},
		{"matmul", ofTwo(func(s *device.Stream, a, b doubles) error { return freed(linalg.MatMul(s, a, b)) }), squareProduct, squares},
		{"qr", ofOne(callQR[float64]), nil, squares},
		{"lstsq", ofSystem(func(s *device.Stream, a, b doubles) (doubles, error) { return linalg.Lstsq(s, a, b) }), setUpGeqrf[float64], append(squares, oneTall)},
		{"complex-qr", ofComplex(callQR[complex128]), nil, squares},
		{"complex-lstsq", ofComplex(func(s *device.Stream, z complexes) error { return freed(linalg.Lstsq(s, z, z.Col(0))) }), setUpGeqrf[complex128], append(squares, oneTall)},
		{"lstsq-ill", nearlyDependent(1e-6), setUpGeqrf[float64], []shape{oneTall}},
		{"lstsq-deficient", nearlyDependent(0), setUpSVD[float64, float64], []shape{millionOf4, manyOf32, oneTall}},
		{"svd", ofOne(callSVD), setUpSVD[float64, float64], spectra},
		{"eigh", ofOne(func(s *device.Stream, a doubles) error { return freedPairs(linalg.Eigh(s, a)) }), setUpHeev[float64, float64], squares},
		{"eigh-generalized", setUpGeneralizedEigh, setUpHeev[float64, float64], squares},
		{"job-spectral", setUpSpectral, nil, []shape{{batch: 1, m: 4000, n: 3}}},
		{"pinv", ofOne(func(s *device.Stream, a doubles) error { return freed(linalg.Pinv(s, a)) }), setUpSVD[float64, float64], spectra},
		{"rank", ofOne(func(s *device.Stream, a doubles) error { return dropped(linalg.Rank(s, a)) }), nil, spectra},
		{"cond", ofOne(func(s *device.Stream, a doubles) error { return dropped(linalg.Cond(s, a)) }), nil, spectra},
		{"norm", ofOne(func(s *device.Stream, a doubles) error { return dropped(linalg.Norm(s, a, linalg.Frobenius)) }), nil, streamed},
		{"trace", ofOne(func(s *device.Stream, a doubles) error { return dropped(linalg.Trace(s, a)) }), nil, streamed},
		{"add", ofTwo(func(s *device.Stream, a, b doubles) error { return freed(linalg.Add(s, a, b)) }), nil, streamed},
		{"div-row", ofTwo(func(s *device.Stream, a, b doubles) error { return freed(linalg.Div(s, a, b.Row(0))) }), nil, streamed},
		{"mul-scalar", ofOne(func(s *device.Stream, a doubles) error { return freed(linalg.Mul(s, a, 2)) }), nil, streamed},
		{"sum", reducing(linalg.Sum[float64], linalg.PerMember), nil, streamed},
		{"mean-columns", reducing(linalg.Mean[float64], linalg.PerColumn), nil, streamed},
		{"mean-members", reducing(linalg.Mean[float64], linalg.PerElement), nil, streamed},
		{"argmax", reducing(linalg.ArgMax[float64], linalg.PerMember), nil, streamed},
		{"argmax-rows", reducing(linalg.ArgMax[float64], linalg.PerRow), nil, streamed},
		{"rand", ofOne(func(s *device.Stream, a doubles) error { return blas.FillUniform(s, 1, a) }), nil, streamed},
		{"randn", ofOne(func(s *device.Stream, a doubles) error { return blas.FillNormal(s, 1, a) }), nil, streamed},
		{"npy", ofOne(throughNpy), nil, []shape{oneOf2048}},
		{"upload", setUpUpload, nil, []shape{oneOf64, oneLarge}},
		{"download", ofOne(func(s *device.Stream, a doubles) error { return dropped(device.Download(s, a)) }), nil, []shape{oneOf64, oneLarge}},
		mmseJob(),
	}, slices.Concat(conditionCalls(squares), kronCalls(), []userCall{denseCG()}, elementwiseCalls(), programCalls())...)
}

func ofOne(call func(s *device.Stream, a doubles) error) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, draw drawOperand, c shape) func() error {
		a := draw(c.m, c.n)
		return func() error { return call(b.Stream, a) }
	}
}

func ofTwo(call func(s *device.Stream, a, b doubles) error) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, draw drawOperand, c shape) func() error {
		left, right := draw(c.m, c.n), draw(c.m, c.n)
		return func() error { return call(b.Stream, left, right) }
	}
}

func ofSystem(solve func(s *device.Stream, a, b doubles) (doubles, error)) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, draw drawOperand, c shape) func() error {
		a, rhs := draw(c.m, c.n), draw(c.m, 1)
		return func() error { return freed(solve(b.Stream, a, rhs)) }
	}
}

func reducing[Result device.Elem](reduce func(*device.Stream, doubles, linalg.Per) (device.Matrix[Result], error), per linalg.Per) func(*bench, drawOperand, shape) func() error {
	return ofOne(func(s *device.Stream, a doubles) error { return freed(reduce(s, a, per)) })
}

// throughNpy writes a to a file in memory, and reads it back.
func throughNpy(s *device.Stream, a doubles) error {
	var file bytes.Buffer
	return errors.Join(npy.Write(s, &file, a), freed(npy.Read[float64](s, &file)))
}

// nearlyDependent sets up Lstsq for a first column that is the second plus that much of a random one.
func nearlyDependent(distance float64) func(*bench, drawOperand, shape) func() error {
	return func(b *bench, draw drawOperand, c shape) func() error {
		a, rhs := draw(c.m, c.n), draw(c.m, 1)
		b.Do(func() error { return blas.Scal(b.Stream, distance, a.Col(0)) })
		b.Do(func() error { return blas.Add(b.Stream, a.Col(0), a.Col(1), a.Col(0)) })
		return func() error { return freed(linalg.Lstsq(b.Stream, a, rhs)) }
	}
}

// oneColumn gives a solve one right-hand side.
func oneColumn(solve setUp) setUp {
	return func(b *bench, c shape) side {
		c.n = 1
		return solve(b, c)
	}
}

func squareProduct(b *bench, c shape) side {
	c.k = c.n
	return setUpGemm[float64](b, c)
}

func setUpSolveTriangular(b *bench, draw drawOperand, c shape) func() error {
	a, rhs := draw(c.m, c.n), draw(c.m, 1)
	randomTriangle(b, a)
	return func() error {
		return freed(linalg.SolveTriangular(b.Stream, blas.Lower, blas.NoTrans, blas.NonUnit, a, rhs))
	}
}

// setUpBadlyScaledDet times the way by which every member is balanced and factored again.
func setUpBadlyScaledDet(b *bench, draw drawOperand, c shape) func() error {
	a := draw(c.m, c.n)
	b.Do(func() error { return blas.Scal(b.Stream, 1e-30, a.Row(0)) })
	return func() error { return dropped(linalg.Det(b.Stream, a)) }
}

// setUpPermutation has every row change places with the last.
func setUpPermutation(b *bench, _ drawOperand, c shape) func() error {
	piv, perm := launch.Temporary[int32](&b.Scratch, c.batch, c.m, 1), launch.Temporary[int32](&b.Scratch, c.batch, c.m, 1)
	b.Do(func() error { return blas.Fill(b.Stream, int32(c.m-1), piv) })
	return func() error { return lapack.Permutation(b.Stream, piv, perm) }
}

func callQR[T blas.Number](s *device.Stream, a device.Matrix[T]) error {
	q, r, err := linalg.QR(s, a)
	return errors.Join(err, q.Free(), r.Free())
}

func callSVD(s *device.Stream, a doubles) error {
	u, sigma, vt, err := linalg.SVD(s, a)
	return errors.Join(err, u.Free(), sigma.Free(), vt.Free())
}

func setUpUpload(b *bench, draw drawOperand, c shape) func() error {
	var data []float64
	a := draw(c.m, c.n)
	b.Do(func() (err error) {
		data, err = device.Download(b.Stream, a)
		return err
	})
	if !a.IsPacked() {
		return func() error { return device.UploadTo(b.Stream, data, a) }
	}
	return func() error { return freed(device.Upload(b.Stream, data, c.batch, c.m, c.n)) }
}
