package lapack_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// Factor once, and solve with the matrix and with its transpose.
func ExampleGetrf() {
	s := device.Emulate(ptx.SM90).Stream() // on a GPU: device.Open(0)
	a, errA := device.Upload(s, []float64{1, 3, 2, 4}, 2, 2)
	b, errB := device.Upload(s, []float64{7, 5, 10, 11}, 2, 2)
	piv, errPiv := device.New[int32](s, 2)
	info, errInfo := device.New[int32](s, 1)
	if err := errors.Join(errA, errB, errPiv, errInfo,
		lapack.Getrf(s, a, piv, info),
		lapack.Getrs(s, blas.NoTrans, a, piv, b.Col(0)),
		lapack.Getrs(s, blas.Trans, a, piv, b.Col(1)),
	); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, info))
	fmt.Println(device.Download(s, piv))
	fmt.Println(device.Download(s, a))
	fmt.Println(device.Download(s, b.T()))
	// Output:
	// [0] <nil>
	// [1 1] <nil>
	// [2 4 0.5 1] <nil>
	// [1 2 1 2] <nil>
}
