package fuse_test

import (
	"fmt"
	"log"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A column and a row broadcast to a matrix, whose diagonal the map clears.
func ExampleNewMap() {
	affinity := fuse.NewMap("affinity", func(e *fuse.Element) {
		x, y, gamma := e.In("x", ptx.F32), e.In("y", ptx.F32), e.Scalar("gamma", ptx.F32)
		k := e.Row().Eq(e.Col()).Select(0, x.Sub(y).AbsSq().Mul(gamma).Neg().Exp())
		e.Out("k", k)
		e.Sum("degree", k)
	})

	s := device.Emulate(ptx.SM90).Stream()
	x, _ := device.Upload(s, []float32{0, 1, 3})
	k, _ := device.New[float32](s, 3, 3)
	degree, _ := device.New[float32](s, 3) // one column, so the sums are those of the rows
	if err := affinity.Run(s, x, x.T(), 0.5, k, degree); err != nil {
		log.Fatal(err)
	}
	elements, _ := device.Download(s, k)
	degrees, _ := device.Download(s, degree)
	fmt.Printf("%.2f\n%.2f\n", elements, degrees)
	// Output:
	// [0.00 0.61 0.01 0.61 0.00 0.14 0.01 0.14 0.00]
	// [0.62 0.74 0.15]
}

// This finds the nearest centre for each point, and never stores the distances. Sum, Nrm2, Max, Min and ArgMax work alike.
func ExampleElement_ArgMin() {
	nearest := fuse.NewMap("nearest", func(e *fuse.Element) {
		e.ArgMin("nearest", e.In("points", ptx.C64).Sub(e.In("centres", ptx.C64)).AbsSq())
	})

	s := device.Emulate(ptx.SM90).Stream()
	points, _ := device.Upload(s, []complex64{1 + 1i, 9, 2 + 8i, -1})
	centres, _ := device.Upload(s, []complex64{0, 10, 10i})
	found, _ := device.New[int32](s, 4)
	if err := nearest.Run(s, points, centres.T(), found); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, found))
	// Output: [0 1 2 0] <nil>
}

// Each of these maps reduces the difference of two vectors, which is never stored.
func ExampleElement_Max() {
	s := device.Emulate(ptx.SM90).Stream()
	x, _ := device.Upload(s, []float64{1, 6, 2})
	y, _ := device.Upload(s, []float64{1, 2, 5})
	run := func(result device.Arg, reduce func(e *fuse.Element, difference builder.Value)) {
		m := fuse.NewMap("difference", func(e *fuse.Element) { reduce(e, e.In("x", ptx.F64).Sub(e.In("y", ptx.F64))) })
		if err := m.Run(s, x, y, result); err != nil {
			log.Fatal(err)
		}
	}
	values, _ := device.New[float64](s, 4)
	where, _ := device.New[int32](s, 1)
	run(values.Row(0), func(e *fuse.Element, d builder.Value) { e.Max("greatest", d) })
	run(values.Row(1), func(e *fuse.Element, d builder.Value) { e.Min("least", d) })
	run(values.Row(2), func(e *fuse.Element, d builder.Value) { e.Nrm2("distance", d) })
	run(values.Row(3), func(e *fuse.Element, d builder.Value) { e.Sum("unequal", d.Eq(0).Select(0, e.Const(ptx.F64, 1))) })
	run(where, func(e *fuse.Element, d builder.Value) { e.ArgMax("where", d) })
	fmt.Println(device.Download(s, values))
	fmt.Println(device.Download(s, where))
	// Output:
	// [4 -3 5 2] <nil>
	// [1] <nil>
}

// A mistake shows without a device. Here an integer index is added to a float.
func ExampleMap_Err() {
	wrong := fuse.NewMap("wrong", func(e *fuse.Element) { e.Out("y", e.In("x", ptx.F32).Add(e.Row())) })
	right := fuse.NewMap("right", func(e *fuse.Element) { e.Out("y", e.In("x", ptx.F32).Add(e.Row().Convert(ptx.F32))) })
	fmt.Println(wrong.Err() != nil, right.Err())
	// Output: true <nil>
}

// A loop counts the steps until a point leaves the Mandelbrot set.
func ExampleElement_Kernel() {
	escape := fuse.NewMap("escape", func(e *fuse.Element) {
		k, c := e.Kernel(), e.In("c", ptx.C64)
		z, steps := k.Var(ptx.C64, 0), k.Var(ptx.S32, 0)
		k.Loop(func() {
			k.BreakIf(z.Get().AbsSq().Gt(4).Or(steps.Get().Eq(100)))
			z.Set(z.Get().MulAdd(z, c))
			steps.Set(steps.Get().Add(1))
		})
		e.Out("steps", steps.Get())
	})

	s := device.Emulate(ptx.SM90).Stream()
	c, _ := device.Upload(s, []complex64{1, 0.5, 1i})
	steps, _ := device.New[int32](s, 3)
	if err := escape.Run(s, c, steps); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download(s, steps))
	// Output: [3 5 100] <nil>
}

func ExampleExp() {
	s := device.Emulate(ptx.SM90).Stream()
	show := func(m device.Matrix[float64], _ error) { // m carries the error
		values, err := device.Download(s, m)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%.3f\n", values)
	}
	x, _ := device.Upload(s, []float64{0.5, 4})
	show(fuse.Exp(s, x))
	show(fuse.Log(s, x))
	show(fuse.Sqrt(s, x))
	show(fuse.Pow(s, x, 3))
	show(fuse.Sin(s, x))
	show(fuse.Cos(s, x))
	show(fuse.Tanh(s, x))
	show(fuse.Floor(s, x))
	show(fuse.Round(s, x))
	// Output:
	// [1.649 54.598]
	// [-0.693 1.386]
	// [0.707 2.000]
	// [0.125 64.000]
	// [0.479 -0.757]
	// [0.878 -0.654]
	// [0.462 0.999]
	// [0.000 4.000]
	// [1.000 4.000]
}

func ExampleAbsOf() {
	s := device.Emulate(ptx.SM90).Stream()
	z, _ := device.Upload(s, []complex64{3 + 4i, -2})
	same, _ := fuse.Abs(s, z)
	moduli, _ := fuse.AbsOf[float32](s, z)
	angles, _ := fuse.AngleOf[float32](s, z)
	fmt.Println(device.Download(s, same))
	fmt.Println(device.Download(s, moduli))
	fmt.Println(device.Download(s, angles))
	// Output:
	// [(5+0i) (2+0i)] <nil>
	// [5 2] <nil>
	// [0.9272952 3.1415927] <nil>
}
