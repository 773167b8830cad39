package builder_test

import (
	"fmt"
	"log"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// RowDot emits y[i] = Σ a[i,j]·x[j], one warp per row.
func RowDot(t ptx.Type) *builder.Kernel {
	k := builder.New("rowdot")
	m, n := k.Param("m", ptx.S32), k.Param("n", ptx.S32)
	a, lda := k.Ptr("a", t), k.Param("lda", ptx.S64)
	x, y := k.Ptr("x", t), k.Ptr("y", t)

	i, lane := k.GlobalID().Shr(5), k.Lane()
	k.ReturnIf(i.Ge(m)) // Whole warps leave, so shuffles stay full.
	row := a.Offset(i, lda)

	acc := k.Var(t, 0)
	k.For(lane, n, 32, func(j builder.Value) {
		acc.Set(row.Load(j).MulAdd(x.Load(j), acc.Get()))
	})
	sum := k.WarpSum(acc.Get())
	k.If(lane.Eq(0), func() { y.Store(i, sum) })
	return k
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func Example() {
	dev := device.Emulate(ptx.SM90) // or device.Open(0)
	defer dev.Close()
	s := dev.Stream()

	a := must(device.Upload(s, []float32{1, 2, 3, 4, 5, 6}, 2, 3))
	x := must(device.Upload(s, []float32{1, 10, 100}))
	y := must(device.New[float32](s, 2))
	if err := s.Launch(RowDot(ptx.F32), device.Grid{X: 1, Threads: 128}, 2, 3, a, 3, x, y); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(device.Download(s, y)))
	// Output: [321 654]
}

func ExampleKernel_PTX() {
	k := builder.New("double")
	k.Doc("Doubles x.", "one block")
	x := k.Ptr("x", ptx.F32, "a value for each thread").At(k.ThreadID())
	x.Store(0, x.Load(0).Mul(2))
	fmt.Print(must(k.PTX(ptx.SM75)))
	// Output:
	// // Kernel double
	// //
	// // Doubles x.
	// //
	// // Launch
	// //   grid:  one block
	// //   block: any number of threads along x
	// //   dynamic shared memory: 0 bytes
	// //
	// // Arguments
	// //   x  f32*  a value for each thread
	//
	// .version 6.3
	// .target sm_75
	// .address_size 64
	//
	// .visible .entry double(
	// 	.param .u64 $arg_x
	// )
	// .pragma "nounroll";
	// {
	// 	.reg .b32 %r<1>;
	// 	.reg .b64 %rd<3>;
	// 	.reg .f32 %f<2>;
	//
	// 	ld.param.s64 %rd0, [$arg_x];
	// 	cvta.to.global.u64 %rd1, %rd0;
	// 	mov.u32 %r0, %tid.x;
	// 	mad.wide.s32 %rd2, %r0, 4, %rd1;
	// 	ld.global.f32 %f0, [%rd2];
	// 	mul.rn.f32 %f1, %f0, 0f40000000;
	// 	st.global.f32 [%rd2], %f1;
	// 	ret;
	// }
}
