package gonumgpu_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/gonumgpu"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// BenchmarkCrossover times each routine on either side, copies included, to find where the device starts to pay.
func BenchmarkCrossover(b *testing.B) {
	dt.NeedLarge(b)
	d := dt.Stream(b).Device()
	cubic, quadratic := []int{16, 32, 48, 64, 96, 128, 192}, []int{1024, 4096}
	type impl = gonumgpu.Implementation
	for _, routine := range []struct {
		name  string
		sizes []int
		call  func(i impl, n int, a, x, y, work []float64)
	}{
		{"gemm", cubic, func(i impl, n int, a, x, y, _ []float64) {
			i.Dgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, a, n, x, n, 0, y, n)
		}},
		{"trsm", cubic, func(i impl, n int, a, x, _, _ []float64) {
			i.Dtrsm(blas.Left, blas.Lower, blas.NoTrans, blas.Unit, n, n, 1, a, n, x, n)
		}},
		{"getrf", cubic, func(i impl, n int, _, x, _, _ []float64) { i.Dgetrf(n, n, x, n, make([]int, n)) }},
		{"potrf", cubic, func(i impl, n int, _, x, _, _ []float64) {
			for d := range n {
				x[d*n+d] = float64(n)
			}
			i.Dpotrf(blas.Upper, n, x, n)
		}},
		{"pocon", []int{128, 256, 512, 1024}, func(i impl, n int, a, _, _, work []float64) {
			for d := range n {
				a[d*n+d] = float64(n)
			}
			i.Dpocon(blas.Upper, n, a, n, float64(n*n), work, make([]int, n))
		}},
		{"geqrf", cubic, func(i impl, n int, _, x, y, work []float64) { i.Dgeqrf(n, n, x, n, y[:n], work, len(work)) }},
		{"gesvd", cubic[:4], func(i impl, n int, _, x, y, work []float64) {
			i.Dgesvd(lapack.SVDStore, lapack.SVDStore, n, n, x, n, make([]float64, n), y, n, make([]float64, n*n), n, work, len(work))
		}},
		{"syev", cubic[:4], func(i impl, n int, _, x, y, work []float64) {
			i.Dsyev(lapack.EVCompute, blas.Upper, n, x, n, y, work, len(work))
		}},
		{"gemv", quadratic, func(i impl, n int, a, x, y, _ []float64) { i.Dgemv(blas.NoTrans, n, n, 1, a, n, x, 1, 0, y, 1) }},
		{"trsv", quadratic, func(i impl, n int, a, x, _, _ []float64) { i.Dtrsv(blas.Lower, blas.NoTrans, blas.Unit, n, a, n, x, 1) }},
	} {
		for _, n := range routine.sizes {
			a, x, y, work := dt.Random[float64](1, n*n), make([]float64, min(n*n, 1<<16)), make([]float64, min(n*n, 1<<16)), make([]float64, 200*n)
			for side, from := range map[string]int{"cpu": math.MaxInt, "gpu": 0} {
				call := func() {
					copy(x, a)
					routine.call(gonumgpu.New(d, gonumgpu.MinSize(from)), n, a, x, y, work)
				}
				b.Run(fmt.Sprint(routine.name, "/", n, "/", side), func(b *testing.B) {
					for call(); b.Loop(); {
						call()
					}
				})
			}
		}
	}
}

// BenchmarkMat times code on package mat at n = 2000, with and without the adapter.
func BenchmarkMat(b *testing.B) {
	dt.NeedLarge(b)
	const n = 2000
	impl, x, y := gonumgpu.New(dt.Stream(b).Device()), randomDense(1, n, n), randomDense(2, n, n)
	for _, job := range matJobs {
		loop := func(b *testing.B) {
			for b.Loop() {
				job.run(b, x, y, &mat.Dense{})
			}
		}
		b.Run(job.name+"/gpu", func(b *testing.B) {
			installed(impl, func() {
				job.run(b, x, y, &mat.Dense{}) // compiles the kernels
				loop(b)
			})
		})
		b.Run(job.name+"/cpu", loop)
	}
}
