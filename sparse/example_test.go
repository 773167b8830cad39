package sparse_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/sparse"
)

func must[V any](v V, err error) V {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func ExampleAnalyze() {
	dev := device.Emulate(ptx.SM90) // device.Open(0) for a GPU
	defer dev.Close()
	s := dev.Stream()

	//	2  .  .
	//	1  4  .
	//	3 -1  5
	a := must(sparse.UploadCSR(s, 3, 3, []int32{0, 1, 3, 6}, []int32{0, 0, 1, 0, 1, 2}, []float64{2, 1, 4, 3, -1, 5}))
	plan := must(sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a))
	b := must(device.Upload(s, []float64{2, 9, 16}))
	if err := plan.Solve(s, b); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(device.Download(s, b)), "in", plan.Levels(), "levels")

	// New values need no new analysis.
	values := must(device.Upload(s, []float64{1, 0, 2, 0, 0, 3}))
	if err := errors.Join(a.SetValues(s, values), plan.Update(s, a), plan.Solve(s, b)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(device.Download(s, b)))
	// Output:
	// [1 2 3] in 3 levels
	// [1 1 1]
}

func ExampleSpMV() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()

	// The two entries at (0, 2) are added up.
	a := must(sparse.UploadTriplets(s, 2, 3, []int{1, 0, 0, 0}, []int{1, 2, 0, 2}, []float32{-3, 1, 1, 1}))
	x, y := must(device.Upload(s, []float32{1, 2, 3})), must(device.New[float32](s, 2))
	if err := sparse.SpMV(s, sparse.NoTrans, 1, a, x, 0, y); err != nil {
		log.Fatal(err)
	}
	fmt.Println(a, must(device.Download(s, y)))
	// Output: 2×3 f32, 3 entries [7 -6]
}

func ExampleILU0() {
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()

	//	2  1  .
	//	4  6  2
	//	.  4  3
	lu := must(sparse.UploadCSR(s, 3, 3, []int32{0, 2, 5, 7}, []int32{0, 1, 0, 1, 2, 1, 2}, []float64{2, 1, 4, 6, 2, 4, 3}))
	lower := must(sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.Unit, lu))
	info := must(device.New[int32](s, 1))
	if err := errors.Join(sparse.ILU0(s, lower, lu, info), lower.Update(s, lu)); err != nil {
		log.Fatal(err)
	}
	upper := must(sparse.Analyze(s, sparse.Upper, sparse.NoTrans, sparse.NonUnit, lu))

	b := must(device.Upload(s, []float64{4, 22, 17}))
	if err := errors.Join(lower.Solve(s, b), upper.Solve(s, b)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(device.Download(s, lu.Values())), must(device.Download(s, b)))
	// Output: [2 1 2 4 2 1 1] [1 2 3]
}
