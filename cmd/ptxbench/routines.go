package main

import (
	"cmp"
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/lapack"
)

// routine is one of the library's, for the reports that have no peer.
type routine struct {
	name string
	// work is in proportion to the arithmetic for one member.
	work                func(m, n, k float64) float64
	f32, f64, c64, c128 setUp
}

// setUp makes random operands of a shape.
type setUp func(*bench, shape) side

// shape is that of a batch of m×n matrices. A solve has order m and n right-hand
// sides, and k is a product's inner dimension. Rows are pad elements apart.
type shape struct{ batch, m, n, k, pad int }

func (c shape) String() string {
	name := fmt.Sprintf("%dx%d", c.m, c.n)
	if c.k > 0 {
		name += fmt.Sprintf("x%d", c.k)
	}
	if c.batch > 1 {
		name = fmt.Sprintf("%d of %s", c.batch, name)
	}
	if c.pad > 0 {
		name += fmt.Sprintf(" +%d", c.pad)
	}
	return name
}

var (
	trsvRoutine      = routine{"trsv", solveWork, setUpTrsv[float32], setUpTrsv[float64], setUpTrsv[complex64], setUpTrsv[complex128]}
	trsmRoutine      = routine{"trsm", solveWork, setUpTrsm[float32], setUpTrsm[float64], setUpTrsm[complex64], setUpTrsm[complex128]}
	gemmRoutine      = routine{"gemm", func(m, n, k float64) float64 { return m * n * k }, setUpGemm[float32], setUpGemm[float64], setUpGemm[complex64], setUpGemm[complex128]}
	syrkRoutine      = routine{"syrk", solveWork, setUpSyrk[float32], setUpSyrk[float64], setUpSyrk[complex64], setUpSyrk[complex128]}
	trmmRoutine      = routine{"trmm", solveWork, setUpTrmm[float32], setUpTrmm[float64], setUpTrmm[complex64], setUpTrmm[complex128]}
	potrfRoutine     = routine{"potrf", factorWork, setUpRandomPotrf[float32], setUpRandomPotrf[float64], setUpRandomPotrf[complex64], setUpRandomPotrf[complex128]}
	kronRoutine      = routine{"kron", func(m, n, _ float64) float64 { return m * m * n * n }, setUpKron[float32], setUpKron[float64], setUpKron[complex64], setUpKron[complex128]}
	transposeRoutine = routine{"transpose", elements, setUpTranspose[float32], setUpTranspose[float64], setUpTranspose[complex64], setUpTranspose[complex128]}
	nrm2Routine      = routine{"nrm2", elements, setUpNrm2[float32], setUpNrm2[float64], setUpNrm2[complex64], setUpNrm2[complex128]}
	getrfRoutine     = routine{"getrf", factorWork, setUpGetrf[float32], setUpGetrf[float64], setUpGetrf[complex64], setUpGetrf[complex128]}
	gesvRoutine      = routine{"gesv", systemWork, setUpGesv[float32], setUpGesv[float64], setUpGesv[complex64], setUpGesv[complex128]}
	inverseRoutine   = routine{"inverse", factorWork, setUpInverse[float32], setUpInverse[float64], setUpInverse[complex64], setUpInverse[complex128]}
	geqrfRoutine     = routine{"geqrf", factorWork, setUpGeqrf[float32], setUpGeqrf[float64], setUpGeqrf[complex64], setUpGeqrf[complex128]}
	svdRoutine       = routine{"svd", factorWork, setUpSVD[float32, float32], setUpSVD[float64, float64], setUpSVD[float32, complex64], setUpSVD[float64, complex128]}
	eighRoutine      = routine{"eigh", factorWork, setUpHeev[float32, float32], setUpHeev[float64, float64], setUpHeev[float32, complex64], setUpHeev[float64, complex128]}
	posvRoutine      = routine{"posv", systemWork, setUpPosv[float32], setUpPosv[float64], setUpPosv[complex64], setUpPosv[complex128]}
	potriRoutine     = routine{"potri", factorWork, setUpPotri[float32], setUpPotri[float64], setUpPotri[complex64], setUpPotri[complex128]}
	kronMulRoutine   = routine{"kronmul", kronWork, setUpKronMul[float32], setUpKronMul[float64], setUpKronMul[complex64], setUpKronMul[complex128]}
	kronSolveRoutine = routine{"kronsolve", kronWork, setUpKronGetrs[float32], setUpKronGetrs[float64], setUpKronGetrs[complex64], setUpKronGetrs[complex128]}
	mttkrpRoutine    = routine{"mttkrp", mttkrpWork, setUpMTTKRP[float32], setUpMTTKRP[float64], setUpMTTKRP[complex64], setUpMTTKRP[complex128]}
	spmvRoutine      = routine{"spmv", solveWork, setUpSpMV[float32], setUpSpMV[float64], setUpSpMV[complex64], setUpSpMV[complex128]}
	sptrsvRoutine    = routine{"sptrsv", solveWork, setUpSptrsv[float32], setUpSptrsv[float64], setUpSptrsv[complex64], setUpSptrsv[complex128]}
)

func elements(m, n, _ float64) float64   { return m * n }
func solveWork(m, n, _ float64) float64  { return m * m * n }
func systemWork(m, n, _ float64) float64 { return m * m * (m + 3*n) }
func factorWork(m, n, _ float64) float64 { return m * n * min(m, n) }

