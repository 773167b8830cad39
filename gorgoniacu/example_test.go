//go:build gorgonia

package gorgoniacu_test

import (
	"fmt"
	"log"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/gorgoniacu"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func Example() {
	// What a program on cu has already: a context, a stream and data.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ctx := must(cu.Device(0).MakeContext(cu.SchedAuto))
	stream := must(cu.MakeStream(cu.NonBlocking))
	augmented := []float64{2, 0, 2, 1, 4, 9}
	ptr := must(cu.MemAlloc(48))
	check(cu.MemcpyHtoDAsync(ptr, unsafe.Pointer(&augmented[0]), 48, stream))

	dev := must(gorgoniacu.New(ctx, stream))
	m := must(gorgoniacu.Wrap[float64](dev.Stream(), ptr, 2, 3))
	check(blas.Trsv(dev.Stream(), blas.Lower, blas.NoTrans, blas.NonUnit, m.Slice(0, 2, 0, 2), m.Col(2)))
	check(cu.MemcpyDtoHAsync(unsafe.Pointer(&augmented[0]), gorgoniacu.Ptr(m), 48, stream))
	check(dev.Close())

	// They are all still the program's.
	check(stream.Synchronize())
	check(cu.MemFree(ptr))
	check(stream.Destroy())
	check(ctx.Destroy())
	fmt.Println(augmented[2], augmented[5])
	// Output: 1 2
}
