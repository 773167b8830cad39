package gonumgpu_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/cblas128"
	"gonum.org/v1/gonum/blas/cblas64"
	"gonum.org/v1/gonum/blas/testblas"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/lapack/testlapack"

	"github.com/ptxla/ptxla/gonumgpu"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// onDevice runs test on an implementation that is forced onto the device, and
// checks that kernels ran and that no memory is left in use. The implementation
// is not installed, since gonum's drivers take the installed one for their oracle.
func onDevice(t *testing.T, test func(gonumgpu.Implementation)) {
	t.Helper()
	d := dt.Stream(t).Device()
	test(gonumgpu.New(d, gonumgpu.MinSize(0)))
	if stats := d.Stats(); stats.Launches == 0 || stats.BytesInUse != 0 {
		t.Errorf("got %+v, want launches and no memory in use", stats)
	}
}

func TestGonumsDrivers(t *testing.T) {
	type impl = gonumgpu.Implementation
	for _, c := range []struct {
		name   string
		large  bool
		driver func(*testing.T, impl)
	}{
		{"Dgemm", false, func(t *testing.T, i impl) { testblas.TestDgemm(t, i) }},
		{"Dgemv", false, func(t *testing.T, i impl) { testblas.DgemvTest(t, i) }},
		{"Dtrsm", false, func(t *testing.T, i impl) { testblas.DtrsmTest(t, i) }},
		{"Dsyrk", false, func(t *testing.T, i impl) { testblas.DsyrkTest(t, i) }},
		{"Dtrmm", false, func(t *testing.T, i impl) { testblas.DtrmmTest(t, i) }},
		{"Dtrsv", false, func(t *testing.T, i impl) { testblas.DtrsvTest(t, i) }},
		{"Zgemv", false, func(t *testing.T, i impl) { testblas.ZgemvTest(t, i) }},
		{"Zherk", false, func(t *testing.T, i impl) { testblas.ZherkTest(t, i) }},
		{"Ztrsv", false, func(t *testing.T, i impl) { testblas.ZtrsvTest(t, i) }},
		{"Dgetrf", true, func(t *testing.T, i impl) { testlapack.DgetrfTest(t, i) }},
		{"Dgetrs", true, func(t *testing.T, i impl) { testlapack.DgetrsTest(t, i) }},
		{"Dgetri", true, func(t *testing.T, i impl) { testlapack.DgetriTest(t, i) }},
		{"Dpotrf", true, func(t *testing.T, i impl) { testlapack.DpotrfTest(t, i) }},
		{"Dpotrs", false, func(t *testing.T, i impl) { testlapack.DpotrsTest(t, i) }},
		{"Dpotri", true, func(t *testing.T, i impl) { testlapack.DpotriTest(t, i) }},
		{"Dpocon", false, func(t *testing.T, i impl) { testlapack.DpoconTest(t, i) }},
		{"Dgeqrf", true, func(t *testing.T, i impl) { testlapack.DgeqrfTest(t, i) }},
		{"Dorgqr", true, func(t *testing.T, i impl) { testlapack.DorgqrTest(t, i) }},
		{"Dormqr", true, func(t *testing.T, i impl) { testlapack.DormqrTest(t, i) }},
		{"Dsyev", true, func(t *testing.T, i impl) { testlapack.DsyevTest(t, i) }},
		{"Dgesvd", true, func(t *testing.T, i impl) { testlapack.DgesvdTest(t, i, 1e-13) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.large {
				dt.NeedLarge(t)
			}
			t.Parallel()
			onDevice(t, func(i impl) { c.driver(t, i) })
		})
	}
}