// rows returns a row for each type that the routine takes, the real ones first.
func (r routine) rows(shape string, run func(*bench, setUp, printLine) error) (rows []row) {
	for i, of := range []setUp{r.f32, r.f64, r.c64, r.c128} {
		if of != nil {
			rows = append(rows, row{op: r.name, dtype: kernels.Numbers[i].String(), shape: shape, run: func(b *bench, line printLine) error { return run(b, of, line) }})
		}
	}
	return rows
}

// operand allocates a batch of rows×cols matrices with c's padding, which vectors do without.
func operand[T blas.Number](b *bench, c shape, rows, cols int) device.Matrix[T] {
	if cols == 1 {
		c.pad = 0
	}
	return matrix[T](b, c.batch, rows, cols+c.pad).Slice(0, rows, 0, cols)
}

// drawing returns a step that fills matrices with random numbers.
func drawing[T blas.Number](b *bench, matrices ...device.Matrix[T]) func() error {
	return func() (err error) {
		for i, m := range matrices {
			err = cmp.Or(err, randomize(b.Stream, m, uint64(i+1), 0, 1))
		}
		return err
	}
}

// input is a random operand.
func input[T blas.Number](b *bench, c shape, rows, cols int) device.Matrix[T] {
	m := operand[T](b, c, rows, cols)
	b.Do(drawing(b, m))
	return m
}

func setUpTrsv[T blas.Number](b *bench, c shape) side {
	a, x := operand[T](b, c, c.m, c.m), operand[T](b, c, c.m, 1)
	randomTriangle(b, a)
	return side{prepare: drawing(b, x), call: func() error { return blas.Trsv(b.Stream, blas.Lower, blas.NoTrans, blas.NonUnit, a, x) }}
}

func setUpTrsm[T blas.Number](b *bench, c shape) side {
	a, x := operand[T](b, c, c.m, c.m), operand[T](b, c, c.m, c.n)
	randomTriangle(b, a)
	return side{prepare: drawing(b, x), call: func() error {
		return blas.Trsm(b.Stream, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, a, x)
	}}
}

func setUpGemm[T blas.Number](b *bench, c shape) side {
	left, right, product := input[T](b, c, c.m, c.k), input[T](b, c, c.k, c.n), operand[T](b, c, c.m, c.n)
	return side{call: func() error { return blas.Gemm(b.Stream, blas.NoTrans, blas.NoTrans, 1, left, right, 0, product) }}
}

// setUpKron multiplies an m×m matrix by an n×n one.
func setUpKron[T blas.Number](b *bench, c shape) side {
	left, right, product := input[T](b, c, c.m, c.m), input[T](b, c, c.n, c.n), operand[T](b, c, c.m*c.n, c.m*c.n)
	return side{call: func() error { return blas.Kron(b.Stream, left, right, product) }}
}

func setUpTranspose[T blas.Number](b *bench, c shape) side {
	src, dst := input[T](b, c, c.m, c.n), operand[T](b, c, c.n, c.m)
	return side{call: func() error { return blas.Copy(b.Stream, src.T(), dst) }}
}

// setUpNrm2 takes the norm of each row.
func setUpNrm2[T blas.Number](b *bench, c shape) side {
	a, norms := input[T](b, c, c.m, c.n), operand[T](b, c, c.m, 1)
	return side{call: func() error { return blas.Nrm2(b.Stream, a, norms) }}
}

func setUpGetrf[T blas.Number](b *bench, c shape) side {
	a, piv, info := operand[T](b, c, c.m, c.n), matrix[int32](b, c.batch, min(c.m, c.n), 1), matrix[int32](b, c.batch)
	return side{prepare: drawing(b, a), call: func() error { return lapack.Getrf(b.Stream, a, piv, info) }}
}

func setUpGesv[T blas.Number](b *bench, c shape) side {
	a, x := operand[T](b, c, c.m, c.m), operand[T](b, c, c.m, c.n)
	piv, info := matrix[int32](b, c.batch, c.m, 1), matrix[int32](b, c.batch)
	return side{prepare: drawing(b, a, x), call: func() error { return lapack.Gesv(b.Stream, a, piv, x, info) }}
}

func setUpInverse[T blas.Number](b *bench, c shape) side {
	a, inv, info := input[T](b, c, c.m, c.m), operand[T](b, c, c.m, c.m), matrix[int32](b, c.batch)
	return side{call: func() error { return lapack.Inv(b.Stream, a, inv, info) }}
}

func setUpGeqrf[T blas.Number](b *bench, c shape) side {
	a, tau := operand[T](b, c, c.m, c.n), operand[T](b, c, min(c.m, c.n), 1)
	return side{prepare: drawing(b, a), call: func() error { return lapack.Geqrf(b.Stream, a, tau) }}
}

func setUpSVD[R blas.Float, T blas.Number](b *bench, c shape) side {
	k := min(c.m, c.n)
	a, sigma, info := input[T](b, c, c.m, c.n), operand[R](b, c, k, 1), matrix[int32](b, c.batch)
	u, vt := operand[T](b, c, c.m, k), operand[T](b, c, k, c.n)
	return side{call: func() error {
		return lapack.GesvjOf(b.Stream, lapack.ThinVectors, lapack.ThinVectors, a, sigma, u, vt, info)
	}}
}
