package linalg_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// The second member is not positive definite, which does not spoil the first.
func ExampleCholesky() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{4, 2, 2, 5, 1, 2, 2, 1}, 2, 2, 2)
	l, err := linalg.Cholesky(s, a)
	fmt.Println(device.Formatted(s, l.Member(0)))
	var failed *linalg.MemberError
	if errors.As(err, &failed) {
		fmt.Println(failed.Member, failed.Pivot, errors.Is(err, linalg.ErrNotPositiveDefinite))
	}
	// Output:
	// [[2 0]
	//  [1 2]]
	// 1 1 true
}

func ExampleNewCholesky() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{4, 2, 2, 5}, 2, 2)
	b, _ := device.Upload(s, []float64{8, 12})
	f, err := linalg.NewCholesky(s, a)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Free()
	x, _ := f.Solve(s, b)
	inverse, _ := f.Inv(s)
	logDet, _ := f.LogDet(s)
	rcond, _ := f.Rcond(s)
	fmt.Println(device.Download(s, f.L()))
	fmt.Println(device.Download(s, x))
	fmt.Println(device.Download(s, inverse))
	fmt.Printf("%.3f %.1f\n", logDet, rcond)
	// Output:
	// [2 0 1 2] <nil>
	// [1 2] <nil>
	// [0.3125 -0.125 -0.125 0.25] <nil>
	// [2.773] [0.3]
}

func ExampleInv() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{2, 1, 0, 4}, 2, 2)
	inverse, _ := linalg.Inv(s, a)
	fmt.Println(device.Formatted(s, inverse))
	fmt.Println(linalg.Det(s, a))
	// Output:
	// [[   0.5 -0.125]
	//  [     0   0.25]]
	// [8] <nil>
}

// The determinant, -10⁴⁰⁰, is beyond float64, but its logarithm is not.
func ExampleSlogDet() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{0, 1e200, 1e200, 0}, 2, 2)
	sign, logAbs, err := linalg.SlogDet(s, a)
	fmt.Printf("%v %.2f %v\n", sign, logAbs, err)
	// Output:
	// [-1] [921.03] <nil>
}

// One factorization serves A, Aᵀ and Aᴴ.
func ExampleLU_SolveConjTransposed() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []complex128{1, 1i, 0, 2}, 2, 2)
	b, _ := device.Upload(s, []complex128{1, 2})
	f, err := linalg.NewLU(s, a)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Free()
	transposed, _ := f.SolveTransposed(s, b)
	adjoint, _ := f.SolveConjTransposed(s, b)
	fmt.Println(device.Download(s, transposed.Row(1)))
	fmt.Println(device.Download(s, adjoint.Row(1)))
	rcond, err := linalg.RcondOf[float64](s, f)
	fmt.Printf("%.1f %v\n", rcond, err)
	// Output:
	// [(1-0.5i)] <nil>
	// [(1+0.5i)] <nil>
	// [0.3] <nil>
}

func ExampleLU_Factors() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{1, 3, 2, 2}, 2, 2)
	f, err := linalg.NewLU(s, a)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Free()
	lu, piv := f.Factors()
	det, _ := f.Det(s)
	sign, logAbs, _ := f.SlogDet(s)
	rcond, _ := f.Rcond(s)
	fmt.Println(device.Formatted(s, lu), device.Formatted(s, piv.T()))
	fmt.Printf("%v %v %.3f %.1f\n", det, sign, logAbs, rcond)
	// Output:
	// [[  2   2]
	//  [0.5   2]] [[1 1]]
	// [-4] [-1] [1.386] [0.2]
}

// Only the named triangle is read.
func ExampleSolveTriangular() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{2, 99, 1, 4}, 2, 2)
	b, _ := device.Upload(s, []float64{2, 9})
	x, _ := linalg.SolveTriangular(s, blas.Lower, blas.NoTrans, blas.NonUnit, a, b)
	fmt.Println(device.Download(s, x))
	// Output:
	// [1 2] <nil>
}

// The factors are float32, and the solution has the digits of float64.
func ExampleSolveRefined() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{3, 1, 1, 5}, 2, 2)
	b, _ := device.Upload(s, []float64{1, 0})
	x, err := linalg.SolveRefined(s, a, b)
	fmt.Printf("%.13f %v\n", device.Formatted(s, x.T()), err)
	// Output:
	// [[ 0.3571428571429 -0.0714285714286]] <nil>
}

func ExampleQR() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{3, 4}, 2, 1)
	q, r, _ := linalg.QR(s, a)
	fmt.Printf("%.1f %.1f\n", device.Formatted(s, q.T()), device.Formatted(s, r))
	square, tall, _ := linalg.QR(s, a, linalg.FullQ())
	_, alone, err := linalg.QR(s, a, linalg.WithoutQ())
	fmt.Println(square, tall, alone, err)
	// Output:
	// [[-0.6 -0.8]] [[-5.0]]
	// 2×2 f64 2×1 f64 1×1 f64 <nil>
}
