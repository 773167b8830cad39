package gonumgpu_test

import (
	"testing"

	"gonum.org/v1/gonum/blas"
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
