package lapack_test

import (
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

func ExampleGesvj() {
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	s := d.Stream()
	a, _ := device.Upload(s, []float64{3, 0, 4, 5, 0, 0}, 3, 2)
	sigma, _ := device.New[float64](s, 2)
	u, _ := device.New[float64](s, 3, 2)
	info, _ := device.New[int32](s, 1)

	if err := lapack.Gesvj(s, lapack.ThinVectors, lapack.NoVectors, a, sigma, u, device.Matrix[float64]{}, info); err != nil {
		fmt.Println(err)
	}
	values, _ := device.Download(s, sigma)
	first, _ := device.Download(s, u.Col(0))
	status, _ := device.Download(s, info)
	fmt.Printf("%.4f %.4f %d\n", values, first, status)
	// Output: [6.7082 2.2361] [0.3162 0.9487 0.0000] [0]
}
