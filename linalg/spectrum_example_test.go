package linalg_test

import (
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// Singular values up to the tolerance count as zero.
func ExamplePinv() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{2, 0, 0, 0.001}, 2, 2)
	inverse, _ := linalg.Pinv(s, a, linalg.Rtol(0.01))
	fmt.Printf("%.1f\n", device.Formatted(s, inverse.Diag(0).T()))
	fmt.Println(linalg.Rank(s, a))
	fmt.Println(linalg.Rank(s, a, linalg.Atol(0.01)))
	// Output:
	// [[0.5 0.0]]
	// [2] <nil>
	// [1] <nil>
}

func ExampleNorm() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{3, 0, 0, -4}, 2, 2)
	fmt.Println(linalg.Norm(s, a, linalg.Frobenius))
	fmt.Println(linalg.Norm(s, a, linalg.Nuclear))
	cond, err := linalg.Cond(s, a)
	fmt.Printf("%.3f %v\n", cond, err)
	// Output:
	// [5] <nil>
	// [7] <nil>
	// [1.333] <nil>
}

func ExampleNormOf() {
	s := device.Emulate(ptx.SM90).Stream()
	z, _ := device.Upload(s, []complex64{3 + 4i, 0, 0, 1i}, 2, 2)
	norm, _ := linalg.NormOf[float32](s, z, linalg.One)
	cond, err := linalg.CondOf[float32](s, z)
	fmt.Printf("%.3f %.3f %v\n", norm, cond, err)
	// Output:
	// [5.000] [5.000] <nil>
}

func ExampleFullVectors() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := linalg.Randn[float64](s, 1, 5, 2)
	u, sigma, _, _ := linalg.SVD(s, a, linalg.FullVectors(), linalg.WithoutVT())
	_, _, vt, err := linalg.SVD(s, a, linalg.WithoutU())
	fmt.Println(u, sigma, vt, err)
	// Output:
	// 5×5 f64 2×1 f64 2×2 f64 <nil>
}

// A Hermitian matrix has real eigenvalues. Only its lower triangle is read.
func ExampleEighOf() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []complex128{2, 0, 1i, 2}, 2, 2)
	w, _, _ := linalg.EighOf[float64](s, a)
	largest, v, err := linalg.EighOf[float64](s, a, linalg.IndexRange(1, 2))
	fmt.Printf("%.3f %.3f %v %v\n", device.Formatted(s, w.T()), device.Formatted(s, largest), v, err)
	// Output:
	// [[1.000 3.000]] [[3.000]] 2×1 c128 <nil>
}

func ExampleGeneralizedEighOf() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []complex128{2, 0, 1i, 2}, 2, 2)
	b, _ := device.Upload(s, []complex128{4, 0, 0, 4}, 2, 2)
	w, _, err := linalg.GeneralizedEighOf[float64](s, a, b)
	fmt.Printf("%.3f %v\n", device.Formatted(s, w.T()), err)
	// Output:
	// [[0.250 0.750]] <nil>
}
