package fuse_test

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/fuse"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx/builder"
)

// twin is a value of a drawn program, as package fuse has it or as linalg does. A program is drawn once and run for each.
type twin[T blas.Number] struct {
	fused  fuse.Matrix
	called device.Matrix[T]
}

// term computes a matrix of a known shape from the values so far.
type term[T blas.Number] struct {
	rows, cols int
	bound      float64 // of its elements, roughly
	text       string
	fused      func(m *fuse.Member, known []twin[T]) fuse.Matrix
	called     func(s *device.Stream, known []twin[T]) device.Matrix[T]
}

// drawing is a random program. Its values are numbered in the order of their statements, and the inputs are drawn as they are needed.
type drawing[T blas.Number] struct {
	*dt.Case
	batch, steps int
	sizes        []int
	inputs       []drawnInput[T]
	values       []term[T] // each reads the value of its index
	visible      []int     // the values that the next statement may read
}

type drawnInput[T blas.Number] struct {
	value  int
	common bool
	matrix device.Matrix[T]
}

// carrying keeps a matrix, which carries any error of its call.
func carrying[T device.Scalar](m device.Matrix[T], _ error) device.Matrix[T] { return m }

func (d *drawing[T]) size() int { return dt.OneOf(d.Case, "size", d.sizes...) }

// newValue reserves a number, and returns the term that reads it.
func (d *drawing[T]) newValue(rows, cols int, bound float64) term[T] {
	i := len(d.values)
	d.values = append(d.values, term[T]{
		rows, cols, bound, fmt.Sprint("v", i),
		func(_ *fuse.Member, known []twin[T]) fuse.Matrix { return known[i].fused },
		func(_ *device.Stream, known []twin[T]) device.Matrix[T] { return known[i].called },
	})
	return d.values[i]
}

func (d *drawing[T]) input(h dt.Host[T], bound float64) term[T] {
	matrix := dt.Input(d.Case, "input", h)
	d.inputs = append(d.inputs, drawnInput[T]{len(d.values), matrix.Batch() == 1 && d.Bool("common"), matrix})
	return d.newValue(h.Shape[1], h.Shape[2], bound)
}

func (d *drawing[T]) constant(rows, cols int, bound float64, element func(i, j int) float64) term[T] {
	return d.input(dt.Tabulate(dt.Shape{1, rows, cols}, func(_, i, j int) T { return dt.As[T](element(i, j)) }), bound)
}

// operand draws a rows×cols term: mostly a view of an earlier value, if one is large enough.
func (d *drawing[T]) operand(rows, cols int) term[T] {
	var fitting []term[T]
	for _, i := range slices.Backward(d.visible) {
		v := d.values[i]
		if v.rows == rows && v.cols == cols { // most likely of all, since lanes may hand it on in registers
			fitting = append(fitting, v, v, v)
		}
		for _, view := range []term[T]{v, v.transposed(), v.adjoint(), v.diagonal()} {
			if view.rows >= rows && view.cols >= cols {
				fitting = append(fitting, view)
			}
		}
	}
	if len(fitting) == 0 || d.Int("fresh", 0, 7) == 7 {
		d.visible = slices.Insert(d.visible, 0, len(d.values))
		return d.input(dt.Values[T](d.Case, "values", dt.Shape{d.batch, rows, cols}), 1)
	}
	v := fitting[min(d.Int("operand", 0, len(fitting)-1), d.Int("or operand", 0, len(fitting)-1))]
	top, left := d.Int("top", 0, v.rows-rows), d.Int("left", 0, v.cols-cols)
	return v.slice(top, top+rows, left, left+cols)
}

func (a term[T]) unary(name string, rows, cols int, bound float64, fused func(fuse.Matrix) fuse.Matrix, called func(*device.Stream, device.Matrix[T]) device.Matrix[T]) term[T] {
	return term[T]{
		rows, cols, bound, a.text + "." + name,
		func(m *fuse.Member, known []twin[T]) fuse.Matrix { return fused(a.fused(m, known)) },
		func(s *device.Stream, known []twin[T]) device.Matrix[T] { return called(s, a.called(s, known)) },
	}
}

