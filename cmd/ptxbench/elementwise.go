package main

import (
	"cmp"
	"math/cmplx"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/ptx/builder"
)

// streamCase is a batch of operands for an elementwise routine or a reduction.
type streamCase struct {
	name              string
	batch, rows, cols int
	pad               int  // elements between rows
	turned            bool // the first input is column-major
}

var (
	streamPacked = streamCase{"8192x4096", 1, 8192, 4096, 0, false}
	streamPadded = streamCase{"24001x37x37+2", 24001, 37, 37, 2, false}
	streamTurned = streamCase{"8191x4097t", 1, 8191, 4097, 0, true}
)

// streamRoutine is a routine whose peer is a copy of as many bytes.
type streamRoutine[T blas.Number] struct {
	op      string
	inputs  int
	cases   []streamCase
	call    func(s *device.Stream, x []device.Matrix[T], dst device.Matrix[T]) error
	element func(x []complex128) complex128     // of the result, or the term of a reduction
	reduce  func(terms []complex128) complex128 // of each row, or nil
}

const streamAlpha = 0.75

func streamRoutines[T blas.Number]() []streamRoutine[T] {
	type matrix = device.Matrix[T]
	t := device.TypeOf[T]()
	two, three := []streamCase{streamPacked, streamPadded}, []streamCase{streamPacked, streamPadded, streamTurned}
	ofX := func(f func(s *device.Stream, x, dst matrix) error) func(*device.Stream, []matrix, matrix) error {
		return func(s *device.Stream, x []matrix, dst matrix) error { return f(s, x[0], dst) }
	}
	ofXY := func(f func(s *device.Stream, x, y, dst matrix) error) func(*device.Stream, []matrix, matrix) error {
		return func(s *device.Stream, x []matrix, dst matrix) error { return f(s, x[0], x[1], dst) }
	}
	alpha := scalar.From[T](streamAlpha + 0.5i)
	withAlpha := func(f func(*device.Stream, matrix, T, matrix) error) func(*device.Stream, []matrix, matrix) error {
		return func(s *device.Stream, x []matrix, dst matrix) error { return f(s, x[0], alpha, dst) }
	}
	ofThree := func(define func(e *fuse.Element, v builder.Value)) func(*device.Stream, []matrix, matrix) error {
		m := fuse.NewMap("three_inputs", func(e *fuse.Element) {
			a, b, c := e.In("a", t), e.In("b", t), e.In("c", t)
			define(e, a.Mul(e.Scalar("alpha", t)).Exp().MulAdd(b, c))
		})
		return func(s *device.Stream, x []matrix, dst matrix) error { return m.Run(s, x[0], x[1], x[2], alpha, dst) }
	}
	wide := scalar.Wide(alpha)
	itself, mapped := func(x []complex128) complex128 { return x[0] }, func(x []complex128) complex128 { return cmplx.Exp(wide*x[0])*x[1] + x[2] }
	return []streamRoutine[T]{
		{"map", 3, three, ofThree(func(e *fuse.Element, v builder.Value) { e.Out("dst", v) }), mapped, nil},
		{"map-sum", 3, two, ofThree(func(e *fuse.Element, v builder.Value) { e.Sum("dst", v) }), mapped, sumOf},
		{"copy", 1, three, ofX(blas.Copy[T]), itself, nil},
		{"conj", 1, three, ofX(blas.Conj[T]), func(x []complex128) complex128 { return cmplx.Conj(x[0]) }, nil},
		{"fill", 0, two, func(s *device.Stream, _ []matrix, dst matrix) error { return blas.Fill(s, alpha, dst) }, func([]complex128) complex128 { return wide }, nil},
		{"mul-scalar", 1, two, withAlpha(blas.MulScalar[T]), func(x []complex128) complex128 { return x[0] * wide }, nil},
		{"add-scalar", 1, two, withAlpha(blas.AddScalar[T]), func(x []complex128) complex128 { return x[0] + wide }, nil},
		{"div-scalar", 1, two, withAlpha(blas.DivScalar[T]), func(x []complex128) complex128 { return x[0] / wide }, nil},
		{"mul", 2, two, ofXY(blas.Mul[T]), func(x []complex128) complex128 { return x[0] * x[1] }, nil},
		{"div", 2, two, ofXY(blas.Div[T]), func(x []complex128) complex128 { return x[0] / x[1] }, nil},
		{"dotc", 2, two, ofXY(blas.Dotc[T]), func(x []complex128) complex128 { return cmplx.Conj(x[0]) * x[1] }, sumOf},
		{"nrm2", 1, two, ofX(blas.Nrm2[T]), func(x []complex128) complex128 { return cmplx.Conj(x[0]) * x[0] },
			func(squares []complex128) complex128 { return cmplx.Sqrt(sumOf(squares)) }},
		{"maxabs", 1, two, ofX(blas.MaxAbs[T]), func(x []complex128) complex128 { return complex(cmplx.Abs(x[0]), 0) },
			func(sizes []complex128) complex128 {
				return slices.MaxFunc(sizes, func(a, b complex128) int { return cmp.Compare(real(a), real(b)) })
			}},
	}
}

