package gonumgpu_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/gonumgpu"
	"github.com/ptxla/ptxla/ptx"
)

func Example() {
	dev := device.Emulate(ptx.SM90) // or device.Open(0)
	impl := gonumgpu.New(dev, gonumgpu.MinSize(0))
	blas64.Use(impl)
	blas32.Use(impl)
	lapack64.Use(impl)

	var x mat.Dense
	if err := x.Solve(mat.NewDense(2, 2, []float64{2, 1, 1, 1}), mat.NewDense(2, 1, []float64{4, 3})); err != nil {
		log.Fatal(err)
	}
	fmt.Println(x.RawMatrix().Data, dev.Stats().Launches > 0)

	blas64.Use(cpuBLAS)
	blas32.Use(cpuBLAS)
	lapack64.Use(cpuLAPACK)
	// Output: [1 2] true
}