type binaryCall[T blas.Number] = func(s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error)

func (a term[T]) binary(name string, b term[T], rows, cols int, bound float64, fused func(a, b fuse.Matrix) fuse.Matrix, called binaryCall[T]) term[T] {
	return term[T]{
		rows, cols, bound, fmt.Sprintf("%s.%s(%s)", a.text, name, b.text),
		func(m *fuse.Member, known []twin[T]) fuse.Matrix { return fused(a.fused(m, known), b.fused(m, known)) },
		func(s *device.Stream, known []twin[T]) device.Matrix[T] {
			return carrying(called(s, a.called(s, known), b.called(s, known)))
		},
	}
}

func (a term[T]) transposed() term[T] {
	return a.unary("T", a.cols, a.rows, a.bound, fuse.Matrix.T, func(_ *device.Stream, a device.Matrix[T]) device.Matrix[T] { return a.T() })
}

func (a term[T]) adjoint() term[T] {
	return a.unary("H", a.cols, a.rows, a.bound, fuse.Matrix.H, func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] { return carrying(linalg.Conj(s, a.T())) })
}

func (a term[T]) diagonal() term[T] {
	return a.unary("Diag", min(a.rows, a.cols), 1, a.bound, fuse.Matrix.Diag, func(_ *device.Stream, a device.Matrix[T]) device.Matrix[T] { return a.Diag(0) })
}

func (a term[T]) slice(row0, row1, col0, col1 int) term[T] {
	return a.unary(fmt.Sprintf("[%d:%d,%d:%d]", row0, row1, col0, col1), row1-row0, col1-col0, a.bound,
		func(a fuse.Matrix) fuse.Matrix { return a.Slice(row0, row1, col0, col1) },
		func(_ *device.Stream, a device.Matrix[T]) device.Matrix[T] { return a.Slice(row0, row1, col0, col1) })
}

// squashed returns c·x/(1 + |x|²) of each element, which is at most c/2.
func (a term[T]) squashed(c float64) term[T] {
	return a.unary("squashed", a.rows, a.cols, c/2, func(a fuse.Matrix) fuse.Matrix {
		return a.Map(func(x builder.Value) builder.Value { return x.AbsSq().Add(1).Recip().Mul(x) }).Scale(c)
	}, func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] {
		below := carrying(linalg.Add(s, carrying(linalg.Mul(s, a, carrying(linalg.Conj(s, a)))), dt.As[T](1.0)))
		return carrying(linalg.Mul(s, carrying(linalg.Div(s, a, below)), dt.As[T](c)))
	})
}

func (a term[T]) add(b term[T]) term[T] {
	return a.binary("Add", b, a.rows, a.cols, a.bound+b.bound, fuse.Matrix.Add, linalg.Add[T, device.Matrix[T]])
}

func (a term[T]) sub(b term[T]) term[T] {
	return a.binary("Sub", b, a.rows, a.cols, a.bound+b.bound, fuse.Matrix.Sub, linalg.Sub[T, device.Matrix[T]])
}

func (a term[T]) mul(b term[T]) term[T] {
	return a.binary("Mul", b, a.rows, b.cols, a.bound*b.bound*(1+float64(a.cols)/4), fuse.Matrix.Mul, linalg.MatMul[T])
}