// sumOf adds pairwise, so that the reference is as accurate as the kernels.
func sumOf(terms []complex128) complex128 {
	return kernels.Fold(terms, func(a, b complex128) complex128 { return a + b })
}

// elementwiseRows time the elementwise routines, fuse's maps and the reductions of rows against the speed of memory.
func elementwiseRows() []row {
	return slices.Concat(streamRows[float32](), streamRows[float64](), streamRows[complex64](), streamRows[complex128]())
}

func streamRows[T blas.Number]() (rows []row) {
	t := device.TypeOf[T]()
	for _, r := range streamRoutines[T]() {
		for _, c := range r.cases {
			if r.op != "conj" || t.IsComplex() {
				rows = append(rows, comparison(r.op, t.String(), c.name, "traffic", func(b *bench) (result, error) {
					ours, elements := r.setUp(b, c)
					return b.compare(traffic(b, elements*t.Size()), ours)
				}))
			}
		}
	}
	return rows
}

// setUp draws inputs with real parts near 1, so that no sum cancels. It returns how many elements all operands have.
func (r streamRoutine[T]) setUp(b *bench, c streamCase) (_ side, elements int) {
	s, cols := b.Stream, c.cols
	padded := func(rows, cols int) device.Matrix[T] {
		elements += c.batch * rows * cols
		return matrix[T](b, c.batch, rows, cols+c.pad).Slice(0, rows, 0, cols)
	}
	inputs := make([]device.Matrix[T], r.inputs)
	for i := range inputs {
		if i == 0 && c.turned {
			inputs[i] = padded(c.cols, c.rows).T()
		} else {
			inputs[i] = padded(c.rows, c.cols)
		}
		b.Do(func() error { return randomize(s, inputs[i], uint64(i+1), 1, 0.5) })
	}
	if r.reduce != nil {
		cols = 1
	}
	dst := padded(c.rows, cols)
	return side{
		call:  func() error { return r.call(s, inputs, dst) },
		check: func() (float64, error) { return r.errorInLastRow(s, c.cols, inputs, dst) },
	}, elements
}

// errorInLastRow returns the largest relative error there, in units of epsilon.
func (r streamRoutine[T]) errorInLastRow(s *device.Stream, cols int, inputs []device.Matrix[T], dst device.Matrix[T]) (worst float64, err error) {
	var rows [][]T
	for _, m := range append(slices.Clip(inputs), dst) {
		row, err := device.Download(s, m.Member(m.Batch()-1).Row(m.Rows()-1))
		if err != nil {
			return 0, err
		}
		rows = append(rows, row)
	}
	want, x := make([]complex128, cols), make([]complex128, len(inputs))
	for j := range want {
		for i := range x {
			x[i] = scalar.Wide(rows[i][j])
		}
		want[j] = r.element(x)
	}
	if r.reduce != nil {
		want = []complex128{r.reduce(want)}
	}
	for j, got := range rows[len(inputs)] {
		worst = max(worst, cmplx.Abs(scalar.Wide(got)/want[j]-1)/device.TypeOf[T]().Epsilon())
	}
	return worst, nil
}