// The routines go through cblas64 and cblas128, and are compared with gonum's own.
func TestComplex(t *testing.T) {
	const n = 19
	a64, a128 := dt.Random[complex64](1, n*n), dt.Random[complex128](1, n*n)
	for i := range n {
		a64[i*n+i] += 20
		a128[i*n+i] += 20
	}
	single := func(c []complex64) {
		a, t := cblas64.General{Rows: n, Cols: n, Stride: n, Data: a64}, cblas64.Triangular{N: n, Stride: n, Data: a64, Uplo: blas.Lower, Diag: blas.NonUnit}
		b, x := cblas64.General{Rows: n, Cols: n, Stride: n, Data: c}, cblas64.Vector{N: n, Inc: n, Data: c}
		cblas64.Gemm(blas.ConjTrans, blas.Trans, 0.01i, a, a, 1-1i, b)
		cblas64.Herk(blas.ConjTrans, 0.01, a, 2, cblas64.Hermitian{N: n, Stride: n, Data: c, Uplo: blas.Upper})
		cblas64.Syrk(blas.Trans, 0.01i, a, 1i, cblas64.Symmetric{N: n, Stride: n, Data: c, Uplo: blas.Lower})
		cblas64.Trmm(blas.Right, blas.ConjTrans, 0.05i, t, b)
		cblas64.Trsm(blas.Left, blas.ConjTrans, 5i, t, b)
		cblas64.Gemv(blas.ConjTrans, 0.1i, a, cblas64.Vector{N: n, Inc: 1, Data: a64}, 2, x)
		cblas64.Trsv(blas.ConjTrans, t, x)
	}
	double := func(c []complex128) {
		a, t := cblas128.General{Rows: n, Cols: n, Stride: n, Data: a128}, cblas128.Triangular{N: n, Stride: n, Data: a128, Uplo: blas.Upper, Diag: blas.NonUnit}
		b := cblas128.General{Rows: n, Cols: n, Stride: n, Data: c}
		cblas128.Gemm(blas.NoTrans, blas.ConjTrans, 0.01i, a, a, 1-1i, b)
		cblas128.Herk(blas.NoTrans, 0.01, a, 2, cblas128.Hermitian{N: n, Stride: n, Data: c, Uplo: blas.Lower})
		cblas128.Syrk(blas.NoTrans, 0.01i, a, 1i, cblas128.Symmetric{N: n, Stride: n, Data: c, Uplo: blas.Upper})
		cblas128.Trmm(blas.Left, blas.ConjTrans, 0.05i, t, b)
		cblas128.Trsm(blas.Right, blas.Trans, 5i, t, b)
	}
	got64, want64, got128, want128 := slices.Clone(a64), slices.Clone(a64), slices.Clone(a128), slices.Clone(a128)
	single(want64)
	double(want128)
	onDevice(t, func(impl gonumgpu.Implementation) {
		cblas64.Use(impl)
		cblas128.Use(impl)
		defer cblas64.Use(cpuBLAS)
		defer cblas128.Use(cpuBLAS)
		single(got64)
		double(got128)
	})
	dt.WantClose(t, got64, want64, 1e-4)
	dt.WantClose(t, got128, want128, 1e-12)
}

// gonum has no drivers for float32, so these compare with its own routines.
func TestFloat32(t *testing.T) {
	const m, n, k, stride = 37, 20, 45, 50
	a, b := dt.Random[float32](1, stride*stride), dt.Random[float32](2, stride*stride)
	for i := range stride {
		a[i*stride+i] = 20
	}
	for name, routine := range map[string]func(impl blas.Float32, c []float32){
		"Sgemm": func(impl blas.Float32, c []float32) {
			impl.Sgemm(blas.Trans, blas.NoTrans, m, n, k, 2, a, stride, b, stride, -1, c, stride)
		},
		"Sgemv": func(impl blas.Float32, c []float32) { impl.Sgemv(blas.Trans, m, n, 2, a, stride, b, -2, 3, c, 3) },
		"Strsm": func(impl blas.Float32, c []float32) {
			impl.Strsm(blas.Right, blas.Upper, blas.NoTrans, blas.NonUnit, m, n, 2, a, stride, c, stride)
		},
		"Ssyrk": func(impl blas.Float32, c []float32) {
			impl.Ssyrk(blas.Lower, blas.Trans, m, k, 2, b, stride, -1, c, stride)
		},
		"Strmm": func(impl blas.Float32, c []float32) {
			impl.Strmm(blas.Right, blas.Upper, blas.Trans, blas.Unit, m, n, 2, a, stride, c, stride)
		},
		"Strsv": func(impl blas.Float32, c []float32) {
			impl.Strsv(blas.Lower, blas.Trans, blas.NonUnit, m, a, stride, c, -3)
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := dt.Random[float32](3, stride*stride), dt.Random[float32](3, stride*stride)
			routine(cpuBLAS, want)
			onDevice(t, func(impl gonumgpu.Implementation) { routine(impl, got) })
			for i := range got {
				if !scalar.EqualWithinAbs(float64(got[i]), float64(want[i]), 1e-4) {
					t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
				}
			}
		})
	}
}