// near draws a rows×cols term whose 2-norm is within 1/4 of a given matrix. That keeps results well conditioned.
func (d *drawing[T]) near(rows, cols int, bound float64, element func(i, j int) float64) term[T] {
	return d.operand(rows, cols).squashed(0.5 / float64(max(rows, cols, 1))).add(d.constant(rows, cols, bound, element))
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (d *drawing[T]) nearIdentity(rows, cols int) term[T] {
	return d.near(rows, cols, 1, func(i, j int) float64 { return indicator(i == j) })
}

// nearPermutation needs pivoting.
func (d *drawing[T]) nearPermutation(n int) term[T] {
	shift := d.Int("shift", 0, n)
	return d.near(n, n, 1, func(i, j int) float64 { return indicator((i+j+shift)%n == 0) })
}

// broadcasting draws an operand that broadcasts to rows×cols.
func (d *drawing[T]) broadcasting(rows, cols int) term[T] {
	return d.operand(dt.OneOf(d.Case, "rows", rows, rows, 1), dt.OneOf(d.Case, "cols", cols, cols, 1))
}

// arithmetic draws an operation that cannot fail.
func (d *drawing[T]) arithmetic(rows, cols int) term[T] {
	product := func() term[T] {
		depth := d.size()
		return d.operand(rows, depth).mul(d.operand(depth, cols))
	}
	return dt.OneOf(d.Case, "arithmetic",
		product,
		func() term[T] { return product().add(d.broadcasting(rows, cols)) },
		func() term[T] { return product().sub(d.broadcasting(rows, cols)) },
		func() term[T] { return d.operand(rows, cols).sub(product()) },
		func() term[T] { return d.operand(rows, cols).sub(d.broadcasting(rows, cols)) },
		func() term[T] {
			a, b := d.broadcasting(rows, cols), d.operand(rows, cols)
			return a.binary("Times", b, rows, cols, a.bound*b.bound, fuse.Matrix.Times, linalg.Mul[T, device.Matrix[T]])
		},
		func() term[T] {
			a, per := d.operand(rows, cols), dt.OneOf(d.Case, "per", linalg.PerMember, linalg.PerRow, linalg.PerColumn)
			shape := map[linalg.Per][2]int{linalg.PerMember: {1, 1}, linalg.PerRow: {rows, 1}, linalg.PerColumn: {1, cols}}[per]
			return a.unary(fmt.Sprint("Sum", per), shape[0], shape[1], a.bound*float64(rows+cols), func(a fuse.Matrix) fuse.Matrix { return a.Sum(per) },
				func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] { return carrying(linalg.Sum(s, a, per)) })
		},
		func() term[T] {
			top := d.Int("split", 0, rows)
			a, b := d.operand(top, cols), d.operand(rows-top, cols)
			return a.binary("Above", b, rows, cols, max(a.bound, b.bound), fuse.Matrix.Above, func(s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
				both := carrying(device.New[T](s, d.batch, rows, cols))
				dt.Check(d, blas.Copy(s, a, both.Slice(0, top, 0, cols)))
				return both, blas.Copy(s, b, both.Slice(top, rows, 0, cols))
			})
		},
	)()
}

// algorithm draws a solve or a factorization.
func (d *drawing[T]) algorithm(n, cols int) term[T] {
	solve := func(name string, a term[T], fused func(a, b fuse.Matrix) fuse.Matrix, called binaryCall[T]) term[T] {
		b := d.operand(n, cols)
		return a.binary(name, b, n, cols, 2*b.bound, fused, called)
	}
	return dt.OneOf(d.Case, "algorithm",
		func() term[T] { return solve("Solve", d.nearPermutation(n), fuse.Matrix.Solve, linalg.Solve[T]) },
		func() term[T] {
			return solve("SolvePositive", d.nearIdentity(n, n), fuse.Matrix.SolvePositive, func(s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
				return dt.Must(linalg.NewCholesky(s, a))(d).Solve(s, b)
			})
		},
		func() term[T] {
			uplo, diag := dt.OneOf(d.Case, "uplo", blas.Lower, blas.Upper), dt.OneOf(d.Case, "diag", blas.NonUnit, blas.Unit)
			return solve(fmt.Sprintf("SolveTriangular%c%c", uplo, diag), d.nearIdentity(n, n), func(a, b fuse.Matrix) fuse.Matrix { return a.SolveTriangular(uplo, diag, b) },
				func(s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
					return linalg.SolveTriangular(s, uplo, blas.NoTrans, diag, a, b)
				})
		},
		func() term[T] {
			return d.nearPermutation(n).unary("Inv", n, n, 2, fuse.Matrix.Inv, func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] { return carrying(linalg.Inv(s, a)) })
		},
		func() term[T] {
			return d.nearPermutation(n).unary("Det", 1, 1, 2, fuse.Matrix.Det, func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] {
				return carrying(device.Upload(s, dt.Must(linalg.Det(s, a))(d), a.Batch(), 1, 1))
			})
		},
		func() term[T] {
			return d.nearIdentity(n, n).unary("Cholesky", n, n, 2, fuse.Matrix.Cholesky, func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] { return carrying(linalg.Cholesky(s, a)) })
		},
		func() term[T] { return d.qr(min(n, mostQR[T]()), min(cols, mostQR[T]())) },
		func() term[T] { return d.svd(min(n, 4), min(cols, 4)) },
		func() term[T] { return d.eigh(min(n, 4)) },
	)()
}

