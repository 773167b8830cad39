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
