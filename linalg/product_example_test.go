package linalg_test

import (
	"cmp"
	"fmt"
	"log"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

func ExampleKron() {
	s := device.Emulate(ptx.SM90).Stream()
	eye, errEye := linalg.Eye[float64](s, 2)
	row, errRow := device.Upload(s, []float64{3, 4}, 1, 2)
	blocks, err := linalg.Kron(s, eye, row)
	if err := cmp.Or(errEye, errRow, err); err != nil {
		log.Fatal(err)
	}
	fmt.Println(blocks)
	fmt.Println(device.Download(s, blocks))
	// Output:
	// 2×4 f64
	// [3 4 0 0 0 0 3 4] <nil>
}

func ExampleKhatriRao() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{1, 10}, 1, 2)
	b, _ := device.Upload(s, []float64{1, 2, 3, 4}, 2, 2)
	product, _ := linalg.KhatriRao(s, a, b)
	fmt.Println(device.Formatted(s, product))
	// Output:
	// [[ 1 20]
	//  [ 3 40]]
}

// Neither call forms the 4×4 product of the factors.
func ExampleKronMul() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{1, 0, 0, 2}, 2, 2)
	b, _ := device.Upload(s, []float64{1, 1, 0, 1}, 2, 2)
	x, _ := device.Upload(s, []float64{1, 2, 3, 4})
	factors := []device.Matrix[float64]{a, b}
	y, _ := linalg.KronMul(s, factors, x)
	back, _ := linalg.KronSolve(s, factors, y)
	fmt.Println(device.Download(s, y))
	fmt.Println(device.Download(s, back))
	// Output:
	// [3 2 14 8] <nil>
	// [1 2 3 4] <nil>
}

// With factors of ones, the result has the sum of each slice of the 2×2×2 tensor.
func ExampleMTTKRP() {
	s := device.Emulate(ptx.SM90).Stream()
	tensor, _ := device.Upload(s, []float64{1, 2, 3, 4, 5, 6, 7, 8})
	ones, _ := linalg.Full(s, 1.0, 2, 1)
	sums, _ := linalg.MTTKRP(s, tensor, []device.Matrix[float64]{ones, ones, ones}, 0)
	fmt.Println(device.Download(s, sums))
	// Output:
	// [10 26] <nil>
}
