package krylov_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/sparse"
)

// tridiagonal returns the matrix with 4 on its diagonal, -1 below that and above above it, and b = A·(1, 2, 3).
func tridiagonal(s *device.Stream, above float64) (a *sparse.CSR[float64], b, x device.Matrix[float64]) {
	a, _ = sparse.UploadCSR(s, 3, 3, []int{0, 2, 5, 7}, []int{0, 1, 0, 1, 2, 1, 2}, []float64{4, above, -1, 4, above, -1, 4})
	b, _ = device.Upload(s, []float64{4 + 2*above, 7 + 3*above, 10})
	x, _ = device.Zeros[float64](s, 3)
	return a, b, x
}

func ExampleCG() {
	dev := device.Emulate(ptx.SM90) // or device.Open(0)
	defer dev.Close()
	s := dev.Stream()
	a, b, x := tridiagonal(s, -1)

	jacobi, _ := krylov.Jacobi(s, a) // a failure is carried to the solver
	result, err := krylov.CG(s, a, b, x, krylov.PreconditionedBy(jacobi), krylov.Tolerance(1e-12))
	solution, _ := device.Download(s, x)
	fmt.Printf("%.6f after %d iterations, error %v\n", solution, result.Iterations, err)
	// Output: [1.000000 2.000000 3.000000] after 3 iterations, error <nil>
}

// A tridiagonal matrix has no fill, so its incomplete factors are exact.
func ExampleIC0() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	a, b, x := tridiagonal(s, -1)

	m, _ := krylov.IC0(s, a, 0)
	defer m.Free()
	result, err := krylov.CG(s, a, b, x, krylov.PreconditionedBy(m))
	fmt.Println(result.Iterations, err)
	// Output: 1 <nil>
}

func ExampleBiCGSTAB() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	a, b, x := tridiagonal(s, 2)

	blocks, _ := krylov.BlockJacobi(s, a, 2)
	_, err := krylov.BiCGSTAB(s, a, b, x, krylov.PreconditionedBy(blocks), krylov.MaxIterations(1))
	fmt.Println(errors.Is(err, krylov.ErrNoConvergence))

	factors, _ := krylov.ILU0(s, a)
	_, err = krylov.BiCGSTAB(s, a, b, x, krylov.PreconditionedBy(factors)) // goes on from x
	solution, _ := device.Download(s, x)
	fmt.Printf("%.6f %v\n", solution, err)
	// Output:
	// true
	// [1.000000 2.000000 3.000000] <nil>
}

func ExampleGMRES() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	a, _ := device.Upload(s, []complex128{2, 1i, 0, 1}, 2, 2)
	b, _ := device.Upload(s, []complex128{1 + 3i, 1 + 1i})
	x, _ := device.Zeros[complex128](s, 2)

	// This is A + I, which is never formed.
	shifted := krylov.Func[complex128](func(s *device.Stream, x, y device.Matrix[complex128]) error {
		return errors.Join(krylov.Dense(a).Apply(s, x, y), blas.Axpy(s, 1, x, y))
	})
	_, err := krylov.GMRES(s, shifted, b, x, krylov.Restart(10))
	solution, _ := device.Download(s, x)
	fmt.Printf("%.3f %v\n", solution, err)
	// Output: [(0.500+0.833i) (0.500+0.500i)] <nil>
}

func ExampleWatch() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	a, b, x := tridiagonal(s, -1)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	result, err := krylov.CG(s, a, b, x, krylov.Context(ctx), krylov.Watch(1, func(r krylov.Result) {
		if r.Residual < 0.5 {
			cancel()
		}
	}))
	fmt.Println(result.Iterations, errors.Is(err, context.Canceled))
	// Output: 2 true
}