// mostQR returns the largest order whose reflectors and Q fit in a warp's registers.
func mostQR[T blas.Number]() int { return min(32, 256/device.TypeOf[T]().Size()) }

// factor draws one result of a factorization, whose results have the given shapes.
func (d *drawing[T]) factor(name string, a term[T], shapes [][2]int, fused func(fuse.Matrix) []fuse.Matrix, called func(*device.Stream, device.Matrix[T]) []device.Matrix[T]) term[T] {
	i := d.Int("factor", 0, len(shapes)-1)
	return a.unary(fmt.Sprint(name, i), shapes[i][0], shapes[i][1], a.bound,
		func(a fuse.Matrix) fuse.Matrix { return fused(a)[i] },
		func(s *device.Stream, a device.Matrix[T]) device.Matrix[T] { return called(s, a)[i] })
}

func listed[V any](values ...V) []V { return values }

func (d *drawing[T]) qr(rows, cols int) term[T] {
	inner := min(rows, cols)
	return d.factor("QR", d.nearIdentity(rows, cols), [][2]int{{rows, inner}, {inner, cols}}, func(a fuse.Matrix) []fuse.Matrix { return listed(a.QR()) },
		func(s *device.Stream, a device.Matrix[T]) []device.Matrix[T] {
			q, r, _ := linalg.QR(s, a)
			return listed(q, r)
		})
}

// separated draws a matrix of order at most 4 whose singular values, or eigenvalues, lie well apart and out of order.
func (d *drawing[T]) separated(rows, cols int) term[T] {
	return d.near(rows, cols, 4, func(i, j int) float64 { return indicator(i == j) * float64(1+(i+1)%4) })
}

func (d *drawing[T]) svd(rows, cols int) term[T] {
	inner := min(rows, cols)
	return d.factor("SVD", d.separated(rows, cols), [][2]int{{rows, inner}, {inner, 1}, {inner, cols}},
		func(a fuse.Matrix) []fuse.Matrix { return listed(a.SVD()) }, byPrecision[T](svdOf[float32, T], svdOf[float64, T]))
}

func (d *drawing[T]) eigh(n int) term[T] {
	return d.factor("Eigh", d.separated(n, n), [][2]int{{n, 1}, {n, n}},
		func(a fuse.Matrix) []fuse.Matrix { return listed(a.Eigh()) }, byPrecision[T](eighOf[float32, T], eighOf[float64, T]))
}

func byPrecision[T blas.Number, V any](single, double V) V {
	if device.TypeOf[T]().IsDouble() {
		return double
	}
	return single
}

func svdOf[R blas.Float, T blas.Number](s *device.Stream, a device.Matrix[T]) []device.Matrix[T] {
	u, sigma, vh, _ := linalg.SVDOf[R](s, a)
	return listed(u, carrying(linalg.Convert[T](s, sigma)), vh)
}

func eighOf[R blas.Float, T blas.Number](s *device.Stream, a device.Matrix[T]) []device.Matrix[T] {
	w, v, _ := linalg.EighOf[R](s, a)
	return listed(carrying(linalg.Convert[T](s, w)), v)
}
