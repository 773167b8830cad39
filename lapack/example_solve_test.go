package lapack_test

import (
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

func ExampleGesv() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{1, 1, 2, 1}, 2, 2)
	b, _ := device.Upload(s, []float64{3, 4})
	piv, _ := device.New[int32](s, 2)
	info, _ := device.New[int32](s, 1)
	if err := lapack.Gesv(s, a, piv, b, info); err != nil {
		panic(err)
	}
	fmt.Println(device.Download(s, b))
	// Output: [1 2] <nil>
}

func ExampleInv() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{2, 1, 1, 1 /**/, 1, 2, 2, 4}, 2, 2, 2)
	info, _ := device.New[int32](s, 2)
	if err := lapack.Inv(s, a, a, info); err != nil {
		panic(err)
	}
	fmt.Println(device.Download(s, a))
	fmt.Println(device.Download(s, info))
	// Output:
	// [1 -1 -1 2 NaN NaN NaN NaN] <nil>
	// [0 2] <nil>
}
