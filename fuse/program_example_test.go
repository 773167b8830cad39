package fuse_test

import (
	"fmt"
	"strings"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Each member fits a line to its own three points. Member 1 has all its points above one x.
func ExampleNewProgram() {
	fit := fuse.NewProgram[float64]("fit", func(m *fuse.Member) {
		points := m.In("points", 3, 2)
		a, y := m.Fill(3, 1, 1).Beside(points.Col(0)), points.Col(1)
		m.Out("line", a.T().Mul(a).Solve(a.T().Mul(y)).T())
	})

	dev := device.Emulate(ptx.SM90) // or device.Open(0)
	defer dev.Close()
	s := dev.Stream()
	points, _ := device.Upload(s, []float64{0, 1, 1, 3, 2, 5, 0, 1, 0, 2, 0, 3}, 2, 3, 2)
	lines, _ := device.New[float64](s, 2, 1, 2)
	err := fit.Run(s, points, lines)
	fmt.Printf("%.3g\n%v\n", device.Formatted(s, lines.Member(0)), err)
	// Output:
	// [[1 2]]
	// fuse: program "fit": member 1: the matrix is singular at pivot 1
}

// Shapes are known while a program is written, so ordinary Go code can depend on them.
func ExampleMatrix_Rows() {
	fuse.NewProgram[float64]("gram", func(m *fuse.Member) {
		a := m.In("a", 5, 3)
		if a.Rows() > a.Cols() {
			a = a.T()
		}
		gram := a.Mul(a.T())
		fmt.Println(gram.String())
		m.Out("gram", gram)
	})
	// Output: 3×3
}

// An exponential moving average, whose weight is a parameter that all members share.
func ExampleMember_EachStep() {
	smooth := fuse.NewProgram[float32]("smooth", func(m *fuse.Member) {
		weight, z, path := m.Common("weight", 1, 1), m.InSequence("z", 1, 1), m.OutSequence("path", 1, 1)
		mean := m.Fill(1, 1, 0)
		m.EachStep(fuse.State{&mean}, func(t fuse.Step) {
			mean = mean.Add(z.At(t).Sub(mean).Times(weight))
			path.Set(t, mean)
		})
	})

	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	weight, _ := device.Upload(s, []float32{0.5})
	z, _ := device.Upload(s, []float32{8, 8, 8, 0}) // one member, with a row for each step
	path, _ := device.New[float32](s, 4)
	err := smooth.Run(s, weight, z, path)
	fmt.Println(device.Formatted(s, path.T()), err)
	// Output: [[  4   6   7 3.5]] <nil>
}

// printResult runs a program of one member that computes one matrix from a.
func printResult[T blas.Number](a []T, rows, cols int, compute func(m *fuse.Member, a fuse.Matrix) fuse.Matrix) {
	var result fuse.Matrix
	p := fuse.NewProgram[T]("example", func(m *fuse.Member) {
		result = compute(m, m.In("a", rows, cols))
		m.Out("result", result)
	})
	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	in, _ := device.Upload(s, a, rows, cols)
	out, _ := device.New[T](s, result.Rows(), result.Cols())
	if err := p.Run(s, in, out); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%.3g\n", device.Formatted(s, out))
}

// Newton's iteration for the square root of a matrix.
func ExampleMember_Repeat() {
	printResult([]float64{5, 4, 4, 5}, 2, 2, func(m *fuse.Member, a fuse.Matrix) fuse.Matrix {
		root := m.Identity(2)
		m.Repeat(8, fuse.State{&root}, func() { root = root.Add(root.Inv().Mul(a)).Scale(0.5) })
		return root
	})
	// Output:
	// [[2 1]
	//  [1 2]]
}

// The softmax of each row.
func ExampleMatrix_Map() {
	printResult([]float32{0, 0, 1, 2}, 2, 2, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix {
		e := a.Map(builder.Value.Exp)
		return e.Zip(e.Sum(linalg.PerRow), func(x, sum builder.Value) builder.Value { return x.Div(sum) })
	})
	// Output:
	// [[  0.5   0.5]
	//  [0.269 0.731]]
}

// The logarithm of a determinant, in two ways.
func ExampleMatrix_Cholesky() {
	printResult([]float64{4, 2, 2, 5}, 2, 2, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix {
		fromFactor := a.Cholesky().Diag().Map(builder.Value.Log).Sum(linalg.PerMember).Scale(2)
		return fromFactor.Beside(a.Det().Map(builder.Value.Log))
	})
	// Output: [[2.77 2.77]]
}

// A least-squares solution by QR, above that of the normal equations. The last column is the right-hand side.
func ExampleMatrix_QR() {
	printResult([]float64{1, 0, 1, 1, 1, 2, 1, 2, 6}, 3, 3, func(_ *fuse.Member, system fuse.Matrix) fuse.Matrix {
		a, b := system.Slice(0, 3, 0, 2), system.Col(2)
		q, r := a.QR()
		byQR, byGram := r.SolveTriangular(blas.Upper, blas.NonUnit, q.H().Mul(b)), a.H().Mul(a).SolvePositive(a.H().Mul(b))
		return byQR.T().Above(byGram.T())
	})
	// Output:
	// [[0.5 2.5]
	//  [0.5 2.5]]
}

// The nearest matrix of rank one.
func ExampleMatrix_SVD() {
	printResult([]float64{3, 1, 1, 3}, 2, 2, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix {
		u, sigma, vh := a.SVD()
		return u.Col(0).Times(sigma.Row(0)).Mul(vh.Row(0))
	})
	// Output:
	// [[2 2]
	//  [2 2]]
}

// The exponential of a symmetric matrix.
func ExampleMatrix_Eigh() {
	printResult([]float64{0, 1, 1, 0}, 2, 2, func(_ *fuse.Member, a fuse.Matrix) fuse.Matrix {
		w, v := a.Eigh()
		return v.Times(w.Map(builder.Value.Exp).T()).Mul(v.H())
	})
	// Output:
	// [[1.54 1.18]
	//  [1.18 1.54]]
}

func ExampleProgram_Queue() {
	factor := fuse.NewProgram[float64]("factor", func(m *fuse.Member) { m.Out("l", m.In("a", 2, 2).Cholesky()) })

	dev := device.Emulate(ptx.SM90)
	defer dev.Close()
	s := dev.Stream()
	a, _ := device.Upload(s, []float64{4, 2, 2, 5, 1, 2, 2, 1}, 2, 2, 2)
	info, _ := device.New[int32](s, 2)
	graph, err := dev.Capture(func(s *device.Stream) error { return factor.Queue(s, info, a, a) })
	fmt.Println(err, s.Replay(graph))
	fmt.Println(fuse.Check(s, info))
	// Output:
	// <nil> <nil>
	// fuse.Check: member 1: the matrix is not positive definite at pivot 1
}

func ExampleProgram_PTX() {
	square := fuse.NewProgram[complex64]("square", func(m *fuse.Member) {
		a := m.In("a", 2, 2)
		m.Out("square", a.Mul(a))
	})
	text, err := square.PTX(ptx.SM90.Class())
	fmt.Println(strings.Contains(text, ".entry square"), err)
	// Output: true <nil>
}
