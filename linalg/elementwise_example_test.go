package linalg_test

import (
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// This gives each column a mean of 0 and a length of 1. A failed call returns a matrix
// that carries its error, so only the end of a chain needs a check.
func ExampleSub() {
	s := device.Emulate(ptx.SM90).Stream()
	x, _ := device.Upload(s, []float64{1, 10, 2, 10, 3, 40}, 3, 2)
	mean, _ := linalg.Mean(s, x, linalg.PerColumn)
	centred, _ := linalg.Sub(s, x, mean)
	lengths, _ := linalg.Nrm2(s, centred, linalg.PerColumn)
	unit, err := linalg.Div(s, centred, lengths)
	fmt.Printf("%.3f %v\n", device.Formatted(s, unit), err)
	// Output:
	// [[-0.707 -0.408]
	//  [ 0.000 -0.408]
	//  [ 0.707  0.816]] <nil>
}

// A column and a row broadcast to a matrix, and the right side may be a number.
func ExampleAdd() {
	s := device.Emulate(ptx.SM90).Stream()
	v, _ := device.Upload(s, []float32{1, 2})
	table, _ := linalg.Add(s, v, v.T())
	tenfold, _ := linalg.Mul(s, table, 10)
	fmt.Println(device.Download(s, tenfold))
	// Output:
	// [20 30 30 40] <nil>
}

func ExampleSum() {
	s := device.Emulate(ptx.SM90).Stream()
	show := func(m device.Matrix[float64], _ error) { fmt.Println(device.Formatted(s, m)) }
	a, _ := device.Upload(s, []float64{1, -7, 3, 4, 5, 0}, 2, 3)
	show(linalg.Sum(s, a, linalg.PerMember))
	show(linalg.Sum(s, a, linalg.PerColumn))
	show(linalg.SumAbs(s, a, linalg.PerMember))
	show(linalg.Amax(s, a, linalg.PerMember))
	show(linalg.Amin(s, a, linalg.PerMember))
	show(linalg.MaxAbs(s, a, linalg.PerMember))
	show(linalg.Dot(s, a.Row(0), a.Row(1), linalg.PerMember))
	// Output:
	// [[6]]
	// [[ 5 -2  3]]
	// [[20]]
	// [[5]]
	// [[-7]]
	// [[7]]
	// [[-31]]
}

func ExampleArgMax() {
	s := device.Emulate(ptx.SM90).Stream()
	scores, _ := device.Upload(s, []float32{1, -7, 3, 4, 5, 0}, 2, 3)
	best, _ := linalg.ArgMax(s, scores, linalg.PerRow)
	worst, _ := linalg.ArgMin(s, scores, linalg.PerRow)
	fmt.Println(device.Download(s, best))
	fmt.Println(device.Download(s, worst))
	// Output:
	// [2 1] <nil>
	// [1 2] <nil>
}

func ExampleConj() {
	s := device.Emulate(ptx.SM90).Stream()
	z, _ := device.Upload(s, []complex64{3 + 4i, 12i})
	adjoint, _ := linalg.Conj(s, z.T())
	product, _ := linalg.MatMul(s, adjoint, z)
	inner, _ := linalg.Dotc(s, z, z, linalg.PerMember) // the same in one step
	fmt.Println(device.Download(s, adjoint))
	fmt.Println(device.Download(s, product))
	fmt.Println(device.Download(s, inner))
	// Output:
	// [(3-4i) (0-12i)] <nil>
	// [(169+0i)] <nil>
	// [(169+0i)] <nil>
}

// The magnitudes of complex elements are real, and the type argument says which real type.
func ExampleNrm2Of() {
	s := device.Emulate(ptx.SM90).Stream()
	z, _ := device.Upload(s, []complex64{3 + 4i, 12i})
	norm, _ := linalg.Nrm2Of[float32](s, z, linalg.PerMember)
	sum, _ := linalg.SumAbsOf[float32](s, z, linalg.PerMember) // of |re| + |im|
	moduli, _ := linalg.MaxAbsOf[float32](s, z, linalg.PerRow)
	fmt.Println(device.Formatted(s, norm), device.Formatted(s, sum), device.Formatted(s, moduli.T()))
	// Output:
	// [[13]] [[19]] [[ 5 12]]
}

func ExampleConvert() {
	s := device.Emulate(ptx.SM90).Stream()
	counts, _ := device.Upload(s, []int32{1, 2})
	z, _ := linalg.Convert[complex128](s, counts)
	turned, _ := linalg.Mul(s, z, 1+2i)
	im, _ := linalg.Convert[float32](s, device.Imag[float64](turned))
	fmt.Println(device.Download(s, im))
	// Output:
	// [2 4] <nil>
}

func ExampleFull() {
	s := device.Emulate(ptx.SM90).Stream()
	sevens, _ := linalg.Full[float32](s, 7, 2, 3)
	fmt.Println(device.Formatted(s, sevens))
	// Output:
	// [[7 7 7]
	//  [7 7 7]]
}

// A seed gives the same numbers on every device.
func ExampleRand() {
	s := device.Emulate(ptx.SM90).Stream()
	uniform, _ := linalg.Rand[float32](s, 1, 10000)
	normal, _ := linalg.Randn[float32](s, 1, 10000)
	mean, _ := linalg.Mean(s, uniform, linalg.PerMember)
	length, _ := linalg.Nrm2(s, normal, linalg.PerMember)
	deviation, _ := linalg.Div(s, length, 100)
	fmt.Printf("%.1f %.1f\n", device.Formatted(s, mean), device.Formatted(s, deviation))
	// Output:
	// [[0.5]] [[1.0]]
}

func ExampleTriu() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{1, 2, 3, 4}, 2, 2)
	upper, _ := linalg.Triu(s, a, 0)
	below, _ := linalg.Tril(s, a, -1)
	diagonal, _ := linalg.Diag(s, a, 0)
	square, _ := linalg.DiagFlat(s, diagonal, 0)
	fmt.Println(device.Download(s, upper))
	fmt.Println(device.Download(s, below))
	fmt.Println(device.Download(s, square))
	fmt.Println(linalg.Trace(s, a))
	// Output:
	// [1 2 0 4] <nil>
	// [0 0 3 0] <nil>
	// [1 0 0 4] <nil>
	// [5] <nil>
}
