package blas_test

import (
	"cmp"
	"fmt"
	"log"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

func ExampleCopy() {
	s := device.Emulate(ptx.SM90).Stream()
	a, errA := device.Upload(s, []float32{1, 2, 3, 4, 5, 6}, 2, 3)
	transposed, errT := device.New[float32](s, 3, 2)
	if err := cmp.Or(errA, errT, blas.Copy(s, a.T(), transposed)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, transposed))
	// Output: [1 4 2 5 3 6] <nil>
}

// This removes from y its component along x, and no scalar leaves the device.
func ExampleDot() {
	s := device.Emulate(ptx.SM90).Stream()
	x, errX := device.Upload(s, []float64{1, 1, 0})
	y, errY := device.Upload(s, []float64{3, 1, 5})
	scalars, errS := device.New[float64](s, 2)
	alpha, xx := scalars.Row(0), scalars.Row(1)
	err := cmp.Or(errX, errY, errS,
		blas.Dot(s, x, y, alpha),
		blas.Dot(s, x, x, xx),
		blas.Div(s, alpha, xx, alpha),
		blas.SubMul(s, y, alpha, x, y),
	)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, y))
	// Output: [1 -1 5] <nil>
}

// A destination of one row receives the norm of each column, and then divides every row.
func ExampleNrm2() {
	s := device.Emulate(ptx.SM90).Stream()
	a, errA := device.Upload(s, []float64{3, 0, 4, 1e300}, 2, 2)
	norms, errN := device.New[float64](s, 1, 2)
	if err := cmp.Or(errA, errN, blas.Nrm2(s, a, norms), blas.Div(s, a, norms, a)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, a))
	// Output: [0.6 0 0.8 1] <nil>
}

func ExampleGather() {
	s := device.Emulate(ptx.SM90).Stream()
	a, errA := device.Upload(s, []float32{1, 2, 3, 4, 5, 6}, 3, 2)
	index, errI := device.Upload(s, []int32{2, 0, 7})
	rows, errR := device.Zeros[float32](s, 3, 2)
	info, errS := device.New[int32](s, 1)
	if err := cmp.Or(errA, errI, errR, errS, blas.Gather(s, index, a, rows, info)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, rows))
	fmt.Println(device.Download(s, info)) // the third index is out of range
	// Output:
	// [5 6 1 2 0 0] <nil>
	// [3] <nil>
}
